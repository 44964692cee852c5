/* Which areas to hold in memory. The daemon and the library each tell it where the player is, ask
 * it what to load and evict next, and do the loading in their own way.
 *
 * How much an area matters to the player now is its juice:
 *
 *     juice = wp * J0 * exp(-lambda * d) + wl * L / (1 + exp(k * (t - t0)))
 *
 * with d the distance in neighbour steps from the player's area, and t - t0 the seconds since the
 * player left this one. Distances are measured from the *anchor*, the last area with neighbours
 * that the player was in. So a visit to an inventory file, or a house, does not evict the street.
 *
 * Paths are from the top of the store, and each save has its own player. Times are steady ones. It
 * has no lock: the host holds its own, and none of the store's. */
#ifndef TRACTFS_CACHE_POLICY_H
#define TRACTFS_CACHE_POLICY_H

#include "core/base/list.h"
#include "core/files.h"
#include "core/grid.h"

struct juice_constants {
    double wp, j0, lambda; /* the term for nearness */
    double wl, l, k;       /* the term for lingering */
    double threshold;      /* an area with less juice is evicted */
    double half_life;      /* seconds in which recency halves */
};

extern const struct juice_constants juice_defaults;

/* What is known of an area that a player has been in or near. */
struct area_record {
    const char *path;
    struct list link;
    struct cell cell;
    double distance;    /* from its save's anchor */
    double engagement;  /* seconds, before any visit in progress */
    int64_t arrived_at; /* 0 unless the player is here */
    int64_t left_at;    /* 0 if the player never was */
    int64_t passed_at;  /* when it last ceased to be the anchor or one of its neighbours */
    bool is_anchor, is_neighbour;
    bool is_wanted, is_loaded;
    uint64_t size; /* while it is loaded */

    /* These are the host's. */
    struct node *node;
    int64_t loaded_at;
    bool is_unused;  /* it was prefetched, and has not been opened since */
    bool is_named;   /* the engine said that the player is here */
    bool is_awaited; /* it was wanted, and did not exist */
};

/* What becomes of a neighbour that does not exist. */
enum missing_rule {
    MISSING_IGNORED,
    MISSING_WANTED,   /* unless a directory beside this one has an area at its coordinates */
    MISSING_GENERATED /* likewise, but only a directory whose own name has coordinates counts */
};

struct cache_policy;

struct cache_rules {
    struct juice_constants constants;
    uint64_t capacity, max_loaded; /* bytes and areas */
    /* Unless it is 0, an area is evicted this long after the player was last in it or beside it,
     * and not at the threshold of juice. */
    int64_t linger;
    bool prefetches;
    bool retries; /* each move wants every neighbour that is not loaded, and not only new ones */
    enum missing_rule missing;
    /* Unloads the area if another has taken its path, and returns whether so. It may be NULL. */
    bool (*unload_if_replaced)(struct cache_policy *policy, struct area_record *record);
};

struct cache_policy {
    struct store *store;
    struct cache_rules rules;
    struct list records; /* oldest first */
    ARRAY(struct area_record *) by_path;
    uint64_t loaded, loaded_bytes;
};

void policy_init(struct cache_policy *policy, struct store *store, const struct cache_rules *rules);
void policy_destroy(struct cache_policy *policy);

bool paths_share_save(const char *a, const char *b);

/* ---- Records ---- */

struct area_record *policy_find(const struct cache_policy *policy, const char *path);
/* Finds or adds; NULL if there is no memory. */
struct area_record *policy_record(struct cache_policy *policy, const char *path);
/* Forgets the least engaging of the records that are not in use, while there are too many. Nothing
 * else frees a record. */
void policy_trim(struct cache_policy *policy);

/* ---- The player ---- */

/* In the save that the path is in; NULL if there is none. */
struct area_record *policy_player(const struct cache_policy *policy, const char *path);

/* These three want the neighbours. After a failure they have done all that they could, and some
 * neighbours may be left out. */
int policy_move_player(struct cache_policy *policy, struct area_record *record, int64_t time);
/* Reads the area's neighbours again, and makes it the anchor if it has any. */
int policy_anchor_at(struct cache_policy *policy, struct area_record *record, int64_t time);
/* For when any list of neighbours in the player's save may have changed or gone. */
int policy_measure_again(struct cache_policy *policy, struct area_record *player, int64_t time);

/* Ends every visit, and leaves nothing near or wanted. */
void policy_remove_players(struct cache_policy *policy, int64_t time);

struct interest {
    double juice, engagement, recency;
};

/* Of any path, with a record or without. */
struct interest policy_interest(const struct cache_policy *policy, const char *path, int64_t now);

/* ---- Loading and evicting ---- */

/* The nearest area that is wanted, or NULL. A host that will not load it clears `is_wanted`. */
struct area_record *policy_next_wanted(const struct cache_policy *policy);
/* A loaded area whose time is up; or else the one with the least juice, if `more` bytes would not
 * fit and it has less than `rival`; or NULL. Lowers `next` to when an area's time will be up. */
struct area_record *policy_next_victim(const struct cache_policy *policy, uint64_t more,
                                       double rival, int64_t now, int64_t *next);
/* The oldest record that is loaded, or NULL. */
struct area_record *policy_any_loaded(const struct cache_policy *policy);
bool policy_has_room(const struct cache_policy *policy, uint64_t more);

/* Also for a new size of one that is loaded. */
void policy_note_loaded(struct cache_policy *policy, struct area_record *record, uint64_t size);
void policy_note_unloaded(struct cache_policy *policy, struct area_record *record);

#endif
