/* Names in a directory that folds letter case, where "Slots" and "slots" are one file. */
#ifndef TRACTFS_SPELLINGS_H
#define TRACTFS_SPELLINGS_H

#include "core/base/fault.h"
#include "fs/text/texts.h"

/* If the directory does not list the name, and still finds a file by it: the listed name of that
 * file. Else NULL. `listed` is in order. */
const char *spellings_find_listed(int directory, const char *name, const struct texts *listed);
/* Spells each name of an absolute path as its directory lists it, as far as the path exists. */
void spellings_correct_path(char path[PATH_MAX]);
/* Says that a stored tree has the path, and beside it another name that is the same file here. */
int spellings_refuse(const char *path, const char *other_name, struct fault *fault);

#endif
