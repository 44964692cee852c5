#include "core/catalog/parentage.h"

#include <linux/limits.h>
#include <string.h>

#include "core/base/cleanup.h"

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

bool parentage_names(const struct parentage *parentage, int64_t sequence)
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

int parentage_note_load(struct parentage *parentage, struct view path, int64_t source)
{
    AUTO_PARENTAGE struct parentage made = {.parent = path.size ? parentage->parent : source};
    int64_t older;
    struct view grafted;
    for (struct reader grafts = grafts_of(parentage);
         parentage_next_graft(&grafts, &older, &grafted);)
        if (!covers(path, grafted))
            put_graft(&made, older, grafted);
    TRY(bytes_status(&made.grafts));
    if (path.size)
        put_graft(&made, source, path);
    return replace(parentage, &made);
}

/* Gives the path, and all that is in it, the sources that they have in `from`. */
static int take_sources(struct parentage *parentage, struct view path, const struct parentage *from)
{
    TRY(parentage_note_load(parentage, path, source_of(from, path)));
    int64_t source;
    struct view grafted;
    for (struct reader grafts = grafts_of(from); parentage_next_graft(&grafts, &source, &grafted);)
        if (covers(path, grafted))
            TRY(parentage_note_load(parentage, grafted, source));
    return 0;
}

int parentage_bypass(struct parentage *parentage, int64_t gone, const struct parentage *of_gone)
{
    if (!parentage_names(parentage, gone))
        return 0;
    AUTO_PARENTAGE struct parentage made = {.parent = parentage->parent};
    if (parentage->parent == gone)
        TRY(take_sources(&made, (struct view){0}, of_gone));
    int64_t source;
    struct view path;
    for (struct reader grafts = grafts_of(parentage);
         parentage_next_graft(&grafts, &source, &path);) {
        if (source == gone)
            TRY(take_sources(&made, path, of_gone));
        else
            TRY(parentage_note_load(&made, path, source));
    }
    return replace(parentage, &made);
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
