/* Disk space held in the file "reserve", for two reasons.
 *
 * A write is accepted only once the reserve has room for it, so a full disk shows at the write and
 * never later. And a floor beyond that lets removals commit and reclaim copy when nothing else on
 * the disk is free. Whoever meets a full disk draws on the reserve and tries again.
 *
 * An engine's store has a lean reserve. Its packs are small beside the store, and its floor follows
 * them. While it is closed it holds only enough to copy a pack that is mostly garbage. */
#ifndef TRACTFS_RESERVE_H
#define TRACTFS_RESERVE_H

#include <stdatomic.h>

#include "core/disk/disk.h"

struct reserve {
    struct disk *disk;
    _Atomic uint64_t floor;
    uint64_t highest_floor;       /* of a lean one; else 0 */
    pthread_mutex_t lock;         /* innermost */
    _Atomic uint64_t held;        /* changed under the lock; 0 where the disk can hold nothing */
    enum reserve_backing backing; /* lock */
};

/* Changes nothing on the disk. */
void reserve_init(struct reserve *reserve, struct disk *disk, uint64_t floor);
void reserve_destroy(struct reserve *reserve);

/* Before it is used. */
void reserve_make_lean(struct reserve *reserve);
/* Fits a lean one's floor to packs of this many bytes, and resizes nothing. */
void reserve_follow(struct reserve *reserve, uint64_t stored, bool is_closing);
/* The largest that a pack should then be. */
uint64_t reserve_pack_limit(const struct reserve *reserve, uint64_t stored);

/* -ENOSPC unless the reserve holds the floor and this many bytes. */
int reserve_cover(struct reserve *reserve, uint64_t unwritten);
/* A change looks for room first, where it can still wait for a reclaim, and is admitted later. In
 * between, a sweep may borrow that room for its copies. So while the calling thread has a promise,
 * the floor may stand in for it: reserve_cover then insists only on the unwritten bytes. */
void reserve_set_promise(bool promised);
/* Whether the disk lacks this much free space beside a whole floor. It resizes nothing. */
bool reserve_is_tight(struct reserve *reserve, uint64_t size);
/* Gives about this much back to the disk; false when there is nothing left to give. */
bool reserve_draw(struct reserve *reserve, uint64_t size);
/* Returns to just over the floor, from above or below. Where growing is costly it keeps more. */
void reserve_rest(struct reserve *reserve);

/* Runs `call` again for as long as it finds the disk full and the reserve has more to give. */
#define WITH_RESERVE(reserve, size, error, call)                                                   \
    do {                                                                                           \
        (error) = (call);                                                                          \
    } while ((error) == -ENOSPC && reserve_draw((reserve), (size)))

#endif
