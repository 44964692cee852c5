/* Loading, listing, renaming and deleting slots. */
#include "core/library/slots.h"

#include "core/library/lists.h"
#include "core/library/renewing.h"
#include "core/library/savings.h"
#include "core/library/slot_info.h"

static int claim_slot(struct claim *claim, tractfs_game *game, const char *slot, struct save **save,
                      struct checkpoint **checkpoint)
{
    REQUIRE(slot);
    if (game_claim(claim, game, save) < 0)
        return refuse(-ENOENT, "there is no game '%s', and so no slot '%.400s'", game->name, slot);
    return slot_find(game, *save, slot, checkpoint);
}

int slot_hold(tractfs_game *game, const char *slot, struct held_state *held)
{
    savings_finish(game);
    STORE_LOCKED(game->store);
    struct checkpoint *checkpoint;
    TRY(slot_find(game, catalog_find(live_catalog(game->store), game->name, false), slot,
                  &checkpoint));
    root_hold(held, game->store, &checkpoint->root);
    return 0;
}

/* It changes only what is in memory, so it works on a full disk and in a read-only store. */
static int load(tractfs_game *game, const char *slot)
{
    REQUIRE(game);
    savings_finish(game);
    CLAIM(claim, game->store);
    struct save *save;
    struct checkpoint *checkpoint;
    TRY(claim_slot(&claim, game, slot, &save, &checkpoint));
    return describe(game->store, game_go_to(game, save, checkpoint), "load", slot);
}

int tractfs_load(tractfs_game *game, const char *slot)
{
    return finish(load(game, slot));
}

/* The player may have deleted prev, and would not expect to lose the other slots' world for it. */
static const struct checkpoint *last_saved(const struct save *save)
{
    const struct checkpoint *found = checkpoint_with_tree(save, save->prev);
    for (size_t i = checkpoint_count(save); !found && i--;)
        if (checkpoint_is_slot(checkpoint_of(save, i)))
            found = checkpoint_of(save, i);
    return found;
}

static int discard(tractfs_game *game)
{
    REQUIRE(game);
    savings_finish(game);
    CLAIM(claim, game->store);
    struct save *save;
    if (game_claim(&claim, game, &save) < 0) {
        game_end_epoch(game);
        return 0;
    }
    const struct checkpoint *prev = last_saved(save);
    struct entry empty;
    int error = prev ? game_go_to(game, save, prev) : whole_save_empty_root(game->store, &empty);
    if (!prev && !error)
        error = game_begin(game, save, &empty);
    return describe(game->store, error, "discard the changes to", game->name);
}

int tractfs_discard(tractfs_game *game)
{
    return finish(discard(game));
}

/* The lock and the save's claim are held. */
static int add_slot(struct store *store, const struct save *save,
                    const struct checkpoint *checkpoint, struct list_draft *draft)
{
    char name[SLOT_NAME_SIZE];
    slot_name_of(checkpoint, name);
    tractfs_item item = {.name = name, .time = checkpoint->time / SECOND};
    if (checkpoint->tree == save->prev)
        item.flags |= TRACTFS_IS_PREV;
    if (slot_is_in_ring(checkpoint, NULL))
        item.flags |= TRACTFS_IS_IN_RING;
    AUTO_BYTES struct bytes title = {0};
    struct entry root = checkpoint->root;
    int error = OUTSIDE_LOCK(store, slot_info_describe(store, &root, &item, &title));
    if (is_damage(error))
        item.flags |= TRACTFS_IS_DAMAGED;
    TRY(unless_damage(error));
    return list_draft_add(draft, item);
}

static int add_slots(tractfs_game *game, struct list_draft *draft)
{
    savings_finish(game);
    CLAIM(claim, game->store);
    struct save *save;
    if (game_claim(&claim, game, &save) < 0)
        return 0;
    for (size_t i = checkpoint_count(save); i--;)
        if (checkpoint_is_slot(checkpoint_of(save, i)))
            TRY(add_slot(game->store, save, checkpoint_of(save, i), draft));
    return 0;
}

