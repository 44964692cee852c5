/* What load, back and undo share: carrying out a load, and saying what it changed. */
#ifndef TRACTFS_LOADS_H
#define TRACTFS_LOADS_H

#include "fs/control/call.h"

/* An answer names this many of the files that changed, and counts the rest. */
#define CHANGES_NAMED 1000

/* The files that differ between two states, as far as the caller may see them. */
struct changes {
    struct call *call;
    const struct state *before, *after; /* `before` is NULL if there are no files */
    json_t *named;
    size_t most, count;
};

void changes_free(struct changes *changes);
difference_visitor changes_note;
/* After a load: adds "changed" and "changes" to its answer. */
int changes_answer(struct changes *changes);

/* Loads, and answers as the operation `load` does. */
int call_load(struct call *call, const struct load *load);
/* The same for paths or a box of the target's save, with the caller's access checked, and with the
 * changes in the answer. With LOAD_IS_DRY_RUN it only answers. A box needs a checkpoint. */
int call_load_scope(struct call *call, const char *checkpoint, const struct load_scope *scope,
                    unsigned flags);

/* Puts "path" in the object; and "paths" if there are several, or "box" and "dimension". */
int json_put_scope(json_t *object, const struct load_scope *scope);

#endif
