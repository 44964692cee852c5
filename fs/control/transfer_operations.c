/* One round of a transfer. The command moves the objects between rounds. */
#include <string.h>

#include "core/saves.h"
#include "fs/control/remotes.h"
#include "fs/control/rounds.h"
#include "fs/control/tracked_calls.h"
#include "fs/games/sameness.h"
#include "fs/tracking/tracker.h"

static enum transfer_kind kind_of(const json_t *request)
{
    const char *operation = json_string_value(json_object_get(request, "op"));
    enum transfer_kind kind = 0;
    while (strcmp(round_operations[kind], operation) != 0)
        kind++;
    return kind;
}

/* Brings into the store what programs have written to the saves. */
static int catch_up(struct call *call, const struct transfer *transfer)
{
    if (transfer->kind == TRANSFER_PULL)
        call_await_closes(call);
    call_drain(call, NULL);
    /* The daemon's pulls mostly find nothing, and scan a save only before they replace it. */
    if (transfer->kind == TRANSFER_PULL && call_flag(call, "unattended"))
        return 0;
    struct tracker *tracker = call->context->tracker;
    for (size_t i = 0; i < transfer->save_count; i++)
        TRY(tracker_catch_up(tracker, transfer->saves[i], call->fault));
    if (transfer->save_count)
        return 0;
    /* One game whose files cannot be read holds up no other, and `status` says what is wrong. */
    AUTO(texts_free) struct texts tracked = {0};
    TRY(tracker_list(tracker, &tracked));
    for (size_t i = 0; i < tracked.count; i++)
        tracker_catch_up(tracker, tracked.items[i], &(struct fault){""});
    return 0;
}

static int run_round(struct call *call, struct transfer *transfer)
{
    const struct name_list *ignored = &transfer->round.ignored;
    if (transfer->kind == TRANSFER_PUSH || transfer->kind == TRANSFER_PULL)
        TRY(catch_up(call, transfer));
    int error = transfer_round(call->store, transfer, call->fault);
    if (error && error != -ESTALE && ignored->count)
        return fail(call->fault, error, "%s (first delete its damaged object %s)",
                    call->fault->text, ignored->items[0].text);
    TRY(error);
    return call_answer(call, round_to_json(&transfer->round));
}

int operation_round(struct call *call)
{
    const json_t *request = call->request;
    AUTO_FREE char *exchange = json_text_bytes(json_object_get(request, "exchange"));
    AUTO_FREE char *remote = json_text_bytes(json_object_get(request, "remote"));
    AUTO(name_list_free) struct name_list names = {0};
    struct name machine;
    TRY(call_name(call, "machine", &machine));
    TRY(names_from_json(json_object_get(request, "saves"), &names));
    if (!exchange || !remote || !machine.text[0])
        return fail(call->fault, -EINVAL,
                    "the command and the daemon are of different versions; mount the store again");
    if (!names.count && call->target.save.text[0])
        TRY(name_list_add(&names, call->target.save.text));
    AUTO_FREE const char **saves = calloc(names.count + 1, sizeof(char *));
    if (!saves)
        return -ENOMEM;
    for (size_t i = 0; i < names.count; i++)
        saves[i] = names.items[i].text;

    struct tracking_guard tracking = tracking_guard_for(call);
    struct transfer transfer = {.kind = kind_of(request),
                                .are_one_game = claims_are_one_game,
                                .exchange = exchange,
                                .remote = remote,
                                .saves = saves,
                                .save_count = names.count,
                                .machine = machine.text,
                                .machine_id =
                                    json_integer_value(json_object_get(request, "machine_id")),
                                .dry_run = call_flag(call, "dry_run"),
                                .is_sync = call_flag(call, "sync"),
                                .wants_only_news = call_flag(call, "unattended"),
                                .uid = call->context->caller.uid,
                                .gid = call->context->caller.gid,
                                .grace = json_integer_value(json_object_get(request, "grace")),
                                .progress = call->context->progress,
                                .guard = &tracking.guard,
                                .doubts_listing = call_flag(call, "doubts"),
                                .has_planned = call_flag(call, "planned")};
    /* A daemon has done this as it started. */
    if (transfer.kind == TRANSFER_PULL && !transfer.dry_run && !call->context->host)
        TRY(saves_mend_owners(call->store, transfer.uid, transfer.gid, call->fault));
    int error = run_round(call, &transfer);
    round_free(&transfer.round);
    return error;
}
