/* A store: opening, closing, durability and housekeeping.
 *
 * The library's interface is the headers in this directory. The main ones are this, files.h (the
 * tree that a mount shows), saves.h (saves and checkpoints), upkeep.h (reclaim, check, sizes,
 * extract) and transfer.h (push and pull). Every call takes the locks that it needs and is safe
 * from any thread, but for store_close, which must be the last. */
#ifndef TRACTFS_STORE_H
#define TRACTFS_STORE_H

#include "core/base/array.h"
#include "core/base/clock.h"
#include "core/base/fault.h"
#include "core/base/hash.h"
#include "core/base/progress.h"
#include "core/catalog/features.h"
#include "core/disk/disk.h"

#define STORE_DEFAULT_CACHE (256 * MIB)
#define STORE_DEFAULT_QUIET (2 * SECOND)

struct store;
struct node;
struct save;

/* What the store tells the program around it. Each function may be NULL. They are called with the
 * store's lock held, so they must only take note: no waiting and no call back into the store. A
 * node given here is not referenced, and may be gone by the time that the note is acted on. */
struct observer {
    /* Something other than a files.h call changed what this name in this directory stands for. */
    void (*name_changed)(struct observer *observer, struct node *directory, const char *name);
    /* Something other than a files.h call on this node changed its attributes, listing or bytes. */
    void (*node_changed)(struct observer *observer, struct node *node);
    /* A pull or a resolve has claimed the save, and has yet to look at it. */
    void (*will_update)(struct observer *observer, struct save *save);
    /* It has made the save, or replaced its next, and still has the lock. */
    void (*has_replaced)(struct observer *observer, struct save *save);
    /* store_work has work earlier than it last said. */
    void (*wake)(struct observer *observer);
    /* This thread's call is now in the queue of the calls on a save, so that no later one overtakes
     * it. From here it may be slow, and with `must_wait` it will be. */
    void (*is_queued)(struct observer *observer, bool must_wait);
    /* Damage was met, or writing stopped. May come from any thread, with or without the lock. */
    void (*warn)(struct observer *observer, const char *message);
    /* Something went that a player might have wanted back, by a rule. Likewise. */
    void (*inform)(struct observer *observer, const char *message);

    /* These three are called with no lock held. */

    /* This thread's write should wait for a reclaim. False if it must not. */
    bool (*may_wait)(struct observer *observer);
    /* What was due has been committed and checkpointed. */
    void (*has_ticked)(struct observer *observer);
    /* A pass of shrinking is over, and has freed the memory that it used. */
    void (*has_shrunk)(struct observer *observer);
};

/* Zeroed gives the defaults. */
struct store_options {
    bool read_only;
    bool show_checkpoints; /* list .checkpoints in a save */
    bool threads;          /* encode and decode on threads of its own; open after any fork */
    /* If it has no save yet, it becomes an engine's store for good: see a lean reserve in
     * reserve.h, and `favours_speed` in blobs.h. */
    bool is_for_engine;
    size_t cache;  /* bytes of decoded and unwritten data */
    int64_t quiet; /* checkpoint a changed save after this long a rest; 0 is never */
    struct observer *observer;
    const struct clock *clock; /* for tests */
    hash_function *hash;       /* for tests */
    size_t pack_limit;         /* for tests */
};

/* Makes an empty store in a directory that is empty or missing. */
int store_create(const char *path, struct fault *fault);
int store_create_on(struct disk *disk, struct fault *fault);

/* Whether the directory looks like a store, sound or not. Takes no lock. */
bool store_exists(const char *path);

/* -EBUSY: another process has it. -EMEDIUMTYPE: not a store. -EPROTONOSUPPORT: a newer format. */
int store_open(const char *path, const struct store_options *options, struct store **store,
               struct fault *fault);
/* The disk stays the caller's, and must outlive the store. */
int store_open_on(struct disk *disk, const struct store_options *options, struct store **store,
                  struct fault *fault);

/* Stops its threads, releases any handle that is still open, takes the automatic checkpoints that
 * are due, and makes everything durable. Frees the store and its nodes even when it fails. */
int store_close(struct store *store, struct fault *fault);

/* Makes all that was done before the call durable, but for rewrites in progress. Concurrent callers
 * share one sync. Slow. */
int store_commit(struct store *store, struct fault *fault);

/* Makes the feature's bit durable, as it must be before anything that needs it is written. Slow the
 * first time. */
int store_use_feature(struct store *store, enum feature feature);

/* Does what time has made due: commits, automatic checkpoints, and ending old rewrites.
 * Returns the steady time at which to call again, or NEVER. Slow. */
int64_t store_tick(struct store *store);

int store_space(struct store *store, struct statvfs *space);

/* Whether it was opened so. */
bool store_is_read_only(const struct store *store);
/* -EROFS unless the store takes changes. */
int store_require_writable(struct store *store, struct fault *fault);

/* By the store's own clock, which tests replace. */
int64_t store_wall_time(const struct store *store);
int64_t store_steady_time(const struct store *store);
/* The steady time of the last change to any save. */
int64_t store_last_change(struct store *store);

struct store_stats {
    uint64_t blobs, packs, pack_bytes;
    uint64_t nodes;       /* files and directories in memory */
    uint64_t cache_bytes; /* decoded blobs in memory */
    uint64_t dirty_bytes; /* written and not yet in a pack */
    uint64_t cache_hits, cache_misses;
    uint64_t decoded_bytes; /* since the store was opened */
    uint64_t commits;       /* likewise */
    bool stopped;           /* a write or sync failed, and the store takes no more changes */
    struct fault why_stopped;
};

void store_stats(struct store *store, struct store_stats *stats);
/* Takes no lock. */
size_t store_node_count(struct store *store);

#endif
