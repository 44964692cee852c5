/* Older slots: live areas that are stored as history is, though they still have names.
 *
 * A *family* is the compressed live areas, in any saves, whose plain bytes are much alike. Its
 * newest stays fast, and so do the few that a game has loaded lately. The others are *dormant*. The
 * survey counts a dormant area's chunks as history, but for those that a load menu reads, and those
 * that any other live area has too.
 *
 * Which areas are dormant follows from their contents, times and uses, and never from how they are
 * stored. So a pass does not undo the one before it. The caller holds the store's job. */
#ifndef TRACTFS_DORMANT_H
#define TRACTFS_DORMANT_H

#include "core/shrink/dormant/candidates.h"

/* Zeroed is none. */
struct families {
    struct candidates areas; /* newest first */
    struct id_set keys;      /* of their contents, in that order */
    struct notes notes;
};

void families_free(struct families *families);
/* An engine's store has none. */
int families_find(struct families *families, struct pace *pace);
/* Notes that every dormant area has been looked into. */
int families_note_shrunk(struct families *families, struct store *store);

/* The area with this content, if it is in a family with others; or NULL. The families may
 * be NULL. */
const struct candidate *families_member(const struct families *families,
                                        const struct content *content);
/* The parts of a dormant area that stay fast. They may overlap, and pass its end. */
size_t dormant_fast_ranges(const struct candidate *area,
                           struct byte_range ranges[BYTE_RANGES_MAX + 2]);

#endif
