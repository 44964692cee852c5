/* What syncing and resolving share with the rest of the library. */
#ifndef TRACTFS_SYNCING_H
#define TRACTFS_SYNCING_H

#include "core/library/handles.h"

/* The store's property for the name that its last sync gave this machine. */
#define MACHINE_NAME_PROPERTY "machine-name"
#define UNNAMED_MACHINE "unnamed"

/* For the observer's `will_update` and `has_replaced`. */
void syncing_prepare_save(struct observer *observer, struct save *save);
void syncing_note_replaced(struct observer *observer, struct save *save);

/* Two machines can give one name to different slots without a conflict, as by renaming. The newest
 * keeps it, so that each machine chooses alike. The lock and the save's claim are held. */
int syncing_settle_names(struct store *store, struct save *save);

#endif
