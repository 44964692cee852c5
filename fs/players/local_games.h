/* The games that were found on this machine, each with how it stands in the default store. */
#ifndef TRACTFS_LOCAL_GAMES_H
#define TRACTFS_LOCAL_GAMES_H

#include "fs/games/finder.h"
#include "fs/games/game.h"
#include "fs/games/scan_record.h"
#include "fs/players/choice.h"

struct local_game {
    const struct finding *finding;
    struct game game;
    struct name tracked; /* its save, if that is tracked; or empty */
    struct name waiting; /* the save that tracking would connect it to; or empty */
    bool waits_whole;    /* that save is of a whole game, and not of paths that a user gave */
    bool is_current;     /* the tracked save has been given this very rule */
    bool is_declined;    /* see fs/games/declined.h */
    bool is_chosen;      /* for the caller's use */
};

/* Zeroed is empty. */
struct local_games {
    ARRAY(struct local_game) list; /* by title */
    struct findings findings;
    char manifest[PATH_MAX]; /* that was read; or empty */
};

#define AUTO_LOCAL_GAMES AUTO(local_games_free)

void local_games_free(struct local_games *locals);
/* If the record's manifest is no longer there, says so and leaves the usual one to be read. */
void forget_lost_manifest(struct scan_record *record);
/* With the record's manifest, or else the usual one, or else none. */
int local_games_find(const struct scan_record *record, struct wanted wanted,
                     struct local_games *locals, struct fault *fault);
/* Finds how each stands. It is all "not tracked" until then. */
int local_games_compare_with_store(struct local_games *locals, struct fault *fault);

/* "tracked", "adopted" or NULL. */
const char *local_game_protection(const struct local_game *local, const struct found_path *found);
/* The other game that gets these files, where several name them; or NULL. */
const struct finding *local_games_find_holder(const struct local_games *locals,
                                              const struct finding *own,
                                              const struct found_path *found);

/* Whether tracking would protect files that nothing does, or connect a save that waits. */
bool local_game_is_new(const struct local_games *locals, const struct local_game *local);
/* Whether it is tracked, and has patterns that its save has not been given yet. */
bool local_game_has_news(const struct local_game *local);
/* Gives its rule to its save. The result is as track_paths gives it, or NULL if there was nothing
 * to track. */
int local_game_track(const struct local_games *locals, const struct local_game *local,
                     const struct choice *choice, json_t **result, struct fault *fault);

#endif
