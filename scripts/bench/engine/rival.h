/* One way for an engine to keep its saves. Each works in the current directory, and ends the
 * program when it fails. Slots are numbered from 0, in the order that they are saved. */
#ifndef TRACTFS_BENCH_RIVAL_H
#define TRACTFS_BENCH_RIVAL_H

#include "scripts/bench/jobs.h"

struct rival {
    const char *name;
    void (*open)(void);
    void (*put)(const char *area, const uint8_t *bytes, size_t size);
    /* Returns when the slot is durable. */
    void (*save)(unsigned slot);
    /* What it does while the game is played on. May be NULL. */
    void (*rest)(void);
    /* NULL if it keeps only the newest. */
    void (*load)(unsigned slot);
    void (*read)(const char *area, uint8_t *bytes, size_t size);
    void (*close)(void);
};

extern const struct rival tractfs_by_calls, tractfs_by_threads, sqlite_versions, copied_directory,
    lmdb_newest;

/* Prints one sample, for engines.py to gather. */
static inline void report(const char *measure, double seconds)
{
    printf("%s %.9f\n", measure, seconds);
}

#endif
