/* Where the game that `run` is to start keeps its saves. */
#ifndef TRACTFS_GAME_PLACES_H
#define TRACTFS_GAME_PLACES_H

#include <linux/limits.h>
#include <stddef.h>

#include "core/base/clock.h"
#include "core/base/fault.h"
#include "core/saves.h"

#define PLACES_MAX 32

enum place_kind {
    IN_MOUNT,
    TRACKED,
    PLAIN_FILES
};

/* The saves of the game. Children fill it in, so it must be in shared memory. */
struct game_places {
    char given[PATH_MAX];   /* by the user: a path, or a game's name until that is looked up */
    struct fault ambiguity; /* of that name, if it could be several games */
    size_t count;
    bool is_refused, is_remote_stalled;
    bool may_be_new; /* it has no save, and may get one by saving */
    struct game_place {
        struct game_places *all;
        enum place_kind kind;
        char path[PATH_MAX];    /* as site_find takes it */
        struct name checkpoint; /* the last that `run` has taken */
        bool has_changed;       /* that one is not the one before it */
    } items[PLACES_MAX];
};

bool is_started_by_steam(void);

/* With a NULL path, Steam's environment names the game. It fails only for a game that needs a
 * mount, and for a path that never was a game's. */
int game_places_find(const char *path, struct game_places *places, struct fault *fault);
/* After play: tracks a game that had no save, if new games are tracked, and adds its place. */
void game_places_add_first_save(struct game_places *places);

/* Work that must not take a game down with it, if it crashes or hangs. */

/* How long a game waits for a store that does not answer. */
#define STORE_TIMEOUT (6 * SECOND)

typedef int attempt(void *context, struct fault *fault);

/* Does it in a child process. Says what went wrong, and returns whether nothing did. `timeout` may
 * be NEVER. */
bool try_in_child(attempt *work, void *context, int64_t timeout);

#endif
