/* In this file an entry with a mode of 0 is a name that is not there. */
#include "core/saves/three_way.h"

#include <stdio.h>
#include <string.h>

#include "core/file_roles.h"
#include "core/index/compare.h"
#include "core/index/xattrs.h"
#include "core/saves/diff.h"
#include "core/saves/states.h"
#include "core/tracking.h"

/* One name, in the three states. */
struct triple {
    char *name;
    struct entry base, here, there;
    struct entry merged;
};

struct triples {
    struct triple *items;
    size_t count;
};

struct walk {
    const struct three_way *sides;
    struct blobs *blobs;
    bool builds;
    char path[PATH_MAX];
    char companion[PATH_MAX];
    unsigned depth;
};

static void triples_free(struct triples *triples)
{
    for (size_t i = 0; i < triples->count; i++)
        free(triples->items[i].name);
    free(triples->items);
}

static const struct entry *if_present(const struct entry *entry)
{
    return entry->mode ? entry : NULL;
}

static const struct entry *if_directory(const struct entry *entry)
{
    return S_ISDIR(entry->mode) ? entry : NULL;
}

static int find(struct blobs *blobs, const struct entry *directory, const char *name,
                struct entry *entry)
{
    int error = directory_resolve(blobs, directory, name, entry);
    if (error)
        *entry = (struct entry){0};
    return error == -ENOENT ? 0 : error;
}

static int add_triple(void *triples, struct view name, const struct entry *here,
                      const struct entry *there)
{
    struct triple triple = {.here = here ? *here : (struct entry){0},
                            .there = there ? *there : (struct entry){0}};
    AUTO_FREE char *text = strndup((const char *)name.data, name.size);
    struct triples *list = triples;
    if (!text)
        return -ENOMEM;
    TRY(ARRAY_ADD(list, &triple));
    list->items[list->count - 1].name = TAKE(text);
    return 0;
}

static int stop_at_other_content(void *blobs, struct view path, const struct entry *a,
                                 const struct entry *b)
{
    (void)path;
    int same = same_content(blobs, a, b);
    return same < 0 ? same : !same;
}

/* In names, types or bytes, at any depth. */
static int differ(struct blobs *blobs, const struct entry *a, const struct entry *b)
{
    if (!a->mode || !b->mode)
        return a->mode != b->mode;
    return entries_compare(blobs, a, b, stop_at_other_content, blobs);
}

/* Adds the sides that changed it to a set of them. */
static int note_changes(struct blobs *blobs, const struct triple *file, unsigned *changed)
{
    int here = differ(blobs, &file->base, &file->here);
    TRY(here);
    int there = differ(blobs, &file->base, &file->there);
    TRY(there);
    *changed |= (here ? SIDE_HERE : 0) | (there ? SIDE_THERE : 0);
    return 0;
}

/* A database and its journals are one file: a side that changed any has changed them all. */
static int find_changers(struct walk *walk, const struct triple *parent, const struct triple *file,
                         unsigned *changed)
{
    TRY(note_changes(walk->blobs, file, changed));
    for (size_t next = 0; path_next_companion(file->name, &next, walk->companion);) {
        struct triple other;
        TRY(find(walk->blobs, &parent->base, walk->companion, &other.base));
        TRY(find(walk->blobs, &parent->here, walk->companion, &other.here));
        TRY(find(walk->blobs, &parent->there, walk->companion, &other.there));
        if (!S_ISDIR(other.here.mode) && !S_ISDIR(other.there.mode))
            TRY(note_changes(walk->blobs, &other, changed));
    }
    return 0;
}

/* Two machines hand out the same ids, so what comes from there cannot keep its own. */
static int take_from_there(struct walk *walk, struct triple *name)
{
    name->merged = name->there;
    name->merged.id = name->here.id;
    if (!name->there.mode || name->here.mode || !walk->builds)
        return 0;
    STORE_LOCKED(walk->sides->store);
    return live_new_id(walk->sides->store, &name->merged.id);
}

static int merge_directory(struct walk *walk, struct triple *directory);

/* At least one of the three is no directory. */
static int merge_file(struct walk *walk, const struct triple *parent, struct triple *file)
{
    const struct three_way *sides = walk->sides;
    int differs = differ(walk->blobs, &file->here, &file->there);
    TRY(differs);
    if (!differs) {
        if (file->here.mode == file->base.mode)
            file->merged.mode = file->there.mode;
        return 0;
    }
    unsigned changed = SIDE_UNKNOWN;
    if (sides->base)
        TRY(find_changers(walk, parent, file, &changed));
    struct divergence divergence = {.path = walk->path,
                                    .is_here = file->here.mode != 0,
                                    .is_there = file->there.mode != 0,
                                    .changed_by = changed,
                                    .is_noise = noise_is_named_like_log(file->name) ||
                                                path_is_listed(sides->ignored, walk->path)};
    TRY(sides->visit(sides->context, &divergence));
    if (changed != SIDE_THERE)
        return 0;
    if (!S_ISDIR(file->there.mode))
        return take_from_there(walk, file);
    /* A directory took the file's place, and all that is in it is new. */
    struct triple added = {.there = file->there};
    TRY(merge_directory(walk, &added));
    file->merged = added.merged;
    return 0;
}

static bool is_file(const struct entry *entry)
{
    return entry->mode && !S_ISDIR(entry->mode);
}

