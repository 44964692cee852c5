#include "core/index/directory.h"

#include <string.h>

int directory_decode(const struct entry *directory, const struct item *item, struct entry *entry)
{
    struct reader reader = reader_of(item->value);
    entry_decode(&reader, entry);
    reader_require(&reader,
                   name_is_legal(item->key) && entry->descendants < directory->descendants);
    return reader_finish(&reader);
}

int directory_open(struct cursor *cursor, struct blobs *blobs, const struct entry *directory)
{
    if (!directory || directory->content.shape != SHAPE_TREE)
        return 0;
    return cursor_open(cursor, blobs, TREE_NAMES, directory->content.ref);
}

/* Whether the name comes before whatever follows the cursor's item. */
static bool reaches(const struct cursor *cursor, struct view name)
{
    struct view following;
    return !cursor_following(cursor, &following) || view_compare(name, following) < 0;
}

int directory_seek(struct cursor *cursor, struct view name)
{
    while (cursor->depth) {
        if (!cursor_level(cursor) && view_compare(cursor_item(cursor)->key, name) >= 0)
            return 1;
        if (cursor_level(cursor) && reaches(cursor, name))
            TRY(cursor_descend(cursor));
        else
            cursor_next(cursor);
    }
    return 0;
}

int directory_find(struct blobs *blobs, const struct entry *directory, struct view name,
                   struct entry *entry)
{
    CURSOR(cursor);
    TRY(directory_open(&cursor, blobs, directory));
    if (cursor.depth && view_compare(name, cursor_item(&cursor)->key) < 0)
        return -ENOENT;
    /* Unlike directory_seek, this never leaves the one leaf that could have the name. */
    while (cursor.depth) {
        while (!reaches(&cursor, name))
            cursor_next(&cursor);
        if (!cursor_level(&cursor))
            break;
        TRY(cursor_descend(&cursor));
    }
    if (!cursor.depth || view_compare(cursor_item(&cursor)->key, name) != 0)
        return -ENOENT;
    return directory_decode(directory, cursor_item(&cursor), entry);
}

bool path_next(const char **path, struct view *name)
{
    *path += strspn(*path, "/");
    *name = (struct view){(const uint8_t *)*path, strcspn(*path, "/")};
    *path += name->size;
    return name->size;
}

int directory_resolve(struct blobs *blobs, const struct entry *directory, const char *path,
                      struct entry *entry)
{
    struct entry at = *directory;
    for (struct view name; path_next(&path, &name);) {
        struct entry parent = at;
        if (!S_ISDIR(parent.mode))
            return -ENOENT;
        TRY(directory_find(blobs, &parent, name, &at));
    }
    *entry = at;
    return 0;
}

/* `sign` is 1 or -1; the sums wrap. */
static void tally(struct entry *directory, const struct entry *entry, uint64_t sign)
{
    directory->descendants += sign * (entry->descendants + 1);
    directory->areas += sign * (entry->areas + S_ISREG(entry->mode));
    if (!S_ISLNK(entry->mode))
        directory->content.size += sign * entry->content.size;
}

static int add_change(struct builder *builder, struct entry *totals, const struct change *change,
                      struct bytes *value)
{
    if (!change->entry)
        return 0;
    tally(totals, change->entry, 1);
    bytes_rewind(value, 0);
    entry_encode(value, change->entry);
    TRY(bytes_status(value));
    return builder_add(builder, 0, &(struct item){.key = change->name, .value = bytes_view(value)});
}

/* Keeps the subtree under the cursor whole if no change reaches it, or else goes down into it. */
static int pass_subtree(struct builder *builder, struct cursor *cursor, const struct change *next)
{
    bool untouched = !next || !reaches(cursor, next->name);
    if (!untouched || !builder_is_aligned(builder, cursor_level(cursor))) {
        int error = cursor_descend(cursor);
        if (!is_damage(error) || !untouched)
            return error;
    }
    TRY(builder_add(builder, cursor_level(cursor), cursor_item(cursor)));
    cursor_next(cursor);
    return 0;
}

/* Negative if the cursor's entry comes before the change. Whichever has run out comes last. */
static int order_against(const struct cursor *cursor, const struct change *change)
{
    if (!cursor->depth)
        return 1;
    if (!change)
        return -1;
    return view_compare(cursor_item(cursor)->key, change->name);
}

int directory_apply(struct blobs *blobs, struct entry *directory, const struct change *changes,
                    size_t count)
{
    AUTO(builder_free) struct builder builder = {.blobs = blobs, .kind = TREE_NAMES};
    AUTO_BYTES struct bytes value = {0};
    CURSOR(cursor);
    struct entry result = *directory;
    TRY(directory_open(&cursor, blobs, directory));
    for (size_t done = 0; cursor.depth || done < count;) {
        const struct change *next = done < count ? changes + done : NULL;
        builder_follow(&builder, &cursor);
        if (cursor.depth && cursor_level(&cursor)) {
            TRY(pass_subtree(&builder, &cursor, next));
            continue;
        }
        int order = order_against(&cursor, next);
        if (order < 0)
            TRY(builder_add(&builder, 0, cursor_item(&cursor)));
        if (order == 0) {
            struct entry replaced;
            TRY(directory_decode(directory, cursor_item(&cursor), &replaced));
            tally(&result, &replaced, (uint64_t)-1);
        }
        if (order >= 0)
            TRY(add_change(&builder, &result, &changes[done++], &value));
        if (order <= 0)
            cursor_next(&cursor);
    }
    struct item root;
    int any = builder_finish(&builder, &root);
    TRY(any);
    result.content.shape = any ? SHAPE_TREE : SHAPE_HOLE;
    result.content.ref = root.child;
    *directory = result;
    return 0;
}

/* A directory on a path, and the name in it that the path goes on with. */
struct ancestor {
    struct entry directory;
    struct view name;
};

int directory_replace(struct blobs *blobs, struct entry *directory, const char *path,
                      const struct entry *entry)
{
    AUTO_ARRAY ARRAY(struct ancestor) ancestors = {0};
    struct entry at = *directory;
    for (struct view name; path_next(&path, &name);) {
        struct ancestor ancestor = {at, name};
        TRY(ARRAY_ADD(&ancestors, &ancestor));
        TRY(directory_find(blobs, &ancestor.directory, name, &at));
    }

    const struct entry *replacement = entry;
    for (size_t i = ancestors.count; i > 0; i--) {
        struct ancestor *ancestor = &ancestors.items[i - 1];
        TRY(directory_apply(blobs, &ancestor->directory,
                            &(struct change){ancestor->name, replacement}, 1));
        replacement = &ancestor->directory;
    }
    *directory = *replacement;
    return 0;
}
