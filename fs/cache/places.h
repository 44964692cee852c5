/* What is known about the areas that a player has been in or near, by path. Not locked. */
#ifndef TRACTFS_PLACES_H
#define TRACTFS_PLACES_H

#include "core/base/list.h"
#include "core/files.h"
#include "fs/cache/grid.h"
#include "fs/cache/juice.h"

struct place {
    const char *path;
    struct list link;
    struct cell cell;
    double distance;    /* from its save's anchor */
    double engagement;  /* seconds, before any visit in progress */
    int64_t arrived_at; /* steady; 0 unless the player is here */
    int64_t left_at;    /* 0 if the player never was */
    bool anchor;        /* the last place of the player's that has neighbours */
    bool named;         /* the engine said that the player is here */

    struct node *node; /* referenced while it is loaded */
    uint64_t size;
    int64_t loaded_at;
    bool wanted, unused; /* it is to be prefetched; it was, and has not been opened since */
};

struct places {
    struct juice_constants constants;
    void *by_path;
    struct list all;
    size_t count;
};

#define places_for_each(link, places) list_for_each (link, &(places)->all)
#define PLACE(at) list_item(at, struct place, link)

void places_init(struct places *places, const struct juice_constants *constants);
void places_destroy(struct places *places);
struct place *places_find(const struct places *places, const char *path);
/* Finds or adds; NULL if there is no memory. */
struct place *places_get(struct places *places, const char *path);
/* Forgets the least engaging of those that are not in use, while there are too many. */
void places_trim(struct places *places);

bool paths_share_save(const char *a, const char *b);
/* In the save that the path is in; NULL if there is none. */
struct place *places_player(const struct places *places, const char *path);
struct place *places_anchor(const struct places *places, const char *path);

struct interest {
    double juice, engagement, recency;
};

struct interest place_interest(const struct places *places, const struct place *place, int64_t now);
/* The steady time at which its juice falls under the threshold if the player stays, or NEVER. */
int64_t place_expiry(const struct places *places, const struct place *place);

#endif
