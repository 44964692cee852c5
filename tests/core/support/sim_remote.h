/* Push and pull with a remote in memory, carried as the commands carry them.
 *
 * The remote is a simulated disk that holds its objects. So is the exchange directory, if the
 * program is linked with disk_open_directory wrapped; see rules.mk. One thread only. */
#ifndef TRACTFS_SIM_REMOTE_H
#define TRACTFS_SIM_REMOTE_H

#include "core/transfer.h"
#include "tests/core/support/sim_disk.h"

/* One command. The caller sets `remote`, and whatever else of the first part it needs. */
struct sim_transfer {
    struct transfer_driver driver;
    struct sim_disk *remote;
    const char *address; /* by which the store tells it from another remote */
    const char *machine;
    const char *save; /* NULL for all */
    bool is_sync, dry_run;
    uid_t uid;
    int64_t grace;
    int64_t (*time_of)(const char *object); /* without it, all are long past */
    struct progress *progress;
    struct sim_disk *exchange; /* made if it is NULL, and freed with the rest */
    void (*after_upload)(const char *object, void *context);
    /* Before each listing, and each object that moves. It may run another command. A failure is
     * that of the step. */
    int (*before_step)(struct sim_transfer *run);
    void *context;

    struct store *store;
    struct round last; /* the result */
    uint64_t moved;    /* bytes */
    struct fault fault;
};

int sim_transfer_run(struct sim_transfer *run, struct store *store, enum transfer_kind kind);
void sim_transfer_free(struct sim_transfer *run);

#define TRANSFER(name, ...) AUTO(sim_transfer_free) struct sim_transfer name = {__VA_ARGS__}
/* Declares another machine, with an empty store. */
#define MACHINE(name)                                                                              \
    AUTO(bench_free) struct bench name = {0};                                                      \
    bench_open(&(name))

/* The same for a caller that wants only the outcome for the first save, or the error. */
int sim_push(struct store *store, struct sim_disk *remote, const char *machine);
int sim_pull(struct store *store, struct sim_disk *remote);
int sim_prune(struct store *store, struct sim_disk *remote);

/* Reclaims, so that what was removed can no longer be undeleted. */
void end_undeleting(struct store *store);

/* One turn of a game in the save: areas that change a little, a new one, and the checkpoint
 * "cTURN". Two players who take the same turn end with different bytes. */
int play_turn(struct store *store, const char *save, unsigned turn, unsigned player);

#endif
