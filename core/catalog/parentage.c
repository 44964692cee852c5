#include "core/catalog/parentage.h"

#include <string.h>

#include "core/base/array.h"
#include "core/base/cleanup.h"
#include "core/base/hash.h"
#include "core/base/id_set.h"

void parentage_free(struct parentage *parentage)
{
    bytes_free(&parentage->grafts);
    *parentage = (struct parentage){0};
}

/* Moves `made` into the parentage, unless making it failed. */
static int replace(struct parentage *parentage, struct parentage *made)
{
    TRY(bytes_status(&made->grafts));
    parentage_free(parentage);
    *parentage = *made;
    *made = (struct parentage){0};
    return 0;
}

int parentage_copy(struct parentage *parentage, const struct parentage *source)
{
    AUTO_PARENTAGE struct parentage copy = {.parent = source->parent};
    if (source->grafts.size)
        bytes_put(&copy.grafts, source->grafts.data, source->grafts.size);
    return replace(parentage, &copy);
}

bool parentage_equal(const struct parentage *a, const struct parentage *b)
{
    return a->parent == b->parent &&
           view_compare(bytes_view(&a->grafts), bytes_view(&b->grafts)) == 0;
}

static struct reader grafts_of(const struct parentage *parentage)
{
    return reader_of(bytes_view(&parentage->grafts));
}

bool parentage_next_graft(struct reader *grafts, int64_t *source, struct view *path)
{
    if (!grafts->rest.size)
        return false;
    *source = (int64_t)reader_fixed(grafts, 8);
    *path = reader_view(grafts, PATH_MAX - 1);
    return reader_require(grafts, path->size > 0);
}

/* Whether the path is `above` itself or lies in it. */
static bool covers(struct view above, struct view path)
{
    if (!above.size)
        return true;
    return path.size >= above.size && memcmp(path.data, above.data, above.size) == 0 &&
           (path.size == above.size || path.data[above.size] == '/');
}

static int64_t source_of(const struct parentage *parentage, struct view path)
{
    int64_t found = parentage->parent;
    int64_t source;
    struct view grafted;
    for (struct reader grafts = grafts_of(parentage);
         parentage_next_graft(&grafts, &source, &grafted);)
        if (covers(grafted, path))
            found = source;
    return found == PARENT_UNKNOWN ? 0 : found;
}

int64_t parentage_of_path(const struct parentage *parentage, const char *path)
{
    return source_of(parentage, view_of_string(path));
}

/* Whether the parent, or any graft, is that checkpoint. */
static bool parentage_names(const struct parentage *parentage, int64_t sequence)
{
    int64_t source;
    struct view path;
    for (struct reader grafts = grafts_of(parentage);
         parentage_next_graft(&grafts, &source, &path);)
        if (source == sequence)
            return true;
    return parentage->parent == sequence;
}

static void put_graft(struct parentage *parentage, int64_t source, struct view path)
{
    bytes_put_fixed(&parentage->grafts, source, 8);
    bytes_put_view(&parentage->grafts, path);
}

struct graft {
    int64_t source;
    struct view path;
    bool is_replaced; /* by a later one, of the same path or of a directory above it */
};

/* Oldest first. The paths are borrowed. */
struct graft_list {
    struct graft *items;
    size_t count;
};

static int add_graft(struct graft_list *list, int64_t source, struct view path)
{
    struct graft graft = {.source = source, .path = path};
    return ARRAY_ADD(list, &graft);
}

/* Adds the parentage's grafts at the path or in it. */
static int add_grafts_in(struct graft_list *list, const struct parentage *parentage,
                         struct view path)
{
    int64_t source;
    struct view grafted;
    for (struct reader grafts = grafts_of(parentage);
         parentage_next_graft(&grafts, &source, &grafted);)
        if (covers(path, grafted))
            TRY(add_graft(list, source, grafted));
    return 0;
}

/* Whether the set has the hash of the path, or of a directory above it. */
static bool is_covered(const struct id_set *hashes, struct view path)
{
    for (size_t size = 1; size <= path.size; size++)
        if ((size == path.size || path.data[size] == '/') &&
            id_set_has(hashes, hash_short((struct view){path.data, size}, 0)))
            return true;
    return false;
}

/* Gives the parentage that parent, and those of the grafts that no later one replaces. */
static int rebuild(struct parentage *parentage, int64_t parent, struct graft_list *list)
{
    AUTO_IDS struct id_set later = {0};
    for (size_t i = list->count; i--;) {
        list->items[i].is_replaced = is_covered(&later, list->items[i].path);
        TRY(id_set_add(&later, hash_short(list->items[i].path, 0)));
    }
    AUTO_PARENTAGE struct parentage made = {.parent = parent};
    for (size_t i = 0; i < list->count; i++)
        if (!list->items[i].is_replaced)
            put_graft(&made, list->items[i].source, list->items[i].path);
    return replace(parentage, &made);
}

int parentage_note_load(struct parentage *parentage, struct view path, int64_t source)
{
    AUTO_ARRAY struct graft_list list = {0};
    if (!path.size)
        return rebuild(parentage, source, &list);
    TRY(add_grafts_in(&list, parentage, (struct view){0}));
    TRY(add_graft(&list, source, path));
    return rebuild(parentage, parentage->parent, &list);
}

int parentage_bypass(struct parentage *parentage, int64_t gone, const struct parentage *of_gone)
{
    if (!parentage_names(parentage, gone))
        return 0;
    AUTO_ARRAY struct graft_list list = {0};
    int64_t parent = parentage->parent;
    if (parent == gone) {
        parent = source_of(of_gone, (struct view){0});
        TRY(add_grafts_in(&list, of_gone, (struct view){0}));
    }
    int64_t source;
    struct view path;
    for (struct reader grafts = grafts_of(parentage);
         parentage_next_graft(&grafts, &source, &path);) {
        TRY(add_graft(&list, source == gone ? source_of(of_gone, path) : source, path));
        if (source == gone)
            TRY(add_grafts_in(&list, of_gone, path));
    }
    return rebuild(parentage, parent, &list);
}

void parentage_encode(struct bytes *bytes, const struct parentage *parentage)
{
    bytes_put_fixed(bytes, parentage->parent == PARENT_UNKNOWN ? 0 : parentage->parent, 8);
    bytes_put_view(bytes, bytes_view(&parentage->grafts));
}

struct parentage parentage_decode(struct reader *reader, int64_t limit)
{
    int64_t parent = (int64_t)reader_fixed(reader, 8);
    struct view encoded = reader_view(reader, SIZE_MAX);
    struct reader grafts = reader_of(encoded);
    int64_t source;
    struct view path;
    while (parentage_next_graft(&grafts, &source, &path))
        reader_require(&grafts, source >= 0 && source < limit);
    if (!reader_require(reader, !grafts.failed && parent >= 0 && parent < limit))
        return (struct parentage){0};
    return (struct parentage){parent, {.data = (uint8_t *)encoded.data, .size = encoded.size}};
}
