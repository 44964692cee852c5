/* Whether two saves are of one game, though their identities differ.
 *
 * That happens when one was found by `scan` and the other given by its paths, or made by a release
 * that knew a game only by those, or when only one machine knows the Steam account. */
#ifndef TRACTFS_SAMENESS_H
#define TRACTFS_SAMENESS_H

#include "core/transfer.h"
#include "fs/games/game.h"

/* Whether Steam says that they are two games, or two people's. */
bool games_contradict(const struct game *a, const struct game *b);
/* Each game comes with the name of its save. The order of the two does not matter. */
bool games_are_same(const struct game *a, const char *a_save, const struct game *b,
                    const char *b_save);
/* The same, for a transfer. */
bool claims_are_one_game(const struct game_claim *a, const struct game_claim *b);

#endif
