/* Time, in nanoseconds. Tests replace the clock to make days pass. */
#ifndef TRACTFS_CLOCK_H
#define TRACTFS_CLOCK_H

#include <stdint.h>
#include <time.h>

#include "core/os/os.h"

#define MICROSECOND INT64_C(1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define NEVER INT64_MAX

struct clock {
    int64_t (*wall)(const struct clock *clock);   /* since 1970 */
    int64_t (*steady)(const struct clock *clock); /* positive, and never goes back */
};

extern const struct clock system_clock;

static inline struct timespec clock_timespec(int64_t time)
{
    struct timespec split = {time / SECOND, time % SECOND};
    /* Division rounds towards 0, and the nanoseconds must not be negative. */
    if (split.tv_nsec < 0) {
        split.tv_sec--;
        split.tv_nsec += SECOND;
    }
    return split;
}

static inline int64_t steady_now(void)
{
    return os_steady_time();
}

#endif
