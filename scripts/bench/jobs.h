/* What the timed loops share: a stopwatch, seeded numbers, the names of areas, and calls that
 * end the program when they fail. */
#ifndef TRACTFS_BENCH_JOBS_H
#define TRACTFS_BENCH_JOBS_H

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    NAME_BYTES = 64
};

struct stopwatch {
    double elapsed, started;
};

static inline double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static inline void start(struct stopwatch *watch)
{
    watch->started = now();
}

static inline void stop(struct stopwatch *watch)
{
    watch->elapsed += now() - watch->started;
}

static inline long must(long result, const char *action, const char *name)
{
    if (result < 0)
        err(1, "cannot %s %s", action, name);
    return result;
}

static inline void *allocate_resident(size_t size)
{
    void *memory =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (memory == MAP_FAILED)
        err(1, "cannot allocate %zu bytes", size);
    return memory;
}

static inline uint64_t positive(const char *text)
{
    char *end;
    long long value = strtoll(text, &end, 10);
    if (*end || value < 1)
        errx(2, "%s is not a positive number", text);
    return value;
}

/* SplitMix64. */
static inline uint64_t next_random(uint64_t *state)
{
    uint64_t value = *state += 0x9e3779b97f4a7c15;
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
    value = (value ^ value >> 27) * 0x94d049bb133111eb;
    return value ^ value >> 31;
}

static inline void randomize(uint64_t *state, uint8_t *bytes, size_t size)
{
    for (size_t done = 0; done < size; done += sizeof(uint64_t)) {
        uint64_t value = next_random(state);
        memcpy(bytes + done, &value, size - done < sizeof value ? size - done : sizeof value);
    }
}

static inline uint64_t grid_side(uint64_t count)
{
    uint64_t side = 1;
    while (side * side < count)
        side++;
    return side;
}

static inline void name_area(char name[NAME_BYTES], uint64_t index, uint64_t side)
{
    snprintf(name, NAME_BYTES, "%ju_%ju.area", (uintmax_t)(index / side),
             (uintmax_t)(index % side));
}

/* Opens a directory, which is made if it is not there. */
static inline int open_new_directory(const char *path)
{
    if (mkdir(path, 0755) && errno != EEXIST)
        err(1, "cannot make %s", path);
    return must(open(path, O_RDONLY | O_DIRECTORY), "open", path);
}

static inline void write_all(int file, const uint8_t *bytes, size_t size, const char *name)
{
    for (size_t done = 0; done < size;)
        done += must(write(file, bytes + done, size - done), "write", name);
}

/* One version of an area, from 1, each of which changes this share of its records. There must be
 * room for 4 KiB more than its size. */
void generate_version(const char *kind, uint64_t seed, uint64_t version, unsigned percent,
                      uint8_t *bytes, size_t size);

/* Jobs take the operands that the table in jobs.c names, and run the watch over their timed part.
 */
void job_generate(char **operands, struct stopwatch *watch);
void job_copy(char **operands, struct stopwatch *watch);
void job_copy_synced(char **operands, struct stopwatch *watch);
void job_copy_renamed(char **operands, struct stopwatch *watch);
void job_probe(char **operands, struct stopwatch *watch);

#endif
