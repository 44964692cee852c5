/* The operations that connect saves to plain files, and report on them. */
#include <string.h>

#include "fs/control/save_choice.h"
#include "fs/control/tracked_calls.h"
#include "fs/games/declined.h"
#include "fs/games/registry.h"
#include "fs/tracking/connect.h"
#include "fs/tracking/places.h"
#include "fs/tracking/reach.h"
#include "fs/tracking/roots.h"
#include "fs/tracking/rules.h"
#include "fs/tracking/stamps.h"

/* Leaves out the roots at which the game has never saved. */
static int list_paths(const struct tracking *tracking, struct texts *paths, struct texts *patterns)
{
    for (size_t i = 0; i < tracking->connection.root_count; i++) {
        const struct root *root = &tracking->connection.roots[i];
        TRY(root_list_paths(root, patterns));
        if (!root->is_awaited ||
            status_in_save(tracking->tracker->store, tracking->save.text, root->place).st_mode)
            TRY(root_list_paths(root, paths));
    }
    return 0;
}

/* NULL if there is no memory. */
static json_t *describe(const struct tracking *tracking)
{
    const struct connection *connection = &tracking->connection;
    AUTO_TEXTS struct texts paths = {0};
    AUTO_TEXTS struct texts patterns = {0};
    AUTO_JSON json_t *links = json_array();
    int failed = list_paths(tracking, &paths, &patterns);
    for (size_t i = 0; i < connection->link_count; i++)
        failed |= json_array_append_new(
            links, json_pack("{so so}", "path", json_text(connection->links[i].path), "target",
                             json_text(connection->links[i].target)));
    if (failed)
        return NULL;
    return json_pack("{so so so sO sb sO}", "save", json_name(&tracking->save), "paths",
                     texts_to_json(&paths), "patterns", texts_to_json(&patterns), "links", links,
                     "watched",
                     tracker_mode_of(tracking->tracker, tracking->save.text) == TRACKER_WATCHED,
                     "problems", tracking->problems);
}

static int choose_save(struct call *call, const struct track_request *request, struct name *save)
{
    struct tracker *tracker = call->context->tracker;
    struct name chosen;
    bool has_files;
    TRY(call_name(call, "as", &chosen));
    TRY(owner_find(tracker, request, save, &has_files, call->fault));
    if (save->text[0] && chosen.text[0] && strcmp(save->text, chosen.text) != 0)
        return fail(call->fault, -EEXIST,
                    "that is tracked already, as '%s'; run 'tractfs untrack' first to give it "
                    "another name",
                    save->text);
    if (save->text[0])
        return 0;
    if (tracker_has(tracker, chosen.text)) {
        *save = chosen;
        return 0;
    }
    struct save_choice choice;
    TRY(save_choice_make(call->store, tracker, request->game, name_or_null(&chosen), has_files,
                         &choice, call->fault));
    *save = choice.name;
    return 0;
}

static void track_request_free(struct track_request *request)
{
    free(request->patterns.items);
}

static int read_paths(struct call *call, const struct game *game, struct patterns *paths)
{
    AUTO_TEXTS struct texts typed = {0};
    struct name save;
    TRY(texts_from_json(&typed, json_object_get(call->request, "paths")));
    if (!typed.count)
        return fail(call->fault, -EINVAL, "there is no path to track");
    TRY(save_choice_find(call->store, game, &save, call->fault));
    return roots_read_paths(&typed, call->store, name_or_null(&save), paths, call->fault);
}

/* The portable paths of the save's roots that have files and are connected to nothing here. */
static int list_waiting(const struct tracking *tracking, struct texts *keys)
{
    AUTO_LAYOUT struct layout layout = {0};
    const struct connection *connection = &tracking->connection;
    TRY(layout_read(tracking->tracker->store, tracking->save.text, NULL, &layout));
    for (size_t i = 0; i < layout.roots.count; i++) {
        const struct stored_root *stored = &layout.roots.items[i];
        bool is_connected = false;
        for (size_t j = 0; j < connection->root_count; j++)
            is_connected |= strcmp(connection->roots[j].place, stored->place.text) == 0;
        if (!is_connected)
            TRY(texts_add(keys, stored->key ? stored->key : stored->place.text));
    }
    return 0;
}

/* The player may have untracked it while the daemon's scan ran. */
static int refuse_if_declined(const struct game *game, struct fault *fault)
{
    AUTO(declined_free) struct declined declined = {0};
    TRY(declined_read(&declined));
    return game->identity && declined_has(&declined, game)
               ? fail(fault, -EALREADY, "it is not to be tracked")
               : 0;
}

/* There are absolute "paths", or a "rule"; "game" says which game they are of, and "as" may name
 * the save. For "keep" and "ask", see descent.h. */
