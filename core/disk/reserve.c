#include "core/disk/reserve.h"

#define SMALLEST_STEP (64 * KIB)
/* At rest it holds this beyond the floor, so that a small save does not have to resize it. */
#define READY_MAX (256 * KIB)
#define LEAN_FLOOR (32 * KIB)
#define LEAN_PACK_MIN (512 * KIB)
#define LEAN_PACKS 4

static _Thread_local bool has_promise;

/* The lock is held. */
static int resize(struct reserve *reserve, uint64_t size)
{
    int backing = reserve->disk->reserve(reserve->disk, size);
    TRY(backing);
    reserve->backing = backing;
    reserve->held = backing == RESERVE_HOLLOW ? 0 : size;
    return 0;
}

static uint64_t ready_room(const struct reserve *reserve)
{
    return least(READY_MAX, reserve->floor / 4);
}

void reserve_init(struct reserve *reserve, struct disk *disk, uint64_t floor)
{
    *reserve = (struct reserve){.disk = disk, .floor = floor};
    pthread_mutex_init(&reserve->lock, NULL);
    uint64_t size;
    if (disk_measure_file(disk, RESERVE_NAME, &size) == 0)
        reserve->held = size;
}

void reserve_destroy(struct reserve *reserve)
{
    pthread_mutex_destroy(&reserve->lock);
}

void reserve_make_lean(struct reserve *reserve)
{
    reserve->highest_floor = reserve->floor;
}

uint64_t reserve_pack_limit(const struct reserve *reserve, uint64_t stored)
{
    return reserve->highest_floor ? greatest(stored / LEAN_PACKS, LEAN_PACK_MIN) : UINT64_MAX;
}

void reserve_follow(struct reserve *reserve, uint64_t stored, bool is_closing)
{
    if (!reserve->highest_floor)
        return;
    uint64_t pack = least(stored, reserve_pack_limit(reserve, stored));
    uint64_t for_copies = is_closing ? pack / 4 : pack + pack / 4;
    reserve->floor = least(reserve->highest_floor, LEAN_FLOOR + for_copies);
}

int reserve_cover(struct reserve *reserve, uint64_t unwritten)
{
    uint64_t needed = reserve->floor + unwritten;
    if (reserve->held >= needed)
        return 0;
    LOCKED(&reserve->lock);
    if (reserve->held >= needed)
        return 0;
    uint64_t ahead = least(greatest(unwritten, ready_room(reserve)), reserve->floor / 2);
    int error = resize(reserve, needed + ahead);
    if (error)
        error = resize(reserve, needed);
    if (error == -ENOSPC && has_promise && reserve->held >= unwritten)
        return 0;
    /* The commit that follows finds the same, and stops the store with the reason. */
    return error == -EREMOVED ? 0 : error;
}

void reserve_set_promise(bool promised)
{
    has_promise = promised;
}

bool reserve_is_tight(struct reserve *reserve, uint64_t size)
{
    struct statvfs space;
    if (reserve->disk->space(reserve->disk, &space) < 0)
        return true;
    uint64_t drawn = reserve->floor - least(reserve->floor, reserve->held);
    return space_available(&space) < drawn + size;
}

bool reserve_draw(struct reserve *reserve, uint64_t size)
{
    LOCKED(&reserve->lock);
    uint64_t held = reserve->held;
    return held && resize(reserve, held - least(held, size + SMALLEST_STEP)) == 0;
}

void reserve_rest(struct reserve *reserve)
{
    LOCKED(&reserve->lock);
    uint64_t resting = reserve->floor + ready_room(reserve);
    bool is_costly = reserve->backing == RESERVE_WRITTEN;
    if (is_costly && reserve->held >= resting && reserve->held <= 2 * reserve->floor)
        return;
    if (resize(reserve, resting) < 0)
        resize(reserve, reserve->floor);
}
