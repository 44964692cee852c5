#include "core/base/clock.h"

static int64_t wall(const struct clock *clock)
{
    (void)clock;
    return os_wall_time();
}

static int64_t steady(const struct clock *clock)
{
    (void)clock;
    return os_steady_time();
}

const struct clock system_clock = {wall, steady};
