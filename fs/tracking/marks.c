#include "fs/tracking/marks.h"

#include <string.h>

#include "core/tracking.h"
#include "fs/tracking/reach.h"

/* See docs/format.md. All but the first are lists of texts, each ending in a NUL. */
#define PLACE_MARK "user.tracked.place"
#define PARTIAL_MARK "user.tracked.partial"
#define EXCLUDED_MARK "user.tracked.excluded"
#define EMPTY_MARK "user.tracked.empty"
#define SETTING_MARK "user.tracked.exclude"

static int read_list(struct store *store, struct node *node, const char *mark, struct texts *list)
{
    AUTO_BYTES struct bytes value = {0};
    int error = node_get_xattr(store, node, mark, &value);
    if (error)
        return error == -ENODATA ? 0 : error;
    size_t size = value.size;
    /* It may come from a remote, and lack its last NUL. */
    bytes_put_fixed(&value, 0, 1);
    TRY(bytes_status(&value));
    const char *text = (const char *)value.data;
    for (size_t at = 0; at < size; at += strlen(text + at) + 1)
        TRY(texts_add(list, text + at));
    return 0;
}

static int encode_list(const struct texts *list, struct bytes *value)
{
    for (size_t i = 0; i < list->count; i++)
        bytes_put(value, list->items[i], strlen(list->items[i]) + 1);
    return bytes_status(value);
}

/* Returns 1. */
static int write_list(struct store *store, struct node *node, const char *mark,
                      const struct texts *list)
{
    AUTO_BYTES struct bytes value = {0};
    TRY(encode_list(list, &value));
    TRY(list->count ? node_set_xattr(store, node, mark, bytes_view(&value), 0)
                    : node_remove_xattr(store, node, mark));
    return 1;
}

static int add_to_list(struct store *store, struct node *node, const char *mark,
                       const struct texts *added)
{
    AUTO_TEXTS struct texts list = {0};
    if (!added->count)
        return 0;
    TRY(read_list(store, node, mark, &list));
    size_t before = list.count;
    for (size_t i = 0; i < added->count; i++)
        TRY(texts_include(&list, added->items[i]));
    return list.count > before ? write_list(store, node, mark, &list) : 0;
}

int marks_begin(struct store *store, struct node *node, const struct root *root)
{
    char key[PATH_MAX];
    TRY(root_portable(root, key));
    if (root->place[0])
        TRY(node_set_xattr(store, node, PLACE_MARK, view_of_string("1"), 0));
    TRY(add_to_list(store, node, PARTIAL_MARK, &root->globs));
    return write_list(store, node, ROOT_XATTR, &(struct texts){(char *[]){key}, 1});
}

static void put_mark(struct bytes *xattrs, const char *mark, struct view value)
{
    bytes_put_view(xattrs, view_of_string(mark));
    bytes_put_view(xattrs, value);
}

int marks_encode(const char *place, const char *key, const struct texts *globs,
                 struct bytes *xattrs)
{
    AUTO_BYTES struct bytes partial = {0};
    TRY(encode_list(globs, &partial));
    if (place[0])
        put_mark(xattrs, PLACE_MARK, view_of_string("1"));
    if (partial.size)
        put_mark(xattrs, PARTIAL_MARK, bytes_view(&partial));
    if (key)
        put_mark(xattrs, ROOT_XATTR, (struct view){(const uint8_t *)key, strlen(key) + 1});
    return bytes_status(xattrs);
}

static int widen_globs(struct store *store, struct node *node, const struct root *root)
{
    AUTO_TEXTS struct texts globs = {0};
    TRY(read_list(store, node, PARTIAL_MARK, &globs));
    if (!globs.count)
        return 0;
    return root->globs.count ? add_to_list(store, node, PARTIAL_MARK, &root->globs)
                             : write_list(store, node, PARTIAL_MARK, &root->globs);
}

int marks_widen(struct store *store, struct node *node, const struct root *root)
{
    int widened = widen_globs(store, node, root);
    TRY(widened);
    int narrowed = add_to_list(store, node, EXCLUDED_MARK, &root->excluded);
    TRY(narrowed);
    return widened || narrowed;
}

