/* What `status` finds of a whole store, for programs that watch it. */
#ifndef TRACTFS_OVERVIEW_H
#define TRACTFS_OVERVIEW_H

#include "fs/cli/command.h"

/* Of the store that the operand is in, or the default one. `stats` gets that operation's answer. */
int overview_for_checking(struct invocation *invocation, json_t **overview, json_t **stats);
/* A new array of the store's problems and its games'. */
json_t *overview_problems(const json_t *overview);

#endif
