/* One save of a remote, read with no store: its checkpoints, and the files of one of them. */
#ifndef TRACTFS_REMOTE_HISTORY_H
#define TRACTFS_REMOTE_HISTORY_H

#include "fs/cli/command.h"

/* As the operation "list" gives a save's checkpoints, with "heads", "diverged" and "ignored". */
int remote_list_checkpoints(const char *remote, const char *save, json_t **result,
                            struct fault *fault);

/* Takes a request of the operation "extract", and gives its result. That also has "checkpoint",
 * "fetched", "diverged", "ignored", and "doubtful" if an object that cannot be read may hold a
 * state that would have been chosen instead. */
int remote_extract(const char *remote, const json_t *request, json_t **result, struct fault *fault);

#endif
