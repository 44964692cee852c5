/* What differs between two states. Each has a hold on it, so they are read without the lock. */
#include "core/saves/diff.h"

#include <stdio.h>

#include "core/index/compare.h"
#include "core/live/parts.h"
#include "core/saves/states.h"

struct diff {
    struct blobs *blobs;
    difference_visitor *visit;
    void *context;
    const char *prefix; /* of the paths that are reported; or NULL */
};

struct path_info describe_path(const struct entry *entry)
{
    if (!entry)
        return (struct path_info){0};
    return (struct path_info){.mode = entry->mode,
                              .version = entry->version,
                              .size = S_ISDIR(entry->mode) ? 0 : entry->content.size,
                              .mtime = entry->mtime,
                              .ctime = entry->ctime};
}

int same_content(struct blobs *blobs, const struct entry *a, const struct entry *b)
{
    if (!a || !b || (a->mode & S_IFMT) != (b->mode & S_IFMT))
        return 0;
    if (S_ISDIR(a->mode))
        return 1;
    return content_equal(blobs, &a->content, &b->content);
}

static bool is_directory(const struct entry *entry)
{
    return entry && S_ISDIR(entry->mode);
}

static int report_pair(void *context, struct view path, const struct entry *before,
                       const struct entry *after)
{
    struct diff *diff = context;
    /* The directories that were asked about are not themselves a difference. */
    if (path.size == 0 && (is_directory(before) || is_directory(after)))
        return 0;
    int same = same_content(diff->blobs, before, after);
    TRY(same);
    if (same && entry_same_attributes(before, after))
        return 0;
    struct difference difference = {.path = (const char *)path.data,
                                    .before = describe_path(before),
                                    .after = describe_path(after),
                                    .content = !same};
    char whole[2 * PATH_MAX];
    if (diff->prefix) {
        snprintf(whole, sizeof whole, "%s%s%s", diff->prefix, path.size ? "/" : "",
                 difference.path);
        difference.path = whole;
    }
    TRY(diff->visit(diff->context, &difference));
    return 0;
}

/* Gives NULL for a path that the root lacks. */
static int resolve(struct blobs *blobs, const struct entry *root, const char *path,
                   struct entry *room, const struct entry **entry)
{
    int error = directory_resolve(blobs, root, path ? path : "", room);
    *entry = error ? NULL : room;
    return error == -ENOENT ? 0 : error;
}

static int diff_held(struct diff *diff, const struct entry *before, const char *before_path,
                     const struct entry *after, const char *after_path)
{
    struct entry old, new;
    if (before)
        TRY(resolve(diff->blobs, before, before_path, &old, &before));
    TRY(resolve(diff->blobs, after, after_path, &new, &after));
    if (!before && !after)
        return -ENOENT;
    return entries_compare(diff->blobs, before, after, report_pair, diff);
}

int roots_diff_at(struct blobs *blobs, const struct entry *before, const struct entry *after,
                  const char *path, difference_visitor *visit, void *context)
{
    struct diff diff = {blobs, visit, context, path[0] ? path : NULL};
    int error = diff_held(&diff, before, path, after, path);
    return error == -ENOENT ? 0 : error;
}

int save_diff(struct store *store, const struct state *before, const struct state *after,
              difference_visitor *visit, void *context, struct fault *fault)
{
    AUTO_HELD struct held_state old = {0}, new = {0};
    if (before)
        TRY(state_hold(&old, store, before, fault));
    TRY(state_hold(&new, store, after, fault));
    struct diff diff = {.blobs = store_blobs(store), .visit = visit, .context = context};
    int error = diff_held(&diff, before ? &old.hold.root : NULL, before ? before->path : NULL,
                          &new.hold.root, after->path);
    return explain(store, error, "compare", error == -ENOENT ? after->path : after->save, fault);
}

/* A removed checkpoint stands for its own parent, and one that is unknown for the one before it. */
static const struct checkpoint *find_parent(const struct save *save, int64_t sequence)
{
    const struct checkpoint *found = checkpoint_with_sequence(save, sequence);
    for (const struct checkpoint *gone; !found && (gone = dropped_with_sequence(save, sequence));) {
        sequence = gone->parentage.parent;
        found = checkpoint_with_sequence(save, sequence);
    }
    for (size_t i = checkpoint_count(save); !found && i--;)
        if (checkpoint_of(save, i)->sequence < sequence)
            found = checkpoint_of(save, i);
    return found;
}

static int hold_with_parent(struct store *store, const char *name, int64_t sequence,
                            struct held_state *old, struct held_state *new, int64_t *parent)
{
    if (!sequence)
        TRY(state_hold(new, store, &(struct state){.save = name}, NULL));
    STORE_LOCKED(store);
    struct save *save;
    TRY(find_save(store, name, &save, NULL));
    const struct checkpoint *own = checkpoint_with_sequence(save, sequence);
    if (sequence && !own)
        return -ENOENT;
    if (own)
        root_hold(new, store, &own->root);
    const struct checkpoint *from =
        find_parent(save, own ? own->parentage.parent : save->parentage.parent);
    *parent = from ? from->sequence : 0;
    if (from)
        root_hold(old, store, &from->root);
    return 0;
}

int save_diff_from_parent(struct store *store, const char *save, int64_t sequence,
                          difference_visitor *visit, void *context, int64_t *parent)
{
    AUTO_HELD struct held_state old = {0}, new = {0};
    struct diff diff = {.blobs = store_blobs(store), .visit = visit, .context = context};
    TRY(hold_with_parent(store, save, sequence, &old, &new, parent));
    return diff_held(&diff, *parent ? &old.hold.root : NULL, NULL, &new.hold.root, NULL);
}
