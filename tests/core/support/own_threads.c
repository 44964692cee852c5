#include "tests/core/support/own_threads.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

/* How often, in real time, a thread in a timed wait looks at the clock. */
#define GLANCE MILLISECOND

static _Atomic int64_t now = 20000 * DAY;

static int64_t read_clock(const struct clock *clock)
{
    (void)clock;
    return now;
}

const struct clock __wrap_system_clock = {read_clock, read_clock};

void system_clock_advance(int64_t time)
{
    now += time;
}

void let_a_second_pass(void)
{
    system_clock_advance(SECOND);
    sleep_for(GLANCE);
}

int __wrap_pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                  clockid_t clock, const struct timespec *limit);
/* Until the limit it wakes for no reason, which any wait on a condition may do. */
int __wrap_pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                  clockid_t clock, const struct timespec *limit)
{
    (void)clock;
    if (now >= limit->tv_sec * SECOND + limit->tv_nsec)
        return ETIMEDOUT;
    struct timespec real;
    clock_gettime(CLOCK_REALTIME, &real);
    real = clock_timespec(real.tv_sec * SECOND + real.tv_nsec + GLANCE);
    pthread_cond_timedwait(condition, mutex, &real);
    return 0;
}

int __wrap_sched_setscheduler(pid_t thread, int policy, const struct sched_param *parameters);
/* At idle priority, the thread that compresses would hardly run beside other tests. */
int __wrap_sched_setscheduler(pid_t thread, int policy, const struct sched_param *parameters)
{
    (void)thread;
    (void)policy;
    (void)parameters;
    return 0;
}
