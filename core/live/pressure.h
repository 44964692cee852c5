/* What the daemon's own reclaim knows of the live store. Each call takes the store's lock, briefly.
 */
#ifndef TRACTFS_PRESSURE_H
#define TRACTFS_PRESSURE_H

#include "core/history/tidy.h"
#include "core/store.h"

/* All but the disk's sizes. This and the next also fit the size of new packs to the cap. */
void pressure_facts(struct store *store, struct tidy_facts *facts, struct tidy_notes *notes);
/* Leaves out too what needs a look at every save. */
void pressure_quick_facts(struct store *store, struct tidy_facts *facts, struct tidy_notes *notes);
/* At the end of a run. */
void pressure_keep_notes(struct store *store, const struct tidy_notes *notes);

enum room {
    ROOM_ENOUGH,
    ROOM_WORTH_A_LOOK, /* a good deal has been written since the last look */
    ROOM_LACKING       /* the write would not be admitted */
};

/* Before a write. Gives the quick facts unless the room is simply enough. */
enum room pressure_note_write(struct store *store, size_t size, struct tidy_facts *facts,
                              struct tidy_notes *notes);
bool pressure_has_room(struct store *store, size_t size);
/* Gives the disk back what the reserve has grown by, unless a write is still counting on it. */
void pressure_give_back_room(struct store *store);

/* Keeps the tidy away for this long, from blobs that no save has yet. 0 lets it in again. */
void pressure_hold_tidy(struct store *store, int64_t time);

/* About what a snapshot of the catalog takes. */
uint64_t pressure_catalog_size(struct store *store);

#endif