static int list_slots(tractfs_game *game, tractfs_list **slots)
{
    REQUIRE(slots);
    *slots = NULL;
    REQUIRE(game);
    AUTO_DRAFT struct list_draft draft = {0};
    int error = add_slots(game, &draft);
    if (!error)
        error = list_draft_finish(&draft, slots);
    return describe(game->store, error, "list the slots of", game->name);
}

int tractfs_list_slots(tractfs_game *game, tractfs_list **slots)
{
    return finish(list_slots(game, slots));
}

static int get_part(tractfs_game *game, const char *slot, enum info_part part, void **data,
                    size_t *size)
{
    if (size)
        *size = 0;
    REQUIRE(data);
    *data = NULL;
    REQUIRE(game);
    AUTO_HELD struct held_state held = {0};
    AUTO_BYTES struct bytes bytes = {0};
    TRY(slot_hold(game, slot, &held));
    TRY(describe(game->store, slot_info_read(game->store, &held.hold.root, part, &bytes),
                 "read the slot", slot));
    if (size)
        *size = bytes.size;
    *data = TAKE(bytes.data);
    return 0;
}

int tractfs_slot_picture(tractfs_game *game, const char *slot, void **data, size_t *size)
{
    return finish(get_part(game, slot, INFO_PICTURE, data, size));
}

int tractfs_slot_extra(tractfs_game *game, const char *slot, void **data, size_t *size)
{
    return finish(get_part(game, slot, INFO_EXTRA, data, size));
}

static int rename_slot(tractfs_game *game, const char *slot, const char *name)
{
    REQUIRE(game);
    TRY(slot_check_name(name));
    savings_finish(game);
    {
        CLAIM(claim, game->store);
        struct save *save;
        struct checkpoint *checkpoint;
        TRY(claim_slot(&claim, game, slot, &save, &checkpoint));
        const struct checkpoint *namesake = slot_named(save, name);
        if (namesake && namesake != checkpoint)
            return refuse(-EEXIST, "the game '%s' already has a slot '%.400s'", game->name, name);
        int error = store_require_writable(game->store, NULL);
        if (!error)
            error = slot_set_name(game->store, save, checkpoint, name, NULL);
        /* A player names a slot to keep it, and another machine may be about to remove it. */
        if (!error && lineage_count(save))
            error = slot_renew(game->store, save, save, checkpoint->sequence);
        TRY(describe(game->store, error, "rename", slot));
    }
    return game_commit(game);
}

int tractfs_rename_slot(tractfs_game *game, const char *slot, const char *name)
{
    return finish(rename_slot(game, slot, name));
}

static size_t count_slots(const struct save *save)
{
    size_t count = 0;
    for (size_t i = 0; i < checkpoint_count(save); i++)
        count += checkpoint_is_slot(checkpoint_of(save, i));
    return count;
}

/* The last slot becomes the game's beginning, or quitting without saving would empty the world. */
static int remove_slot(tractfs_game *game, struct save *save, struct checkpoint slot)
{
    if (count_slots(save) == 1 && last_saved(save)->tree == slot.tree) {
        TRY(game_add_beginning(game, save, &slot.root));
        TRY(catalog_set_prev(live_catalog(game->store), save, checkpoint_newest(save)->tree));
    }
    return game_remove_checkpoint(game, save, checkpoint_with_tree(save, slot.tree));
}

static int delete_slot(tractfs_game *game, const char *slot)
{
    REQUIRE(game);
    savings_finish(game);
    {
        CLAIM(claim, game->store);
        struct save *save;
        struct checkpoint *checkpoint;
        TRY(claim_slot(&claim, game, slot, &save, &checkpoint));
        int error = store_require_writable(game->store, NULL);
        if (!error)
            error = remove_slot(game, save, *checkpoint);
        TRY(describe(game->store, error, "delete", slot));
    }
    return game_commit(game);
}

int tractfs_delete_slot(tractfs_game *game, const char *slot)
{
    return finish(delete_slot(game, slot));
}