static int portable_pattern(const struct root *root, size_t index, char pattern[PATH_MAX])
{
    char key[PATH_MAX];
    TRY(root_portable(root, key));
    return glob_join(pattern, key, root_glob(root, index));
}

int marks_note_empty(struct store *store, struct node *top, const struct root *root)
{
    AUTO_TEXTS struct texts patterns = {0};
    for (size_t i = 0; i < root_glob_count(root); i++) {
        char pattern[PATH_MAX];
        TRY(portable_pattern(root, i, pattern));
        TRY(texts_add(&patterns, pattern));
    }
    return add_to_list(store, top, EMPTY_MARK, &patterns);
}

int marks_note_exclude(struct store *store, struct node *top, const char *lines, bool replaces)
{
    AUTO_TEXTS struct texts own = {0};
    AUTO_TEXTS struct texts marked = {0};
    AUTO_FREE char *copy = strdup(lines ? lines : "");
    if (!copy)
        return -ENOMEM;
    for (char *rest = copy, *line; (line = strsep(&rest, "\n"));)
        if (line[0])
            TRY(texts_include(&own, line));
    TRY(read_list(store, top, SETTING_MARK, &marked));
    for (size_t i = 0; replaces && i < marked.count; i++)
        if (!texts_have(&own, marked.items[i]))
            return write_list(store, top, SETTING_MARK, &own);
    return add_to_list(store, top, SETTING_MARK, &own);
}

bool node_is_place(struct store *store, struct node *node)
{
    AUTO_BYTES struct bytes value = {0};
    return node_get_xattr(store, node, PLACE_MARK, &value) == 0;
}

int marks_read_root(struct store *store, struct node *node, char **key, struct texts *globs)
{
    AUTO_TEXTS struct texts keys = {0};
    TRY(read_list(store, node, ROOT_XATTR, &keys));
    if (keys.count && keys.items[0][0] && strlen(keys.items[0]) < PATH_MAX &&
        !glob_climbs(keys.items[0]))
        *key = TAKE(keys.items[0]);
    return read_list(store, node, PARTIAL_MARK, globs);
}

void coverage_free(struct coverage *coverage)
{
    texts_free(&coverage->globs);
    texts_free(&coverage->excluded);
    texts_free(&coverage->exclude_lines);
}

/* Returns whether the state found any of the root's patterns empty. */
static int read_empty(struct store *store, struct node *top, const struct root *root,
                      struct texts *globs)
{
    AUTO_TEXTS struct texts empty = {0};
    bool is_known = false;
    TRY(read_list(store, top, EMPTY_MARK, &empty));
    for (size_t i = 0; i < root_glob_count(root); i++) {
        char pattern[PATH_MAX];
        TRY(portable_pattern(root, i, pattern));
        if (!texts_have(&empty, pattern))
            continue;
        is_known = true;
        if (root->globs.count)
            TRY(texts_add(globs, root->globs.items[i]));
    }
    return is_known;
}

int coverage_read(struct store *store, struct node *top, struct node *node, const struct root *root,
                  struct coverage *coverage)
{
    TRY(read_list(store, top, SETTING_MARK, &coverage->exclude_lines));
    if (!node)
        return read_empty(store, top, root, &coverage->globs);
    TRY(read_list(store, node, PARTIAL_MARK, &coverage->globs));
    TRY(read_list(store, node, EXCLUDED_MARK, &coverage->excluded));
    return 1;
}

enum reach coverage_reach(const struct coverage *coverage, const struct root *root,
                          const char *path)
{
    for (size_t i = 0; i < coverage->exclude_lines.count; i++)
        if (setting_excludes(coverage->exclude_lines.items[i], root, path))
            return REACH_NONE;
    if (globs_match(&coverage->excluded, path, root_match_flags(root)))
        return REACH_NONE;
    return globs_reach(&coverage->globs, path, root_match_flags(root));
}
