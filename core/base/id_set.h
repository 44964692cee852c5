/* A set of 64-bit ids, which finds and adds one in constant time. Zeroed is empty. */
#ifndef TRACTFS_ID_SET_H
#define TRACTFS_ID_SET_H

#include "core/base/bytes.h"

struct id_set {
    uint64_t *items; /* in the order in which they were added */
    size_t count;
    uint32_t *slots; /* a hash table of positions in `items`, counted from 1 */
    size_t slot_count;
};

#define AUTO_IDS AUTO(id_set_free)

/* Leaves it empty. */
void id_set_free(struct id_set *set);
bool id_set_has(const struct id_set *set, uint64_t id);
/* Counts from 1, in the order of `items`; 0 if the set lacks it. */
size_t id_set_position(const struct id_set *set, uint64_t id);
/* Returns 1 if it was new. */
int id_set_add(struct id_set *set, uint64_t id);
int id_set_add_all(struct id_set *set, const struct id_set *more);

/* Eight bytes for each, in rising order. */
void id_set_encode(const struct id_set *set, struct bytes *bytes);
/* Adds those in the bytes. */
int id_set_decode(struct id_set *set, struct view bytes);

#endif
