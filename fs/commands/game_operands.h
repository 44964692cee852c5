/* Games' names among a command's operands. Before a command runs, each is replaced by the path that
 * it stands for, so that the commands know only paths. */
#ifndef TRACTFS_GAME_OPERANDS_H
#define TRACTFS_GAME_OPERANDS_H

#include "fs/cli/site.h"
#include "fs/text/texts.h"

/* Whether the command's first operand may be a game's name. */
bool command_takes_game(const struct command *command);

/* `paths` owns the new operands. */
int operands_replace_games(struct invocation *invocation, struct texts *paths);

/* For an operand that is the name of a save in the store at an open site, or NAME/PATH: replaces it
 * with that save's exact name. `others` are further candidates, as game_match takes them, or NULL.
 */
int operand_spell_save(struct site *site, json_t *others, char **operand, struct texts *names,
                       struct fault *fault);

#endif
