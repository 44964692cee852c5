/* What adopt and eject share: putting a link in a directory's place, and the other way round.
 *
 * An adopted directory is a link to its save, so while the store is not mounted a game finds a link
 * that leads nowhere, and not an empty directory to start afresh in. Both commands build what is
 * new beside what is old, and exchange the two in one step. */
#ifndef TRACTFS_COMMAND_LINKS_H
#define TRACTFS_COMMAND_LINKS_H

#include "fs/cli/default_store.h"

#define ORIGINAL_SUFFIX ".before-tractfs"
#define LONG_PATH (PATH_MAX + NAME_MAX + 32)

/* Of a chain of links, the one that adopt made is the last before the mount. */
int locate_last_link(const char *given, char link[PATH_MAX], struct fault *fault);

int refuse_if_in_use(const char *directory, struct fault *fault);
/* Names the programs whose working directory is still in `old`. Returns whether there are any. */
bool warn_of_stragglers(const char *old, const char *directory);

/* A descriptor, or a negative number. */
int open_parent(const char *path);
/* Makes the link durably, with the directories above it, in place of any link that is there. */
int link_to_save(const char *link, const char *save, struct fault *fault);
/* Durably. Where the filesystem cannot exchange, `path` is missing for a moment, and its files are
 * not. */
int exchange_names(const char *path, const char *other, struct fault *fault);

/* A game's launch options outlast its save, so `run` must know the paths that once were games'. The
 * path is absolute, with its links followed. */
void played_path_remember(const char *path);
bool played_path_is_known(const char *path);

#endif
