#include "core/library/renewing.h"

bool slot_was_removed(const struct save *save, int64_t sequence)
{
    return dropped_with_sequence(save, sequence) || id_set_has(&save->deleted, sequence);
}

static int pass_children_on(struct catalog *catalog, struct save *save, int64_t from, int64_t to)
{
    const struct parentage parentage = {.parent = to};
    for (size_t i = 0; i < checkpoint_count(save); i++)
        if (checkpoint_of(save, i)->parentage.parent == from)
            TRY(catalog_set_parentage(catalog, save, checkpoint_of(save, i)->tree, &parentage));
    return save->parentage.parent == from ? catalog_set_parentage(catalog, save, 0, &parentage) : 0;
}

int slot_renew(struct store *store, struct save *save, const struct save *other, int64_t sequence)
{
    struct catalog *catalog = live_catalog(store);
    AUTO(checkpoint_list_free) struct checkpoint_list held = {0};
    TRY(checkpoint_list_add(&held, checkpoint_with_sequence(save, sequence)));
    struct checkpoint model = held.items[0];
    char name[NAME_SIZE];
    checkpoint_free_name(save, NULL, model.name, name);
    model.name = name;
    /* The sequence just before a checkpoint's is that of its twin; see checkpoint_drop. */
    do
        model.sequence += 2;
    while (
        checkpoint_with_sequence(save, model.sequence) || slot_was_removed(save, model.sequence) ||
        checkpoint_with_sequence(other, model.sequence) || slot_was_removed(other, model.sequence));
    TRY(catalog_add_checkpoint(catalog, save, &model));
    uint32_t tree = checkpoint_with_sequence(save, model.sequence)->tree;
    if (save->prev == model.tree)
        TRY(catalog_set_prev(catalog, save, tree));
    TRY(pass_children_on(catalog, save, sequence, model.sequence));
    TRY(checkpoint_delete(store, save, checkpoint_with_tree(save, model.tree)));
    return catalog_relabel(catalog, save, tree, CHECKPOINT_NAMED, held.items[0].name);
}
