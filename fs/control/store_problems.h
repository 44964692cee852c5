/* What is wrong with a store, as `status` shows it and as the hook on-problem is told.
 *
 * A problem has a "kind" and a "message", and may have the "save" or the "remote" that it is about.
 * Its "mend" is the commands that put it right, and its "advice" those that only help. A command is
 * an array of its words after "tractfs". */
#ifndef TRACTFS_STORE_PROBLEMS_H
#define TRACTFS_STORE_PROBLEMS_H

#include "fs/control/operations.h"

/* Set while the last `check` of a writable store has found damage. */
#define DAMAGE_PROPERTY "damage-found"

#define COMMAND_WORDS(...) words_to_json((const char *[]){__VA_ARGS__, NULL})
/* A list of one command. */
#define COMMAND(...) json_pack("[o]", COMMAND_WORDS(__VA_ARGS__))
json_t *words_to_json(const char *const *words);

/* Appends a problem, and gives it; or NULL, if there is no memory. It takes the mend, which may be
 * NULL. */
json_t *store_problem_add(json_t *problems, const char *kind, json_t *mend, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

/* Appends all but those of games' plain files. `stats` is the answer of that operation. */
int store_problems_find(const struct operation_context *context, const json_t *stats,
                        json_t *problems);

#endif
