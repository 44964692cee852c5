#include "core/base/task.h"

#include <errno.h>

#include "core/base/cleanup.h"
#include "core/base/locks.h"

/* Background work that was kept off the processor pauses for this many times as long. */
#define PAUSE_FACTOR 10
#define PAUSE_MIN (10 * MILLISECOND)
#define PAUSE_MAX (2 * SECOND)

_Thread_local bool holding_store_lock;

static _Thread_local struct allowance *own_allowance;

/* The background work that this thread is doing. */
static _Thread_local struct {
    struct task *task; /* NULL if there is none */
    bool is_urgent;
    int64_t began, began_cpu; /* its current slice */
} background;

void task_init(struct task *task, task_function *run, void *context)
{
    *task = (struct task){
        .run = run,
        .context = context,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .due = NEVER,
    };
}

/* False once the task is to stop. */
static bool await_turn(struct task *task)
{
    LOCKED(&task->lock);
    while (!task->stopping && task->due > steady_now()) {
        if (task->due == NEVER)
            pthread_cond_wait(&task->changed, &task->lock);
        else
            os_wait_until(&task->changed, &task->lock, task->due);
    }
    task->due = NEVER;
    task->is_running = !task->stopping;
    return task->is_running;
}

static void end_turn(struct task *task, int64_t next)
{
    LOCKED(&task->lock);
    task->is_running = false;
    if (next < task->due)
        task->due = next;
}

static void *task_thread(void *argument)
{
    struct task *task = argument;
    own_allowance = task->allowance;
    while (await_turn(task)) {
        task_await_allowance();
        end_turn(task, task->run(task->context));
        if (task->allowance)
            allowance_note_pause(task->allowance);
    }
    return NULL;
}

int task_start(struct task *task, const char *thread_name)
{
    /* The function may ask whether it runs on its own thread. */
    task->started = true;
    int error = os_start_thread(&task->thread, task_thread, task);
    if (error)
        task->started = false;
    else
        os_name_thread(task->thread, thread_name);
    return error;
}

void task_schedule(struct task *task, int64_t time)
{
    LOCKED(&task->lock);
    if (time < task->due) {
        task->due = time;
        pthread_cond_signal(&task->changed);
    }
}

void task_wake(struct task *task)
{
    task_schedule(task, 0);
}

bool task_is_idle(struct task *task)
{
    LOCKED(&task->lock);
    return !task->is_running && task->due > steady_now();
}

void task_await_allowance(void)
{
    if (own_allowance)
        allowance_await(own_allowance);
}

bool task_sleep_until(struct task *task, int64_t time)
{
    LOCKED(&task->lock);
    while (!task->stopping && steady_now() < time)
        os_wait_until(&task->changed, &task->lock, time);
    return !task->stopping;
}

static void begin_slice(void)
{
    background.began = steady_now();
    background.began_cpu = thread_time();
}

int task_run_in_background(struct task *task, bool is_urgent, int (*work)(void *context),
                           void *context)
{
    background.task = task;
    background.is_urgent = is_urgent;
    begin_slice();
    int result = work(context);
    if (!result)
        result = task_yield();
    background.task = NULL;
    return result;
}

bool task_is_in_background(void)
{
    return background.task;
}

int task_yield(void)
{
    if (!background.task)
        return 0;
    int64_t now = steady_now();
    int64_t kept_off = now - background.began - (thread_time() - background.began_cpu);
    int64_t pause = kept_off * PAUSE_FACTOR;
    if (!background.is_urgent && pause >= PAUSE_MIN)
        task_sleep_until(background.task, now + (pause < PAUSE_MAX ? pause : PAUSE_MAX));
    task_await_allowance();
    begin_slice();
    return background.task->stopping ? -ECANCELED : 0;
}

void task_stop(struct task *task)
{
    if (!task->started)
        return;
    {
        LOCKED(&task->lock);
        task->stopping = true;
        pthread_cond_signal(&task->changed);
    }
    pthread_join(task->thread, NULL);
    task->started = false;
}
