#include "fs/commands/exchange.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>

#include "core/base/list.h"
#include "fs/cli/meter.h"
#include "fs/cli/terminal.h"
#include "fs/control/remotes.h"
#include "fs/control/rounds.h"
#include "fs/remote/transport.h"
#include "fs/remote/unfinished_uploads.h"
#include "fs/system/plain_tree.h"
#include "fs/system/processes.h"

#define LOCK_NAME "command.lock"
#define DISCARDED_SUFFIX ".discarded"
#define SCRATCH_NAME "scratch"

static void send_pulse(const struct exchange *exchange, char pulse)
{
    /* The `run` that waited for this sync has ended, so the sync ends too. */
    if (exchange->pulse >= 0 && write(exchange->pulse, &pulse, 1) < 0 && errno == EPIPE)
        _exit(EXIT_FAILURE);
}

static bool goes_on(struct transport *transport, bool has_moved)
{
    if (has_moved)
        send_pulse(list_item(transport, struct exchange, transport), PULSE_REMOTE);
    return progress_report(progress_begin(), "waiting for the remote", 0, 0) == 0;
}

int exchange_ask(struct exchange *exchange, json_t *request, json_t **result, struct fault *fault)
{
    if (!request)
        return fail(fault, -ENOMEM, "out of memory");
    char playing[PATH_MAX];
    /* A pull leaves a running game's save alone, unless it is the sync that `run` itself does. */
    if (exchange->pulse < 0 && cache_path(PLAYING_NAME, playing, NULL) == 0) {
        request_set(request, "playing", playing);
        request_set(request, "store", exchange->site->store_path);
    }
    if (exchange->is_unattended)
        TRY(json_put(request, "unattended", json_true()));
    send_pulse(exchange, PULSE_ROUND);
    int error = site_call(exchange->site, request, result, fault);
    send_pulse(exchange, PULSE_REMOTE);
    return error;
}

static int run_round(struct transfer_driver *driver, struct transfer *transfer, struct fault *fault)
{
    AUTO_JSON json_t *request = round_request(transfer);
    AUTO_JSON json_t *result = NULL;
    round_free(&transfer->round);
    TRY(exchange_ask((struct exchange *)driver, request, &result, fault));
    if (round_from_json(result, &transfer->round) < 0)
        return fail(fault, -EPROTO,
                    "the command and the daemon are of different versions; mount the store again");
    return 0;
}

/* An unplugged drive leaves no directory or an empty one, and a push would fill the wrong disk. */
static int list_remote(struct transfer_driver *driver, struct inventory *listing,
                       struct fault *fault)
{
    struct exchange *exchange = (struct exchange *)driver;
    bool is_first = !exchange->has_listed;
    TRY(transport_list(&exchange->transport, listing, fault));
    if (is_first && !exchange->is_dry_run)
        TRY(unfinished_uploads_clear(&exchange->transport, listing, fault));
    send_pulse(exchange, PULSE_REMOTE);
    exchange->has_listed = true;
    if (listing->count || !is_first || !exchange->was_used || exchange->starts_anew)
        return 0;
    return fail(fault, -ENOMEDIUM,
                "the remote %s, which this store has used before, is missing or empty; plug in "
                "or mount its drive, or start it again with 'tractfs push' or 'sync' and --new",
                address_shown(exchange->remote).text);
}

static int move_objects(struct transfer_driver *driver, enum motion motion,
                        const struct name *objects, size_t count, struct fault *fault)
{
    struct exchange *exchange = (struct exchange *)driver;
    /* Only a new remote is made. One that had objects and is gone now is on a drive that was pulled
     * out. */
    if (motion == MOTION_UPLOAD && !exchange->transport.by_rclone && !driver->listing.count)
        TRY(make_directories(exchange->remote, fault));
    bool may_be_cut = motion == MOTION_UPLOAD && exchange->transport.by_rclone;
    if (may_be_cut)
        TRY(unfinished_uploads_begin(&exchange->transport, objects, count, fault));
    TRY(transport_move(&exchange->transport, motion, objects, count, fault));
    if (may_be_cut)
        unfinished_uploads_end(&exchange->transport);
    send_pulse(exchange, PULSE_REMOTE);
    return 0;
}

void exchange_close(struct exchange *exchange)
{
    cleanup_close(&exchange->lock);
    exchange->lock = -1;
    inventory_free(&exchange->driver.listing);
}

