/* Immutable runs of bytes, stored once and read by name.
 *
 * Invariants:
 *   1. A key names one content. Other content with the same key is hashed again with a salt.
 *   2. A put shares a stored blob only after reading it back and comparing the bytes.
 *   3. A blob's bases were in packs, and readable there, when it was encoded. So no chain
 *      is a cycle.
 *   4. The table points at the newest record of each blob in the log, as an open would find it.
 *   5. While an upkeep job is marking, whatever a put touches is kept.
 *
 * Every call is safe from any thread. Locks, outermost first: placing, then the packs' or `lock`.
 */
#ifndef TRACTFS_BLOBS_H
#define TRACTFS_BLOBS_H

#include "core/blobs/cache.h"
#include "core/blobs/encoder.h"
#include "core/blobs/similar.h"
#include "core/blobs/table.h"
#include "core/packs/presync.h"

#define HINT_BASES 3
#define ENCODERS 2

/* What the writer of a blob knows about it. Zeroed is nothing. */
struct hint {
    uint64_t bases[HINT_BASES]; /* keys of the blobs that it replaces, in their order */
    uint64_t follows;           /* the key of the chunk before it in its area */
    uint8_t base_count;
    bool node;  /* of an index */
    bool alone; /* it must not be stored as a delta */
};

struct blobs {
    struct packs *packs;
    hash_function *hash;
    struct cache cache;
    struct presync presync;
    size_t pending_limit;
    /* In an engine's store a frame waits for each save and read. So a put looks for no delta, and
     * shrinking makes small groups. Set before any put. */
    bool favours_speed;
    _Atomic uint64_t pending_bytes, decoded_bytes, hits, misses;
    _Atomic uint64_t new_bytes; /* that were ever put and not shared */

    pthread_mutex_t placing; /* held from appending a record until the table points at it */

    pthread_mutex_t lock; /* everything below */
    struct blob_table table;
    struct similar similar;
    uint64_t moves;          /* see blobs_rearrangements */
    struct list queue;       /* struct pending, oldest first */
    uint64_t serial;         /* of the newest pending blob */
    uint64_t run_key;        /* of the last new chunk, */
    uint32_t run_length;     /* and how many new ones of its area came just before it */
    uint64_t unclaimed;      /* bytes that no encoder has taken */
    pthread_cond_t progress; /* an encoder ended its turn */
    struct encoder encoders[ENCODERS];
    struct task encoding;
};

/* Call blobs_destroy even after a failure. */
int blobs_init(struct blobs *blobs, struct packs *packs, hash_function *hash, size_t memory);
void blobs_destroy(struct blobs *blobs);
/* Starts the threads that encode and sync in the background. Without them, puts and drains do it
 * all. */
int blobs_start_thread(struct blobs *blobs);
/* Takes note of a blob that the log holds. A later copy replaces an earlier one. */
int blobs_adopt(struct blobs *blobs, const struct listed_blob *blob);
uint64_t blobs_count(struct blobs *blobs);
/* Rises whenever a stored blob is dropped or gets another record, or an inflated one is added. */
uint64_t blobs_rearrangements(struct blobs *blobs);

/* Bytes that stay valid until released. */
struct blob {
    struct view data;
    struct decoded *owner;
};

#define AUTO_BLOB AUTO(blob_release)
void blob_release(struct blob *blob);

/* The right bytes, or -ECORRUPT. */
int blobs_get(struct blobs *blobs, struct ref ref, struct blob *blob);
/* Copies `size` bytes from `offset` in the blob. A whole blob is not cached: the kernel has it. */
int blobs_read(struct blobs *blobs, struct ref ref, size_t offset, uint8_t *out, size_t size);
/* By key alone, and from the disk if it is there. */
int blobs_fetch(struct blobs *blobs, uint64_t key, struct blob *blob);

/* The blob can be read at once, and is in a pack after the next drain. `hint` may be NULL. */
int blobs_put(struct blobs *blobs, struct view data, const struct hint *hint, struct ref *ref);
/* Puts a blob under the key that another store gave it. -EEXIST if that names other bytes. */
int blobs_put_as(struct blobs *blobs, struct view data, const struct hint *hint, uint64_t key);
/* Appends to the log every blob that was put before the call. */
int blobs_drain(struct blobs *blobs);

/* Gives the slot's number, or 0, and a copy of the slot. */
uint32_t blobs_find(struct blobs *blobs, uint64_t key, struct slot *copy);

#endif
