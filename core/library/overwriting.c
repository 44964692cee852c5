#include "core/library/overwriting.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

void overwrite_free(struct overwrite *overwrite)
{
    ARRAY_FREE(&overwrite->replaced);
    ARRAY_FREE(&overwrite->doomed);
}

static bool is_rival(const struct overwrite *overwrite, const struct checkpoint *checkpoint)
{
    if (overwrite->ring)
        return slot_is_in_ring(checkpoint, overwrite->slot);
    return slot_has_name(checkpoint, overwrite->slot);
}

bool overwrite_replaces_any(const struct save *save, const struct overwrite *overwrite)
{
    uint64_t rivals = 0;
    for (size_t i = 0; i < checkpoint_count(save); i++)
        rivals += is_rival(overwrite, checkpoint_of(save, i));
    return rivals >= greatest(overwrite->ring, 1);
}

static int plan(const tractfs_game *game, const struct save *save, struct overwrite *overwrite)
{
    bool is_for_good = overwrite->ring || game->owner->options.flags & TRACTFS_NO_UNDELETE;
    uint64_t staying = overwrite->ring ? overwrite->ring - 1 : 0;
    for (size_t i = checkpoint_count(save); i--;) {
        const struct checkpoint *checkpoint = checkpoint_of(save, i);
        if (!is_rival(overwrite, checkpoint))
            continue;
        if (staying) {
            staying--;
            continue;
        }
        TRY(ARRAY_ADD(&overwrite->replaced, &checkpoint->tree));
        if (is_for_good)
            TRY(ARRAY_ADD(&overwrite->doomed, &checkpoint->tree));
    }
    for (size_t i = 0; i < dropped_count(save); i++)
        if (is_rival(overwrite, dropped_of(save, i)))
            TRY(ARRAY_ADD(&overwrite->doomed, &dropped_of(save, i)->tree));
    const struct checkpoint *beginning = game_beginning(save);
    return beginning ? ARRAY_ADD(&overwrite->doomed, &beginning->tree) : 0;
}

/* It gets the number after the highest in the ring. */
static void name_autosave(const struct save *save, const char *ring, char slot[SLOT_NAME_SIZE])
{
    uint64_t number = 0;
    for (size_t i = 0; i < checkpoint_count(save); i++) {
        if (!slot_is_in_ring(checkpoint_of(save, i), ring))
            continue;
        slot_name_of(checkpoint_of(save, i), slot);
        const char *last_word = strrchr(slot, ' ');
        number = greatest(number, last_word ? strtoull(last_word, NULL, 10) : 0);
    }
    do
        snprintf(slot, SLOT_NAME_SIZE, "%s %" PRIu64, ring, ++number);
    while (slot_named(save, slot));
}

static int replace(struct store *store, struct save *save, struct overwrite *overwrite)
{
    char autosave[SLOT_NAME_SIZE];
    const char *ring = overwrite->ring ? overwrite->slot : NULL;
    if (ring)
        name_autosave(save, ring, autosave);
    for (size_t i = 0; i < overwrite->replaced.count; i++)
        TRY(checkpoint_drop(store, save, checkpoint_with_tree(save, overwrite->replaced.items[i])));
    TRY(slot_add(store, save, ring ? autosave : overwrite->slot, ring, &save->root,
                 &save->parentage));
    const struct checkpoint *added = checkpoint_newest(save);
    overwrite->added = added->tree;
    TRY(catalog_set_parentage(live_catalog(store), save, 0,
                              &(struct parentage){.parent = added->sequence}));
    return catalog_set_prev(live_catalog(store), save, added->tree);
}

int overwrite_begin(tractfs_game *game, struct save *save, struct overwrite *overwrite)
{
    TRY(plan(game, save, overwrite));
    overwrite->old_prev = save->prev;
    int error = replace(game->store, save, overwrite);
    if (error)
        overwrite_take_back(game, save, overwrite);
    return error;
}

/* One that cannot be deleted now goes with the next save, or when it expires. */
void overwrite_complete(tractfs_game *game, struct save *save, const struct overwrite *overwrite)
{
    for (size_t i = 0; i < overwrite->doomed.count; i++) {
        uint32_t tree = overwrite->doomed.items[i];
        if (tree != save->prev &&
            catalog_delete_checkpoint(live_catalog(game->store), save, tree) == 0)
            game->owner->has_deleted = true;
    }
}

void overwrite_take_back(tractfs_game *game, struct save *save, const struct overwrite *overwrite)
{
    struct catalog *catalog = live_catalog(game->store);
    /* A full disk may have taken what was dropped. The new slot is then better than none. */
    for (size_t i = 0; i < overwrite->replaced.count; i++) {
        uint32_t tree = overwrite->replaced.items[i];
        if (!dropped_with_tree(save, tree) && !checkpoint_with_tree(save, tree))
            return;
    }
    bool is_prev = !save->prev || save->prev == overwrite->added;
    if (overwrite->added)
        catalog_delete_checkpoint(catalog, save, overwrite->added);
    for (size_t i = 0; i < overwrite->replaced.count; i++) {
        const struct checkpoint *dropped = dropped_with_tree(save, overwrite->replaced.items[i]);
        char name[NAME_SIZE];
        if (!dropped)
            continue;
        checkpoint_free_name(save, NULL, dropped->name, name);
        catalog_undelete_checkpoint(catalog, save, dropped->tree, name);
    }
    if (is_prev && checkpoint_with_tree(save, overwrite->old_prev))
        catalog_set_prev(catalog, save, overwrite->old_prev);
}
