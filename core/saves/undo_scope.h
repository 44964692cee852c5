/* What a load took, as the text that its undo keeps. No path has two slashes in a row, or starts
 * with one.
 *
 *     (empty)                              the whole save
 *     PATH                                 one path
 *     ///PATH//PATH...                     several
 *     /X1,Z1,X2,Z2 DIMENSION//DIRECTORY    a box, in the dimension that lay there */
#ifndef TRACTFS_UNDO_SCOPE_H
#define TRACTFS_UNDO_SCOPE_H

#include "core/saves.h"

/* These append to the text, and give -E2BIG if it is then too long to be kept. */
int undo_scope_of_paths(struct bytes *text, const struct path_list *paths);
int undo_scope_of_box(struct bytes *text, const char *box, const char *dimension,
                      const char *directory);
int undo_scope_parse(const char *text, struct load_scope *scope);

#endif
