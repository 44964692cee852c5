/* Reads all that a store shows, and writes one line about each thing. */
#ifndef TRACTFS_INVENTORY_H
#define TRACTFS_INVENTORY_H

#include "tests/core/support/paths.h"

/* A line says "!" and the error where something cannot be read. Stops after `most` paths. Returns
 * how many could not be read. */
int inventory_take(struct store *store, size_t most, struct bytes *lines);

/* What the catalog has beyond that: every setting and property, each save's last state, and all the
 * times of its checkpoints, dropped ones too. */
void inventory_take_catalog(struct store *store, struct bytes *lines);
/* And beyond that: parents and grafts, checkpoints' properties, undos, and what sync remembers. */
void inventory_take_descent(struct store *store, struct bytes *lines);

/* If not, it prints the first line that differs. */
bool inventory_matches(const struct bytes *lines, const struct bytes *expected);

#endif
