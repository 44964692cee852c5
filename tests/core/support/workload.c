#include "tests/core/support/workload.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "core/saves.h"
#include "tests/core/support/chance.h"
#include "tests/core/support/own_threads.h"

#define SCALE_MAX (2 * MIB)
/* What an operation returns when the model has nothing for it to act on. */
#define SKIPPED 1
/* What it returns when it has made everything durable. */
#define SYNCED 2

/* With threads: */
#define STEP_TIME (100 * MILLISECOND)
#define SYNC_TIME (MILLISECOND / 10)
#define PAUSE_ONE_IN 15
#define PAUSE_SECONDS_MAX 45   /* longer than any of the store's jobs waits for a rest */
#define READ_PIECE (256 * KIB) /* a size that is decoded ahead */

struct spot {
    unsigned save, number;
    struct model_tree *tree;
    struct model_file **file;
    struct text path;
    bool possible; /* its directory exists */
};

static unsigned pick(struct workload *workload, size_t bound)
{
    return chance_below(&workload->chance, bound);
}

static struct spot pick_spot(struct workload *workload)
{
    struct spot spot = {0};
    spot.save = pick(workload, MODEL_SAVES);
    spot.number = pick(workload, MODEL_FILES);
    spot.tree = &workload->model.saves[spot.save].next;
    spot.file = &spot.tree->files[spot.number];
    spot.path = model_file_path(spot.save, spot.number);
    spot.possible = spot.tree->directories[spot.number % MODEL_DIRECTORIES];
    return spot;
}

static struct model_handle *pick_writer(struct workload *workload)
{
    struct model_handle *handle = &workload->handles[pick(workload, WORKLOAD_HANDLES)];
    return handle->handle && handle->writes ? handle : NULL;
}

static int synced(int error)
{
    return error < 0 ? error : SYNCED;
}

/* Few seeds, so that content recurs; and small changes to it, so that deltas do. */
static struct view pick_data(struct workload *workload)
{
    static uint8_t data[SCALE_MAX];
    size_t size = 1 + pick(workload, pick(workload, 3) ? workload->scale : 100);
    unsigned kind = pick(workload, 8);
    if (kind == 0)
        memset(data, 0, size);
    else
        (kind < 3 ? fill_noise : fill_text)(data, size, pick(workload, 3));
    for (unsigned edits = pick(workload, 3); edits; edits--)
        data[pick(workload, size)]++;
    return (struct view){data, size};
}

/* A save that takes a removed one's name gets its checkpoints, unless a cap has freed them. The
 * model cannot know whether a thread has done that yet. */
static bool is_inheritance_in_doubt(const struct workload *workload, unsigned number)
{
    const struct model_save *save = &workload->model.saves[number];
    if (!workload->is_capped || save->next.directories[0])
        return false;
    for (size_t i = 0; i < MODEL_CHECKPOINTS; i++)
        if (save->checkpoints[i].directories[0])
            return true;
    return false;
}

static int make_directory(struct workload *workload)
{
    struct spot spot = pick_spot(workload);
    unsigned directory = spot.tree->directories[0] ? spot.number % MODEL_DIRECTORIES : 0;
    if (spot.tree->directories[directory] || is_inheritance_in_doubt(workload, spot.save))
        return SKIPPED;
    spot.tree->directories[directory] = true;
    return path_make(workload->store, model_directory_path(spot.save, directory).text,
                     S_IFDIR | 0755, NULL);
}

static int move_directory(struct workload *workload)
{
    struct spot spot = pick_spot(workload);
    struct model_tree *tree = spot.tree;
    unsigned from = 1 + pick(workload, 2), to = 3 - from;
    if (!tree->directories[from])
        return SKIPPED;
    bool exchange = tree->directories[to], empty = true;
    for (unsigned i = 0; i < MODEL_FILES; i += MODEL_DIRECTORIES) {
        struct model_file *held = tree->files[i + from];
        tree->files[i + from] = tree->files[i + to];
        tree->files[i + to] = held;
        empty &= !held;
    }
    struct text path = model_directory_path(spot.save, from);
    tree->directories[from] = exchange;
    tree->directories[to] = exchange || !empty;
    if (!exchange && empty)
        return path_remove(workload->store, path.text, true);
    return path_rename(workload->store, path.text, model_directory_path(spot.save, to).text,
                       exchange ? RENAME_EXCHANGE : 0);
}

static void close_handle(struct workload *workload, struct model_handle *handle)
{
    if (handle->handle)
        area_release(workload->store, TAKE(handle->handle));
    struct model_file *file = handle->file;
    if (file)
        file->writers -= handle->writes;
    if (file && file->rewriting && handle->rewrite == file->rewrite && !--file->rewriters)
        file->rewriting = false;
    model_file_release(&handle->file);
}

