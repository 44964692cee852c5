/* Drives the rounds of a transfer, as core/transfer.h describes them. */
#ifndef TRACTFS_EXCHANGE_H
#define TRACTFS_EXCHANGE_H

#include "fs/commands/site.h"

/* `operation` is "push", "pull" or "heal"; `saves` ends in NULL, or is NULL. The result has
 * "saves", "objects" and "bytes". */
int exchange_run(struct site *site, const char *operation, const char *remote, char *const *saves,
                 json_t **result, struct fault *fault);

#endif
