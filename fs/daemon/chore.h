/* A thread that runs one function whenever it is due, and otherwise sleeps. */
#ifndef TRACTFS_CHORE_H
#define TRACTFS_CHORE_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "core/base/clock.h"

/* Runs with no lock held. Returns the steady time at which to run again, or NEVER. */
typedef int64_t chore_function(void *context);

struct chore {
    chore_function *run;
    void *context;
    pthread_t thread;
    bool started;
    atomic_bool stopping; /* long work looks at this */

    pthread_mutex_t lock; /* a leaf: it may be taken under any other */
    pthread_cond_t changed;
    int64_t due; /* lock */
};

/* A chore may be scheduled from here on, even before it starts and after it stops. */
void chore_init(struct chore *chore, chore_function *run, void *context);
int chore_start(struct chore *chore, const char *thread_name);
/* Has the function run at this steady time or sooner, even if it is running now. */
void chore_schedule(struct chore *chore, int64_t time);
void chore_wake(struct chore *chore);
/* Waits for a run in progress. Harmless if the chore never started. */
void chore_stop(struct chore *chore);

#endif
