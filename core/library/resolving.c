/* Ending a game's conflicts, so that it has the slots of both sides under names that differ. */
#include "core/library/renewing.h"
#include "core/library/savings.h"
#include "core/library/slot_names.h"
#include "core/library/syncing.h"
#include "core/saves/copies.h"

struct resolution {
    tractfs_game *game;
    const struct conflict *conflict;
    enum side side;
    struct name machine; /* this one */
    int64_t prev_there;  /* a sequence, or 0 */
};

static int list_slots_not_in(const struct save *save, const struct save *other,
                             struct id_set *sequences)
{
    for (size_t i = 0; i < checkpoint_count(save); i++) {
        const struct checkpoint *own = checkpoint_of(save, i);
        if (checkpoint_is_slot(own) && !checkpoint_with_sequence(other, own->sequence))
            TRY(id_set_add(sequences, own->sequence));
    }
    return 0;
}

/* If one side has deleted or saved over a slot that the other still has, the directory says that
 * this sequence is gone, and the next sync would take the slot. The store knows what it removed
 * itself, but not what the other machine did. */
static int keep_from_removal(struct store *store, struct save *save, struct save *copy)
{
    AUTO_IDS struct id_set here = {0}, there = {0};
    TRY(list_slots_not_in(save, copy, &here));
    TRY(list_slots_not_in(copy, save, &there));
    for (size_t i = 0; i < there.count; i++)
        if (slot_was_removed(save, (int64_t)there.items[i]))
            TRY(slot_renew(store, copy, save, (int64_t)there.items[i]));
    for (size_t i = 0; i < here.count; i++)
        TRY(slot_renew(store, save, copy, (int64_t)here.items[i]));
    return 0;
}

static int part_namesakes(struct store *store, struct save *loser, const struct save *winner,
                          const char *machine)
{
    AUTO_IDS struct id_set own = {0};
    TRY(list_slots_not_in(loser, winner, &own));
    for (size_t i = 0; i < own.count; i++) {
        const struct checkpoint *slot = checkpoint_with_sequence(loser, (int64_t)own.items[i]);
        char name[SLOT_NAME_SIZE];
        slot_name_of(slot, name);
        if (slot_named(winner, name))
            TRY(slot_step_aside(store, loser, winner, slot, machine));
    }
    return 0;
}

static int prepare(struct resolution *resolution)
{
    struct store *store = resolution->game->store;
    const struct conflict *conflict = resolution->conflict;
    CLAIM(claim, store);
    struct save *save, *copy;
    TRY(conflict_claim(&claim, conflict, &save, &copy, library_fault()));
    int error = keep_from_removal(store, save, copy);
    if (!error)
        error = resolution->side == SIDE_HERE
                    ? part_namesakes(store, copy, save, conflict->machine.text)
                    : part_namesakes(store, save, copy, resolution->machine.text);
    const struct checkpoint *prev = checkpoint_with_tree(copy, copy->prev);
    resolution->prev_there = prev ? prev->sequence : 0;
    return describe(store, error, "resolve", conflict->save.text);
}

static bool is_in_another_slot(const struct save *save, const struct checkpoint *kept)
{
    for (size_t i = 0; i < checkpoint_count(save); i++) {
        const struct checkpoint *other = checkpoint_of(save, i);
        if (other != kept && checkpoint_is_slot(other) &&
            content_identical(&other->root.content, &kept->root.content))
            return true;
    }
    return false;
}

/* The losing side's next is a slot only if it had changes that were not saved. */
static int tidy_up(const struct resolution *resolution, const char *kept_name)
{
    tractfs_game *game = resolution->game;
    CLAIM(claim, game->store);
    struct save *save;
    TRY(game_claim(&claim, game, &save));
    const struct checkpoint *prev = checkpoint_with_sequence(save, resolution->prev_there);
    if (resolution->side == SIDE_THERE && prev)
        TRY(catalog_set_prev(live_catalog(game->store), save, prev->tree));
    TRY(syncing_settle_names(game->store, save));
    const struct checkpoint *kept = checkpoint_named(save, kept_name);
    if (!kept)
        return 0;
    if (is_in_another_slot(save, kept))
        return checkpoint_delete(game->store, save, kept);
    return slot_set_name(game->store, save, kept, kept_name, NULL);
}

static int resolve_one(tractfs_game *game, const struct conflict *conflict, enum side side)
{
    struct resolution resolution = {.game = game, .conflict = conflict, .side = side};
    AUTO_BYTES struct bytes machine = {0};
    struct name kept;
    TRY(describe(game->store, property_get(game->store, NULL, MACHINE_NAME_PROPERTY, &machine),
                 "resolve", game->name));
    struct view name = machine.size ? bytes_view(&machine) : view_of_string(UNNAMED_MACHINE);
    memcpy(resolution.machine.text, name.data, least(name.size, NAME_MAX));
    TRY(prepare(&resolution));
    TRY(conflict_resolve(game->store, conflict, side, resolution.machine.text, &kept,
                         library_fault()));
    TRY(describe(game->store, tidy_up(&resolution, kept.text), "resolve", game->name));
    return game_commit(game);
}

static int order_by_push(const void *a, const void *b)
{
    return order_of(((const struct conflict *)a)->pushed_there,
                    ((const struct conflict *)b)->pushed_there);
}

static int resolve(tractfs_game *game, int side)
{
    REQUIRE(game);
    if (side != TRACTFS_KEEP_HERE && side != TRACTFS_KEEP_THERE)
        return refuse(-EINVAL, "the side is TRACTFS_KEEP_HERE or TRACTFS_KEEP_THERE, not %d", side);
    LOCKED(&game->owner->syncing);
    savings_finish(game);
    AUTO_ARRAY struct conflicts conflicts = {0};
    TRY(describe(game->store, conflicts_list(game->store, &conflicts), "resolve", game->name));
    ARRAY_SORT(&conflicts, order_by_push);
    bool has_any = false;
    for (size_t i = 0; i < conflicts.count; i++) {
        if (strcmp(conflicts.items[i].save.text, game->name) != 0)
            continue;
        has_any = true;
        TRY(resolve_one(game, conflicts.items + i,
                        side == TRACTFS_KEEP_HERE ? SIDE_HERE : SIDE_THERE));
    }
    return has_any ? 0 : refuse(-ENOENT, "the game '%s' has no conflict", game->name);
}

int tractfs_resolve(tractfs_game *game, int side)
{
    return finish(resolve(game, side));
}
