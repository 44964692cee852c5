/* Which save of a store a game goes into, when it is tracked or adopted. */
#ifndef TRACTFS_SAVE_CHOICE_H
#define TRACTFS_SAVE_CHOICE_H

#include "fs/games/game.h"
#include "fs/tracking/tracker.h"

struct save_choice {
    struct name name;
    bool reconnects; /* the save exists, is this game's, and nothing here is connected to it */
};

/* The game's save, connected or not; or an empty name. */
int save_choice_find(struct store *store, const struct game *game, struct name *save,
                     struct fault *fault);

/* Finds the game's save, or else a free name for a new one. `chosen_name` is the user's, or NULL;
 * -EEXIST if it is taken. If the game's paths hold no files yet, so that two games cannot be mixed,
 * that name may also be of any save that nothing is connected to. */
int save_choice_make(struct store *store, struct tracker *tracker, const struct game *game,
                     const char *chosen_name, bool has_files, struct save_choice *choice,
                     struct fault *fault);

#endif
