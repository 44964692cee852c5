/* A walk that reads every blob back from the disk, once. The caller holds the store's job. */
#ifndef TRACTFS_VERIFY_H
#define TRACTFS_VERIFY_H

#include "core/base/progress.h"
#include "core/blobs/marks.h"
#include "core/index/walk.h"

struct verifier {
    struct walker walker;
    struct marks marks;
    struct progress *progress;
    bool shallow;               /* take a chunk that the table has for sound */
    ARRAY(uint64_t) unreadable; /* keys, some more than once */
    uint64_t blobs, bytes, total, hurts, revisits;
    uint8_t *buffer;
};

/* After this many hurt paths a walk ends with -E2BIG. */
#define HURTS_MAX 100000

/* Call verifier_free even after a failure. The walker's `leaf` and `hurt` may then be replaced by
 * ones that call the last two of these. */
int verifier_init(struct verifier *verifier, struct blobs *blobs, struct progress *progress);
void verifier_free(struct verifier *verifier);
int verifier_leaf(struct walker *walker, struct ref ref, size_t needed);
int verifier_count_hurt(struct walker *walker, bool directory);

#endif
