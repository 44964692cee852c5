/* Valve's text format of keys and values, as in libraryfolders.vdf and appmanifest_ID.acf. */
#ifndef TRACTFS_VDF_H
#define TRACTFS_VDF_H

#include <jansson.h>

#include "core/base/fault.h"

/* Gives an object of strings and objects. Valve's keys have no letter case, so they are lowered. A
 * malformed file is -EINVAL, with its line and cause. */
int vdf_read(const char *path, json_t **root, struct fault *fault);
/* The same for the binary form, as in shortcuts.vdf. It has numbers too. */
int vdf_read_binary(const char *path, json_t **root, struct fault *fault);

#endif
