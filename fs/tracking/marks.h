/* What a tracked save says of itself, in extended attributes that every state carries along.
 *
 * The marks tell another machine which root each directory at the top is. They also tell a
 * write-out what a state knew of: a plain file that the state lacks is removed only if the state
 * would have had it. Machines may take different files, so a scan only ever adds to a mark; else
 * two of them would change it back and forth for ever. */
#ifndef TRACTFS_TRACKING_MARKS_H
#define TRACTFS_TRACKING_MARKS_H

#include "core/files.h"
#include "fs/tracking/connection.h"

/* Those that give an int return whether they changed anything. */

/* For the root's directory in the save, when that is new. */
int marks_begin(struct store *store, struct node *node, const struct root *root);
/* For that directory after a scan. */
int marks_widen(struct store *store, struct node *node, const struct root *root);
/* On the top of the save: the root has no files, and so no directory in the save yet. */
int marks_note_empty(struct store *store, struct node *top, const struct root *root);
/* On the top of the save. The lines may be NULL. */
int marks_note_exclude(struct store *store, struct node *top, const char *lines, bool replaces);

/* The marks of a root's directory in an imported state, as core/imports.h takes xattrs. The key may
 * be NULL. */
int marks_encode(const char *place, const char *key, const struct texts *globs,
                 struct bytes *xattrs);

/* For a directory at the top of a save. */
bool node_is_place(struct store *store, struct node *node);
/* Of a root's directory. The key is left NULL if it has none, and no globs mean that it is whole.
 */
int marks_read_root(struct store *store, struct node *node, char **key, struct texts *globs);

/* What one state knew of one root. Zeroed is ready to be read. */
struct coverage {
    struct texts globs, excluded, exclude_lines;
};

void coverage_free(struct coverage *coverage);
/* `node` is the root's directory in the state, or NULL. Returns whether it knew of the root at all.
 */
int coverage_read(struct store *store, struct node *top, struct node *node, const struct root *root,
                  struct coverage *coverage);
enum reach coverage_reach(const struct coverage *coverage, const struct root *root,
                          const char *path);

#endif
