#include "core/saves/patch.h"

#include "core/saves/diff.h"
#include "core/views.h"

int patch_note(struct patched_state *patch, const char *path, const struct entry *before,
               const struct entry *after)
{
    AUTO_FREE char *copy = strdup(path);
    struct difference difference = {.before = describe_path(before->mode ? before : NULL),
                                    .after = describe_path(after->mode ? after : NULL),
                                    .content = true};
    TRY(copy ? ARRAY_ADD(&patch->differences, &difference) : -ENOMEM);
    patch->differences.items[patch->differences.count - 1].path = TAKE(copy);
    return 0;
}

int patch_fits(const struct patched_state *patch, const struct entry *root, const char *path)
{
    struct blobs *blobs = store_blobs(patch->base.store);
    struct entry then, now;
    int lacked = directory_resolve(blobs, &patch->base.hold.root, path, &then);
    int lacks = directory_resolve(blobs, root, path, &now);
    return lacked || lacks ? lacked == lacks : entry_equivalent(blobs, &then, &now);
}

void patch_free(struct patched_state **variable)
{
    AUTO_FREE struct patched_state *patch = TAKE(*variable);
    if (!patch)
        return;
    state_release(&patch->base);
    state_release(&patch->made);
    for (size_t i = 0; i < patch->differences.count; i++)
        free((char *)patch->differences.items[i].path);
    ARRAY_FREE(&patch->differences);
    bytes_free(&patch->scope);
}

int tree_view_open_load(struct store *store, const struct load *load, struct tree_view **view,
                        struct fault *fault)
{
    if (load->patch)
        return tree_view_open_root(store, load->save, &load->patch->made.hold.root, view, fault);
    return tree_view_open(store, &(struct state){load->save, load->checkpoint, NULL}, view, fault);
}
