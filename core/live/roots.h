/* Everything that keeps blobs alive, as of one instant. */
#ifndef TRACTFS_ROOTS_H
#define TRACTFS_ROOTS_H

#include "core/index/entry.h"
#include "core/store.h"

enum root_kind {
    ROOT_NEXT,
    ROOT_CHECKPOINT,
    ROOT_DROPPED, /* a checkpoint that can be undeleted */
    ROOT_BEFORE,  /* from before a run of removals */
    ROOT_OPEN     /* an open area, or a tree with a hold on it */
};

struct root {
    struct entry entry;
    enum root_kind kind;
    uint32_t save, checkpoint; /* their trees, or 0 */
    bool removed;              /* its save is a tombstone */
    bool expired; /* it was removed long enough ago to go; only disposal_roots sets this */
    int64_t time; /* of the checkpoint; for the other kinds, of the save */
    int64_t removed_at;
    size_t save_name, checkpoint_name; /* offsets in `names` */
};

/* Each save's roots are together, and end with its checkpoints, oldest first, and then next. The
 * open roots follow the last save's. */
struct roots {
    struct root *items;
    size_t count;
    bool failed;
    struct bytes names; /* for roots_name */
    bool incomplete;    /* a save could not be flushed, so no root has what its changes refer to */
};

#define AUTO_ROOTS AUTO(roots_free)
void roots_free(struct roots *roots);
/* Flushes, and replaces the roots with those of now. Takes the store's lock. Their blobs last only
 * while the caller holds the store's job. */
int roots_take(struct store *store, struct roots *roots);
/* The same, with the store's lock held. */
int roots_gather(struct store *store, struct roots *roots);

/* Whether it is kept only so that a removal can be taken back. */
static inline bool root_is_removed(const struct root *root)
{
    return root->removed || root->kind == ROOT_BEFORE || root->kind == ROOT_DROPPED;
}

/* Whether it is removed and can be forgotten by itself. A tombstone goes whole, with its next. */
static inline bool root_is_disposable(const struct root *root)
{
    return root->removed ? root->kind == ROOT_NEXT : root_is_removed(root);
}

static inline size_t roots_count(const struct roots *roots)
{
    return roots->count;
}

static inline struct root *roots_at(const struct roots *roots, size_t position)
{
    return roots->items + position;
}

static inline const char *roots_name(const struct roots *roots, size_t offset)
{
    return (const char *)roots->names.data + offset;
}

#endif
