/* Threads, locks and waits, on Windows. */
#include <process.h>
#include <windows.h>

#include "core/base/cleanup.h"
#include "core/base/clock.h"

/* An ordinary wait ends at a tick of the system's timer, and ticks can be this far apart. */
#define TICK (16 * MILLISECOND)
/* As on Linux, whatever the game's program asks for its own threads. */
#define STACK_SIZE (8 << 20)
#define NAP (250 * MICROSECOND)
/* CREATE_WAITABLE_TIMER_HIGH_RESOLUTION, which Windows has had since 10, version 1803. */
#define PRECISE_TIMER 2

int pthread_mutex_init(pthread_mutex_t *mutex, const void *attributes)
{
    (void)attributes;
    mutex->state = NULL;
    return 0;
}

int pthread_mutex_destroy(pthread_mutex_t *mutex)
{
    (void)mutex;
    return 0;
}

int pthread_mutex_lock(pthread_mutex_t *mutex)
{
    AcquireSRWLockExclusive((SRWLOCK *)mutex);
    return 0;
}

int pthread_mutex_trylock(pthread_mutex_t *mutex)
{
    return TryAcquireSRWLockExclusive((SRWLOCK *)mutex) ? 0 : EBUSY;
}

int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
    ReleaseSRWLockExclusive((SRWLOCK *)mutex);
    return 0;
}

static void wait_for(pthread_cond_t *condition, pthread_mutex_t *mutex, DWORD milliseconds)
{
    SleepConditionVariableSRW((CONDITION_VARIABLE *)condition, (SRWLOCK *)mutex, milliseconds, 0);
}

int pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex)
{
    wait_for(condition, mutex, INFINITE);
    return 0;
}

int pthread_cond_signal(pthread_cond_t *condition)
{
    WakeConditionVariable((CONDITION_VARIABLE *)condition);
    return 0;
}

int pthread_cond_broadcast(pthread_cond_t *condition)
{
    WakeAllConditionVariable((CONDITION_VARIABLE *)condition);
    return 0;
}

int pthread_once(pthread_once_t *once, void (*run)(void))
{
    BOOL is_first;
    if (InitOnceBeginInitialize((INIT_ONCE *)once, 0, &is_first, NULL) && is_first) {
        run();
        InitOnceComplete((INIT_ONCE *)once, 0, NULL);
    }
    return 0;
}

static int64_t at_most(int64_t time, int64_t most)
{
    return time < most ? time : most;
}

void sleep_for(int64_t time)
{
    if (time <= 0)
        return;
    HANDLE timer = CreateWaitableTimerExW(NULL, NULL, PRECISE_TIMER, TIMER_ALL_ACCESS);
    /* In units of 100 ns, and negative to count from now. */
    LARGE_INTEGER due = {.QuadPart = -(time / 100 + 1)};
    if (timer && SetWaitableTimer(timer, &due, 0, NULL, NULL, FALSE))
        WaitForSingleObject(timer, INFINITE);
    else
        Sleep((DWORD)(time / MILLISECOND + 1));
    if (timer)
        CloseHandle(timer);
}

/* A tick is longer than a frame's budget, so the last one is spent in naps. Each ends as a spurious
 * wakeup does: the caller looks at its condition, and waits again. */
bool os_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t time)
{
    int64_t now = os_steady_time();
    if (time <= now)
        return false;
    if (time - now > TICK + MILLISECOND) {
        wait_for(condition, mutex, (DWORD)(at_most(time - now - TICK, DAY) / MILLISECOND));
    } else {
        pthread_mutex_unlock(mutex);
        sleep_for(at_most(time - now, NAP));
        pthread_mutex_lock(mutex);
    }
    return os_steady_time() < time;
}

bool os_lock_until(pthread_mutex_t *mutex, int64_t time)
{
    while (pthread_mutex_trylock(mutex) != 0) {
        if (os_steady_time() >= time)
            return false;
        sleep_for(NAP);
    }
    return true;
}

struct start {
    void *(*run)(void *);
    void *argument;
};

static unsigned __stdcall run_thread(void *argument)
{
    AUTO_FREE struct start *start = argument;
    start->run(start->argument);
    return 0;
}

int os_start_thread(pthread_t *thread, void *(*run)(void *), void *argument)
{
    struct start *start = malloc(sizeof *start);
    if (!start)
        return -ENOMEM;
    *start = (struct start){run, argument};
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): it gives the handle as a number */
    *thread = (HANDLE)_beginthreadex(NULL, STACK_SIZE, run_thread, start,
                                     STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    if (*thread)
        return 0;
    free(start);
    return -EAGAIN;
}

int pthread_join(pthread_t thread, void **result)
{
    (void)result;
    WaitForSingleObject(thread, INFINITE);
    CloseHandle(thread);
    return 0;
}

pid_t os_thread_id(void)
{
    return GetCurrentThreadId();
}

/* The call is missing before Windows 10, version 1607. */
void os_name_thread(pthread_t thread, const char *name)
{
    typedef HRESULT WINAPI describer(HANDLE, const wchar_t *);
    FARPROC found = GetProcAddress(GetModuleHandleW(L"kernelbase.dll"), "SetThreadDescription");
    wchar_t wide[32];
    if (found && MultiByteToWideChar(CP_UTF8, 0, name, -1, wide, COUNT_OF(wide)))
        ((describer *)(void (*)(void))found)(thread, wide);
}

void os_yield(void)
{
    SwitchToThread();
}

/* Windows raises a thread's priority when its wait ends, unless it is told not to. */
void os_make_batch_thread(pthread_t thread)
{
    SetThreadPriorityBoost(thread, TRUE);
}

/* Windows' background mode would starve the thread of the processor too, while it holds locks. */
void os_lower_io_priority(bool lowered)
{
    (void)lowered;
}
