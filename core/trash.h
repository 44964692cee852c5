/* A file manager keeps what is deleted on a mount in a directory at its top, named .Trash or
 * .Trash-UID. Like any directory there, that is stored as a save. But it is no game, so the lists
 * of saves pass over it, and it is pushed only if it is named. */
#ifndef TRACTFS_TRASH_H
#define TRACTFS_TRASH_H

#include <stdbool.h>
#include <string.h>

static inline bool save_is_trash(const char *name)
{
    size_t stem = strlen(".Trash");
    if (strncmp(name, ".Trash", stem) != 0)
        return false;
    const char *rest = name + stem;
    return !rest[0] || (rest[0] == '-' && rest[1] && !rest[1 + strspn(rest + 1, "0123456789")]);
}

#endif
