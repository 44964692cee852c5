/* Asking on a terminal which of some numbered things the user wants. */
#ifndef TRACTFS_SELECTION_H
#define TRACTFS_SELECTION_H

#include <stdbool.h>
#include <stddef.h>

/* `chosen` has a flag for each of the numbers from 1 to `count`, which are what "yes" gives. The
 * user may instead list numbers and ranges, or those to leave out. False if they want nothing. */
bool selection_ask(const char *question, bool *chosen, size_t count);

/* For a question that has only those two answers. Enter means no. */
bool selection_confirm(const char *question);

#endif
