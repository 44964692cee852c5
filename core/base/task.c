#include "core/base/task.h"

#include "core/base/cleanup.h"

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
        if (task->due == NEVER) {
            pthread_cond_wait(&task->changed, &task->lock);
        } else {
            struct timespec due = clock_timespec(task->due);
            pthread_cond_clockwait(&task->changed, &task->lock, CLOCK_MONOTONIC, &due);
        }
    }
    task->due = NEVER;
    return !task->stopping;
}

static void *task_thread(void *argument)
{
    struct task *task = argument;
    while (await_turn(task))
        task_schedule(task, task->run(task->context));
    return NULL;
}

int task_start(struct task *task, const char *thread_name)
{
    TRY(-pthread_create(&task->thread, NULL, task_thread, task));
    pthread_setname_np(task->thread, thread_name);
    task->started = true;
    return 0;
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

bool task_sleep_until(struct task *task, int64_t time)
{
    struct timespec until = clock_timespec(time);
    LOCKED(&task->lock);
    while (!task->stopping && steady_now() < time)
        pthread_cond_clockwait(&task->changed, &task->lock, CLOCK_MONOTONIC, &until);
    return !task->stopping;
}

void task_abandon(struct task *task)
{
    pthread_detach(task->thread);
    task->started = false;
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
