#include "tests/core/support/sim_remote.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/upkeep.h"
#include "tests/core/support/chance.h"
#include "tests/core/support/paths.h"

/* That of the command in progress. */
static struct sim_disk *current_exchange;

static void keep(struct disk *disk)
{
    (void)disk;
}

int __wrap_disk_open_directory(const char *path, bool read_only, struct disk **disk,
                               struct fault *fault);
int __wrap_disk_open_directory(const char *path, bool read_only, struct disk **disk,
                               struct fault *fault)
{
    (void)path, (void)read_only, (void)fault;
    *disk = &current_exchange->disk;
    (*disk)->destroy = keep;
    return 0;
}

static int before_step(struct sim_transfer *run, struct fault *fault)
{
    int error = run->before_step ? run->before_step(run) : 0;
    current_exchange = run->exchange;
    return error ? fail(fault, error, "the remote is out of reach") : 0;
}

static int list_objects(struct transfer_driver *driver, struct inventory *listing,
                        struct fault *fault)
{
    struct sim_transfer *run = (struct sim_transfer *)driver;
    TRY(before_step(run, fault));
    for (size_t i = 0; i < sim_disk_count(run->remote); i++) {
        const char *name = sim_disk_name(run->remote, i);
        int64_t time = run->time_of ? run->time_of(name) : 0;
        if (inventory_add(listing, name, sim_disk_file(run->remote, name)->size, time) < 0)
            return fail(fault, -ENOMEM, "out of memory");
    }
    return 0;
}

static int move_objects(struct transfer_driver *driver, enum motion motion,
                        const struct name *objects, size_t count, struct fault *fault)
{
    struct sim_transfer *run = (struct sim_transfer *)driver;
    struct sim_disk *from = motion == MOTION_UPLOAD ? run->exchange : run->remote;
    struct sim_disk *to = motion == MOTION_UPLOAD ? run->remote : run->exchange;
    for (size_t i = 0; i < count; i++) {
        const char *name = objects[i].text;
        TRY(before_step(run, fault));
        const struct bytes *object = sim_disk_file(from, name);
        if (!object && motion == MOTION_UPLOAD)
            return fail(fault, -EIO, "the exchange lacks %s", name);
        if (!object)
            continue;
        if (motion == MOTION_DELETE) {
            run->remote->disk.unlink(&run->remote->disk, name);
            continue;
        }
        sim_disk_put(to, name, bytes_view(object));
        run->moved += object->size;
        if (motion == MOTION_UPLOAD && run->after_upload)
            run->after_upload(name, run->context);
        current_exchange = run->exchange;
    }
    return 0;
}

static int run_round(struct transfer_driver *driver, struct transfer *transfer, struct fault *fault)
{
    struct sim_transfer *run = (struct sim_transfer *)driver;
    int error = transfer_round(run->store, transfer, fault);
    current_exchange = run->exchange;
    return error;
}

int sim_transfer_run(struct sim_transfer *run, struct store *store, enum transfer_kind kind)
{
    if (!run->exchange)
        run->exchange = sim_disk_new();
    current_exchange = run->exchange;
    run->store = store;
    run->driver.list = list_objects;
    run->driver.move = move_objects;
    run->driver.round = run_round;
    struct transfer transfer = {.kind = kind,
                                .exchange = "the exchange",
                                .remote = run->address ? run->address : "the remote",
                                .saves = &run->save,
                                .save_count = run->save ? 1 : 0,
                                .machine = run->machine ? run->machine : "here",
                                .dry_run = run->dry_run,
                                .is_sync = run->is_sync,
                                .uid = run->uid,
                                .gid = run->uid,
                                .grace = run->grace,
                                .progress = run->progress};
    TRY(transfer_mirror(&run->driver, transfer.exchange, &run->fault));
    int error = transfer_run(&run->driver, &transfer, &run->fault);
    round_free(&run->last);
    run->last = transfer.round;
    return error;
}

void sim_transfer_free(struct sim_transfer *run)
{
    round_free(&run->last);
    inventory_free(&run->driver.listing);
    sim_disk_free(&run->exchange);
}

static int first_outcome(struct sim_transfer *run, struct store *store, enum transfer_kind kind)
{
    TRY(sim_transfer_run(run, store, kind));
    if (!run->last.outcomes.count)
        return -ENODATA;
    return run->last.outcomes.items[0].outcome;
}

int sim_prune(struct store *store, struct sim_disk *remote)
{
    TRANSFER(run, .remote = remote);
    return sim_transfer_run(&run, store, TRANSFER_PRUNE);
}

int sim_push(struct store *store, struct sim_disk *remote, const char *machine)
{
    AUTO(sim_transfer_free) struct sim_transfer run = {.remote = remote, .machine = machine};
    return first_outcome(&run, store, TRANSFER_PUSH);
}

int sim_pull(struct store *store, struct sim_disk *remote)
{
    AUTO(sim_transfer_free) struct sim_transfer run = {.remote = remote};
    return first_outcome(&run, store, TRANSFER_PULL);
}

void end_undeleting(struct store *store)
{
    if (store_reclaim(store, &(struct reclaim_options){0}, NULL, &(struct reclaimed){0}, NULL) < 0)
        abort();
}

int play_turn(struct store *store, const char *save, unsigned turn, unsigned player)
{
    uint8_t data[40 * KIB];
    char path[PATH_MAX];
    uint64_t seed = turn * 100 + player;

    fill_text(data, sizeof data, 1);
    fill_noise(data + turn * KIB % (sizeof data - KIB), 50, seed);
    snprintf(path, sizeof path, "%s/text", save);
    TRY(path_write(store, path, (struct view){data, sizeof data}));

    fill_noise(data, 20 * KIB, 2);
    fill_noise(data + 10 * KIB, 50, seed);
    snprintf(path, sizeof path, "%s/noise", save);
    TRY(path_write(store, path, (struct view){data, 20 * KIB}));

    fill_noise(data, 3 * KIB, ~seed);
    snprintf(path, sizeof path, "%s/new-%u", save, turn);
    TRY(path_write(store, path, (struct view){data, 3 * KIB}));

    char name[16];
    snprintf(name, sizeof name, "c%u", turn);
    return save_checkpoint(store, save, name, CHECKPOINT_NAMED, &(struct name){0}, NULL);
}
