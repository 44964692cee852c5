/* Filling in the placeholders of a manifest's patterns. */
#ifndef TRACTFS_PLACEHOLDERS_H
#define TRACTFS_PLACEHOLDERS_H

#include <stdint.h>

#include "fs/text/texts.h"

/* This one is left in a glob until it is known whose saves are wanted. */
#define ACCOUNT_PLACEHOLDER "<storeUserId>"

/* What they stand for where one game runs. Each is a plain path or name, or NULL if it has no
 * meaning there. */
struct placeholders {
    const char *home, *data, *config, *user;
    const char *drive; /* a Wine prefix's drive_c, which then gives Windows's directories */
    const char *steam; /* the <root> that holds userdata */
    const char *root, *base;
    uint64_t game_id; /* in the store that it came from; or 0 */
};

/* Appends the absolute globs that the pattern may stand for, the likeliest first. There is none if
 * it has a placeholder with no meaning here. There are several where Wine has had several places
 * for a directory, and where brackets may be either part of a name or a wildcard. */
int placeholders_fill(const struct placeholders *values, const char *pattern, struct texts *globs);

/* `account` is a number, or "*". */
int placeholders_fill_account(const char *glob, const char *account, char filled[PATH_MAX]);

#endif
