/* The store's groups as a graph: which blobs live in each, and which blobs each has as its bases.
 *
 * A record names its bases by key, so when a base moves, every group that stands on it comes to
 * depend on the base's new home. This is what lets history stay where it is while the newest state
 * is rewritten. It could also make a cycle, or a chain too long to read, and so:
 *
 *   1. A new group takes as bases only settled blobs: those whose homes, and every home that a read
 *      of those needs, are staying. Its own members are leaving theirs, so it makes no cycle.
 *   2. A group is written only if every group that depends on its members stays readable. That
 *      holds after each single write, so shrinking may stop anywhere.
 *
 * Groups of chunks and nodes never stand on those of plain blobs, nor those on them, so a graph has
 * one kind. One thread uses it, with the store's job held. */
#ifndef TRACTFS_GRAPH_H
#define TRACTFS_GRAPH_H

#include "core/blobs/group.h"
#include "core/shrink/survey.h"

/* A group in the log. */
struct home {
    uint32_t size;                   /* of its members */
    uint32_t length;                 /* of its record */
    uint32_t dictionary;             /* the size of its bases */
    uint32_t first_base, base_count; /* among the graph's bases */
    uint8_t role;                    /* enum group_role */
    bool nodes;
    bool vacated; /* some members have newer homes */

    /* Only with a survey: */
    uint32_t reachable; /* bytes of the reachable blobs that still live in it */
    uint32_t current;   /* those of them that are current */
    bool leaving;       /* its members are to be written anew */

    /* For the walk whose number is `visited`: */
    uint32_t visited;
    uint32_t found;
};

struct homes {
    struct home *items;
    size_t count;
};

struct numbers {
    uint32_t *items;
    size_t count;
};

/* Zeroed is not read yet. A blob's number is its slot's, or beyond `slot_end` if it had none. */
struct graph {
    struct blobs *blobs;
    const struct survey *survey; /* NULL in a graph of plain blobs */
    uint32_t slot_end;
    struct blob_table later; /* the keys of the blobs beyond that */
    struct numbers home_of;  /* by blob: from 1, or 0 for one that is in no group */
    struct homes homes;
    size_t stored_homes; /* the first so many were read from the log */
    struct numbers bases;
    ARRAY(bool) is_base; /* by blob, as far as the last that any home has as a base */
    bool has_damage;     /* the members of a damaged group have no home */
    uint32_t walks;
};

/* What reading some blobs has to decode. */
struct reach {
    uint64_t size; /* of the groups' members */
    uint64_t work; /* that, their records and their dictionaries */
    uint32_t groups, depth;
    bool unsettled; /* it needs a blob that is in no group, or in one that is leaving */
};

struct read_limit {
    uint64_t work;
    uint32_t groups, depth;
};

/* NULL if the blob is in no group. */
static inline struct home *graph_home_of(const struct graph *graph, uint32_t blob)
{
    uint32_t number = blob < graph->home_of.count ? graph->home_of.items[blob] : 0;
    return number ? &graph->homes.items[number - 1] : NULL;
}

static inline uint32_t graph_base(const struct graph *graph, const struct home *home, size_t index)
{
    return graph->bases.items[home->first_base + index];
}

/* It can then be read again. */
void graph_free(struct graph *graph);
/* Reads the head of every group: with a survey, which must outlive the graph, those of chunks and
 * nodes; with NULL those of plain blobs. */
int graph_read(struct graph *graph, const struct survey *survey, struct pace *pace);
/* Adds the sketches of the blobs whose groups are staying. */
int graph_read_sketches(const struct graph *graph, struct pace *pace, struct similar *similar);

/* 0 for a key that the graph does not know. */
uint32_t graph_find(const struct graph *graph, uint64_t key);
/* False if the blob is not in the store. */
bool graph_slot(const struct graph *graph, uint32_t blob, struct slot *slot);

struct reach graph_reach(struct graph *graph, const uint32_t *blobs, size_t count);
/* The same for the members of one group. */
struct reach graph_reach_of(struct graph *graph, struct home *home);

/* Moves the group's members to a new home, with or without the group's bases. Gives -ELOOP, and
 * moves nothing, if a read of them, or of a group that depends on them, would pass the limit. */
int graph_add(struct graph *graph, const struct group *group, bool with_bases,
              struct read_limit limit);

#endif
