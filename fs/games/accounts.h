/* Parting a game's files by whose saves they are.
 *
 * A path is an account's if it has the account's number or 64-bit id where the manifest has
 * <storeUserId>. Each account with such files gets a finding. The paths that are nobody's go with
 * the first: the account whose save has them already, or else has the game, or else the lowest.
 * Where there are several accounts and those paths are empty, they wait for files or for such a
 * save, since a save from another machine may yet bring them. */
#ifndef TRACTFS_ACCOUNTS_H
#define TRACTFS_ACCOUNTS_H

#include "fs/games/findings.h"
#include "fs/games/sighting.h"

/* A save that the store has of one account's game. */
struct account_save {
    uint32_t steam_id, account;
    bool has_common_files; /* that are nobody's */
    bool is_tracked;
};

struct account_saves {
    struct account_save *items;
    size_t count;
};

/* Whether a portable path or glob is that account's own. */
bool account_owns(uint32_t account, const char *path);

/* Appends at least one finding. */
int accounts_divide(const struct sighting *sighting, struct machine *machine,
                    const struct account_saves *saves, struct findings *findings);

#endif
