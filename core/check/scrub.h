/* Reading every pack from the device once a month, so that rot is found while parity can still undo
 * it. The file "scrub" remembers how far it has come; without it the scrub starts again. */
#ifndef TRACTFS_SCRUB_H
#define TRACTFS_SCRUB_H

#include "core/catalog/journal.h"
#include "core/upkeep.h"

/* A finding. The pack's blobs can be read only for as long as the store stays open. */
#define PACK_HAS_GONE "its file has been deleted"

void scrub_load(struct store *store, struct scrub *scrub);
/* The steady time from which scrub_next_pack has work; 0 if it has now. */
int64_t scrub_due(struct store *store, const struct scrub *scrub);
/* Reads one pack, or ends the round. It needs no job. */
int scrub_next_pack(struct store *store, struct scrub *scrub);
/* After a repair that left no damage: what the scrub found counts as repaired. */
int scrub_note_repair(struct store *store);

/* Reads the catalog files from the device, and gives each one's problem or NULL. */
int scrub_inspect_catalogs(struct store *store, const char *problems[MIRRORS]);

#endif
