/* Time that a host allows its background threads, a little at a time.
 *
 * A sync or a step of compression can take longer than any frame, so no work on the host's own
 * thread could keep to a budget. Instead the work stays on its threads, which wait for the host to
 * allow them time, while the host waits for that time to pass. A step that is under way when it
 * has passed goes on to its end. */
#ifndef TRACTFS_ALLOWANCE_H
#define TRACTFS_ALLOWANCE_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "core/base/clock.h"

struct allowance {
    atomic_bool is_needed; /* else the threads never wait */
    pthread_mutex_t lock;  /* outside a task's */
    pthread_cond_t given, paused;
    int64_t until;  /* steady */
    unsigned lifts; /* while there are any, the threads do not wait */
};

void allowance_init(struct allowance *allowance);

/* For the host. Returns once the time has passed or `is_done` says so, and then whether it does.
 * The time may be NEVER. */
bool allowance_give(struct allowance *allowance, int64_t time, bool (*is_done)(void *context),
                    void *context);
/* Brackets anything that may have to wait for those threads. */
void allowance_lift(struct allowance *allowance, bool is_lifted);

/* For the threads: between two steps, and whenever they may have become done. */
void allowance_await(struct allowance *allowance);
void allowance_note_pause(struct allowance *allowance);

#endif
