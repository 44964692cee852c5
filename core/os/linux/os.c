/* Clocks, threads and the process, on Linux. */
#include "core/os/os.h"

#include <fnmatch.h>
#include <linux/ioprio.h>
#include <sched.h>
#include <signal.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "core/base/clock.h"

static int64_t read_clock(clockid_t which)
{
    struct timespec now;
    clock_gettime(which, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

int64_t os_steady_time(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

static int64_t wall(const struct clock *clock)
{
    (void)clock;
    return read_clock(CLOCK_REALTIME);
}

static int64_t steady(const struct clock *clock)
{
    (void)clock;
    return os_steady_time();
}

const struct clock system_clock = {wall, steady};

int64_t thread_time(void)
{
    return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

void sleep_for(int64_t time)
{
    struct timespec length = clock_timespec(time);
    nanosleep(&length, NULL);
}

struct tm os_local_time(int64_t wall_time)
{
    time_t seconds = wall_time / SECOND;
    struct tm local = {0};
    localtime_r(&seconds, &local);
    return local;
}

bool os_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t time)
{
    struct timespec until = clock_timespec(time);
    return pthread_cond_clockwait(condition, mutex, CLOCK_MONOTONIC, &until) == 0;
}

bool os_lock_until(pthread_mutex_t *mutex, int64_t time)
{
#ifdef __SANITIZE_THREAD__
    /* gcc 12's ThreadSanitizer does not see pthread_mutex_clocklock take the mutex. */
    struct timespec until = clock_timespec(read_clock(CLOCK_REALTIME) + (time - os_steady_time()));
    return pthread_mutex_timedlock(mutex, &until) == 0;
#else
    struct timespec until = clock_timespec(time);
    return pthread_mutex_clocklock(mutex, CLOCK_MONOTONIC, &until) == 0;
#endif
}

int os_start_thread(pthread_t *thread, void *(*run)(void *), void *argument)
{
    /* A thread's own faults must still reach a crash reporter. */
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    sigset_t blocked, before;
    sigfillset(&blocked);
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    int error = -pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

pid_t os_thread_id(void)
{
    return gettid();
}

void os_name_thread(pthread_t thread, const char *name)
{
    pthread_setname_np(thread, name);
}

void os_make_batch_thread(pthread_t thread)
{
    pthread_setschedparam(thread, SCHED_BATCH, &(struct sched_param){0});
}

void os_yield(void)
{
    sched_yield();
}

void os_lower_io_priority(bool lowered)
{
    int class = lowered ? IOPRIO_CLASS_IDLE : IOPRIO_CLASS_NONE;
    syscall(SYS_ioprio_set, IOPRIO_WHO_PROCESS, 0, IOPRIO_PRIO_VALUE(class, 0));
}

uid_t os_user(void)
{
    return geteuid();
}

gid_t os_group(void)
{
    return getegid();
}

bool os_belongs_to_another(const char *path, uid_t user)
{
    struct stat status;
    return stat(path, &status) == 0 && status.st_uid != user;
}

bool os_random(uint64_t *value)
{
    return getrandom(value, sizeof *value, GRND_NONBLOCK) == sizeof *value;
}

bool os_glob_matches(const char *glob, const char *name, bool any_case)
{
    return fnmatch(glob, name, any_case ? FNM_CASEFOLD : 0) == 0;
}
