/* Telling a player's opens from a backup's. A process that opens a few areas and then pauses is
 * playing; one that opens many with no pause is sweeping. Not locked. */
#ifndef TRACTFS_SWEEPS_H
#define TRACTFS_SWEEPS_H

#include <sys/types.h>

#include "core/files.h"

/* An engine may load the three by three around the player at once. */
#define BURST_MAX 9
#define OPENERS 16
#define THREADS 64

struct opening {
    struct node *node; /* referenced */
    int64_t time;
};

struct opener {
    pid_t process;
    int64_t last_active;
    unsigned burst; /* opens since its last pause */
    unsigned count; /* of those below, which are yet to be taken */
    struct opening openings[BURST_MAX];
};

struct sweeps {
    struct store *store;
    struct opener openers[OPENERS];
    struct {
        pid_t thread, process;
    } threads[THREADS];
};

/* Returns the steady time at which sweeps_take should be called, or NEVER. */
int64_t sweeps_note_open(struct sweeps *sweeps, pid_t thread, struct node *node, int64_t now);
/* The thread has been in a call since `began`. That is no pause, however slow the disk is. */
void sweeps_note_activity(struct sweeps *sweeps, pid_t thread, int64_t began, int64_t now);
/* Moves out the opens of one process that has paused by `now`, and returns how many. If there are
 * none, lowers `next` to when there may be. */
size_t sweeps_take(struct sweeps *sweeps, int64_t now, struct opening taken[BURST_MAX],
                   int64_t *next);

#endif
