/* Whether a save's older slots may be stored against slots that a transfer does not carry. Their
 * small form would then take the other save's bytes along. The caller holds the store's job. */
#ifndef TRACTFS_OUTSIDERS_H
#define TRACTFS_OUTSIDERS_H

#include "core/transfer/remote.h"

/* Each of `saves` is one save's roots. Gives the keys of the live areas whose families have
 * members that are neither in those nor on the remote. */
int outsiders_find_kin(struct store *store, struct remote *remote, const struct entries *saves,
                       size_t count, struct id_set *kin);
/* Returns whether the save has any of those areas. */
int outsiders_touch(struct store *store, const struct entries *save, const struct id_set *kin);

#endif
