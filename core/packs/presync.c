#include "core/packs/presync.h"

#define PRESYNC_STEP (256 * KIB)

/* False once it is to stop. */
static bool await_step(struct presync *presync)
{
    LOCKED(&presync->lock);
    while (!presync->closing && presync->unsynced < PRESYNC_STEP)
        pthread_cond_wait(&presync->wanted, &presync->lock);
    presync->unsynced = 0;
    return !presync->closing;
}

static void *sync_in_background(void *context)
{
    struct presync *presync = context;
    while (await_step(presync))
        packs_sync_active(presync->packs);
    return NULL;
}

int presync_start(struct presync *presync, struct packs *packs)
{
    *presync = (struct presync){
        .packs = packs, .lock = PTHREAD_MUTEX_INITIALIZER, .wanted = PTHREAD_COND_INITIALIZER};
    int error = pthread_create(&presync->thread, NULL, sync_in_background, presync);
    if (error)
        presync->packs = NULL;
    return -error;
}

void presync_stop(struct presync *presync)
{
    if (!presync->packs)
        return;
    {
        LOCKED(&presync->lock);
        presync->closing = true;
        pthread_cond_signal(&presync->wanted);
    }
    pthread_join(presync->thread, NULL);
    presync->packs = NULL;
}

void presync_note_append(struct presync *presync, size_t size)
{
    if (!presync->packs)
        return;
    LOCKED(&presync->lock);
    presync->unsynced += size;
    if (presync->unsynced >= PRESYNC_STEP)
        pthread_cond_signal(&presync->wanted);
}

void presync_note_commit(struct presync *presync)
{
    if (!presync->packs)
        return;
    LOCKED(&presync->lock);
    presync->unsynced = 0;
}
