/* What a path from the top of a store stands for: the store, a save, a checkpoint, or something in
 * one of those. This is only spelling; nothing here looks at a store. */
#ifndef TRACTFS_TARGET_H
#define TRACTFS_TARGET_H

#include "core/saves.h"
#include "fs/text/texts.h"

struct target {
    struct name save;           /* empty for the top */
    struct name checkpoint;     /* empty for next */
    char path[PATH_MAX];        /* in that state; empty for the whole of it */
    bool checkpoints_directory; /* the .checkpoints directory itself */
};

int target_parse(const char *at, const char *path, struct target *target, struct fault *fault);

/* Points into the target. */
struct state target_state(const struct target *target);

int name_set(struct name *name, const char *text, struct fault *fault);

static inline const char *name_or_null(const struct name *name)
{
    return name->text[0] ? name->text : NULL;
}

#endif
