/* What a caller who is not privileged may do. The kernel checks file modes on the way to a file,
 * but an operation names its target itself, so the same modes are checked again here. A privileged
 * caller passes every check at no cost. Refusals are -EACCES. */
#ifndef TRACTFS_ACCESS_H
#define TRACTFS_ACCESS_H

#include "fs/control/call.h"

bool access_owns(const struct call *call, uid_t owner);

int access_require_privilege(struct call *call, const char *operation);

/* The caller can reach the live save, and owns it. */
int access_require_owner(struct call *call, const char *save);

/* The caller has these permissions (R_OK, W_OK, X_OK) on the top directory. */
int access_require_top(struct call *call, int wanted);

/* Whether the caller can list each directory on the way to `below`, a path from the state's own,
 * and read what is there. A path that does not exist is readable if its absence can be seen. */
bool access_may_read(struct call *call, const struct state *state, const char *below);
int access_require_read(struct call *call, const struct state *state);

/* The load, which names its checkpoint, changes no directory that the caller could not change with
 * ordinary calls. */
int access_require_load(struct call *call, const struct load *load);

#endif
