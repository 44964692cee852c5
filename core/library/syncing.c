/* Syncing through a cloud's directory. core/transfer/cloud.h has the rules. */
#include "core/library/syncing.h"

#include <stdio.h>

#include "core/conflicts.h"
#include "core/library/lists.h"
#include "core/library/savings.h"
#include "core/library/slot_names.h"
#include "core/saves/replicas.h"
#include "core/transfer/cloud.h"
#include "core/upkeep.h"

#define MACHINE_NAME_MAX 64

static tractfs_game *game_named(tractfs_store *owner, const char *name)
{
    tractfs_game *game = games_next(owner, NULL);
    while (game && strcmp(game->name, name) != 0)
        game = games_next(owner, game);
    return game;
}

void syncing_prepare_save(struct observer *observer, struct save *save)
{
    tractfs_game *game = game_named(list_item(observer, tractfs_store, observer), save->name);
    if (game)
        savings_take_checkpoints(game, save);
}

void syncing_note_replaced(struct observer *observer, struct save *save)
{
    tractfs_game *game = game_named(list_item(observer, tractfs_store, observer), save->name);
    if (game)
        game_end_epoch(game);
}

/* It becomes part of a save's name. */
static struct name machine_name(const char *given)
{
    struct name name;
    size_t length = least(strlen(given ? given : ""), MACHINE_NAME_MAX);
    while (length && ((unsigned char)given[length] & 0xc0) == 0x80)
        length--;
    snprintf(name.text, sizeof name.text, "%.*s", (int)length, given ? given : "");
    for (char *at = name.text; *at; at++)
        if (*at == '/' || (unsigned char)*at < ' ')
            *at = '_';
    if (!name_is_legal(view_of_string(name.text)))
        name_copy(&name, UNNAMED_MACHINE);
    return name;
}

/* As on the machine that removed it, only a slot's last version can be undeleted, and nothing that
 * has left a ring. */
static bool goes_for_good(const tractfs_store *owner, const struct save *save, size_t position)
{
    const struct checkpoint *dropped = dropped_of(save, position);
    if (owner->options.flags & TRACTFS_NO_UNDELETE || slot_is_in_ring(dropped, NULL))
        return true;
    char slot[SLOT_NAME_SIZE];
    slot_name_of(dropped, slot);
    for (size_t later = position + 1; later < dropped_count(save); later++)
        if (checkpoint_is_slot(dropped) && slot_has_name(dropped_of(save, later), slot))
            return true;
    return false;
}

static bool is_saving(tractfs_game *game)
{
    LOCKED(&game->owner->lock);
    return !list_is_empty(&game->savings);
}

int syncing_settle_names(struct store *store, struct save *save)
{
    for (size_t i = 0; i < checkpoint_count(save); i++) {
        const struct checkpoint *checkpoint = checkpoint_of(save, i);
        char slot[SLOT_NAME_SIZE];
        slot_name_of(checkpoint, slot);
        if (checkpoint_is_slot(checkpoint) && slot_named(save, slot) != checkpoint)
            TRY(slot_step_aside(store, save, NULL, checkpoint, "older"));
    }
    for (size_t i = checkpoint_count(save); i--;)
        if (checkpoint_is_slot(checkpoint_of(save, i)))
            TRY(slot_take_name_back(store, save, checkpoint_of(save, i)));
    return 0;
}

static int tidy_game(tractfs_game *game)
{
    CLAIM(claim, game->store);
    struct save *save;
    if (claim_save(&claim, game->name, &save, NULL) < 0)
        return 0;
    /* A save that is under way may yet have to take back what it dropped. */
    for (size_t i = is_saving(game) ? 0 : dropped_count(save); i--;) {
        if (!goes_for_good(game->owner, save, i))
            continue;
        TRY(catalog_delete_checkpoint(live_catalog(game->store), save, dropped_of(save, i)->tree));
        game->owner->has_deleted = true;
    }
    return syncing_settle_names(game->store, save);
}

/* Brings what a pull has left in line with the rules for slots. */
static int tidy_games(void *context)
{
    tractfs_store *owner = context;
    AUTO_ARRAY struct save_infos saves = {0};
    TRY(saves_list(owner->store, &saves, NULL));
    for (size_t i = 0; i < saves.count; i++) {
        tractfs_game *game;
        if (tractfs_open_game(owner, saves.items[i].name.text, &game) != TRACTFS_OK)
            return -ENOMEM;
        TRY(tidy_game(game));
    }
    return 0;
}

static int list_conflicts(struct store *store, tractfs_list **list)
{
    AUTO_ARRAY struct conflicts conflicts = {0};
    AUTO_DRAFT struct list_draft draft = {0};
    TRY(conflicts_list(store, &conflicts));
    for (size_t i = 0; i < conflicts.count; i++) {
        const struct conflict *conflict = conflicts.items + i;
        STORE_LOCKED(store);
        const struct save *copy = catalog_find(live_catalog(store), conflict->copy.text, false);
        TRY(list_draft_add(&draft, (tractfs_item){.name = conflict->save.text,
                                                  .title = conflict->machine.text,
                                                  .size = copy ? copy->root.content.size : 0,
                                                  .time = conflict->pushed_there / SECOND}));
    }
    return list_draft_finish(&draft, list);
}

static int sync_store(tractfs_store *store, const tractfs_cloud *cloud, tractfs_list **conflicts)
{
    if (conflicts)
        *conflicts = NULL;
    REQUIRE(store);
    REQUIRE(cloud);
    tractfs_cloud given;
    TRY(TAKE_STRUCT(tractfs_cloud, &given, cloud));
    if (!given.directory || !given.directory[0])
        return refuse(-EINVAL, "the tractfs_cloud names no directory");
    struct name machine = machine_name(given.machine);
    struct cloud own = {.directory = given.directory,
                        .machine = machine.text,
                        .has_pulled = tidy_games,
                        .context = store,
                        .quota = {given.max_bytes ? given.max_bytes : NO_QUOTA,
                                  given.max_files ? given.max_files : NO_QUOTA}};
    int error = store_require_writable(store->store, NULL);
    if (!error)
        error = replica_set_property(store->store, NULL, MACHINE_NAME_PROPERTY,
                                     view_of_string(machine.text));
    TRY(describe(store->store, error, "sync with", own.directory));

    LOCKED(&store->syncing);
    savings_finish_all(store);
    make_parents(own.directory);
    store_lift_ration(store->store, true);
    error = cloud_sync(store->store, &own, library_fault());
    store_lift_ration(store->store, false);
    if (error || !conflicts)
        return error;
    return describe(store->store, list_conflicts(store->store, conflicts), "list the conflicts of",
                    own.directory);
}

int tractfs_sync(tractfs_store *store, const tractfs_cloud *cloud, tractfs_list **conflicts)
{
    return finish(sync_store(store, cloud, conflicts));
}
