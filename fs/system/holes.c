#include "fs/system/holes.h"

#include "core/base/bytes.h"

void data_run_follow(struct data_run *run, int file, uint64_t at, uint64_t size)
{
    if (at < run->end)
        return;
    *run = (struct data_run){at, size};
    off_t data = lseek(file, (off_t)at, SEEK_DATA);
    if (data < 0 && errno == ENXIO)
        run->start = size;
    if (data < 0)
        return;
    off_t hole = lseek(file, data, SEEK_HOLE);
    run->start = least(data, size);
    if (hole > data)
        run->end = least(hole, size);
}

uint64_t data_runs_next(const struct data_run *a, const struct data_run *b, uint64_t *at,
                        uint64_t most)
{
    const struct data_run *first = a->start <= b->start ? a : b;
    *at = greatest(*at, first->start);
    return least(most, first->end - *at);
}
