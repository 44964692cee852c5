/* Parting a game's files by whose saves they are.
 *
 * A path is an account's if it has the account's number or 64-bit id where the manifest has
 * <storeUserId>. Each account with such files gets a finding, and the first also gets the paths
 * that are nobody's. */
#ifndef TRACTFS_ACCOUNTS_H
#define TRACTFS_ACCOUNTS_H

#include "fs/games/findings.h"
#include "fs/games/sighting.h"

/* Appends at least one finding. */
int accounts_divide(const struct sighting *sighting, struct machine *machine,
                    struct findings *findings);

#endif
