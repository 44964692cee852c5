/* What a reclaim reads and changes in the catalog. Each call takes the store's lock, briefly. */
#ifndef TRACTFS_DISPOSAL_H
#define TRACTFS_DISPOSAL_H

#include "core/live/roots.h"

/* As roots_take, and also says which have expired. */
int disposal_roots(struct store *store, struct roots *roots);

/* An engine that deletes its directory makes it again at once, and should find its checkpoints.
 * This waits for that, where a save has only just been removed. */
void disposal_await_retaking(struct store *store);

/* Forgets a tombstone, given its ROOT_NEXT; or the state before a run of removals; or a dropped
 * checkpoint. Returns 1, or 0 if it has changed since the root was taken or must stay for now. */
int disposal_forget(struct store *store, const struct root *root, bool dry_run);

/* Records that the packs hold no orphans, but for what was written after they had this size. */
int disposal_note_swept(struct store *store, uint64_t bytes);

/* -ENOENT, with the reason, unless there is such a save. */
int disposal_require_save(struct store *store, const char *name, struct fault *fault);

/* The max-size that is set for this very save, by its tree; or SETTING_UNLIMITED. */
uint64_t disposal_save_cap(struct store *store, uint32_t save);

enum cap_note {
    CAP_UNMET,
    CAP_THINNED /* it has taken a checkpoint that the schedule would keep */
};

/* Remembers whether that holds of a save's cap, or with TOP_TREE of the store's, until the cap is
 * changed. Returns 1 if it does and that is news. */
int disposal_note_cap(struct store *store, enum cap_note note, uint32_t save, bool holds);

#endif
