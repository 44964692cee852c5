/* The setting `protect`: a save's owner may add to its history, but not take from it. That owner is
 * a server's user, and so whoever breaks into the server. */
#ifndef TRACTFS_PROTECTION_H
#define TRACTFS_PROTECTION_H

#include "fs/control/operations.h"

/* -EPERM if the save is protected from this caller. `action` follows "may". The fault may be NULL.
 */
int protection_allow(const struct operation_context *context, const char *save, const char *action,
                     struct fault *fault);
/* The same for removing or moving a name of the mount, if that is a save or a checkpoint. */
int protection_allow_name(const struct operation_context *context, struct node *directory,
                          const char *name);

#endif
