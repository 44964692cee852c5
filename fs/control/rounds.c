#include "fs/control/rounds.h"

#include "core/base/array.h"
#include "fs/control/call.h"

const char *const round_operations[TRANSFER_KINDS] = {
    [TRANSFER_PUSH] = "push",   [TRANSFER_PULL] = "pull",          [TRANSFER_HEAL] = "heal",
    [TRANSFER_PRUNE] = "prune", [TRANSFER_CHECK] = "check-remote", [TRANSFER_RELEASE] = "release"};

static const char *const outcome_names[TRANSFER_OUTCOMES] = {
    [TRANSFER_UNCHANGED] = "unchanged", [TRANSFER_CREATED] = "created",
    [TRANSFER_UPDATED] = "updated",     [TRANSFER_BEHIND] = "behind",
    [TRANSFER_DIVERGED] = "diverged",   [TRANSFER_REMOVED] = "removed",
    [TRANSFER_BUSY] = "busy",           [TRANSFER_DAMAGED] = "damaged",
    [TRANSFER_SPARED] = "spared",       [TRANSFER_INCOMPLETE] = "incomplete",
    [TRANSFER_EXCLUDED] = "excluded"};

/* Takes the item, and frees the array if it cannot hold it. */
static json_t *with_item(json_t *array, json_t *item)
{
    if (json_array_append_new(array, item) == 0)
        return array;
    json_decref(array);
    return NULL;
}

json_t *names_to_json(const struct name_list *names)
{
    json_t *array = json_array();
    for (size_t i = 0; i < names->count; i++)
        array = with_item(array, json_text(names->items[i].text));
    return array;
}

json_t *round_request(const struct transfer *transfer)
{
    json_t *saves = json_array();
    for (size_t i = 0; i < transfer->save_count; i++)
        saves = with_item(saves, json_text(transfer->saves[i]));
    return json_pack("{ss so so so sI so sb sb sb sb sI}", "op", round_operations[transfer->kind],
                     "exchange", json_text(transfer->exchange), "remote",
                     json_text(transfer->remote), "machine", json_text(transfer->machine),
                     "machine_id", (json_int_t)transfer->machine_id, "saves", saves, "dry_run",
                     transfer->dry_run, "sync", transfer->is_sync, "doubts",
                     transfer->doubts_listing, "planned", transfer->has_planned, "grace",
                     (json_int_t)transfer->grace);
}

static json_t *settings_to_json(unsigned settings)
{
    json_t *array = json_array();
    for (unsigned number = 0; number < SHARED_SETTINGS; number++)
        if (settings & 1U << number)
            array = with_item(array, json_string(shared_setting_name(number)));
    return array;
}

json_t *outcomes_to_json(const struct transferred_list *outcomes)
{
    json_t *array = json_array();
    for (size_t i = 0; i < outcomes->count; i++) {
        const struct transferred *save = outcomes->items + i;
        json_t *time = save->time ? json_time(clock_timespec(save->time)) : json_null();
        array = with_item(
            array,
            json_pack("{so so ss so so sI sb sI sI so}", "name", json_name(&save->save), "local",
                      json_name(&save->local), "outcome", outcome_names[save->outcome], "machine",
                      json_name(&save->machine), "time", time, "checkpoints",
                      (json_int_t)save->checkpoints, "files_pulled", save->takes_files,
                      "files_lost", (json_int_t)save->files_lost, "spared",
                      (json_int_t)save->spared, "settings", settings_to_json(save->settings)));
    }
    return array;
}

json_t *round_to_json(const struct round *round)
{
    json_t *saves = json_array();
    for (size_t i = 0; i < round->outcomes.count; i++) {
        const struct transferred *save = round->outcomes.items + i;
        saves =
            with_item(saves, json_pack("[o o o i I I I b I I i]", json_text(save->save.text),
                                       json_text(save->local.text), json_text(save->machine.text),
                                       (int)save->outcome, (json_int_t)save->time,
                                       (json_int_t)save->checkpoints, (json_int_t)save->fingerprint,
                                       save->takes_files, (json_int_t)save->files_lost,
                                       (json_int_t)save->spared, (int)save->settings));
    }
    return json_pack("{sb si so so so sI sI sI so}", "done", round->done, "motion",
                     (int)round->motion, "objects", names_to_json(&round->objects), "saves", saves,
                     "ignored", names_to_json(&round->ignored), "lost",
                     (json_int_t)round->lost_checkpoints, "pending",
                     (json_int_t)round->pending_bytes, "until", (json_int_t)round->pending_until,
                     "replacements", names_to_json(&round->replacements));
}

static int name_from_json(const json_t *string, struct name *name)
{
    AUTO_FREE char *text = json_text_bytes(string);
    if (!text || strlen(text) > NAME_MAX)
        return -EINVAL;
    memcpy(name->text, text, strlen(text) + 1);
    return 0;
}

int names_from_json(const json_t *array, struct name_list *names)
{
    json_for_each (item, array) {
        struct name name;
        TRY(name_from_json(item, &name));
        TRY(ARRAY_ADD(names, &name));
    }
    return 0;
}

static int outcome_from_json(json_t *fields, struct transferred_list *outcomes)
{
    json_t *save, *local, *machine;
    json_int_t time, checkpoints, fingerprint, files_lost, spared;
    int outcome, takes_files, settings;
    if (json_unpack(fields, "[o o o i I I I b I I i]", &save, &local, &machine, &outcome, &time,
                    &checkpoints, &fingerprint, &takes_files, &files_lost, &spared,
                    &settings) < 0 ||
        outcome < 0 || outcome >= TRANSFER_OUTCOMES)
        return -EPROTO;
    struct transferred result = {.outcome = outcome,
                                 .time = time,
                                 .checkpoints = checkpoints,
                                 .fingerprint = fingerprint,
                                 .takes_files = takes_files,
                                 .files_lost = files_lost,
                                 .spared = spared,
                                 .settings = settings};
    TRY(name_from_json(save, &result.save));
    TRY(name_from_json(local, &result.local));
    TRY(name_from_json(machine, &result.machine));
    return ARRAY_ADD(outcomes, &result);
}

int round_from_json(const json_t *json, struct round *round)
{
    const json_t *motion = json_object_get(json, "motion");
    if (!json_is_integer(motion))
        return -EPROTO;
    *round = (struct round){.done = json_is_true(json_object_get(json, "done")),
                            .motion = (enum motion)json_integer_value(motion),
                            .lost_checkpoints = json_integer_value(json_object_get(json, "lost")),
                            .pending_bytes = json_integer_value(json_object_get(json, "pending")),
                            .pending_until = json_integer_value(json_object_get(json, "until"))};
    TRY(names_from_json(json_object_get(json, "objects"), &round->objects));
    TRY(names_from_json(json_object_get(json, "replacements"), &round->replacements));
    TRY(names_from_json(json_object_get(json, "ignored"), &round->ignored));
    json_for_each (save, json_object_get(json, "saves"))
        TRY(outcome_from_json(save, &round->outcomes));
    return 0;
}
