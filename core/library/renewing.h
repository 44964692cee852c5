/* Keeping a slot from a removal on another machine.
 *
 * A sync says which sequences are gone. So a slot that must stay, whatever was done to it
 * elsewhere, gets a new one. The lock and the save's claim are held. */
#ifndef TRACTFS_RENEWING_H
#define TRACTFS_RENEWING_H

#include "core/library/handles.h"

bool slot_was_removed(const struct save *save, int64_t sequence);
/* Gives the slot a sequence that neither save has had, and leaves the rest of it as it is. */
int slot_renew(struct store *store, struct save *save, const struct save *other, int64_t sequence);

#endif
