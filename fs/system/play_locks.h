/* Which saves have a game running under `tractfs run`. Most games hold no file open between saves,
 * and would write over what a pull brought.
 *
 * Each `run` keeps a lock on one byte of a file of the user's, chosen by the store and the save.
 * The kernel ends the lock however `run` ends. */
#ifndef TRACTFS_PLAY_LOCKS_H
#define TRACTFS_PLAY_LOCKS_H

#include <stdbool.h>

/* The name of that file, in the user's cache. */
#define PLAYING_NAME "playing"

/* It lasts until the last descriptor of that open file is closed. */
void playing_mark(int file, const char *store, const char *save);
bool playing_is_marked(const char *path, const char *store, const char *save);

#endif