void exchange_discard(struct exchange *exchange)
{
    char aside[PATH_MAX + sizeof DISCARDED_SUFFIX];
    snprintf(aside, sizeof aside, "%s" DISCARDED_SUFFIX, exchange->directory);
    /* In one step, since the next command may start as soon as the lock file has gone. */
    if (exchange->lock >= 0) {
        remove_tree(aside);
        rename(exchange->directory, aside);
        remove_tree(aside);
    }
    exchange_close(exchange);
}

int exchange_make_scratch(const struct exchange *exchange, char path[PATH_MAX], struct fault *fault)
{
    if (path_join(path, exchange->directory, SCRATCH_NAME) < 0)
        return fail(fault, -ENAMETOOLONG, "the path of the cache is too long");
    remove_tree(path);
    return store_create(path, fault);
}

int exchange_explain_scratch(const struct exchange *exchange, int error, struct fault *fault)
{
    if (error != -ENOSPC)
        return error;
    return fail(fault, error,
                "what is fetched is unpacked under %s, where it does not fit; set XDG_CACHE_HOME "
                "to a directory on a larger disk",
                exchange->directory);
}

/* A daemon locks the directory during a round, which can outlive the command that asked for it. */
static void await_abandoned_round(const char *path)
{
    AUTO_CLOSE int directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory >= 0)
        flock(directory, LOCK_EX);
}

static int refuse_store(const char *given, const char *remote, const char *store,
                        struct fault *fault)
{
    struct mount_entry mount;
    bool is_in_mount =
        mount_table_find_holder(remote, &mount) == 0 && strcmp(mount.store, store) == 0;
    if ((store[0] && path_is_within(remote, store)) || is_in_mount || store_exists(remote))
        return fail(fault, -EINVAL,
                    "%s is a store or is in this one; a remote is a directory of its own", given);
    return 0;
}

static int find_whether_used(struct exchange *exchange, struct fault *fault)
{
    AUTO_JSON json_t *request =
        json_pack("{ss so}", "op", "remote", "remote", json_text(exchange->remote));
    AUTO_JSON json_t *result = NULL;
    TRY(exchange_ask(exchange, request, &result, fault));
    exchange->was_used = truth_of(result, "used");
    return 0;
}

