/* When the daemon reclaims by itself. Pure functions of sizes and steady times.
 *
 * An idle store reclaims whatever is worth it. A busy one does so between two saves once it has
 * grown, and in mid-save only if it must: to stay within 1.25 times its cap, or to keep its orphans
 * under half of it or 64 MiB. */
#ifndef TRACTFS_TIDY_H
#define TRACTFS_TIDY_H

#include <stdbool.h>
#include <stdint.h>

/* The store now. */
struct tidy_facts {
    int64_t now, last_change;
    int64_t held_until; /* a pull's blobs, which no save has yet, should last until then */
    uint64_t changes;   /* grows with every change */
    uint64_t packs;     /* bytes */
    uint64_t swept;     /* those that are thought to hold no orphans */
    uint64_t cap;       /* or UINT64_MAX */

    /* These cost more to learn, and zero leaves them out. */
    uint64_t disk_size, disk_free;
    int64_t expiry;        /* when a removed save next expires */
    uint64_t save_cap;     /* the smallest that a save has */
    uint64_t capped_saves; /* a digest, which changes when one with a cap does */
};

/* What the last run left. None of it is stored, and zeroed is right before the first. */
struct tidy_notes {
    int64_t ended, took;
    uint64_t changes, capped_saves; /* as they were when it began */
    uint64_t packs;                 /* when it ended */
    uint64_t orphans;               /* bytes of those */
    uint64_t beside_packs;          /* the bytes in other files that count against the cap */
    uint64_t unmet_size;            /* what the store needs, if that is over its cap; else 0 */
    bool history_over;              /* some may go once its schedule lets it */
    bool failed;
    bool fruitless; /* it ran for a write, and found no room */

    /* These change between runs too. */
    int64_t last_write;
    uint64_t burst;    /* bytes that games have written since they last paused */
    int64_t burst_end; /* the time from which they count as having paused */
    uint64_t held_cap; /* a cap that the store has been seen to be within */
};

/* The time of the next run if nothing more is written, or NEVER. */
int64_t tidy_due(const struct tidy_facts *facts, const struct tidy_notes *notes);
/* The size at which a pack is sealed. A sweep copies about one pack before it removes any, and the
 * open pack cannot be swept, so under a cap they are small beside it. */
uint64_t tidy_pack_limit(const struct tidy_facts *facts, uint64_t usual);
/* What the cap leaves for the packs; at least 1. */
uint64_t tidy_room_for_packs(const struct tidy_facts *facts, const struct tidy_notes *notes);
/* Whether writes are carrying the store past its cap faster than it reclaims. */
bool tidy_is_outrun(const struct tidy_facts *facts, const struct tidy_notes *notes);
/* Whether a run might find room on a full disk that the last one did not. */
bool tidy_may_find_room(const struct tidy_facts *facts, const struct tidy_notes *notes);
/* What the history of a save with no retention set may take. A disk of size 0 is unknown. */
uint64_t tidy_history_limit(uint64_t disk_size);

#endif
