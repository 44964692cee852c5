/* The remotes that a store has used, and its conflicts. */
#ifndef TRACTFS_REMOTES_H
#define TRACTFS_REMOTES_H

#include "core/transfer.h"
#include "fs/control/call.h"

/* The address that `sync` remembers, which the caller frees; or NULL. */
char *remotes_default(struct store *store);

/* Raises a desktop notification, unless one has been raised since the last sync that ended well. */
void remotes_notify_failure(const char *cause);

/* Null if the store has used no remote and has no conflict. Otherwise, for the remote that `sync`
 * remembers or else the latest:
 *     {"remote", "automatic", "last_push", "last_pull", "failure", "unpushed": [NAME...],
 *      "incomplete": [the saves that the last pull of each found only part of],
 *      "others": [the same for each other remote], "conflicts": [as conflicts_to_json]}
 * NULL if there is no memory. */
json_t *remotes_status(const struct operation_context *context);

/* [{"save", "copy", "here": {"machine", "label", "time"}, "there": {...}, "mergeable",
 *   "files": [{"path", "change", "changed_by"}], "file_count"}], with only the first few files. */
json_t *conflicts_to_json(const struct operation_context *context);

/* What this machine is called in a remote. */
struct name machine_name(void);
/* Tells it from others of that name: every Steam Deck is "steamdeck". Never 0. */
uint32_t machine_id(const char *store);

#endif
