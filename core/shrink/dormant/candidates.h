/* The live areas that may be slots, by their names and sizes. */
#ifndef TRACTFS_DORMANT_CANDIDATES_H
#define TRACTFS_DORMANT_CANDIDATES_H

#include "core/index/entry.h"
#include "core/shrink/dormant/notes.h"
#include "core/shrink/pace.h"

/* One content, under the newest of its names. */
struct candidate {
    struct entry entry;
    uint32_t save;
    bool is_tracked; /* every name is in a tracked save, which no game reads */
    bool is_place;   /* some name is a place on a map */
    uint32_t order;  /* in the walk */

    /* For dormant.c: */
    struct note *note;
    struct candidate *newest; /* of its family; NULL unless it is packed */
    int64_t replaced_at;      /* wall seconds: when the next of its family came */
    unsigned older;           /* in the newest: how many others the family has */
    unsigned used;            /* in the newest: how many of the others are kept fast */
    bool is_shared;           /* in the newest: the family is in several saves */
    bool is_dormant;
};

struct candidates {
    struct candidate *items;
    size_t count;
};

/* Gives them newest first, and no places. */
int candidates_list(struct candidates *candidates, struct pace *pace);

#endif
