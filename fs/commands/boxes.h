/* What load and log do for --box. */
#ifndef TRACTFS_COMMANDS_BOXES_H
#define TRACTFS_COMMANDS_BOXES_H

#include "fs/cli/site.h"

/* Checks --box and --dimension, and puts them in the request. */
int request_add_box(struct invocation *invocation, json_t *request);
/* A path that was given to `track` usually stands for its whole game. This makes it stand for
 * itself, as it must for one world of a server, or among several paths. */
int request_add_exact_path(json_t *request, const struct site *site);
int log_box(struct invocation *invocation);

/* What the result of a load is of: "world/level.dat", "3 paths of world" or "the box ... of world".
 * The caller frees it. */
char *describe_scope(const json_t *result);

#endif
