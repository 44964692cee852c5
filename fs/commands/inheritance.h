/* Saying that a save has the history of an earlier directory with its name. */
#ifndef TRACTFS_INHERITANCE_H
#define TRACTFS_INHERITANCE_H

#include <jansson.h>

/* A line for each save in the result's "inherited", with the remedy. Each begins with `lead`. */
void inheritance_print(const json_t *result, const char *lead);

#endif
