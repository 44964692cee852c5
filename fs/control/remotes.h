/* The remotes that a store has used, and its conflicts. */
#ifndef TRACTFS_REMOTES_H
#define TRACTFS_REMOTES_H

#include "core/transfer.h"
#include "fs/control/call.h"

/* The address that `sync` remembers, which the caller frees; or NULL. */
char *remotes_default(struct store *store);

/* Null if the store has used no remote and has no conflict. Otherwise, for the remote that `sync`
 * remembers or else the latest:
 *     {"remote", "automatic", "last_push", "last_pull", "failure", "unpushed": [NAME...],
 *      "incomplete": [the saves that the last pull of each found only part of],
 *      "others": [the same for each other remote], "conflicts": [as conflicts_to_json]}
 * NULL if there is no memory. */
json_t *remotes_status(struct store *store);

/* [{"save", "copy", "here": {"machine", "time"}, "there": {...}, "files": [{"path", "change"}],
 *   "file_count"}], with only the first few files. */
json_t *conflicts_to_json(struct store *store);

/* What this machine is called in a remote. */
struct name machine_name(void);

#endif