static void add_instant(struct workload *workload)
{
    workload->instants[++workload->steps] = model_digest(&workload->model, true);
}

static void close_handles(struct workload *workload)
{
    for (size_t i = 0; i < WORKLOAD_HANDLES; i++) {
        if (!workload->handles[i].file)
            continue;
        close_handle(workload, &workload->handles[i]);
        /* A thread may commit before the next is closed. */
        if (workload->options.threads)
            add_instant(workload);
    }
}

static int open_or_close(struct workload *workload)
{
    struct model_handle *handle = &workload->handles[pick(workload, WORKLOAD_HANDLES)];
    struct spot spot = pick_spot(workload);
    if (handle->file) {
        close_handle(workload, handle);
        return 0;
    }
    if (!spot.possible)
        return SKIPPED;
    int flags = (int[]){O_RDONLY, O_RDWR, O_RDWR, O_RDWR | O_TRUNC}[pick(workload, 4)];
    struct model_file *file = *spot.file;
    if (!file) {
        file = *spot.file = model_file_new((struct view){0});
    } else if (flags & O_TRUNC) {
        if (!file->rewriting) {
            bytes_free(&file->previous);
            file->previous = file->data;
            file->data = (struct bytes){0};
            file->rewrite++;
            file->rewriters = 0;
        }
        file->rewriting = true;
        file->data.size = 0;
    }
    *handle = (struct model_handle){.file = file, .writes = flags != O_RDONLY};
    file->references++;
    file->writers += handle->writes;
    handle->rewrite = handle->writes && file->rewriting ? file->rewrite : 0;
    file->rewriters += handle->rewrite != 0;
    /* With O_APPEND a new file is never in mid-write. What a checkpoint holds for one that is
     * depends on the clock, which the model lacks; tests/mount/test_mid_write.py covers that. */
    return path_open(workload->store, spot.path.text, flags | O_CREAT | O_APPEND, &handle->handle);
}

static int write_some(struct workload *workload)
{
    struct model_handle *handle = pick_writer(workload);
    if (!handle)
        return SKIPPED;
    struct view data = pick_data(workload);
    size_t size = least(handle->file->data.size, 2 * workload->scale);
    size_t offset = pick(workload, 3) ? pick(workload, size + workload->scale / 4) : size;
    model_file_write(handle->file, data, offset);
    int outcome = area_write(workload->store, handle->handle, data, offset);
    if (outcome > 0)
        area_spill(workload->store);
    return outcome < 0 ? outcome : 0;
}

static int read_through_handle(struct workload *workload)
{
    static uint8_t buffer[4 * SCALE_MAX];
    const struct model_handle *handle = &workload->handles[pick(workload, WORKLOAD_HANDLES)];
    if (!handle->handle)
        return SKIPPED;
    size_t piece = workload->options.threads ? READ_PIECE : sizeof buffer;
    size_t size = 0;
    for (ssize_t got = (ssize_t)piece; got == (ssize_t)piece && size < sizeof buffer; size += got) {
        got = area_read(workload->store, handle->handle, buffer + size, piece, size);
        if (got < 0)
            return (int)got;
    }
    return view_compare((struct view){buffer, size}, bytes_view(&handle->file->data)) ? -EILSEQ : 0;
}

static int punch_or_copy(struct workload *workload)
{
    struct model_handle *to = pick_writer(workload),
                        *from = &workload->handles[pick(workload, WORKLOAD_HANDLES)];
    if (!to || !from->handle || !from->file->data.size)
        return SKIPPED;
    size_t start = pick(workload, from->file->data.size),
           length = 1 + pick(workload, from->file->data.size - start);
    if (from->file == to->file) {
        model_file_write(to->file, (struct view){NULL, length}, start);
        return area_allocate(workload->store, to->handle,
                             pick(workload, 2) ? FALLOC_FL_ZERO_RANGE
                                               : FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                             start, length);
    }
    size_t offset = pick(workload, workload->scale / 2);
    model_file_write(to->file, (struct view){from->file->data.data + start, length}, offset);
    ssize_t copied = area_copy(workload->store, from->handle, start, to->handle, offset, length);
    return copied < 0 ? (int)copied : 0;
}

static int sync_handle(struct workload *workload)
{
    struct model_handle *handle = pick_writer(workload);
    if (!handle)
        return SKIPPED;
    handle->file->rewriting = false;
    return synced(area_sync(workload->store, handle->handle));
}

static int truncate_or_unlink(struct workload *workload)
{
    struct spot spot = pick_spot(workload);
    if (!*spot.file)
        return SKIPPED;
    if (pick(workload, 2)) {
        model_file_release(spot.file);
        return path_remove(workload->store, spot.path.text, false);
    }
    size_t size = pick(workload, workload->scale);
    model_file_resize(*spot.file, size);
    return path_truncate(workload->store, spot.path.text, size);
}

