#include "core/library/handles.h"

#include <string.h>

#include "core/library/savings.h"
#include "core/saves/beginning.h"

static int open_game(tractfs_store *store, const char *name, tractfs_game **game)
{
    REQUIRE(game);
    *game = NULL;
    REQUIRE(store);
    REQUIRE(name);
    if (!name_is_legal(view_of_string(name)))
        return refuse(-EINVAL,
                      "'%.400s' cannot name a game: a name has 1 to 255 bytes and no '/', and is "
                      "not '.' or '..'",
                      name);
    LOCKED(&store->lock);
    list_for_each (link, &store->games)
        if (strcmp(list_item(link, tractfs_game, link)->name, name) == 0)
            *game = list_item(link, tractfs_game, link);
    if (*game)
        return 0;
    tractfs_game *made = calloc(1, sizeof *made + strlen(name) + 1);
    if (!made)
        return describe(NULL, -ENOMEM, "open the game", name);
    made->owner = store;
    made->store = store->store;
    made->epoch = 1;
    pthread_mutex_init(&made->finishing, NULL);
    streaming_init(made);
    list_init(&made->savings);
    list_init(&made->failed_savings);
    memcpy(made->name, name, strlen(name) + 1);
    list_append(&store->games, &made->link);
    *game = made;
    return 0;
}

int tractfs_open_game(tractfs_store *store, const char *name, tractfs_game **game)
{
    return finish(open_game(store, name, game));
}

tractfs_game *games_next(tractfs_store *owner, tractfs_game *game)
{
    LOCKED(&owner->lock);
    struct list *next = game ? game->link.next : owner->games.next;
    return next == &owner->games ? NULL : list_item(next, tractfs_game, link);
}

void games_free(tractfs_store *owner)
{
    list_for_each (link, &owner->games) {
        tractfs_game *game = list_item(link, tractfs_game, link);
        savings_free(game);
        streaming_free(game);
        pthread_mutex_destroy(&game->finishing);
        free(game);
    }
}

uint64_t tractfs_epoch(tractfs_game *game)
{
    return game ? streaming_epoch(game) : 0;
}

int game_claim(struct claim *claim, tractfs_game *game, struct save **save)
{
    if (claim_save(claim, game->name, save, NULL) < 0)
        return refuse(-ENOENT, "there is no game '%s'", game->name);
    savings_take_checkpoints(game, *save);
    return 0;
}

/* A save inherits the checkpoints that were last under its name, but a new game has no slots. They
 * can still be undeleted with their own game. */
int game_clear_name(tractfs_game *game)
{
    struct save *tombstone = catalog_find(live_catalog(game->store), game->name, true);
    while (tombstone && checkpoint_count(tombstone))
        TRY(checkpoint_drop(game->store, tombstone, checkpoint_newest(tombstone)));
    return 0;
}

static int make_save(struct claim *claim, tractfs_game *game)
{
    struct store *store = game->store;
    struct entry root;
    struct save *save;
    claim_tree(claim, TOP_TREE);
    if (catalog_find(live_catalog(store), game->name, false))
        return 0;
    TRY(store_require_writable(store, NULL));
    TRY(live_admit(store, 0));
    TRY(whole_save_empty_root(store, &root));
    TRY(top_require_free(store, game->name));
    TRY(game_clear_name(game));
    return top_add(store, game->name, &root, &save);
}

int game_claim_or_make(struct claim *claim, tractfs_game *game, struct save **save)
{
    while (game_claim(claim, game, save) < 0)
        TRY(describe(game->store, make_save(claim, game), "make the game", game->name));
    return 0;
}

int game_commit(tractfs_game *game)
{
    int error = live_commit(game->store, COMMIT_LOG);
    if (error != -ENOSPC && error != -ENOMEM)
        return describe(game->store, error, "change the game", game->name);
    health_warn(store_health(game->store), "a change to the game '%s' is not durable yet: %s",
                game->name, strerror(-error));
    return 0;
}

const struct checkpoint *game_beginning(const struct save *save)
{
    const struct checkpoint *prev = checkpoint_with_tree(save, save->prev);
    bool is_it = prev && prev->kind != CHECKPOINT_NAMED && has_prefix(prev->name, BEGINNING_NAME);
    return is_it ? prev : NULL;
}

int game_add_beginning(tractfs_game *game, struct save *save, const struct entry *root)
{
    char name[NAME_SIZE];
    checkpoint_free_name(save, NULL, BEGINNING_NAME, name);
    TRY(live_record_ids(game->store));
    return checkpoint_add(game->store, save, name, CHECKPOINT_AUTOMATIC, root,
                          &(struct parentage){0});
}

int game_begin(tractfs_game *game, struct save *save, const struct entry *root)
{
    TRY(game_add_beginning(game, save, root));
    return game_go_to(game, save, checkpoint_newest(save));
}

void game_end_epoch(tractfs_game *game)
{
    game->epoch++;
    LOCKED(&game->owner->lock);
    game->refused_puts.count = 0;
}

int game_go_to(tractfs_game *game, struct save *save, const struct checkpoint *checkpoint)
{
    struct catalog *catalog = live_catalog(game->store);
    const struct checkpoint *beginning = game_beginning(save);
    TRY(whole_save_replace(game->store, save, &checkpoint->root));
    game_end_epoch(game);
    TRY(catalog_set_parentage(catalog, save, 0,
                              &(struct parentage){.parent = checkpoint->sequence}));
    TRY(catalog_set_prev(catalog, save, checkpoint->tree));
    if (beginning && beginning != checkpoint)
        checkpoint_delete(game->store, save, beginning);
    return 0;
}

int game_remove_checkpoint(tractfs_game *game, struct save *save,
                           const struct checkpoint *checkpoint)
{
    if (!(game->owner->options.flags & TRACTFS_NO_UNDELETE))
        return checkpoint_drop(game->store, save, checkpoint);
    game->owner->has_deleted = true;
    return checkpoint_delete(game->store, save, checkpoint);
}
