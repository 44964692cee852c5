/* Reading the records of the programs that install and start games. All these pass over what is not
 * there, note what cannot be read, and fail only for lack of memory. */
#ifndef TRACTFS_LAUNCHERS_H
#define TRACTFS_LAUNCHERS_H

#include "fs/games/machine.h"

/* Looks in all the usual places. Call it once the machine has all its Steams. */
int launchers_find(struct machine *machine);

/* Each takes the directory of the launcher's own files. `sandbox` is the home of its Flatpak, or
 * NULL. */
int heroic_read(struct machine *machine, const char *directory, const char *sandbox);
int legendary_read(struct machine *machine, const char *directory);
int lutris_read(struct machine *machine, const char *directory, const char *sandbox);

#endif
