/* Clocks and the process, on Windows. */
#include "core/os/os.h"

#include <windows.h>

#include <bcrypt.h>

#include "core/base/clock.h"

/* A FILETIME counts units of 100 ns from 1601. */
#define FILETIME_OF_1970 INT64_C(116444736000000000)

int64_t os_steady_time(void)
{
    LARGE_INTEGER count, rate;
    QueryPerformanceCounter(&count);
    QueryPerformanceFrequency(&rate);
    return 1 + count.QuadPart / rate.QuadPart * SECOND +
           count.QuadPart % rate.QuadPart * SECOND / rate.QuadPart;
}

static int64_t wall(const struct clock *clock)
{
    (void)clock;
    FILETIME now;
    GetSystemTimePreciseAsFileTime(&now);
    return (((int64_t)now.dwHighDateTime << 32 | now.dwLowDateTime) - FILETIME_OF_1970) * 100;
}

static int64_t steady(const struct clock *clock)
{
    (void)clock;
    return os_steady_time();
}

const struct clock system_clock = {wall, steady};

/* GetThreadTimes moves in steps longer than a slice of work, which would then seem to have been
 * kept off the processor. So all the time that passes counts as used. */
int64_t thread_time(void)
{
    return os_steady_time();
}

struct tm os_local_time(int64_t wall_time)
{
    time_t seconds = wall_time > 0 ? wall_time / SECOND : 0;
    struct tm local;
    return localtime_s(&local, &seconds) == 0 ? local : (struct tm){.tm_year = 70, .tm_mday = 1};
}

uid_t os_user(void)
{
    return OS_NO_OWNER;
}

gid_t os_group(void)
{
    return OS_NO_OWNER;
}

bool os_belongs_to_another(const char *path, uid_t user)
{
    (void)path;
    (void)user;
    return false;
}

bool os_random(uint64_t *value)
{
    return BCryptGenRandom(NULL, (UCHAR *)value, sizeof *value, BCRYPT_USE_SYSTEM_PREFERRED_RNG) >=
           0;
}
