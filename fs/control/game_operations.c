/* The games that saves are of, and the links that adopt makes; see fs/games/registry.h. */

#include <string.h>

#include "core/tracking.h"
#include "fs/control/call.h"
#include "fs/control/save_choice.h"
#include "fs/games/accounts.h"
#include "fs/games/registry.h"
#include "fs/tracking/descent.h"
#include "fs/tracking/places.h"
#include "fs/tracking/tracker.h"

static int describe_checkpoints(struct call *call, const char *save, json_t *item)
{
    AUTO_ARRAY struct checkpoint_infos infos = {0};
    TRY(checkpoints_list(call->store, save, &infos, call->fault));
    const struct checkpoint_info *checkpoints = infos.items;
    size_t count = infos.count;
    bool was_adopted = false;
    for (size_t i = 0; i < count; i++)
        if (strcmp(checkpoints[i].name.text, ADOPTION_CHECKPOINT) == 0)
            was_adopted = true;
    TRY(json_put(item, "was_adopted", json_boolean(was_adopted)));
    return json_put(item, "last_checkpoint",
                    count ? json_checkpoint(&checkpoints[count - 1]) : json_null());
}

/* Returns whether the save has files at a path that is not its account's own. */
static int has_common_files(struct store *store, const char *save, uint32_t account)
{
    AUTO_LAYOUT struct layout layout = {0};
    TRY(layout_read(store, save, NULL, &layout));
    for (size_t i = 0; i < layout.roots.count; i++) {
        const struct stored_root *stored = &layout.roots.items[i];
        bool is_own = !stored->key || account_owns(account, stored->key);
        for (size_t j = 0; !is_own && j < stored->globs.count; j++)
            if (!account_owns(account, stored->globs.items[j]))
                return 1;
        if (!is_own && !stored->globs.count)
            return 1;
    }
    return 0;
}

static int describe_save(struct call *call, const struct save_info *info, json_t *games)
{
    const char *save = info->name.text;
    AUTO_GAME struct game game = {0};
    AUTO_BYTES struct bytes copy_of = {0};
    char link[PATH_MAX];
    TRY(registry_read_link(call->store, save, info->removed, link));
    if (!info->removed) {
        TRY(registry_read(call->store, save, &game));
        TRY(property_get(call->store, save, COPY_PROPERTY, &copy_of));
    }
    json_t *item =
        json_pack("{so so so so so sb sb sb sI sI sI}", "save", json_text(save), "title",
                  json_text(game.title.text[0] ? game.title.text : save), "steam_id",
                  game.steam_id ? json_integer(game.steam_id) : json_null(), "origin",
                  texts_to_json(&game.paths), "link", json_text_or_null(link), "tracked",
                  !info->removed && tracker_has(call->context->tracker, save), "removed",
                  info->removed, "copy", copy_of.size > 0, "files", (json_int_t)info->areas, "size",
                  (json_int_t)info->size, "checkpoints", (json_int_t)info->checkpoints);
    TRY(call_append(call, games, item));
    TRY(json_put(item, "named", json_boolean(game.chosen_name.text[0])));
    TRY(json_put(item, "was_left", json_boolean(descent_is_recorded(call->store, save))));
    if (call_flag(call, "identities")) {
        int is_common = game.account ? has_common_files(call->store, save, game.account) : 0;
        TRY(json_put(item, "has_common_files", json_boolean(is_common > 0)));
        return json_put(item, "game", game_to_json(&game));
    }
    return info->removed ? 0 : describe_checkpoints(call, save, item);
}

static bool has_live_save(const struct save_infos *infos, const char *name)
{
    for (size_t i = 0; i < infos->count; i++) {
        const struct save_info *info = &infos->items[i];
        if (!info->removed && strcmp(info->name.text, name) == 0)
            return true;
    }
    return false;
}

