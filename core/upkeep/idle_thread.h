/* A thread of idle priority, which does work for one other thread while that waits.
 *
 * On a busy machine it can take minutes over a second's work, and an ordinary user cannot raise its
 * priority again. So its work holds no lock, and nobody has to wait for it to end. */
#ifndef TRACTFS_IDLE_THREAD_H
#define TRACTFS_IDLE_THREAD_H

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "core/shrink/pace.h"

enum idle_state {
    IDLE_FREE,
    IDLE_WORKING,
    IDLE_STOPPED
};

/* Semaphores and atomics, because it could be kept off the CPU while it held a mutex. */
struct idle_thread {
    pthread_t thread;
    bool is_started;
    _Atomic enum idle_state state;
    sem_t work_ready, work_done;
    pace_work *work; /* NULL ends the thread */
    void *context;
    int result;
};

int idle_thread_start(struct idle_thread *idle, const char *name);
/* Gives the work's result, or -ECANCELED once the thread is stopped. */
int idle_thread_run(struct idle_thread *idle, pace_work *work, void *context);
/* Returns false if work is under way. That call of idle_thread_run then never returns, and the
 * struct must never be freed. */
bool idle_thread_stop(struct idle_thread *idle);
/* After a stop that returned true. Harmless if it never started. */
void idle_thread_join(struct idle_thread *idle);

#endif
