#include "tests/core/support/own_threads.h"

#include <stdatomic.h>

/* How often, in real time, a thread in a timed wait looks at the clock. */
#define GLANCE MILLISECOND

static _Atomic int64_t now = 20000 * DAY;

void system_clock_advance(int64_t time)
{
    now += time;
}

void let_a_second_pass(void)
{
    system_clock_advance(SECOND);
    sleep_for(GLANCE);
}

static int64_t read_clock(const struct clock *clock)
{
    (void)clock;
    return now;
}

const struct clock __wrap_system_clock = {read_clock, read_clock};

int64_t __wrap_os_steady_time(void);
int64_t __wrap_os_steady_time(void)
{
    return now;
}

/* This wakes early, as any wait on a condition may, and its caller looks at the clock again. */
void __wrap_os_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t time);
void __wrap_os_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t time)
{
    (void)time;
    struct timespec real;
    clock_gettime(CLOCK_REALTIME, &real);
    real = clock_timespec(real.tv_sec * SECOND + real.tv_nsec + GLANCE);
    pthread_cond_timedwait(condition, mutex, &real);
}
