/* Parting a save from its history, and taking that back.
 *
 * History follows the name, so a directory that is made anew has the checkpoints of the one before
 * it. Those are its inherited ones. */
#ifndef TRACTFS_FORGETTING_H
#define TRACTFS_FORGETTING_H

#include "core/saves.h"

/* Drops every checkpoint, or only the inherited ones, and gives their number. */
int save_forget_history(struct store *store, const char *save, bool only_inherited, uint64_t *count,
                        struct fault *fault);
/* Undeletes what the last forget took that has not been taken back, or with `all` every dropped
 * checkpoint. One whose name is taken gets a suffix. The count is 0 if there was none. */
int save_recall_history(struct store *store, const char *save, bool all, uint64_t *count,
                        struct fault *fault);

bool checkpoint_is_inherited(struct store *store, const char *save, const char *checkpoint);

struct heir {
    struct name save;
    uint64_t checkpoints;
};

struct heirs {
    struct heir *items;
    size_t count;
};

/* Appends each save that has inherited checkpoints. Given the name of a removed save, it counts
 * only those which that has too. */
int heirs_list(struct store *store, const char *removed, struct heirs *heirs);

#endif
