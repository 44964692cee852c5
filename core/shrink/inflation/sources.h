/* The chunks that plain blobs are inflated from, and all that those stand on. Deriving one of them
 * could make a cycle. The caller holds the store's job. */
#ifndef TRACTFS_SOURCES_H
#define TRACTFS_SOURCES_H

#include "core/base/array.h"
#include "core/blobs/blobs.h"

/* Set `blobs`. */
struct sources {
    struct blobs *blobs;
    ARRAY(uint32_t) counts; /* by slot */
};

void sources_free(struct sources *sources);
/* `bases` are a record's. After a failure the sources are of no use. */
int sources_add(struct sources *sources, struct view bases);
int sources_remove(struct sources *sources, struct view bases);
bool sources_have(const struct sources *sources, uint64_t key);

#endif
