/* Syncs the log in the background while a game is still writing a lot.
 *
 * Starting the writeback early is not enough: a drive keeps what it is sent in its own cache, and
 * does the slow part when it is told to flush. A commit then waits only for the last of the data.
 * No promise rests on these syncs. One that fails stops the store, as any other does. */
#ifndef TRACTFS_PRESYNC_H
#define TRACTFS_PRESYNC_H

#include "core/base/task.h"
#include "core/packs/packs.h"

struct presync {
    struct packs *packs;
    struct task task; /* nothing is synced unless its owner starts this */
    atomic_size_t unsynced;
};

void presync_init(struct presync *presync, struct packs *packs);
void presync_note_append(struct presync *presync, size_t size);
/* A commit is about to sync all that has been appended. */
void presync_note_commit(struct presync *presync);

/* Syncs what has been written of the active pack. It is in append.c. */
int packs_sync_active(struct packs *packs);

#endif
