/* Listing, beginning, forking, renaming and deleting games. */
#include "core/conflicts.h"
#include "core/library/lists.h"
#include "core/library/savings.h"
#include "core/library/slot_info.h"
#include "core/library/slots.h"

static bool is_other_side(const struct conflicts *conflicts, const char *name)
{
    for (size_t i = 0; i < conflicts->count; i++)
        if (strcmp(conflicts->items[i].copy.text, name) == 0)
            return true;
    return false;
}

static int add_games(struct store *store, struct list_draft *draft)
{
    AUTO_ARRAY struct save_infos saves = {0};
    AUTO_ARRAY struct conflicts conflicts = {0};
    TRY(saves_list(store, &saves, NULL));
    TRY(conflicts_list(store, &conflicts));
    for (size_t i = 0; i < saves.count; i++) {
        const struct save_info *save = saves.items + i;
        if (save->removed || is_other_side(&conflicts, save->name.text))
            continue;
        TRY(list_draft_add(draft, (tractfs_item){.name = save->name.text,
                                                 .size = save->size,
                                                 .time = save->time / SECOND}));
    }
    return 0;
}

static int list_games(tractfs_store *store, tractfs_list **games)
{
    REQUIRE(games);
    *games = NULL;
    REQUIRE(store);
    AUTO_DRAFT struct list_draft draft = {0};
    savings_finish_all(store);
    int error = add_games(store->store, &draft);
    if (!error)
        error = list_draft_finish(&draft, games);
    return describe(store->store, error, "list the games in", store_disk(store->store)->path);
}

int tractfs_list_games(tractfs_store *store, tractfs_list **games)
{
    return finish(list_games(store, games));
}

static int require_one_store(const tractfs_game *game, const tractfs_game *other)
{
    if (game->owner == other->owner)
        return 0;
    return refuse(-EINVAL, "the games '%s' and '%s' are in different stores; export and import",
                  game->name, other->name);
}

/* That slot, or next for NULL. */
static int hold_source(tractfs_game *game, const char *slot, struct held_state *held)
{
    if (slot)
        return slot_hold(game, slot, held);
    CLAIM(claim, game->store);
    struct save *save;
    TRY(game_claim(&claim, game, &save));
    TRY(describe(game->store, live_flush(game->store, save), "read the game", game->name));
    root_hold(held, game->store, &save->root);
    return 0;
}

static int require_room(struct store *store)
{
    TRY(store_require_writable(store, NULL));
    return live_admit(store, 0);
}

static int new_game(tractfs_game *game, tractfs_game *pristine, const char *slot)
{
    REQUIRE(game);
    AUTO_HELD struct held_state source = {0};
    if (slot)
        REQUIRE(pristine);
    if (pristine) {
        TRY(require_one_store(game, pristine));
        TRY(hold_source(pristine, slot, &source));
    }
    savings_finish(game);
    CLAIM(claim, game->store);
    struct save *save;
    struct entry root = source.hold.root;
    TRY(game_claim_or_make(&claim, game, &save));
    int error = store_require_writable(game->store, NULL);
    if (!error && !pristine)
        error = whole_save_empty_root(game->store, &root);
    if (!error)
        error = game_begin(game, save, &root);
    return describe(game->store, error, "begin the game", game->name);
}

int tractfs_new_game(tractfs_game *game, tractfs_game *pristine, const char *slot)
{
    return finish(new_game(game, pristine, slot));
}

/* The top level is claimed. */
static int prepare_name(tractfs_game *game)
{
    int error = require_room(game->store);
    if (!error)
        error = top_require_free(game->store, game->name);
    if (error == -EEXIST)
        return refuse(error, "there is a game '%s' already", game->name);
    if (!error)
        error = game_clear_name(game);
    return describe(game->store, error, "make the game", game->name);
}

static int make_copy(struct claim *claim, tractfs_game *copy, const struct entry *root,
                     const char *slot)
{
    struct save *save;
    TRY(top_add(copy->store, copy->name, root, &save));
    claim_tree(claim, save->tree);
    if (!slot)
        return game_begin(copy, save, root);
    TRY(slot_add(copy->store, save, slot, NULL, root, &(struct parentage){0}));
    return game_go_to(copy, save, checkpoint_newest(save));
}

static int fork_game(tractfs_game *game, const char *slot, tractfs_game *copy)
{
    REQUIRE(game);
    REQUIRE(copy);
    TRY(require_one_store(game, copy));
    AUTO_HELD struct held_state source = {0};
    TRY(hold_source(game, slot, &source));
    savings_finish(copy);
    {
        CLAIM(claim, copy->store);
        claim_tree(&claim, TOP_TREE);
        TRY(prepare_name(copy));
        TRY(describe(copy->store, make_copy(&claim, copy, &source.hold.root, slot), "make the game",
                     copy->name));
    }
    return game_commit(copy);
}

int tractfs_fork(tractfs_game *game, const char *slot, tractfs_game *copy)
{
    return finish(fork_game(game, slot, copy));
}

static int claim_with_top(struct claim *claim, tractfs_game *game, struct save **save)
{
    if (claim_save_and_top(claim, game->name, save, NULL) < 0)
        return refuse(-ENOENT, "there is no game '%s'", game->name);
    savings_take_checkpoints(game, *save);
    return 0;
}

static int rename_game(tractfs_game *game, tractfs_game *to)
{
    REQUIRE(game);
    REQUIRE(to);
    TRY(require_one_store(game, to));
    savings_finish(game);
    savings_finish(to);
    {
        CLAIM(claim, game->store);
        struct save *save;
        TRY(claim_with_top(&claim, game, &save));
        TRY(describe(game->store, live_flush(game->store, save), "rename", game->name));
        TRY(prepare_name(to));
        TRY(describe(game->store, top_rename(game->store, save, to->name), "rename", game->name));
        game_end_epoch(game);
        game_end_epoch(to);
    }
    return game_commit(game);
}

int tractfs_rename_game(tractfs_game *game, tractfs_game *to)
{
    return finish(rename_game(game, to));
}

/* Its tombstone stays, since that tells a sync not to bring it back. */
static int empty_for_good(tractfs_game *game, struct save *save)
{
    struct entry empty;
    TRY(whole_save_empty_root(game->store, &empty));
    while (checkpoint_count(save))
        TRY(game_remove_checkpoint(game, save, checkpoint_newest(save)));
    game->owner->has_deleted = true;
    return whole_save_replace(game->store, save, &empty);
}

static int delete_game(tractfs_game *game)
{
    REQUIRE(game);
    savings_finish(game);
    {
        CLAIM(claim, game->store);
        struct save *save;
        TRY(claim_with_top(&claim, game, &save));
        int error = store_require_writable(game->store, NULL);
        if (!error && game->owner->options.flags & TRACTFS_NO_UNDELETE)
            error = empty_for_good(game, save);
        if (!error)
            error = top_remove(game->store, save, false);
        TRY(describe(game->store, error, "delete the game", game->name));
        game_end_epoch(game);
    }
    return game_commit(game);
}

int tractfs_delete_game(tractfs_game *game)
{
    return finish(delete_game(game));
}
