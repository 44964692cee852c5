/* Looking inside a live area, to see whether it may be a compressed slot, and what it is like.
 *
 * A slot is mostly deflate streams, and is loaded whole. A file that a game reads and rewrites in
 * parts, as it does a database or a region with a stream in each sector, is none. Nor is a picture.
 */
#ifndef TRACTFS_DORMANT_INSPECT_H
#define TRACTFS_DORMANT_INSPECT_H

#include "core/index/content.h"
#include "core/shrink/dormant/notes.h"
#include "core/shrink/pace.h"

/* Fills in the note. A damaged area is left uninspected. */
int inspect_area(struct pace *pace, const struct content *content, struct note *note);

/* From 0 to FINGERPRINT_BINS. */
unsigned fingerprints_compare(const struct fingerprint *a, const struct fingerprint *b);

#endif
