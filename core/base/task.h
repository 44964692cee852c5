/* A thread that runs one function whenever it is due, and otherwise sleeps. */
#ifndef TRACTFS_TASK_H
#define TRACTFS_TASK_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "core/base/allowance.h"

/* Runs with no lock held. Returns the steady time at which to run again, or NEVER. */
typedef int64_t task_function(void *context);

struct task {
    task_function *run;
    void *context;
    struct allowance *allowance; /* that it needs to run; or NULL. Set it before the start */
    pthread_t thread;
    atomic_bool started;
    atomic_bool stopping; /* long work looks at this */

    pthread_mutex_t lock; /* a leaf: it may be taken under any other */
    pthread_cond_t changed;
    int64_t due;     /* lock */
    bool is_running; /* lock */
};

/* A task may be scheduled from here on, even before it starts and after it stops. */
void task_init(struct task *task, task_function *run, void *context);
int task_start(struct task *task, const char *thread_name);
/* Has the function run at this steady time or sooner, even if it is running now. */
void task_schedule(struct task *task, int64_t time);
void task_wake(struct task *task);
/* Whether it is neither running nor due. */
bool task_is_idle(struct task *task);
/* For long work, between two steps: waits for the allowance of this thread's task, if it has one.
 */
void task_await_allowance(void);
/* For the function itself. Returns false at once if the task is to stop. */
bool task_sleep_until(struct task *task, int64_t time);
/* Waits for a run in progress. Harmless if the task never started. Lift its allowance first. */
void task_stop(struct task *task);

/* Background work is long, holds no lock, and should leave the processor to others.
 *
 * A low priority would do that, but an ordinary user cannot raise it again, and on a busy machine
 * task_stop would then wait for minutes. So the work keeps a normal priority, and calls task_yield
 * between slices. That pauses if other threads have been competing for the processor. */

/* For the task's function. Gives the work's result, or -ECANCELED. Urgent work never pauses. */
int task_run_in_background(struct task *task, bool is_urgent, int (*work)(void *context),
                           void *context);
/* Whether the calling thread is in such work. */
bool task_is_in_background(void);
/* -ECANCELED if the task is to stop. Does nothing outside background work. */
int task_yield(void);

#endif
