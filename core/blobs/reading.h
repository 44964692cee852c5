/* One read of a blob, with all that it has to decode. Shared by read.c and rebuild.c. */
#ifndef TRACTFS_READING_H
#define TRACTFS_READING_H

#include "core/blobs/blobs.h"

struct budget {
    uint64_t work, records;
};

struct reading {
    struct blobs *blobs;
    bool fresh;   /* trust the disk, not the cache */
    bool settled; /* refuse pending blobs */
    bool keep;    /* cache the blob */
    uint8_t *out; /* where to decode a lone blob of `out_size` bytes, if anywhere */
    size_t out_size;
    /* What is spent. Each base of a derived record starts a chain with a budget of its own, so
     * that deriving a blob never puts those that stand on it past their limits. */
    struct budget chain;
    uint64_t total_work;
    unsigned derivations;         /* that are under way, one inside another */
    ARRAY(struct decoded *) held; /* so that none is decoded twice */
    size_t held_size;
};

void reading_free(struct reading *reading);
/* Lets go of what it holds, if that is much. */
void reading_lighten(struct reading *reading);
/* Counts against the total only. */
int reading_spend(struct reading *reading, uint64_t work);

/* What was decoded under this place, if the reading may trust it. Gives a reference, or NULL. */
struct decoded *reading_recall(struct reading *reading, struct place place);
/* Keeps it under its place, and in the cache too if `shared`. */
int reading_hold(struct reading *reading, struct decoded *decoded, bool shared);
/* Reads the slot's record into `stored`, which the caller frees. */
int reading_fetch_record(struct reading *reading, const struct slot *slot, uint8_t **stored,
                         struct record *record);

/* These do not verify. */
int reading_load(struct reading *reading, uint64_t key, unsigned depth, struct blob *blob);
/* Decodes a record that is not derived. */
int reading_decode(struct reading *reading, const struct record *record, unsigned depth,
                   uint8_t *out);
/* Computes a member of a derived record. */
int reading_rebuild(struct reading *reading, const struct slot *slot, struct blob *blob);

#endif
