#include "core/packs/presync.h"

#define PRESYNC_STEP (256 * KIB)

static int64_t sync_in_background(void *context)
{
    struct presync *presync = context;
    if (presync->unsynced >= PRESYNC_STEP) {
        presync->unsynced = 0;
        packs_sync_active(presync->packs);
    }
    return NEVER;
}

void presync_init(struct presync *presync, struct packs *packs)
{
    presync->packs = packs;
    task_init(&presync->task, sync_in_background, presync);
}

void presync_note_append(struct presync *presync, size_t size)
{
    if (atomic_fetch_add(&presync->unsynced, size) + size >= PRESYNC_STEP)
        task_wake(&presync->task);
}

void presync_note_commit(struct presync *presync)
{
    presync->unsynced = 0;
}
