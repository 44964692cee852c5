/* From what a player typed to the game that it names: by its save's name or its title, in any
 * letter case, whole or by a beginning. */
#ifndef TRACTFS_NAMED_GAMES_H
#define TRACTFS_NAMED_GAMES_H

#include "fs/cli/site.h"

/* How well a text names a game, from the worst up. The best match wins. */
enum name_match {
    MATCH_NONE,
    MATCH_BEGINNING_OF_COPY, /* a conflict's copy begins as its game does, and gives way to that */
    MATCH_BEGINNING,
    MATCH_SPELLED_AS_NAME, /* but for spaces and punctuation; a removed save matches no better */
    MATCH_TITLE,
    MATCH_NAME_IN_ANY_CASE,
    MATCH_NAME
};

/* `game` is one of those that games_read gives, or any object with a "save". */
enum name_match game_match(const json_t *game, const char *typed);

struct named_game {
    const json_t *game; /* NULL if the text names none */
    const char *inside; /* the path that follows the name in the text, or "" */
    enum name_match match;
};

/* The text may be NAME/PATH. No match that is worse than `worst` counts. -ENOTUNIQ, with the
 * candidates in the fault, if several games match equally well. */
int game_named(const json_t *games, const char *typed, enum name_match worst,
               struct named_game *named, struct fault *fault);

/* False for what is plainly a path: it starts at the top or with a name that exists, or it is a
 * deleted file or save that a store remembers. Opens a store only for that last test. */
bool may_name_game(const char *typed);

#endif
