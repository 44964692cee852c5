/* A thread that runs one function whenever it is due, and otherwise sleeps. */
#ifndef TRACTFS_TASK_H
#define TRACTFS_TASK_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "core/base/clock.h"

/* Runs with no lock held. Returns the steady time at which to run again, or NEVER. */
typedef int64_t task_function(void *context);

struct task {
    task_function *run;
    void *context;
    pthread_t thread;
    bool started;
    atomic_bool stopping; /* long work looks at this */

    pthread_mutex_t lock; /* a leaf: it may be taken under any other */
    pthread_cond_t changed;
    int64_t due; /* lock */
};

/* A task may be scheduled from here on, even before it starts and after it stops. */
void task_init(struct task *task, task_function *run, void *context);
int task_start(struct task *task, const char *thread_name);
/* Has the function run at this steady time or sooner, even if it is running now. */
void task_schedule(struct task *task, int64_t time);
void task_wake(struct task *task);
/* For the function itself. Returns false at once if the task is to stop. */
bool task_sleep_until(struct task *task, int64_t time);
/* For a task whose function will never return. The struct must then never be freed. */
void task_abandon(struct task *task);
/* Waits for a run in progress. Harmless if the task never started. */
void task_stop(struct task *task);

#endif