static int rename_or_link(struct workload *workload)
{
    struct spot from = pick_spot(workload), to = pick_spot(workload);
    struct model_file *file = *from.file;
    if (!file || !to.possible || from.file == to.file)
        return SKIPPED;
    bool other_way = !pick(workload, 3);
    if (other_way && !*to.file && !file->writers) {
        *to.file = model_file_new(bytes_view(&file->data));
        return path_link(workload->store, from.path.text, to.path.text);
    }
    bool exchange = other_way && *to.file;
    if (!exchange)
        model_file_release(to.file);
    if ((*from.file = *to.file))
        (*from.file)->rewriting = false;
    (*to.file = file)->rewriting = false;
    return path_rename(workload->store, from.path.text, to.path.text,
                       exchange ? RENAME_EXCHANGE : 0);
}

static int take_or_drop_checkpoint(struct workload *workload)
{
    struct spot spot = pick_spot(workload);
    unsigned number = spot.number % MODEL_CHECKPOINTS;
    struct model_tree *checkpoint = &workload->model.saves[spot.save].checkpoints[number];
    struct text save = model_save_name(spot.save), name = model_checkpoint_name(number);
    if (!spot.tree->directories[0])
        return SKIPPED;
    if (checkpoint->directories[0]) {
        model_tree_clear(checkpoint);
        return synced(
            save_remove(workload->store, &(struct state){save.text, name.text, NULL}, NULL));
    }
    model_tree_copy(checkpoint, spot.tree);
    return synced(save_checkpoint(workload->store, save.text, name.text, CHECKPOINT_NAMED,
                                  &(struct name){""}, NULL));
}

static bool is_open(const struct model_tree *tree)
{
    for (size_t i = 0; i < MODEL_FILES; i++)
        if (tree->files[i] && tree->files[i]->references > 1)
            return true;
    return false;
}

static int load(struct workload *workload)
{
    struct spot spot = pick_spot(workload);
    unsigned number = pick(workload, MODEL_CHECKPOINTS);
    const struct model_tree *checkpoint = &workload->model.saves[spot.save].checkpoints[number];
    struct text save = model_save_name(spot.save), name = model_checkpoint_name(number);
    if (!spot.tree->directories[0] || !checkpoint->directories[0] || is_open(spot.tree))
        return SKIPPED;
    const struct model_file *one = pick(workload, 2) ? checkpoint->files[spot.number] : NULL;
    if (one) {
        model_file_release(spot.file);
        *spot.file = model_file_new(bytes_view(&one->data));
        spot.tree->directories[spot.number % MODEL_DIRECTORIES] = true;
    } else {
        model_tree_copy(spot.tree, checkpoint);
    }
    struct state state = {save.text, name.text, one ? spot.path.text + strlen("s0/") : NULL};
    struct loaded loaded;
    return synced(save_load(workload->store, &state, pick(workload, 2), &loaded, NULL));
}

static int fork_or_remove(struct workload *workload)
{
    struct spot from = pick_spot(workload), to = pick_spot(workload);
    struct text name = model_save_name(from.save);
    struct state state = {name.text, NULL, NULL};
    if (!from.tree->directories[0] || (to.tree->directories[0] && to.tree != from.tree))
        return SKIPPED;
    if (to.tree == from.tree) {
        model_tree_clear(from.tree);
        return synced(save_remove(workload->store, &state, NULL));
    }
    if (is_inheritance_in_doubt(workload, to.save))
        return SKIPPED;
    model_tree_copy(to.tree, from.tree);
    return synced(save_fork(workload->store, &state, model_save_name(to.save).text, NULL));
}

static int reclaim(struct workload *workload)
{
    for (size_t save = 0; save < MODEL_SAVES; save++)
        for (size_t i = 0;
             !workload->model.saves[save].next.directories[0] && i < MODEL_CHECKPOINTS; i++)
            model_tree_clear(&workload->model.saves[save].checkpoints[i]);
    struct reclaimed reclaimed;
    return synced(store_reclaim(workload->store,
                                &(struct reclaim_options){.compact = !pick(workload, 3)}, NULL,
                                &reclaimed, NULL));
}

static int commit(struct workload *workload)
{
    return synced(store_commit(workload->store, NULL));
}

/* While a handle is open, the clock moves too little for a rewrite to end by itself. */
static int tick(struct workload *workload)
{
    store_tick(workload->store);
    return 0;
}

