/* What the store, the operations and the area cache ask of the daemon; its threads and memory. */
#include <malloc.h>
#include <string.h>

#include "core/base/bytes.h"
#include "core/upkeep.h"
#include "fs/daemon/server.h"

#define RELEASE_ATTEMPTS 4

/* About what one large read or write has in hand at a time. */
#define WARM_BLOCKS 10
#define WARM_BLOCK MIB

/* A page is slow to touch for the first time, above all in a virtual machine. So the mount pays for
 * that, and not a game's first save. */
static void warm_heap(void)
{
    void *blocks[WARM_BLOCKS];
    for (size_t i = 0; i < WARM_BLOCKS; i++) {
        blocks[i] = malloc(WARM_BLOCK);
        /* A compiler may leave out a memset of what is then freed. */
        if (blocks[i])
            explicit_bzero(blocks[i], WARM_BLOCK);
    }
    for (size_t i = 0; i < WARM_BLOCKS; i++)
        free(blocks[i]);
}

void memory_prepare(void)
{
    /* Request buffers come and go all the time, and must not each cost a mapping and its faults. */
    mallopt(M_MMAP_THRESHOLD, 2 * MIB);
    mallopt(M_TRIM_THRESHOLD, 16 * MIB);
    /* Any further arena grows by a system call for every few pages. */
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_TOP_PAD, 4 * MIB);
    warm_heap();
}

/* After work that took much: gives the system what is free, but for what a game's next save needs.
 */
static void memory_give_back(void)
{
    malloc_trim(0);
    warm_heap();
}

static void is_queued(struct observer *observer, bool must_wait)
{
    (void)observer;
    if (must_wait)
        loop_step_aside();
    else
        loop_allow_relief();
}

static void warn(struct observer *observer, const char *message)
{
    log_message(LOG_ERR, "%s: %s", SERVER_OF(observer, observer)->store_path, message);
    monitor_wake(SERVER_OF(observer, observer)->monitor);
}

static void inform(struct observer *observer, const char *message)
{
    log_message(LOG_INFO, "%s: %s", SERVER_OF(observer, observer)->store_path, message);
}

static bool may_wait(struct observer *observer)
{
    (void)observer;
    return loop_step_aside();
}

static void has_ticked(struct observer *observer)
{
    syncer_wake(SERVER_OF(observer, observer)->syncer);
    rescans_wake(SERVER_OF(observer, observer)->rescans);
    intervals_wake(SERVER_OF(observer, observer)->intervals);
    monitor_wake(SERVER_OF(observer, observer)->monitor);
}

static void has_shrunk(struct observer *observer)
{
    (void)observer;
    memory_give_back();
}

static void drain_mappings(struct operation_host *host, const char *save)
{
    mappings_drain(SERVER_OF(host, host), save);
    PREPARE_ROOM(SERVER_OF(host, host)->store, 0);
}

static bool await_releases(struct operation_host *host, unsigned attempt)
{
    if (attempt >= RELEASE_ATTEMPTS)
        return false;
    sleep_for(attempt * 10 * MILLISECOND);
    mounts_settle(SERVER_OF(host, host));
    return true;
}

static int add_stats(struct operation_host *host, json_t *stats)
{
    struct server *server = SERVER_OF(host, host);
    struct area_counts counts = area_cache_counts(&server->cache);
    task_wake(&server->prefetcher);
    json_t *figures =
        json_pack("{sI sI sI sI sI sI sI sI}", "hits", (json_int_t)counts.hits, "misses",
                  (json_int_t)counts.misses, "prefetches", (json_int_t)counts.prefetches,
                  "prefetches_used", (json_int_t)counts.used, "prefetches_wasted",
                  (json_int_t)counts.wasted, "evictions", (json_int_t)counts.evictions, "loaded",
                  (json_int_t)counts.loaded, "loaded_bytes", (json_int_t)counts.loaded_bytes);
    return json_object_update_new(stats, figures) ? -ENOMEM : 0;
}

static double juice(struct operation_host *host, const char *path, bool *is_player)
{
    return area_cache_interest(&SERVER_OF(host, host)->cache, path, is_player).juice;
}

static bool is_mount_root(struct operation_host *host, const char *save)
{
    return mounts_show_save(SERVER_OF(host, host), save);
}

struct offered_pages {
    struct node *node;
    struct view data;
    uint64_t offset;
    int error;
};

static bool takes_pages(struct mount *mount, void *context)
{
    struct offered_pages *pages = context;
    struct fuse_bufvec buffer = FUSE_BUFVEC_INIT(pages->data.size);
    buffer.buf[0].mem = (void *)pages->data.data;
    pages->error = fuse_lowlevel_notify_store(mount->session, number_of(mount, pages->node),
                                              (off_t)pages->offset, &buffer, 0);
    return !pages->error;
}

static int store_pages(struct page_cache *pages, struct node *node, struct view data,
                       uint64_t offset)
{
    struct offered_pages offered = {node, data, offset, -ENOENT};
    mounts_visit(SERVER_OF(pages, pages), takes_pages, &offered);
    return offered.error;
}

static void drop_pages(struct page_cache *pages, struct node *node)
{
    mounts_drop_pages(SERVER_OF(pages, pages), node);
}

static int64_t prefetch(void *context)
{
    return area_cache_work(&((struct server *)context)->cache);
}

void host_init(struct server *server)
{
    server->observer = (struct observer){.is_queued = is_queued,
                                         .warn = warn,
                                         .inform = inform,
                                         .may_wait = may_wait,
                                         .has_ticked = has_ticked,
                                         .has_shrunk = has_shrunk};
    server->host = (struct operation_host){.drain_mappings = drain_mappings,
                                           .await_releases = await_releases,
                                           .is_mount_root = is_mount_root,
                                           .add_stats = add_stats,
                                           .juice = juice};
    server->pages = (struct page_cache){store_pages, drop_pages};
    notices_init(server);
    task_init(&server->notifier, notices_work, server);
    task_init(&server->prefetcher, prefetch, server);
    task_init(&server->mapper, mappings_work, server);
}

int host_start(struct server *server)
{
    TRY(syncer_start(server, &server->syncer));
    TRY(rescans_start(server, &server->rescans));
    TRY(intervals_start(server, &server->intervals));
    TRY(store_start_work(server->store));
    TRY(task_start(&server->notifier, "tractfs-notify"));
    TRY(task_start(&server->prefetcher, "tractfs-fetch"));
    return task_start(&server->mapper, "tractfs-mmap");
}

void host_stop(struct server *server)
{
    store_stop_work(server->store);
    intervals_stop(TAKE(server->intervals));
    monitor_stop(server->monitor);
    task_stop(&server->mapper);
    task_stop(&server->prefetcher);
    rescans_stop(TAKE(server->rescans));
    syncer_stop(TAKE(server->syncer));
    task_stop(&server->notifier);
}
