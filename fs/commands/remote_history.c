#include "fs/commands/remote_history.h"

#include <string.h>

#include "fs/cli/meter.h"
#include "fs/cli/terminal.h"
#include "fs/commands/syncing.h"
#include "fs/control/call.h"
#include "fs/control/damage.h"
#include "fs/control/rounds.h"
#include "fs/system/plain_tree.h"

/* A remote that is being read. */
struct reading {
    struct exchange exchange;
    struct offered_history history;
    struct name_list ignored; /* objects that are missing or damaged */
    struct store *scratch;    /* takes what is fetched */
};

#define READING(name)                                                                              \
    AUTO(reading_end)                                                                              \
    struct reading name = {.exchange = {.pulse = -1, .lock = -1, .is_dry_run = true}}

static void reading_end(struct reading *reading)
{
    if (reading->scratch)
        store_close(reading->scratch, NULL);
    offered_history_free(&reading->history);
    name_list_free(&reading->ignored);
    exchange_discard(&reading->exchange);
}

static void tell_of_divergence(const struct offered_history *history)
{
    for (size_t i = 0; i < history->heads.count; i++) {
        const struct offered_state *other = history->heads.items + i;
        AUTO_JSON json_t *time = json_time(clock_timespec(other->info.time));
        if (i != history->chosen)
            complain("%s has diverged, and this goes by what %s pushed; for what %s pushed %s, "
                     "give '%s' as the save",
                     history->save.text, history->heads.items[history->chosen].machine.text,
                     other->machine.text, human_time(json_string_value(time)).text,
                     offered_head_name(history, i).text);
    }
}

static int reading_begin(struct reading *reading, const char *remote, const char *save,
                         struct fault *fault)
{
    TRY(open_used_remote(&reading->exchange, remote, fault));
    struct transfer transfer = {.exchange = reading->exchange.directory};
    int error = transfer_history(&transfer, save, &reading->history, fault);
    reading->ignored = transfer.round.ignored;
    ignored_objects_print(&reading->ignored);
    TRY(error);
    tell_of_divergence(&reading->history);
    return 0;
}

static json_t *with_details(json_t *item, const struct offered_state *state)
{
    json_t *details =
        json_pack("{sI sI so}", "areas", (json_int_t)state->info.areas, "size",
                  (json_int_t)state->info.size, "machine", json_name(&state->machine));
    if (json_object_update_new(item, details) < 0)
        out_of_memory();
    return item;
}

static json_t *checkpoint_to_json(const struct offered_state *state)
{
    json_t *item = with_details(json_checkpoint(&state->info), state);
    json_object_set_new(item, "note", json_text_or_null(state->note));
    return item;
}

int remote_list_checkpoints(const char *remote, const char *save, json_t **result,
                            struct fault *fault)
{
    READING(reading);
    const struct offered_history *history = &reading.history;
    TRY(reading_begin(&reading, remote, save, fault));
    json_t *checkpoints = json_array(), *heads = json_array();
    for (size_t i = 0; i < history->checkpoints.count; i++)
        json_array_append_new(checkpoints, checkpoint_to_json(history->checkpoints.items + i));
    for (size_t i = 0; i < history->heads.count; i++) {
        const struct offered_state *head = history->heads.items + i;
        json_t *item = json_pack("{so so}", "name", json_text(offered_head_name(history, i).text),
                                 "time", json_time(clock_timespec(head->info.time)));
        json_array_append_new(heads, with_details(item, head));
    }
    *result = json_pack("{so so so sb so}", "save", json_name(&history->save), "checkpoints",
                        checkpoints, "heads", heads, "diverged", history->heads.count > 1,
                        "ignored", names_to_json(&reading.ignored));
    return *result ? 0 : -ENOMEM;
}

static int choose_state(const struct offered_history *history, const char *name, const json_t *at,
                        const struct offered_state **state, struct fault *fault)
{
    const json_t *id = json_object_get(at, "id");
    const char *missing = id ? "with that id" : at ? "that old" : "named ";
    if (name[0] && at)
        return fail(fault, -EINVAL, "give either the checkpoint '%s' or --at, not both", name);
    if (name[0])
        *state = offered_by_name(history, name);
    else if (id)
        *state = offered_by_id(history, json_integer_value(id));
    else if (at)
        TRY(offered_at(history, json_integer_value(at), system_clock.wall(&system_clock), state));
    else
        *state = history->heads.items + history->chosen;
    if (*state)
        return 0;
    return fail(fault, -ENOENT,
                "on the remote, the save '%s' has no checkpoint %s%s; 'tractfs list REMOTE SAVE' "
                "shows them",
                history->save.text, missing, name);
}