/* The store's threads shrink, reclaim and write parity. The next steps may find them at it. */
static int pause_game(struct workload *workload)
{
    close_handles(workload);
    for (unsigned seconds = pick(workload, PAUSE_SECONDS_MAX); seconds; seconds--)
        let_a_second_pass();
    return 0;
}

static int open_store(struct workload *workload)
{
    TRY(store_open_on(&workload->disk->disk, &workload->options, &workload->store, NULL));
    return workload->options.threads ? store_start_work(workload->store) : 0;
}

static int reopen(struct workload *workload)
{
    TRY(workload_close(workload));
    return synced(open_store(workload));
}

int workload_step(struct workload *workload)
{
#define OPERATION(function, weight)                                                                \
    {                                                                                              \
        function, #function, weight                                                                \
    }
    static const struct {
        int (*run)(struct workload *workload);
        const char *name;
        unsigned weight;
    } operations[] = {OPERATION(make_directory, 10),
                      OPERATION(move_directory, 2),
                      OPERATION(open_or_close, 18),
                      OPERATION(write_some, 30),
                      OPERATION(read_through_handle, 3),
                      OPERATION(punch_or_copy, 5),
                      OPERATION(sync_handle, 4),
                      OPERATION(truncate_or_unlink, 5),
                      OPERATION(rename_or_link, 8),
                      OPERATION(take_or_drop_checkpoint, 4),
                      OPERATION(load, 6),
                      OPERATION(fork_or_remove, 2),
                      OPERATION(reclaim, 2),
                      OPERATION(commit, 1),
                      OPERATION(tick, 1),
                      OPERATION(reopen, 1)};
    workload->before_last = model_digest(&workload->model, false);
    int outcome = SKIPPED;
    if (workload->options.threads && !pick(workload, PAUSE_ONE_IN)) {
        workload->last = "pause_game";
        outcome = pause_game(workload);
    }
    while (outcome == SKIPPED) {
        size_t chosen = pick(workload, COUNT_OF(operations));
        if (pick(workload, 30) >= operations[chosen].weight)
            continue;
        workload->last = operations[chosen].name;
        outcome = operations[chosen].run(workload);
    }
    workload->clock.now += 5 * MILLISECOND;
    if (workload->options.threads)
        system_clock_advance(STEP_TIME);
    add_instant(workload);
    if (outcome == SYNCED)
        workload->acknowledged = workload->steps;
    return outcome < 0 ? outcome : 0;
}

static int make_store(struct workload *workload, uint64_t seed, size_t scale, hash_function *hash)
{
    *workload = (struct workload){.chance = seed,
                                  .scale = least(scale, SCALE_MAX),
                                  .disk = sim_disk_new(),
                                  .clock = fake_clock()};
    workload->options = (struct store_options){.cache = scale < MIB / 4 ? MIB : 64 * MIB,
                                               .quiet = seed % 2 ? 10 * MILLISECOND : 0,
                                               .clock = &workload->clock.clock,
                                               .hash = hash,
                                               .pack_limit = 2 * scale};
    return store_create_on(&workload->disk->disk, NULL);
}

int workload_begin(struct workload *workload, uint64_t seed, size_t scale, hash_function *hash)
{
    TRY(make_store(workload, seed, scale, hash));
    return open_store(workload);
}

int workload_begin_threaded(struct workload *workload, uint64_t seed, size_t scale)
{
    TRY(make_store(workload, seed, scale, NULL));
    workload->disk->sync_time = SYNC_TIME;
    workload->options.threads = true;
    workload->options.clock = NULL;
    TRY(open_store(workload));
    /* If only one of these clocks were replaced, the threads would spin or sleep, unnoticed. */
    if (store_steady_time(workload->store) != steady_now())
        return -ETIME;
    /* Without a cap, so small a store is seldom worth a reclaim. */
    workload->is_capped = seed % 3 != 0;
    if (!workload->is_capped)
        return 0;
    return setting_set(workload->store, NULL, SETTING_MAX_SIZE, 4 * scale, NULL);
}

int workload_close(struct workload *workload)
{
    close_handles(workload);
    return workload->store ? store_close(TAKE(workload->store), NULL) : 0;
}

void workload_free(struct workload *workload)
{
    sim_disk_watch(workload->disk, NULL, NULL);
    workload_close(workload);
    model_free(&workload->model);
    sim_disk_free(&workload->disk);
}

bool workload_passed_through(const struct workload *workload, size_t first, uint64_t digest)
{
    for (size_t step = first; step <= workload->steps; step++)
        if (workload->instants[step] == digest)
            return true;
    return false;
}

int workload_open(const struct workload *workload, struct sim_disk *disk, struct store **store)
{
    struct store_options options = workload->options;
    options.quiet = 0;
    options.threads = false;
    return store_open_on(&disk->disk, &options, store, NULL);
}
