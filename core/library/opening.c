/* Opening and closing a store, and its upkeep. */
#include <string.h>

#include "core/catalog/journal.h"
#include "core/library/savings.h"
#include "core/library/storage.h"
#include "core/library/syncing.h"
#include "core/upkeep.h"

#define DEFAULT_CACHE (64 * MIB)
#define KNOWN_FLAGS                                                                                \
    (TRACTFS_OPEN_READ_ONLY | TRACTFS_OPEN_EXISTING | TRACTFS_UPKEEP_BY_CALLS | TRACTFS_NO_UNDELETE)

static void pass_warning(struct observer *observer, const char *message)
{
    const tractfs_options *options = &list_item(observer, tractfs_store, observer)->options;
    if (options->warn)
        options->warn(options->warn_context, message);
}

static bool has_flag(const tractfs_store *handle, uint64_t flags)
{
    return handle->options.flags & flags;
}

void make_parents(const char *path)
{
    AUTO_FREE char *copy = strdup(path);
    for (char *at = copy; at && *at; at++) {
        if (at == copy || !strchr(OS_SEPARATORS, *at) || !at[strspn(at, OS_SEPARATORS)])
            continue;
        char separator = *at;
        *at = '\0';
        disk_make_directory(copy, NULL);
        *at = separator;
    }
}

static int stop_at_store_file(void *context, const char *name)
{
    (void)context;
    return journal_is_store_file(name) ? -EEXIST : 0;
}

static int require_store(const tractfs_store *handle, const char *path)
{
    struct disk *storage = handle->storage;
    int listed = storage ? storage->list(storage, stop_at_store_file, NULL) : 0;
    if (storage ? listed == -EEXIST : store_exists(path))
        return 0;
    TRY(describe(NULL, listed, "open", path));
    if (has_flag(handle, TRACTFS_OPEN_READ_ONLY | TRACTFS_OPEN_EXISTING))
        return refuse(-ENOENT, "there is no store in %s", path);
    if (storage)
        return store_create_on(storage, library_fault());
    make_parents(path);
    return store_create(path, library_fault());
}

static int start_threads(tractfs_store *handle)
{
    TRY(task_start(&handle->saver, "tractfs-save"));
    /* Or waking it could take the processor from the game. */
    os_make_batch_thread(handle->saver.thread);
    if (has_flag(handle, TRACTFS_OPEN_READ_ONLY))
        return 0;
    if (has_flag(handle, TRACTFS_UPKEEP_BY_CALLS))
        store_ration_work(handle->store);
    return store_start_work(handle->store);
}

static int open_handle(tractfs_store *handle, const char *path)
{
    if (handle->options.flags & ~(uint64_t)KNOWN_FLAGS)
        return refuse(-EINVAL, "the options have a flag that is newer than this libtractfs, %s",
                      TRACTFS_VERSION);
    if (handle->options.storage)
        TRY(storage_open(handle->options.storage, path, &handle->storage));
    TRY(require_store(handle, path));
    uint64_t cache = handle->options.cache_size ? handle->options.cache_size : DEFAULT_CACHE;
    /* A store keeps half of its cache for a mount's own uses. */
    struct store_options options = {.read_only = has_flag(handle, TRACTFS_OPEN_READ_ONLY),
                                    .threads = true,
                                    .is_for_engine = true,
                                    .cache = 2 * least(cache, SIZE_MAX / 4),
                                    .observer = &handle->observer};
    TRY(handle->storage ? store_open_on(handle->storage, &options, &handle->store, library_fault())
                        : store_open(path, &options, &handle->store, library_fault()));
    return describe(NULL, start_threads(handle), "start the threads of", path);
}

/* The saver has stopped, and the store is closed. */
static void free_handle(tractfs_store *handle)
{
    games_free(handle);
    if (handle->storage)
        handle->storage->destroy(handle->storage);
    pthread_cond_destroy(&handle->save_ended);
    pthread_mutex_destroy(&handle->lock);
    pthread_mutex_destroy(&handle->syncing);
    free(handle);
}

static int open_store(const char *path, const tractfs_options *given, tractfs_store **store)
{
    tractfs_options options;
    REQUIRE(store);
    *store = NULL;
    REQUIRE(path);
    if (!path[0])
        return refuse(-EINVAL, "the store's path is empty");
    TRY(TAKE_STRUCT(tractfs_options, &options, given));
    tractfs_store *handle = malloc(sizeof *handle);
    if (!handle)
        return describe(NULL, -ENOMEM, "open", path);
    *handle = (tractfs_store){.observer = {.warn = pass_warning,
                                           .will_update = syncing_prepare_save,
                                           .has_replaced = syncing_note_replaced},
                              .options = options};
    task_init(&handle->saver, savings_finish_all, handle);
    pthread_mutex_init(&handle->lock, NULL);
    pthread_mutex_init(&handle->syncing, NULL);
    pthread_cond_init(&handle->save_ended, NULL);
    list_init(&handle->games);
    int error = open_handle(handle, path);
    if (!error) {
        *store = handle;
        return 0;
    }
    task_stop(&handle->saver);
    if (handle->store)
        store_close(handle->store, NULL);
    free_handle(handle);
    return error;
}

int tractfs_open(const char *path, const tractfs_options *options, tractfs_store **store)
{
    return finish(open_store(path, options, store));
}

int tractfs_close(tractfs_store *store)
{
    if (!store)
        return TRACTFS_OK;
    if (streaming_refuse_callback("tractfs_close") < 0)
        return TRACTFS_INVALID;
    task_stop(&store->saver);
    savings_finish_all(store);
    /* A game that is only ever played for a moment would else never give room back. */
    if (store->has_deleted)
        store_tidy_last(store->store);
    int error = store_close(store->store, library_fault());
    if (error == -ENOSPC)
        fault_describe(library_fault(), "the last changes are lost, because the disk is full");
    for (tractfs_game *game = games_next(store, NULL); game && !error;
         game = games_next(store, game))
        error = savings_report_unheard(game);
    free_handle(store);
    return finish(error);
}

static int upkeep(tractfs_store *store, uint32_t microseconds)
{
    REQUIRE(store);
    if (has_flag(store, TRACTFS_OPEN_READ_ONLY))
        return 0;
    const char *path = store_disk(store->store)->path;
    TRY(describe(store->store, store_require_writable(store->store, NULL), "keep up", path));
    if (microseconds != TRACTFS_FOREVER)
        return store_allow_work(store->store, microseconds * MICROSECOND)
                   ? refuse(-EPENDING, "more upkeep is due")
                   : 0;
    savings_finish_all(store);
    /* On a full disk this may fail, and the upkeep is the cure. */
    live_commit(store->store, COMMIT_MIRROR);
    store_hurry_work(store->store);
    store_allow_work(store->store, NEVER);
    return describe(store->store, store_require_writable(store->store, NULL), "keep up", path);
}

int tractfs_upkeep(tractfs_store *store, uint32_t microseconds)
{
    return finish(upkeep(store, microseconds));
}