static int lock_directory(struct exchange *exchange, const char *store, struct fault *fault)
{
    char name[32], lock[PATH_MAX + sizeof LOCK_NAME];
    snprintf(name, sizeof name, "%016" PRIx64,
             hash_short(view_of_string(exchange->remote), hash_short(view_of_string(store), 0)));
    TRY(cache_path(name, exchange->directory, fault));
    snprintf(lock, sizeof lock, "%s/" LOCK_NAME, exchange->directory);
    /* The command that held the lock may have discarded the directory. */
    struct stat held, named;
    do {
        cleanup_close(&exchange->lock);
        exchange->lock = -1;
        TRY(make_directories(exchange->directory, fault));
        exchange->lock = open(lock, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
        if (exchange->lock < 0 || flock(exchange->lock, LOCK_EX) < 0 ||
            fstat(exchange->lock, &held) < 0)
            return fail(fault, -EIO, "cannot lock %s: %s", lock, strerror(errno));
    } while (stat(lock, &named) < 0 || named.st_ino != held.st_ino);
    await_abandoned_round(exchange->directory);
    return 0;
}

/* For a new remote. Each push would be a change to that game, and so call for another. */
static int refuse_tracked(const char *remote, struct fault *fault)
{
    struct tracked_path tracked;
    char object[PATH_MAX];
    if (path_join(object, remote, "object" ROOT_SUFFIX) < 0 ||
        connection_find(object, &tracked) < 0)
        return 0;
    return fail(fault, -EINVAL, "%s is among the files of the game '%s'; choose a place outside it",
                remote, tracked.save.text);
}

void exchange_set_remote(struct exchange *exchange, const char *remote)
{
    if (address_is_rclones(remote) || path_resolve(remote, exchange->remote, NULL) < 0)
        snprintf(exchange->remote, sizeof exchange->remote, "%s", remote);
}

int exchange_open(struct exchange *exchange, const char *remote, struct fault *fault)
{
    const char *store = exchange->site ? exchange->site->store_path : "";
    bool by_rclone = address_is_rclones(remote);
    exchange_set_remote(exchange, remote);
    if (!by_rclone)
        TRY(refuse_store(remote, exchange->remote, store, fault));
    exchange->driver =
        (struct transfer_driver){.list = list_remote, .move = move_objects, .round = run_round};
    exchange->transport = (struct transport){.remote = exchange->remote,
                                             .exchange = exchange->directory,
                                             .by_rclone = by_rclone,
                                             .may_prompt = exchange->pulse < 0,
                                             .goes_on = goes_on};
    TRY(lock_directory(exchange, store, fault));
    if (exchange->site)
        TRY(find_whether_used(exchange, fault));
    int error = transfer_mirror(&exchange->driver, exchange->directory, fault);
    progress_end();
    TRY(error);
    bool is_new = !exchange->was_used && !exchange->driver.listing.count;
    return is_new && !by_rclone && is_default_store(store) ? refuse_tracked(exchange->remote, fault)
                                                           : 0;
}

/* Takes the details, which are further fields of the request. */
static int record(struct exchange *exchange, const char *event, json_t *details,
                  struct fault *fault)
{
    AUTO_JSON json_t *request = json_pack("{ss so ss}", "op", "remote", "remote",
                                          json_text(exchange->remote), "event", event);
    AUTO_JSON json_t *result = NULL;
    if (json_object_update_new(request, details) < 0)
        return fail(fault, -ENOMEM, "out of memory");
    return exchange_ask(exchange, request, &result, fault);
}

int exchange_record(struct exchange *exchange, const char *event, struct fault *fault)
{
    return record(exchange, event, json_object(), fault);
}

void exchange_record_failure(struct exchange *exchange, enum transfer_kind kind,
                             const struct fault *fault)
{
    record(exchange, "failure",
           json_pack("{so sb sb sb}", "message", json_text(fault->text), "pull",
                     kind == TRANSFER_PULL, "prune", kind == TRANSFER_PRUNE, "unreachable",
                     !exchange->driver.listing.count),
           &(struct fault){""});
}

static json_t *describe_success(const struct transfer *transfer)
{
    const struct transferred_list *outcomes = &transfer->round.outcomes;
    json_t *fingerprints = json_array();
    for (size_t i = 0; i < outcomes->count; i++)
        json_array_append_new(fingerprints,
                              json_integer((json_int_t)outcomes->items[i].fingerprint));
    return json_pack("{so so sb}", "fingerprints", fingerprints, "outcomes",
                     outcomes_to_json(outcomes), "all", !transfer->save_count);
}

static void record_success(struct exchange *exchange, const struct transfer *transfer)
{
    struct fault fault = {""};
    int error = 0;
    if (transfer->kind == TRANSFER_PRUNE)
        error =
            exchange_record(exchange, exchange->driver.listing.count ? "prune" : "emptied", &fault);
    bool is_push_or_pull = transfer->kind == TRANSFER_PUSH || transfer->kind == TRANSFER_PULL;
    if (is_push_or_pull && exchange->driver.listing.count)
        error =
            record(exchange, round_operations[transfer->kind], describe_success(transfer), &fault);
    /* A store that is read-only can still be pushed. */
    if (error && error != -EROFS)
        complain("%s", fault.text);
}

int exchange_transfer(struct exchange *exchange, struct transfer *transfer, json_t **result,
                      struct fault *fault)
{
    struct name machine = machine_name();
    const struct round *round = &transfer->round;
    transfer->exchange = exchange->directory;
    transfer->remote = exchange->remote;
    transfer->machine = machine.text;
    transfer->machine_id = machine_id(exchange->site ? exchange->site->store_path : "");
    transfer->progress = progress_begin();
    int error = transfer_run(&exchange->driver, transfer, fault);
    progress_end();
    for (size_t i = 0; i < round->ignored.count && transfer->kind != TRANSFER_CHECK; i++)
        complain("ignored the remote's object %s, which is damaged or unfinished; if it stays so, "
                 "delete it there and push again",
                 round->ignored.items[i].text);
    if (!error && !transfer->dry_run)
        record_success(exchange, transfer);
    if (!error)
        *result = json_pack(
            "{so so sI sI sI sI so}", "saves", outcomes_to_json(&round->outcomes), "ignored",
            names_to_json(&round->ignored), "lost_checkpoints", (json_int_t)round->lost_checkpoints,
            "objects", (json_int_t)exchange->driver.objects, "bytes",
            (json_int_t)exchange->driver.bytes, "pending_bytes", (json_int_t)round->pending_bytes,
            "pending_until",
            round->pending_until ? json_time(clock_timespec(round->pending_until)) : json_null());
    round_free(&transfer->round);
    transfer->machine = NULL;
    if (!error && !*result)
        return fail(fault, -ENOMEM, "out of memory");
    return error;
}

int exchange_heal(struct site *site, const char *remote, struct fault *fault)
{
    EXCHANGE(exchange, site);
    AUTO_JSON json_t *result = NULL;
    TRY(exchange_open(&exchange, remote, fault));
    return exchange_transfer(&exchange, &(struct transfer){.kind = TRANSFER_HEAL}, &result, fault);
}
