/* The store itself. Only this directory and core/store.c see into it. */
#ifndef TRACTFS_STATE_H
#define TRACTFS_STATE_H

#include "core/base/task.h"
#include "core/catalog/journal.h"
#include "core/history/tidy.h"
#include "core/live/live.h"
#include "core/live/readahead.h"

struct store {
    struct disk *disk;
    bool owns_disk;
    struct store_options options;
    struct health health;
    struct reserve reserve;
    struct packs packs;
    struct blobs blobs;
    struct readahead readahead;

    struct scheduler *scheduler;
    struct task *ticker; /* the scheduler's */

    pthread_mutex_t job; /* held by the running upkeep job */

    pthread_mutex_t lock; /* everything below */
    struct list claims;
    uint64_t claim_serial;
    pthread_cond_t claims_changed;
    bool gathering;                /* a flush of every save is under way */
    ARRAY(uint32_t) gathered;      /* the trees that it holds or waits for */
    pthread_cond_t write_finished; /* an area is no longer in mid-write */
    struct list closed;            /* handles; someone has or waits for the save of each */
    struct catalog catalog;
    uint64_t next_file_id, next_token;
    uint32_t epoch; /* from 1; moves on whenever an upkeep job gathers the roots */
    struct node *top, **buckets;
    size_t bucket_count, dirty_count;
    atomic_size_t node_count;
    struct list nodes, changed, areas, unchunked, holds;
    size_t dirty_memory, dirty_written;
    struct area *streaming; /* has enough appended to be worth chunking now */

    struct journal journal; /* belongs to whoever set `committing` */
    bool committing;
    pthread_cond_t committed;
    uint64_t changes, durable_changes, commits;
    uint64_t durable_features;
    _Atomic uint64_t snapshot_bytes; /* about what a snapshot of the catalog takes */
    struct tidy_notes tidy;
    struct uses uses;
    uint64_t written_unseen; /* since a writer last looked whether a tidy is due */
    size_t usual_pack_limit; /* 0 until a size cap has been looked for */
    /* Steady times: */
    int64_t commit_due, thinning_due, next_tick, last_change, tidy_after, expiry_resumes;
    int64_t clock_offset; /* of the wall clock from the steady one, when last looked at */
};

static inline int64_t live_wall(const struct store *store)
{
    return store->options.clock->wall(store->options.clock);
}

static inline int64_t live_steady(const struct store *store)
{
    return store->options.clock->steady(store->options.clock);
}

static inline struct timespec live_now(const struct store *store)
{
    return clock_timespec(live_wall(store));
}

/* Unlike list_for_each, it lets the body go outside the lock, where other saves' areas come and go.
 * The body must keep the area that it is visiting. */
#define for_each_area(link, store)                                                                 \
    for (struct list * (link) = (store)->areas.next; (link) != &(store)->areas;                    \
         (link) = (link)->next)

#endif
