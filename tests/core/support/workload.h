/* Seeded random operations, done to a store and to the model alike. */
#ifndef TRACTFS_WORKLOAD_H
#define TRACTFS_WORKLOAD_H

#include "tests/core/support/model.h"
#include "tests/core/support/sim_disk.h"

#define WORKLOAD_HANDLES 3
#define WORKLOAD_STEPS_MAX 4096

struct workload {
    uint64_t chance;
    size_t scale; /* about the longest write */
    struct sim_disk *disk;
    struct store_options options;
    struct fake_clock clock;
    struct store *store; /* NULL if it could not be opened again */
    bool is_capped;
    struct model model;
    struct model_handle {
        struct handle *handle;
        struct model_file *file;
        bool writes;
        unsigned rewrite; /* that it takes part in, or 0 */
    } handles[WORKLOAD_HANDLES];

    /* The model's digest after each step, as a crash may leave it; the first is of the empty store.
     */
    uint64_t instants[WORKLOAD_STEPS_MAX];
    size_t steps;
    size_t acknowledged;  /* no crash may go back beyond this step */
    uint64_t before_last; /* what a reader saw before the last step */
    const char *last;     /* the name of the last operation */
};

/* Makes the store. Packs are small, so that sealing and sweeping happen often. */
int workload_begin(struct workload *workload, uint64_t seed, size_t scale, hash_function *hash);
/* Likewise, with all the threads that the daemon's store has, and pauses in which they work. A seed
 * then gives the same steps, but not the same calls. It needs own_threads.h's clock. */
int workload_begin_threaded(struct workload *workload, uint64_t seed, size_t scale);
/* The model and the instants take the step even if the store fails to. */
int workload_step(struct workload *workload);
/* Closes the store, and keeps the disk. */
int workload_close(struct workload *workload);
void workload_free(struct workload *workload);

/* Whether the digest is that of a step from `first` to the last. */
bool workload_passed_through(const struct workload *workload, size_t first, uint64_t digest);
/* Opens the disk as the workload does, with no automatic checkpoints and no threads. */
int workload_open(const struct workload *workload, struct sim_disk *disk, struct store **store);

#endif
