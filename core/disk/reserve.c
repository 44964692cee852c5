#include "core/disk/reserve.h"

#define SMALLEST_STEP (64 * KIB)

static int resize(struct reserve *reserve, uint64_t size)
{
    TRY(reserve->disk->reserve(reserve->disk, size));
    reserve->held = size;
    return 0;
}

void reserve_init(struct reserve *reserve, struct disk *disk, uint64_t floor)
{
    *reserve = (struct reserve){.disk = disk, .floor = floor};
    pthread_mutex_init(&reserve->lock, NULL);
    int file = disk->open(disk, RESERVE_NAME, DISK_READ);
    if (file < 0)
        return;
    uint64_t size;
    if (disk->size(disk, file, &size) == 0)
        reserve->held = size;
    disk->close(disk, file);
}

void reserve_destroy(struct reserve *reserve)
{
    pthread_mutex_destroy(&reserve->lock);
}

int reserve_cover(struct reserve *reserve, uint64_t unwritten)
{
    uint64_t needed = reserve->floor + unwritten;
    if (reserve->held >= needed)
        return 0;
    LOCKED(&reserve->lock);
    if (reserve->held >= needed || resize(reserve, needed + reserve->floor / 2) == 0)
        return 0;
    return resize(reserve, needed);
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
    resize(reserve, reserve->floor);
}
