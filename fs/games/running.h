/* What the user's other processes show of the games that are running. */
#ifndef TRACTFS_GAMES_RUNNING_H
#define TRACTFS_GAMES_RUNNING_H

#include "core/base/id_set.h"
#include "fs/text/texts.h"

/* A child that syncs for a daemon, and its rclone, have a variable that starts so. */
#define SYNC_VARIABLES "TRACTFS_SYNC_"

/* Zeroed is empty. */
struct running {
    struct id_set steam_ids; /* of what Steam has started */
    struct texts programs;   /* their files, and what their command lines start with */
    struct texts open_files;
};

/* tractfs itself is left out, since a daemon that `run` started has a game's environment. It fails
 * if /proc cannot be read. */
int running_find(struct running *running);
void running_free(struct running *running);

/* Whether Steam has started that game. False for 0. */
bool steam_game_is_running(uint32_t id);

#endif
