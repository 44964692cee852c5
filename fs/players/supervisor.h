/* Running a program for `run` or `freeze`: passing signals on to it, and knowing when it is over.
 *
 * The command that starts a game is often a launcher, which starts the game and exits. So a game
 * is over only when the processes that the command left behind have ended too. But some never end:
 * Wine's server, a crash reporter, a launcher in the tray. They are told from a game like this:
 *
 * 1. Well-known helpers, and tractfs's own daemon, are not waited for.
 * 2. Processes that keep a processor at work, or go on changing the save, are the game.
 * 3. Others are idle, and are waited for only so long. The wait is short if they do not run at all,
 *    or if a process has ended after the game saved, since that was presumably the game. Otherwise
 *    the game may be yet to come, as when a launcher waits for a click.
 *
 * Both functions give the command's exit status, as a shell would. They leave the signals blocked,
 * so that what has to follow the program is not cut short. */
#ifndef TRACTFS_SUPERVISOR_H
#define TRACTFS_SUPERVISOR_H

#include <stdbool.h>

/* Whether the game's saves have changed since this was last asked, or since the game started. */
typedef bool save_probe(void *context);

/* Lasts as long as the command itself. */
int supervise_command(char **command);
int supervise_game(char **command, char **environment, save_probe *has_saved, void *context);

/* Whether this process has been told to end since it started the command, as at a logout. */
bool supervisor_was_told_to_end(void);

#endif
