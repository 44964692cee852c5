/* From the names that a person gave to saves and checkpoints, with a sentence when one is wrong. */
#ifndef TRACTFS_STATES_H
#define TRACTFS_STATES_H

#include "core/live/live.h"
#include "core/saves.h"

/* These need the store's lock. */
int find_save(struct store *store, const char *name, struct save **save, struct fault *fault);
int find_checkpoint(const struct save *save, const char *name, struct checkpoint **checkpoint,
                    struct fault *fault);
/* Finds the save and claims it; the second claims the top level too. */
int claim_save(struct claim *claim, const char *name, struct save **save, struct fault *fault);
int claim_save_and_top(struct claim *claim, const char *name, struct save **save,
                       struct fault *fault);
/* The root of a checkpoint; or with NULL, and the save claimed, of next as a reader sees it. */
int find_root(struct store *store, struct save *save, const char *checkpoint, struct entry *root,
              struct fault *fault);

/* Tells the observer that the name at the top level has come or gone. */
void tell_top(struct store *store, const char *name);
/* Call its `will_update`, for a save that is not NULL or removed, and its `has_replaced`. */
void tell_update(struct store *store, struct save *save);
void tell_replaced(struct store *store, struct save *save);

/* The checkpoints, oldest first, and then next, as one with no name. It takes the lock. */
int states_list(struct store *store, const char *name, struct checkpoint_infos *states,
                struct fault *fault);

/* These take the lock. Zeroed holds nothing. */
struct held_state {
    struct store *store;
    struct hold hold;
};

#define AUTO_HELD AUTO(state_release)
int state_hold(struct held_state *held, struct store *store, const struct state *state,
               struct fault *fault);
void state_release(struct held_state *held);
/* This one needs the lock. */
void root_hold(struct held_state *held, struct store *store, const struct entry *root);

/* Says that the action failed on the named thing, and why. Passes 0 through. */
int explain(struct store *store, int error, const char *action, const char *name,
            struct fault *fault);
/* Commits, and explains a failure so. Without the lock. */
int commit_change(struct store *store, const char *action, const char *name, struct fault *fault);

/* Of a save's checkpoints, oldest first: see times_believe. Zeroed is empty. */
struct checkpoint_times {
    int64_t *given, *believed;
};

int checkpoint_times_take(const struct save *save, int64_t now, struct checkpoint_times *times);
void checkpoint_times_free(struct checkpoint_times *times);

/* "" for the whole save. */
static inline const char *state_path(const struct state *state)
{
    return state->path ? state->path : "";
}

void name_copy(struct name *name, const char *text);
uint64_t checkpoint_mark(const struct checkpoint *checkpoint);
void describe_checkpoint(const struct save *save, const struct checkpoint *checkpoint,
                         struct checkpoint_info *info);

#endif
