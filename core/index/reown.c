/* The comparison with the last tree visits a directory and then what differs in it. Each directory
 * on the way down is open, and is stored when the comparison has left it. */
#include "core/index/reown.h"

#include "core/base/array.h"
#include "core/index/compare.h"

struct edit {
    char *name;
    bool removes;
    struct entry entry;
};

struct open_directory {
    char *name;
    struct entry given;
    /* What the edits apply to: the result for its last version, or else `given` itself. */
    struct entry base;
    bool edits_last_result;
    ARRAY(struct edit) edits;
};

struct reowning {
    struct reowner *reowner;
    ARRAY(struct open_directory) open;
    struct entry result;
};

static void open_directory_free(struct open_directory *directory)
{
    for (size_t i = 0; i < directory->edits.count; i++)
        free(directory->edits.items[i].name);
    free(directory->edits.items);
    free(directory->name);
}

static void reowning_free(struct reowning *reowning)
{
    for (size_t i = 0; i < reowning->open.count; i++)
        open_directory_free(reowning->open.items + i);
    free(reowning->open.items);
}

static struct open_directory *innermost(const struct reowning *reowning)
{
    return reowning->open.items + reowning->open.count - 1;
}

static struct entry with_owner(const struct reowner *reowner, struct entry entry)
{
    if (entry.uid != reowner->uid) {
        entry.uid = reowner->uid;
        entry.gid = reowner->gid;
    }
    return entry;
}

/* `given` and `result` are NULL for a name that has gone. */
static int add_edit(struct open_directory *directory, const char *name, const struct entry *given,
                    const struct entry *result)
{
    bool is_as_given = !given || entry_identical(given, result);
    if (is_as_given && !directory->edits_last_result)
        return 0;
    struct edit edit = {.name = strdup(name), .removes = !result};
    if (result)
        edit.entry = *result;
    int error = edit.name ? ARRAY_ADD(&directory->edits, &edit) : -ENOMEM;
    if (error)
        free(edit.name);
    return error;
}

static int apply_edits(struct blobs *blobs, struct open_directory *directory)
{
    size_t count = directory->edits.count;
    if (!count)
        return 0;
    AUTO_FREE struct change *changes = calloc(count, sizeof *changes);
    if (!changes)
        return -ENOMEM;
    for (size_t i = 0; i < count; i++) {
        const struct edit *edit = directory->edits.items + i;
        changes[i].name = view_of_string(edit->name);
        changes[i].entry = edit->removes ? NULL : &edit->entry;
    }
    return directory_apply(blobs, &directory->base, changes, count);
}

static int close_directory(struct reowning *reowning)
{
    AUTO(open_directory_free) struct open_directory directory = *innermost(reowning);
    reowning->open.count--;
    TRY(apply_edits(reowning->reowner->blobs, &directory));
    reowning->result = with_owner(reowning->reowner, directory.given);
    reowning->result.content = directory.base.content;
    if (!reowning->open.count)
        return 0;
    return add_edit(innermost(reowning), directory.name, &directory.given, &reowning->result);
}

static int open_directory(struct reowning *reowning, const char *name, const struct entry *last,
                          const struct entry *given)
{
    struct open_directory directory = {.given = *given, .base = *given};
    if (last && S_ISDIR(last->mode)) {
        struct entry last_result = reowning->reowner->last_result;
        if (reowning->open.count && innermost(reowning)->edits_last_result)
            TRY(directory_find(reowning->reowner->blobs, &innermost(reowning)->base,
                               view_of_string(name), &last_result));
        else if (reowning->open.count)
            last_result = *last;
        directory.edits_last_result = !content_identical(&last->content, &last_result.content);
        if (directory.edits_last_result)
            directory.base = last_result;
    }
    directory.name = strdup(name);
    int error = directory.name ? ARRAY_ADD(&reowning->open, &directory) : -ENOMEM;
    if (error)
        free(directory.name);
    return error;
}

static int visit(void *context, struct view path, const struct entry *last,
                 const struct entry *given)
{
    struct reowning *reowning = context;
    const char *name = (const char *)path.data;
    size_t depth = path.size ? 1 : 0;
    for (; strchr(name, '/'); depth++)
        name = strchr(name, '/') + 1;
    /* It was in a directory that has gone. */
    if (depth > reowning->open.count)
        return 0;
    while (reowning->open.count > depth)
        TRY(close_directory(reowning));

    if (!given)
        return add_edit(innermost(reowning), name, NULL, NULL);
    if (S_ISDIR(given->mode))
        return open_directory(reowning, name, last, given);
    struct entry result = with_owner(reowning->reowner, *given);
    return add_edit(innermost(reowning), name, given, &result);
}

int reown_tree(struct reowner *reowner, const struct entry *root, struct entry *result)
{
    AUTO(reowning_free) struct reowning reowning = {.reowner = reowner};
    const struct entry *last = reowner->last.mode ? &reowner->last : NULL;
    TRY(entries_compare(reowner->blobs, last, root, visit, &reowning));
    while (reowning.open.count)
        TRY(close_directory(&reowning));
    reowner->last = *root;
    reowner->last_result = reowning.result;
    *result = reowning.result;
    return 0;
}
