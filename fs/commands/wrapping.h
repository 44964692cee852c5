/* What the commands that wrap another program share. */
#ifndef TRACTFS_WRAPPING_H
#define TRACTFS_WRAPPING_H

#include "fs/cli/site.h"

/* Forwards signals, and gives the exit status as a shell would. Leaves the signals blocked, so that
 * what has to follow the program is not cut short. */
int run_program(char **program, char **environment);

/* Finds a path in a mount, first mounting the default store if the path leads there. */
int find_mounted(struct site *site, const char *path, struct fault *fault);

#endif
