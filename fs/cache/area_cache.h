/* The daemon's side of core/cache_policy.h: it learns from opens where the player is, and loads
 * and evicts as the policy says. A loaded area lives in the kernel's page cache, where a read costs
 * no request.
 *
 * Every call is safe from any thread. Locks, outermost first: push_lock, lock, the store's. */
#ifndef TRACTFS_AREA_CACHE_H
#define TRACTFS_AREA_CACHE_H

#include <stdatomic.h>

#include "core/cache_policy.h"
#include "fs/cache/sweeps.h"

#define PLAYER_XATTR OWN_XATTR_PREFIX "player"

/* How the cache reaches the kernel. Both may wait for it, and are called with no lock but
 * push_lock. */
struct page_cache {
    /* -ENOENT if the kernel does not know the node. */
    int (*store)(struct page_cache *pages, struct node *node, struct view data, uint64_t offset);
    /* Writes back what has changed first. */
    void (*drop)(struct page_cache *pages, struct node *node);
};

struct area_counts {
    uint64_t hits, misses; /* of the player's opens */
    uint64_t prefetches, used, wasted, evictions;
    uint64_t loaded, loaded_bytes;
};

struct area_cache {
    struct store *store;
    struct page_cache *pages;
    _Atomic int64_t last_demand;
    atomic_uint demands;            /* that are under way */
    _Atomic(struct node *) pushing; /* set under push_lock */
    pthread_mutex_t push_lock;
    _Atomic(struct node *) wanted_whole; /* referenced */

    pthread_mutex_t sweeps_lock; /* by itself, so that an open never waits for the rest */
    struct sweeps sweeps;

    pthread_mutex_t lock;
    struct cache_policy policy; /* a loaded record references its node */
    struct area_counts counts;  /* but for those of what is loaded, which the policy has */
};

void area_cache_init(struct area_cache *cache, struct store *store, struct page_cache *pages,
                     uint64_t capacity, bool prefetch, const struct juice_constants *constants);
void area_cache_destroy(struct area_cache *cache);

/* Returns the steady time at which area_cache_work is wanted, or NEVER. */
int64_t area_cache_note_open(struct area_cache *cache, pid_t thread, struct node *node);
/* Around a read, a write or a sync that a program waits for. Prefetching gives way to those. The
 * first returns the time that the second takes. */
int64_t area_cache_begin_demand(struct area_cache *cache, pid_t thread);
void area_cache_end_demand(struct area_cache *cache, pid_t thread, int64_t began);
/* A program is reading all over the area, and would ask for the rest piece by piece. Returns as
 * area_cache_note_open does. */
int64_t area_cache_want_whole(struct area_cache *cache, struct node *node);
/* Gives the kernel the area's start now, and may wait for it. If it fails, the reader asks. */
void area_cache_push_head(struct area_cache *cache, struct node *node, size_t size);
/* Does one step of what is due, which may wait for the kernel. Returns when to call it again. */
int64_t area_cache_work(struct area_cache *cache);

/* Old bytes on their way to the kernel would overwrite newer ones. So after opening an area for
 * writing, or resizing it, and before replying: if it is being pushed, wait. */
static inline bool area_cache_is_pushing(struct area_cache *cache, const struct node *node)
{
    return cache->pushing == node;
}
void area_cache_await_push(struct area_cache *cache);

/* Paths are from the top. With no area, the save's player follows opens again. After any of these,
 * area_cache_work is wanted at once. */
int area_cache_name_player(struct area_cache *cache, const char *save, const char *area);
/* Appends the path of the player's area within the save; -ENODATA if there is none. */
int area_cache_player(struct area_cache *cache, const char *save, struct bytes *area);
struct interest area_cache_interest(struct area_cache *cache, const char *path, bool *is_player);
struct area_counts area_cache_counts(struct area_cache *cache);

/* For this directory, with the lock held. Takes in the opens that have settled by `now`. */
int64_t player_follow(struct area_cache *cache, int64_t now);
/* A load or a rename may have put another area at the record's path. Returns whether so. */
bool area_record_unload_if_replaced(struct cache_policy *policy, struct area_record *record);
/* Takes over a reference to the node. */
void area_record_load(struct area_cache *cache, struct area_record *record, struct node *node,
                      uint64_t size);

#endif
