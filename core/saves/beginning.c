#include "core/saves/beginning.h"

#include "core/saves/replicas.h"

/* A fork's tree, since a new save inherits a removed one's properties, and the ref of its first
 * root's names. It keeps nothing from being reclaimed. */
#define FORK_PROPERTY "forked-from"

static bool has_named(const struct checkpoint_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].kind == CHECKPOINT_NAMED)
            return true;
    return false;
}

bool save_awaits_first_save(const struct save *save)
{
    return !save->prev && !has_named(&save->checkpoints) && !has_named(&save->dropped) &&
           !save_property(save, IDENTITY_KEY).size && !save_property(save, ORIGIN_KEY).size;
}

/* Without the note, which only a lack of memory prevents, it counts as having begun empty. */
void beginning_note_fork(struct store *store, struct save *save)
{
    AUTO_BYTES struct bytes value = {0};
    bytes_put_varint(&value, save->tree);
    ref_encode(&value, save->root.content.ref);
    if (save->root.names && !value.failed)
        catalog_set_property(live_catalog(store), save, FORK_PROPERTY, bytes_view(&value));
}

static const struct entry *root_among(const struct checkpoint_list *list, struct ref names)
{
    for (size_t i = 0; i < list->count; i++)
        if (ref_equal(list->items[i].root.content.ref, names))
            return &list->items[i].root;
    return NULL;
}

static const struct entry *root_with(const struct catalog *catalog, struct ref names)
{
    const struct entry *root = NULL;
    for (size_t i = 1; i < catalog_save_count(catalog) && !root; i++) {
        const struct save *save = catalog_save(catalog, i);
        root = ref_equal(save->root.content.ref, names) ? &save->root
                                                        : root_among(&save->checkpoints, names);
        root = root ? root : root_among(&save->dropped, names);
    }
    return root;
}

int beginning_find(struct store *store, const struct save *save, struct entry *root,
                   struct fault *fault)
{
    struct reader fork = reader_of(save_property(save, FORK_PROPERTY));
    bool is_own = reader_varint(&fork, TREE_ID_MAX) == save->tree;
    struct ref names = ref_decode(&fork);
    if (!is_own || fork.failed) {
        *root = save->root;
        root->content = (struct content){0};
        root->names = root->subdirectories = root->descendants = root->areas = 0;
        return 0;
    }
    const struct entry *found = root_with(live_catalog(store), names);
    if (!found)
        return fail(fault, -ENOENT,
                    "the save '%s' has not been saved or loaded yet, and what it was forked from "
                    "is gone; name a checkpoint ('tractfs list' shows them)",
                    save->name);
    *root = *found;
    return 0;
}
