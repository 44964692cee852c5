/* Which game a save is of, in terms that hold on any machine.
 *
 * A command identifies the game, and sends it in a request as JSON. registry.h records it in a
 * save.
 *
 * The identity comes from the first of these that the game has:
 *   1. the name that the user chose with --as;
 *   2. for a whole game, as `scan` finds it, its Steam id or else its title, and the Steam account;
 *   3. the portable paths that the user gave, which may be one world of a game.
 * See sameness.h for saves of one game that came by different ways. */
#ifndef TRACTFS_GAME_H
#define TRACTFS_GAME_H

#include "core/saves.h"
#include "fs/games/rule.h"

/* In the identity of a second save of one game in one store, which is to match no other. */
#define SECOND_COPY_MARK '+'
/* The account of a save that holds the files of several. */
#define SEVERAL_ACCOUNTS UINT32_MAX

/* Zeroed is empty. */
struct game {
    struct name title;       /* for people */
    struct name name;        /* what its save is called unless the user says; never hidden */
    struct name chosen_name; /* by --as; or empty */
    uint32_t steam_id;       /* or 0 */
    uint32_t account;        /* Steam's number for whose save it is, as in userdata; or 0 */
    struct texts paths;      /* that were given or found; portable (see portable.h), and sorted */
    struct texts patterns;   /* portable globs, if it is a whole game */
    char *identity;          /* to be compared, and nothing else */
};

#define AUTO_GAME AUTO(game_free)

/* The paths are absolute, need not exist, and may be globs. `chosen_name` is what the user called
 * the save, or NULL. A title or Steam id that the caller has put in `game` stays, and with a title
 * the manifest is not read. For a command, not the daemon: it depends on the environment. */
int game_identify(const char *const *paths, size_t count, const char *chosen_name,
                  struct game *game, struct fault *fault);
/* For a whole game. The caller has put its title in `game`, and any Steam id and account. `found`
 * are the absolute paths or globs at which it has files now, and may be none. */
int game_identify_whole(const struct rule *rule, const struct texts *found, struct game *game);
void game_free(struct game *game);

/* {"title", "name", "chosen_name", "steam_id", "account", "paths", "patterns", "identity"}; NULL if
 * there is no memory. */
json_t *game_to_json(const struct game *game);
/* Takes any JSON at all, since it may come from a remote. What is missing or of the wrong type is
 * left empty, and a path with ".." in it is left out. It fails only for lack of memory. */
int game_from_json(const json_t *json, struct game *game);

#endif
