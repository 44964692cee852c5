/* What upkeep and transfer may use of a store: the layers under its live tree, each of which has
 * locks of its own. Nothing here needs the store's lock. */
#ifndef TRACTFS_PARTS_H
#define TRACTFS_PARTS_H

#include "core/blobs/blobs.h"
#include "core/store.h"

struct blobs *store_blobs(struct store *store);
struct packs *store_packs(struct store *store);
struct disk *store_disk(struct store *store);
struct health *store_health(struct store *store);
struct reserve *store_reserve(struct store *store);
struct scheduler *store_scheduler(struct store *store);
/* May be NULL. */
struct observer *store_observer(struct store *store);

/* Held by the one job at a time that moves or drops blobs, or counts on their staying. */
pthread_mutex_t *store_job(struct store *store);

/* Whether it would take changes but that part of its list of saves is lost. Only a repair, which
 * holds the job, sets this. */
bool store_is_incomplete(struct store *store);
void store_set_incomplete(struct store *store, bool incomplete);

#endif