int operation_track(struct call *call)
{
    static const char *const outcomes[] = {[CONNECT_CREATED] = "created",
                                           [CONNECT_UNCHANGED] = "unchanged",
                                           [CONNECT_EXTENDED] = "extended",
                                           [CONNECT_RECONNECTED] = "reconnected"};
    struct tracker *tracker = call->context->tracker;
    if (!tracker)
        return fail(call->fault, -EINVAL,
                    "the store's daemon was started with another HOME or XDG_DATA_HOME, so this is "
                    "not its default store; unmount it, and try again");
    AUTO_GAME struct game game = {0};
    AUTO_RULE struct rule rule = {0};
    AUTO(track_request_free) struct track_request request = {.game = &game};
    TRY(game_from_json(json_object_get(call->request, "game"), &game));
    if (json_object_get(call->request, "rule")) {
        TRY(rule_from_json(json_object_get(call->request, "rule"), &rule));
        TRY(rule_list_patterns(&rule, &request.patterns, call->fault));
        request.rule = &rule;
    } else {
        TRY(read_paths(call, &game, &request.patterns));
    }

    LOCKED(&tracker->connecting);
    struct name save;
    struct connected connected = {0};
    AUTO_TRACKING struct tracking tracking = {0};
    TRY(choose_save(call, &request, &save));
    TRY(tracking_open(&tracking, tracker, save.text, call->fault));
    if (call_flag(call, "unasked") && !tracking.is_connected)
        TRY(refuse_if_declined(&game, call->fault));
    tracking.progress = call->context->progress;
    descent_read_request(&connected.descent, call->request);
    TRY(connect_paths(&tracking, &request, &connected));
    if (connected.descent.question)
        return call_answer(call, json_pack("{so}", "question", connected.descent.question));
    TRY(registry_record(call->store, save.text, &game, call->fault));
    tracker_await_watcher(tracker);
    TRY(call_answer(call, describe(&tracking)));
    AUTO_TEXTS struct texts waiting = {0};
    TRY(list_waiting(&tracking, &waiting));
    json_t *more = json_pack(
        "{so ss sI sI sI so sb}", "waiting", texts_to_json(&waiting), "outcome",
        outcomes[connected.outcome], "files", (json_int_t)tracking.found.files, "size",
        (json_int_t)tracking.found.bytes, "written", (json_int_t)connected.written, "kept",
        json_name(&connected.kept), "files_won", connected.descent.winner == WINNER_FILES);
    return json_object_update_new(call->result, more) ? -ENOMEM : 0;
}

int call_untrack(struct call *call)
{
    struct tracker *tracker = call->context->tracker;
    AUTO_TRACKING struct tracking tracking = {0};
    /* Whatever is wrong with the files or their record, it must be possible to stop. */
    int error = tracking_open(&tracking, tracker, call->target.save.text, NULL);
    tracking.progress = call->context->progress;
    if (!error && tracking.is_connected)
        error = tracking_scan(&tracking);
    if (error == -ECANCELED)
        return fail(call->fault, error, "interrupted");
    if (!error && tracking.is_connected)
        tracking_checkpoint(&tracking);
    /* Without the record, `track` judges by the files alone. */
    descent_record(call->store, tracking.save.text, tracking.connection.roots,
                   tracking.is_mid_write ? 0 : tracking.connection.root_count, NULL);
    declined_add_save(call->store, tracking.save.text, NULL);
    tracking.fault = call->fault;
    TRY(call_answer(call, describe(&tracking)));
    return tracking_disconnect(&tracking);
}

int operation_untrack(struct call *call)
{
    const struct name *save = &call->target.save;
    struct save_info info;
    if (tracker_has(call->context->tracker, save->text))
        return call_untrack(call);
    /* Only this machine's half of the connection is left. */
    if (call->context->tracker && call_flag(call, "tracked")) {
        connection_remove(save->text);
        return call_answer(call, json_pack("{so s[]}", "save", json_name(save), "paths"));
    }
    TRY(call_find_save(call, save->text, false, &info));
    return fail(call->fault, -EINVAL, "the save '%s' is not tracked", save->text);
}

int operation_tracked(struct call *call)
{
    AUTO_TEXTS struct texts saves = {0};
    AUTO_JSON json_t *items = json_array();
    TRY(tracker_list(call->context->tracker, &saves));
    for (size_t i = 0; i < saves.count; i++) {
        struct fault fault = {""};
        AUTO_TRACKING struct tracking tracking = {0};
        int error = tracking_open(&tracking, call->context->tracker, saves.items[i], &fault);
        tracking.progress = call->context->progress;
        if (!error && !tracking.is_connected)
            continue;
        if (!error && !call_flag(call, "no_scan"))
            error = tracking_catch_up(&tracking);
        if (error == -ECANCELED)
            return error;
        if (error)
            problems_add(tracking.problems, PROBLEM_FAILED, "%s", fault.text);
        TRY(call_append(call, items, describe(&tracking)));
    }
    return call_answer(call, json_pack("{sO}", "saves", items));
}

/* Before a game: settles a write-out that was cut short, and puts back what an accident took. */
int operation_write_out(struct call *call)
{
    const char *save = call->target.save.text;
    uint64_t restored = 0;
    AUTO_TRACKING struct tracking tracking = {0};
    if (tracker_has(call->context->tracker, save))
        TRY(tracking_open(&tracking, call->context->tracker, save, call->fault));
    if (tracking.is_connected) {
        TRY(tracking_catch_up(&tracking));
        TRY(connect_before_play(&tracking, &restored));
    }
    /* The checkpoint that follows tells of whatever is still wrong. */
    problems_drop_recurring(tracking.problems);
    return call_answer(call, json_pack("{sI sO*}", "restored", (json_int_t)restored, "warnings",
                                       tracking.problems));
}
