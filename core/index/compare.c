/* Comparing stored directories: the functions of compare.h, and those of directory.h that compare.
 */
#include "core/index/compare.h"

/* Two directories that are being read side by side. */
struct cursor_pair {
    struct entry before, after;
    struct cursor old_names, new_names;
    int order;    /* of the cursors at the pair that was last given */
    bool started; /* a pair has been given, and the cursors are still at it */
};

/* One name's entries. Each pointer is NULL, or leads to the room beside it. */
struct pair {
    struct view name; /* valid until the cursors move on */
    const struct entry *before, *after;
    struct entry before_room, after_room;
};

static void cursors_close(struct cursor_pair *cursors)
{
    cursor_close(&cursors->old_names);
    cursor_close(&cursors->new_names);
}

/* A NULL directory is an empty one. Call cursors_close even after a failure. */
static int cursors_open(struct cursor_pair *cursors, struct blobs *blobs,
                        const struct entry *before, const struct entry *after)
{
    /* The cursors' frames are large, and need no clearing. */
    cursors->old_names.depth = cursors->new_names.depth = 0;
    cursors->started = false;
    if (before && after && content_identical(&before->content, &after->content))
        return 0;
    cursors->before = before ? *before : (struct entry){0};
    cursors->after = after ? *after : (struct entry){0};
    TRY(directory_open(&cursors->old_names, blobs, before));
    return directory_open(&cursors->new_names, blobs, after);
}

/* By their keys. A cursor at its end comes last. */
static int order_cursors(const struct cursor *a, const struct cursor *b)
{
    if (!a->depth)
        return 1;
    if (!b->depth)
        return -1;
    return view_compare(cursor_item(a)->key, cursor_item(b)->key);
}

static unsigned level_or_zero(const struct cursor *cursor)
{
    return cursor->depth ? cursor_level(cursor) : 0;
}

/* Steps over the subtrees that both share, until whichever comes first is at an entry. */
static int reach_entries(struct cursor *a, struct cursor *b)
{
    for (;;) {
        unsigned a_level = level_or_zero(a), b_level = level_or_zero(b);
        if (a_level == 0 && b_level == 0)
            return 0;
        int order = order_cursors(a, b);
        if (order == 0 && a_level == b_level &&
            ref_equal(cursor_item(a)->child, cursor_item(b)->child)) {
            cursor_next(a);
            cursor_next(b);
            continue;
        }
        bool a_is_first = order < 0 || (order == 0 && a_level >= b_level);
        struct cursor *first = a_is_first ? a : b;
        if (cursor_level(first) == 0)
            return 0;
        TRY(cursor_descend(first));
    }
}

static int decode_pair(const struct cursor_pair *cursors, struct pair *pair)
{
    pair->before = pair->after = NULL;
    if (cursors->order <= 0) {
        const struct item *item = cursor_item(&cursors->old_names);
        TRY(directory_decode(&cursors->before, item, &pair->before_room));
        pair->before = &pair->before_room;
        pair->name = item->key;
    }
    if (cursors->order >= 0) {
        const struct item *item = cursor_item(&cursors->new_names);
        TRY(directory_decode(&cursors->after, item, &pair->after_room));
        pair->after = &pair->after_room;
        pair->name = item->key;
    }
    return 0;
}

/* Gives the next name whose entries are not identical, and returns 1; or 0 at the end. */
static int cursors_next(struct cursor_pair *cursors, struct pair *pair)
{
    struct cursor *a = &cursors->old_names, *b = &cursors->new_names;
    for (;;) {
        if (cursors->started && cursors->order <= 0)
            cursor_next(a);
        if (cursors->started && cursors->order >= 0)
            cursor_next(b);
        cursors->started = false;
        TRY(reach_entries(a, b));
        if (!a->depth && !b->depth)
            return 0;
        cursors->order = order_cursors(a, b);
        cursors->started = true;
        if (cursors->order != 0 ||
            view_compare(cursor_item(a)->value, cursor_item(b)->value) != 0) {
            TRY(decode_pair(cursors, pair));
            return 1;
        }
    }
}