/* Every save, and the removed ones too. */
int operation_games(struct call *call)
{
    AUTO_ARRAY struct save_infos infos = {0};
    AUTO_JSON json_t *games = json_array();
    TRY(saves_list(call->store, &infos, call->fault));
    for (size_t i = 0; i < infos.count; i++) {
        const struct save_info *info = &infos.items[i];
        bool is_replaced = info->removed && has_live_save(&infos, info->name.text);
        if (!is_replaced && save_is_listed(info->name.text))
            TRY(describe_save(call, info, games));
    }
    return call_answer(call, json_pack("{sO}", "games", games));
}

/* A link shows all of a save, so that must be one whole directory of the game's. */
static int require_linkable(struct call *call, const char *save)
{
    AUTO_LAYOUT struct layout layout = {0};
    TRY(layout_read(call->store, save, NULL, &layout));
    const struct stored_root *top = layout_find(&layout, "");
    if (!layout.roots.count || (layout.roots.count == 1 && top && !top->globs.count))
        return 0;
    return fail(call->fault, -EINVAL,
                "the store has this game as '%s', whose files are not one whole directory, so no "
                "link can stand for them; 'tractfs track' connects it, and --as with another name "
                "makes a separate save",
                save);
}

/* With "links", it is for adopt. */
int operation_choose_save(struct call *call)
{
    AUTO_GAME struct game game = {0};
    AUTO_FREE char *name = json_text_bytes(json_object_get(call->request, "as"));
    struct save_choice choice;
    TRY(game_from_json(json_object_get(call->request, "game"), &game));
    TRY(save_choice_make(call->store, call->context->tracker, &game, name,
                         call_flag(call, "has_files"), &choice, call->fault));
    if (choice.reconnects && call_flag(call, "links"))
        TRY(require_linkable(call, choice.name.text));
    return call_answer(call, json_pack("{so sb}", "save", json_name(&choice.name), "reconnects",
                                       choice.reconnects));
}

/* Records the request's "game", if it has one, and its "link"; with none, the save has no link.
 * "left" is where a copy of its files has just taken the place of one. */
int operation_link(struct call *call)
{
    const char *save = call->target.save.text;
    AUTO_GAME struct game game = {0};
    AUTO_FREE char *link = json_text_bytes(json_object_get(call->request, "link"));
    TRY(game_from_json(json_object_get(call->request, "game"), &game));
    TRY(registry_record(call->store, save, &game, call->fault));
    AUTO_FREE char *left = json_text_bytes(json_object_get(call->request, "left"));
    TRY(descent_record(call->store, save, &(struct root){.base = left, .place = ""}, left != NULL,
                       call->fault));
    return registry_record_link(call->store, save, link ? link : "", call->fault);
}

/* The save "from" holds the files that were found at "directory". They go on as this save, or are
 * kept as a checkpoint of it, and "from" is removed; unless the answer is a question. */
int operation_keep_draft(struct call *call)
{
    const char *save = call->target.save.text;
    struct name draft;
    struct name kept = {""};
    char directory[PATH_MAX];
    TRY(call_name(call, "from", &draft));
    json_text_copy(json_object_get(call->request, "directory"), directory, sizeof directory);
    struct descent descent = {.store = call->store,
                              .save = save,
                              .draft = draft.text,
                              .roots = &(struct root){.base = directory, .place = ""},
                              .compared = root_bit(0)};
    descent_read_request(&descent, call->request);
    TRY(descent_decide(&descent, call->fault));
    if (descent.question)
        return call_answer(call, json_pack("{so}", "question", descent.question));
    if (descent.winner == WINNER_FILES) {
        TRY(tracked_take_draft(call->store, save, draft.text, call->fault));
    } else {
        kept = (struct name){FOUND_NAME};
        TRY(tracked_keep_draft(call->store, save, draft.text, &kept, call->fault));
    }
    TRY(save_remove(call->store, &(struct state){.save = draft.text}, call->fault));
    return call_answer(call, json_pack("{so sb}", "checkpoint", json_name(&kept), "files_won",
                                       descent.winner == WINNER_FILES));
}
