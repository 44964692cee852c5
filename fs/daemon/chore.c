#include "fs/daemon/chore.h"

#include "core/base/cleanup.h"

void chore_init(struct chore *chore, chore_function *run, void *context)
{
    *chore = (struct chore){
        .run = run,
        .context = context,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .due = NEVER,
    };
}

/* False once the chore is to stop. */
static bool await_turn(struct chore *chore)
{
    LOCKED(&chore->lock);
    while (!chore->stopping && chore->due > steady_now()) {
        if (chore->due == NEVER) {
            pthread_cond_wait(&chore->changed, &chore->lock);
        } else {
            struct timespec due = clock_timespec(chore->due);
            pthread_cond_clockwait(&chore->changed, &chore->lock, CLOCK_MONOTONIC, &due);
        }
    }
    chore->due = NEVER;
    return !chore->stopping;
}

static void *chore_thread(void *argument)
{
    struct chore *chore = argument;
    while (await_turn(chore))
        chore_schedule(chore, chore->run(chore->context));
    return NULL;
}

int chore_start(struct chore *chore, const char *thread_name)
{
    TRY(-pthread_create(&chore->thread, NULL, chore_thread, chore));
    pthread_setname_np(chore->thread, thread_name);
    chore->started = true;
    return 0;
}

void chore_schedule(struct chore *chore, int64_t time)
{
    LOCKED(&chore->lock);
    if (time < chore->due) {
        chore->due = time;
        pthread_cond_signal(&chore->changed);
    }
}

void chore_wake(struct chore *chore)
{
    chore_schedule(chore, 0);
}

void chore_stop(struct chore *chore)
{
    if (!chore->started)
        return;
    {
        LOCKED(&chore->lock);
        chore->stopping = true;
        pthread_cond_signal(&chore->changed);
    }
    pthread_join(chore->thread, NULL);
    chore->started = false;
}