static int run_round(struct transfer_driver *driver, struct transfer *transfer, struct fault *fault)
{
    return transfer_round(((struct reading *)driver)->scratch, transfer, fault);
}

static int fetch(struct reading *reading, const struct entry *root, struct fault *fault)
{
    struct exchange *exchange = &reading->exchange;
    char path[PATH_MAX];
    TRY(exchange_make_scratch(exchange, path, fault));
    TRY(store_open(path, &(struct store_options){0}, &reading->scratch, fault));
    struct transfer transfer = {.kind = TRANSFER_CHECK,
                                .only = root,
                                .exchange = exchange->directory,
                                .remote = exchange->remote,
                                .machine = "",
                                .progress = progress_begin()};
    exchange->driver.round = run_round;
    int error = transfer_run(&exchange->driver, &transfer, fault);
    progress_end();
    name_list_free(&reading->ignored);
    reading->ignored = transfer.round.ignored;
    transfer.round.ignored = (struct name_list){0};
    round_free(&transfer.round);
    return exchange_explain_scratch(exchange, error, fault);
}

static bool has_ignored_root(const struct name_list *ignored)
{
    for (size_t i = 0; i < ignored->count; i++)
        if (strstr(ignored->items[i].text, ROOT_SUFFIX))
            return true;
    return false;
}

/* The tree's own check would come only after a download that may take hours. */
static int require_empty(const char *directory, struct fault *fault)
{
    AUTO_TEXTS struct texts names = {0};
    int error = texts_add_names(&names, directory);
    if (error)
        return fail(fault, error, "cannot use %s: %s", directory, strerror(-error));
    if (names.count)
        return fail(fault, -ENOTEMPTY, "%s is not empty; give a new or empty directory", directory);
    return 0;
}

int remote_extract(const char *remote, const json_t *request, json_t **result, struct fault *fault)
{
    READING(reading);
    AUTO_FREE char *path = json_text_bytes(json_object_get(request, "path"));
    AUTO_FREE char *directory = json_text_bytes(json_object_get(request, "directory"));
    const json_t *at = json_object_get(request, "at");
    struct target target;
    const struct offered_state *chosen;
    if (!path || !directory)
        return -ENOMEM;
    TRY(target_parse("", path, &target, fault));
    if (target.checkpoints_directory)
        return fail(fault, -EINVAL, "name one checkpoint, as SAVE/" CHECKPOINTS_NAME "/NAME");
    TRY(require_empty(directory, fault));
    TRY(reading_begin(&reading, remote, target.save.text, fault));
    if (path_is_within(directory, reading.exchange.remote))
        return fail(fault, -EINVAL, "%s is in the remote itself; choose a directory outside it",
                    directory);
    TRY(choose_state(&reading.history, target.checkpoint.text, at, &chosen, fault));
    bool is_doubtful =
        has_ignored_root(&reading.ignored) && !target.checkpoint.text[0] && !json_is_object(at);
    TRY(fetch(&reading, chosen->root, fault));

    target.checkpoint = chosen->info.name;
    struct state state = target_state(&target);
    struct extracted done;
    AUTO_JSON json_t *lost = json_array();
    AUTO_PLAIN_TREE struct plain_tree tree = plain_tree_at(directory, geteuid() == 0);
    int error = store_extract_root(reading.scratch, chosen->root, &state, &tree.writer,
                                   truth_of(request, "partial"), progress_begin(), collect_damage,
                                   lost, &done, fault);
    progress_end();
    TRY(error);
    TRY(plain_tree_sync(&tree, fault));
    *result = json_pack("{sI sI sO so sI sb so sb}", "areas", (json_int_t)done.areas, "bytes",
                        (json_int_t)done.bytes, "lost", lost, "checkpoint",
                        chosen->info.sequence ? checkpoint_to_json(chosen) : json_null(), "fetched",
                        (json_int_t)reading.exchange.driver.bytes, "diverged",
                        reading.history.heads.count > 1, "ignored", names_to_json(&reading.ignored),
                        "doubtful", is_doubtful);
    return *result ? 0 : -ENOMEM;
}
