/* Passing over the holes of a plain file. */
#ifndef TRACTFS_HOLES_H
#define TRACTFS_HOLES_H

#include <stdint.h>

/* A run of data. Zeroed is one that has been read. */
struct data_run {
    uint64_t start, end;
};

/* Once `at` has passed the run, finds the next in a file of this size. After the last, both ends
 * are the size. Where holes cannot be found, all is data. */
void data_run_follow(struct data_run *run, int file, uint64_t at, uint64_t size);
/* For comparing two files: moves `at` past what is a hole in both, and gives how much to read
 * there, up to `most`. 0 at the end. */
uint64_t data_runs_next(const struct data_run *a, const struct data_run *b, uint64_t *at,
                        uint64_t most);

#endif
