/* How much an area matters to the player now:
 *
 *     juice = wp * J0 * exp(-lambda * d) + wl * L / (1 + exp(k * (t - t0)))
 *
 * with d the distance in neighbour steps from the player's area, and t - t0 the seconds since the
 * player left this one. */
#ifndef TRACTFS_JUICE_H
#define TRACTFS_JUICE_H

#include "core/base/list.h"
#include "core/files.h"
#include "fs/cache/grid.h"

struct juice_constants {
    double wp, j0, lambda; /* the term for nearness */
    double wl, l, k;       /* the term for lingering */
    double threshold;      /* an area with less juice is unloaded */
    double half_life;      /* seconds in which recency halves */
};

extern const struct juice_constants juice_defaults;

/* What is known about the areas that a player has been in or near, by path. Not locked. */
struct area_record {
    const char *path;
    struct list link;
    struct cell cell;
    double distance;    /* from its save's anchor */
    double engagement;  /* seconds, before any visit in progress */
    int64_t arrived_at; /* steady; 0 unless the player is here */
    int64_t left_at;    /* 0 if the player never was */
    bool anchor;        /* of the last area with neighbours that the player was in */
    bool named;         /* the engine said that the player is here */

    struct node *node; /* referenced while it is loaded */
    uint64_t size;
    int64_t loaded_at;
    bool wanted, unused; /* it is to be prefetched; it was, and has not been opened since */
};

struct area_records {
    struct juice_constants constants;
    void *by_path;
    struct list all;
    size_t count;
};

#define records_for_each(link, records) list_for_each (link, &(records)->all)
#define RECORD(at) list_item(at, struct area_record, link)

void area_records_init(struct area_records *records, const struct juice_constants *constants);
void area_records_destroy(struct area_records *records);
struct area_record *area_records_find(const struct area_records *records, const char *path);
/* Finds or adds; NULL if there is no memory. */
struct area_record *area_records_get(struct area_records *records, const char *path);
/* Forgets the least engaging of those that are not in use, while there are too many. */
void area_records_trim(struct area_records *records);

/* In the save that the path is in; NULL if there is none. */
struct area_record *area_records_player(const struct area_records *records, const char *path);
struct area_record *area_records_anchor(const struct area_records *records, const char *path);

struct interest {
    double juice, engagement, recency;
};

struct interest area_record_interest(const struct area_records *records,
                                     const struct area_record *record, int64_t now);
/* The steady time at which its juice falls under the threshold if the player stays, or NEVER. */
int64_t area_record_expiry(const struct area_records *records, const struct area_record *record);

#endif