static int merge_name(struct walk *walk, const struct triple *parent, struct triple *name)
{
    size_t length = strlen(walk->path);
    if (snprintf(walk->path + length, PATH_MAX - length, "%s%s", length ? "/" : "", name->name) >=
        (int)(PATH_MAX - length))
        return -ENAMETOOLONG;
    TRY(find(walk->blobs, &parent->base, name->name, &name->base));
    name->merged = name->here;
    bool both_have_it = name->here.mode && name->there.mode;
    if (is_file(&name->here) || is_file(&name->there) || (is_file(&name->base) && !both_have_it))
        TRY(merge_file(walk, parent, name));
    else
        TRY(merge_directory(walk, name));
    walk->path[length] = '\0';
    return 0;
}

static int store_names(struct walk *walk, const struct triples *names, struct entry *directory)
{
    AUTO_ARRAY ARRAY(struct change) changes = {0};
    for (size_t i = 0; i < names->count; i++) {
        const struct triple *name = &names->items[i];
        if (entry_identical(&name->here, &name->merged))
            continue;
        TRY(ARRAY_ADD(&changes,
                      &((struct change){view_of_string(name->name), if_present(&name->merged)})));
        directory->names += (name->merged.mode != 0) - (name->here.mode != 0);
        directory->subdirectories += S_ISDIR(name->merged.mode) - S_ISDIR(name->here.mode);
    }
    return changes.count ? directory_apply(walk->blobs, directory, changes.items, changes.count)
                         : 0;
}

/* One side may lack it. A directory that one side removed goes, unless the other added to it. */
static int merge_directory(struct walk *walk, struct triple *directory)
{
    AUTO(triples_free) struct triples names = {0};
    if (++walk->depth > DEPTH_MAX + 1)
        return -ECORRUPT;
    TRY(directory_compare(walk->blobs, if_directory(&directory->here),
                          if_directory(&directory->there), add_triple, &names));
    for (size_t i = 0; i < names.count; i++)
        TRY(merge_name(walk, directory, &names.items[i]));
    walk->depth--;
    if (!walk->builds)
        return 0;

    struct entry *merged = &directory->merged;
    *merged = directory->here;
    if (!directory->here.mode) {
        TRY(take_from_there(walk, directory));
        merged->content = (struct content){0};
        merged->names = merged->subdirectories = merged->descendants = merged->areas = 0;
    }
    TRY(store_names(walk, &names, merged));
    bool was_removed = directory->base.mode && (!directory->here.mode || !directory->there.mode);
    if (was_removed && !merged->names)
        *merged = (struct entry){0};
    return 0;
}

int three_way_walk(const struct three_way *sides, struct entry *merged)
{
    struct walk walk = {.sides = sides, .blobs = store_blobs(sides->store), .builds = merged};
    struct triple top = {.base = sides->base ? *sides->base : (struct entry){0},
                         .here = *sides->here,
                         .there = *sides->there};
    TRY(merge_directory(&walk, &top));
    if (merged)
        *merged = top.merged;
    return 0;
}

static int read_root_mark(struct blobs *blobs, const struct entry *directory, struct bytes *mark)
{
    AUTO(xattrs_close) struct xattrs xattrs = {0};
    TRY(xattrs_open(&xattrs, blobs, directory));
    for (struct view name, value; xattrs_next(&xattrs, &name, &value);)
        if (view_compare(name, view_of_string(ROOT_XATTR)) == 0)
            bytes_put(mark, value.data, value.size);
    return bytes_status(mark);
}

/* The roots that only one side has, by side. Each mark ends in a NUL. */
struct alignment {
    struct blobs *blobs;
    struct bytes lone[2];
};

static void alignment_free(struct alignment *alignment)
{
    bytes_free(&alignment->lone[0]);
    bytes_free(&alignment->lone[1]);
}

static int stop_at_other_root(void *context, struct view name, const struct entry *here,
                              const struct entry *there)
{
    (void)name;
    struct alignment *alignment = context;
    AUTO_BYTES struct bytes ours = {0}, theirs = {0};
    if ((here && !S_ISDIR(here->mode)) || (there && !S_ISDIR(there->mode)))
        return 0;
    if (!here || !there)
        return read_root_mark(alignment->blobs, here ? here : there, &alignment->lone[!here]);
    TRY(read_root_mark(alignment->blobs, here, &ours));
    TRY(read_root_mark(alignment->blobs, there, &theirs));
    return view_compare(bytes_view(&ours), bytes_view(&theirs)) != 0;
}

static bool lies_in(const char *path, const char *directory)
{
    size_t length = strlen(directory);
    return length && strncasecmp(path, directory, length) == 0 &&
           (!path[length] || path[length] == '/');
}

/* Whether the two sides may have begun one plain directory under two names. A machine would then
 * put only one of them in place. */
static bool have_rival_roots(const struct alignment *alignment)
{
    const char *here = (const char *)alignment->lone[0].data;
    const char *there = (const char *)alignment->lone[1].data;
    for (size_t i = 0; i < alignment->lone[0].size; i += strlen(here + i) + 1)
        for (size_t j = 0; j < alignment->lone[1].size; j += strlen(there + j) + 1)
            if (lies_in(here + i, there + j) || lies_in(there + j, here + i))
                return true;
    return false;
}

int three_way_is_aligned(const struct three_way *sides)
{
    struct blobs *blobs = store_blobs(sides->store);
    AUTO(alignment_free) struct alignment alignment = {.blobs = blobs};
    int differs = stop_at_other_root(&alignment, (struct view){0}, sides->here, sides->there);
    if (!differs)
        differs =
            directory_compare(blobs, sides->here, sides->there, stop_at_other_root, &alignment);
    TRY(differs);
    for (size_t side = 0; side < COUNT_OF(alignment.lone); side++) {
        bytes_put_fixed(&alignment.lone[side], 0, 1);
        TRY(bytes_status(&alignment.lone[side]));
    }
    return !differs && !have_rival_roots(&alignment);
}
