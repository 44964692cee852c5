/* The chunks that plain blobs are inflated from, and all that those stand on. Deriving one of them
 * could make a cycle. The caller holds the store's job. */
#ifndef TRACTFS_PINS_H
#define TRACTFS_PINS_H

#include "core/blobs/blobs.h"

/* Set `blobs`. */
struct pins {
    struct blobs *blobs;
    struct bytes counts; /* uint32_t, by slot */
};

void pins_free(struct pins *pins);
/* `bases` are a record's. After a failure the pins are of no use. */
int pins_add(struct pins *pins, struct view bases);
int pins_remove(struct pins *pins, struct view bases);
bool pins_hold(const struct pins *pins, uint64_t key);

#endif
