#include "core/upkeep/idle_thread.h"

#include <sched.h>

static void await(sem_t *semaphore)
{
    while (sem_wait(semaphore) < 0)
        continue;
}

static void *serve(void *argument)
{
    struct idle_thread *idle = argument;
    sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){0});
    for (await(&idle->work_ready); idle->work; await(&idle->work_ready)) {
        idle->result = idle->work(idle->context);
        sem_post(&idle->work_done);
    }
    return NULL;
}

int idle_thread_start(struct idle_thread *idle, const char *name)
{
    sem_init(&idle->work_ready, 0, 0);
    sem_init(&idle->work_done, 0, 0);
    TRY(-pthread_create(&idle->thread, NULL, serve, idle));
    pthread_setname_np(idle->thread, name);
    idle->is_started = true;
    return 0;
}

static bool change_state(struct idle_thread *idle, enum idle_state from, enum idle_state to)
{
    return atomic_compare_exchange_strong(&idle->state, &from, to);
}

int idle_thread_run(struct idle_thread *idle, pace_work *work, void *context)
{
    if (!change_state(idle, IDLE_FREE, IDLE_WORKING))
        return -ECANCELED;
    idle->work = work;
    idle->context = context;
    sem_post(&idle->work_ready);
    await(&idle->work_done);
    /* The caller would go on to use a store that may be closed by now. */
    if (!change_state(idle, IDLE_WORKING, IDLE_FREE))
        for (;;)
            pause();
    return idle->result;
}

bool idle_thread_stop(struct idle_thread *idle)
{
    if (atomic_exchange(&idle->state, IDLE_STOPPED) == IDLE_WORKING) {
        pthread_detach(idle->thread);
        return false;
    }
    idle->work = NULL;
    if (idle->is_started)
        sem_post(&idle->work_ready);
    return true;
}

void idle_thread_join(struct idle_thread *idle)
{
    if (idle->is_started)
        pthread_join(idle->thread, NULL);
    idle->is_started = false;
}
