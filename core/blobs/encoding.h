/* What the files of this directory share. */
#ifndef TRACTFS_ENCODING_H
#define TRACTFS_ENCODING_H

#include "core/blobs/blobs.h"

#define SALTS 256
/* A read of a new blob decodes at most this many records. */
#define COST_MAX 6
/* What a compacted record counts for in that sum. */
#define COST_OF_COMPACT 3
/* In place of 1, for a raw record whose bytes look random, so that compaction need not try it. */
#define COST_OF_NOISE 0

static inline bool slot_is_loose_delta(const struct slot *slot)
{
    return slot_has_stored_bases(slot) && !(slot->type & RECORD_COMPACT);
}

struct pending {
    struct list link; /* the blobs' lock */
    bool claimed;     /* the blobs' lock */
    uint32_t slot;
    uint32_t position_in_run; /* the new chunks of its area that came just before it */
    uint64_t key, serial;
    struct hint hint;
    struct decoded *bytes;
};

static inline struct view pending_view(const struct pending *pending)
{
    return (struct view){pending->bytes->data, pending->bytes->starts[1]};
}

/* As blobs_fetch, and -ECORRUPT if the blob or any that it depends on is still pending. */
int blobs_fetch_base(struct blobs *blobs, uint64_t key, struct blob *blob);
/* Whether the data hashes to the name under some salt. With `whole` false only the key counts. */
bool blobs_is_named(const struct blobs *blobs, struct view data, struct ref ref, bool whole);
/* Points the slot at a record. The lock is held. */
void blobs_point(struct blobs *blobs, uint32_t number, const struct listed_blob *blob);

/* Chooses an encoding, and leaves the record in `encoder->encoded`. */
int encoder_encode(struct encoder *encoder, struct blobs *blobs, const struct pending *pending,
                   struct listed_blob *listed);

void blobs_init_queue(struct blobs *blobs);
/* Queues the blob for an encoder. `replaced` is the slot as it was, if its record will not do, or
 * NULL for a new key. -EAGAIN if another thread has changed the slot since. */
int blobs_enqueue(struct blobs *blobs, struct view data, const struct hint *hint, uint64_t key,
                  const struct slot *replaced);
/* Stops the threads and frees what is still pending. */
void blobs_discard_queue(struct blobs *blobs);

#endif
