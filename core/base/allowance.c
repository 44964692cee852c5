#include "core/base/allowance.h"

#include "core/base/cleanup.h"

void allowance_init(struct allowance *allowance)
{
    *allowance = (struct allowance){.lock = PTHREAD_MUTEX_INITIALIZER,
                                    .given = PTHREAD_COND_INITIALIZER,
                                    .paused = PTHREAD_COND_INITIALIZER};
}

bool allowance_give(struct allowance *allowance, int64_t time, bool (*is_done)(void *context),
                    void *context)
{
    int64_t until = time == NEVER ? NEVER : steady_now() + time;
    LOCKED(&allowance->lock);
    if (until == NEVER)
        allowance->lifts++;
    else
        allowance->until = until;
    pthread_cond_broadcast(&allowance->given);
    while (!is_done(context) && steady_now() < until) {
        if (until == NEVER)
            pthread_cond_wait(&allowance->paused, &allowance->lock);
        else
            os_wait_until(&allowance->paused, &allowance->lock, until);
    }
    if (until == NEVER)
        allowance->lifts--;
    else
        allowance->until = 0;
    return is_done(context);
}

void allowance_lift(struct allowance *allowance, bool is_lifted)
{
    LOCKED(&allowance->lock);
    if (is_lifted)
        allowance->lifts++;
    else
        allowance->lifts--;
    pthread_cond_broadcast(&allowance->given);
}

void allowance_await(struct allowance *allowance)
{
    if (!allowance->is_needed)
        return;
    LOCKED(&allowance->lock);
    while (!allowance->lifts && steady_now() >= allowance->until) {
        /* A system with a coarse timer would wake the host late. */
        pthread_cond_broadcast(&allowance->paused);
        pthread_cond_wait(&allowance->given, &allowance->lock);
    }
}

void allowance_note_pause(struct allowance *allowance)
{
    LOCKED(&allowance->lock);
    pthread_cond_broadcast(&allowance->paused);
}
