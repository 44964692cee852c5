/* A whole sync through a directory that something else carries between machines, as Steam Cloud
 * does: a pull, a push, and as much pruning as keeps it within a quota.
 *
 * Invariants:
 *   1. No write takes the directory past the quota.
 *   2. It loses only what its own roots say was removed or superseded. A prune first has every head
 *      whole in the store, and leaves data whose root may be on its way.
 *   3. If the saves cannot fit, it does not change.
 *
 * A prune's grace costs room. While there is plenty it is given, and otherwise what is retired goes
 * at once. A machine that has counted on that meanwhile sends it again in its next sync. */
#ifndef TRACTFS_CLOUD_H
#define TRACTFS_CLOUD_H

#include "core/transfer.h"

struct footprint {
    uint64_t bytes, files;
};

#define NO_QUOTA UINT64_MAX

struct cloud {
    const char *directory;
    const char *machine; /* a legal name */
    struct footprint quota;
    /* Called with no lock held. What it changes is pushed. */
    int (*has_pulled)(void *context);
    void *context;
};

/* -EMSGSIZE if the saves do not fit; what others sent has been pulled even then. */
int cloud_sync(struct store *store, const struct cloud *cloud, struct fault *fault);

#endif