int directory_compare(struct blobs *blobs, const struct entry *before, const struct entry *after,
                      pair_visitor *visit, void *context)
{
    AUTO(cursors_close) struct cursor_pair cursors;
    TRY(cursors_open(&cursors, blobs, before, after));
    for (;;) {
        struct pair pair;
        int found = cursors_next(&cursors, &pair);
        if (found <= 0)
            return found;
        int result = visit(context, pair.name, pair.before, pair.after);
        if (result)
            return result;
    }
}

/* One directory on the way down, kept on the heap. */
struct open_level {
    struct open_level *outer;
    size_t path_size;
    struct cursor_pair cursors;
};

struct descent {
    struct blobs *blobs;
    struct open_level *innermost;
    unsigned depth;
    struct bytes path;
};

static void leave_level(struct descent *descent)
{
    struct open_level *level = descent->innermost;
    descent->innermost = level->outer;
    descent->depth--;
    cursors_close(&level->cursors);
    free(level);
}

static void descent_free(struct descent *descent)
{
    while (descent->innermost)
        leave_level(descent);
    bytes_free(&descent->path);
}

static const struct entry *if_directory(const struct entry *entry)
{
    return entry && S_ISDIR(entry->mode) ? entry : NULL;
}

/* Goes into whichever of the two are directories. */
static int enter_level(struct descent *descent, const struct entry *before,
                       const struct entry *after)
{
    if (!if_directory(before) && !if_directory(after))
        return 0;
    struct open_level *level = malloc(sizeof *level);
    if (!level)
        return -ENOMEM;
    level->outer = descent->innermost;
    level->path_size = descent->path.size;
    descent->innermost = level;
    descent->depth++;
    return cursors_open(&level->cursors, descent->blobs, if_directory(before), if_directory(after));
}

/* Makes the path that of a name in the innermost directory. */
static int set_path(struct descent *descent, struct view name)
{
    struct bytes *path = &descent->path;
    bytes_rewind(path, descent->innermost->path_size);
    if (path->size > 0)
        bytes_put(path, "/", 1);
    bytes_put(path, name.data, name.size);
    bytes_put(path, "", 1);
    TRY(bytes_status(path));
    path->size--;
    return 0;
}

int entries_compare(struct blobs *blobs, const struct entry *before, const struct entry *after,
                    pair_visitor *visit, void *context)
{
    /* A damaged tree could name one directory many times over, and take for ever to walk. */
    uint64_t names_left = (before ? before->descendants : 0) + (after ? after->descendants : 0);
    AUTO(descent_free) struct descent descent = {.blobs = blobs};
    int result = visit(context, view_of_string(""), before, after);
    if (result)
        return result;
    TRY(enter_level(&descent, before, after));
    while (descent.innermost) {
        struct pair pair;
        int found = cursors_next(&descent.innermost->cursors, &pair);
        TRY(found);
        if (!found) {
            leave_level(&descent);
            continue;
        }
        if (descent.depth > DEPTH_MAX + 1 || names_left == 0)
            return -ECORRUPT;
        names_left--;
        TRY(set_path(&descent, pair.name));
        result = visit(context, bytes_view(&descent.path), pair.before, pair.after);
        if (result)
            return result;
        TRY(enter_level(&descent, pair.before, pair.after));
    }
    return 0;
}

/* Ends the comparison with 1 at the first difference that counts. */
static int find_difference(void *blobs, struct view path, const struct entry *a,
                           const struct entry *b)
{
    (void)path;
    if (!a || !b || !entry_same_attributes(a, b))
        return 1;
    if (S_ISDIR(a->mode))
        return 0;
    int equal = content_equal(blobs, &a->content, &b->content);
    TRY(equal);
    return equal ? 0 : 1;
}

int entry_equivalent(struct blobs *blobs, const struct entry *a, const struct entry *b)
{
    int different = entries_compare(blobs, a, b, find_difference, blobs);
    if (is_damage(different))
        return 0;
    TRY(different);
    return different ? 0 : 1;
}
