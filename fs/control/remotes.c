/* A property of the store holds a JSON array, with the remote that was used last at its end:
 *     {"address", "default", "push", "pull",
 *      "failure": {"time", "message", "pull", "prune", "unreachable"},
 *      "incomplete": [{"name", "local", "machine", "time", "checkpoints"}]}
 * All but the first may be absent. */
#include "fs/control/remotes.h"

#include <stdio.h>
#include <string.h>

#include "fs/control/rounds.h"
#include "fs/remote/transport.h"
#include "fs/system/notifications.h"

#define REMOTES_PROPERTY "remotes"
#define REMOTES_MAX 12
#define FAILURE_TROUBLE "sync"

/* Held from reading the property until it has been written again. */
static pthread_mutex_t recording = PTHREAD_MUTEX_INITIALIZER;

static json_t *load_records(struct store *store)
{
    AUTO_BYTES struct bytes value = {0};
    if (property_get(store, NULL, REMOTES_PROPERTY, &value) < 0)
        return NULL;
    AUTO_JSON json_t *records = json_loadb((const char *)value.data, value.size, 0, NULL);
    return json_is_array(records) ? json_incref(records) : json_array();
}

static int store_records(struct call *call, const json_t *records)
{
    AUTO_FREE char *text = json_dumps(records, JSON_COMPACT);
    if (!text)
        return -ENOMEM;
    return property_set(call->store, NULL, REMOTES_PROPERTY, view_of_string(text), call->fault);
}

/* Gives the count of the records if none has that value under the key. */
static size_t position_of(const json_t *records, const char *key, const json_t *value)
{
    size_t position = 0;
    while (position < json_array_size(records) &&
           !json_equal(json_object_get(json_array_get(records, position), key), value))
        position++;
    return position;
}

static json_t *default_record(const json_t *records)
{
    return json_array_get(records, position_of(records, "default", json_true()));
}

char *remotes_default(struct store *store)
{
    AUTO_JSON json_t *records = load_records(store);
    return json_text_bytes(json_object_get(default_record(records), "address"));
}

static json_t *describe_remote(struct store *store, json_t *record)
{
    AUTO_FREE char *address = json_text_bytes(json_object_get(record, "address"));
    AUTO(name_list_free) struct name_list unsent = {0};
    if (!address || transfer_unsent(store, address, &unsent) < 0)
        return NULL;
    json_t *incomplete = json_object_get(record, "incomplete");
    return json_pack("{so sb sO? sO? sO? so so}", "remote", json_text(address_shown(address).text),
                     "automatic", json_is_true(json_object_get(record, "default")), "last_push",
                     json_object_get(record, "push"), "last_pull", json_object_get(record, "pull"),
                     "failure", json_object_get(record, "failure"), "unpushed",
                     names_to_json(&unsent), "incomplete",
                     incomplete ? json_incref(incomplete) : json_array());
}

json_t *remotes_status(const struct operation_context *context)
{
    struct store *store = context->store;
    AUTO_JSON json_t *records = load_records(store);
    AUTO_JSON json_t *conflicts = conflicts_to_json(context);
    AUTO_JSON json_t *others = json_array();
    if (!records || !conflicts)
        return NULL;
    size_t count = json_array_size(records);
    if (!count && !json_array_size(conflicts))
        return json_null();
    json_t *chief = default_record(records);
    if (!chief)
        chief = json_array_get(records, count - 1);
    for (size_t i = count; i--;)
        if (json_array_get(records, i) != chief &&
            json_array_append_new(others, describe_remote(store, json_array_get(records, i))) < 0)
            return NULL;
    AUTO_JSON json_t *status = chief ? describe_remote(store, chief) : json_object();
    if (json_object_set(status, "others", others) < 0 ||
        json_object_set(status, "conflicts", conflicts) < 0)
        return NULL;
    return json_incref(status);
}

int operation_sync_status(struct call *call)
{
    return call_answer(call, json_pack("{so}", "sync", remotes_status(call->context)));
}

static int note_sent(struct call *call, const json_t *address)
{
    const json_t *given = json_object_get(call->request, "fingerprints");
    size_t count = json_array_size(given);
    AUTO_FREE uint64_t *fingerprints = calloc(count + 1, sizeof *fingerprints);
    AUTO_FREE char *remote = json_text_bytes(address);
    if (!fingerprints || !remote)
        return -ENOMEM;
    for (size_t i = 0; i < count; i++)
        fingerprints[i] = json_integer_value(json_array_get(given, i));
    return transfer_note_sent(call->store, remote, fingerprints, count);
}

/* Remembers the saves that a pull found only part of, until one finds the rest. */
static int note_incomplete(struct call *call, json_t *record)
{
    const json_t *outcomes = json_object_get(call->request, "outcomes");
    const json_t *before = json_object_get(record, "incomplete");
    AUTO_JSON json_t *incomplete = json_array();
    bool pulled_all = call_flag(call, "all") && !call->target.save.text[0];
    for (size_t i = 0; i < json_array_size(before) && !pulled_all; i++) {
        json_t *save = json_array_get(before, i);
        if (position_of(outcomes, "name", json_object_get(save, "name")) ==
            json_array_size(outcomes))
            TRY(call_append(call, incomplete, json_incref(save)));
    }
    json_for_each (given, outcomes) {
        json_t *name, *local, *machine, *time;
        json_int_t checkpoints;
        const char *outcome;
        if (json_unpack(given, "{so so so so sI ss}", "name", &name, "local", &local, "machine",
                        &machine, "time", &time, "checkpoints", &checkpoints, "outcome",
                        &outcome) < 0 ||
            (!checkpoints && strcmp(outcome, "incomplete") != 0))
            continue;
        TRY(call_append(call, incomplete,
                        json_pack("{sO sO sO sO sI}", "name", name, "local", local, "machine",
                                  machine, "time", time, "checkpoints", checkpoints)));
    }
    json_object_del(record, "incomplete");
    if (!json_array_size(incomplete))
        return 0;
    return json_put(record, "incomplete", json_incref(incomplete));
}

/* Moves the remote's record to the end, making it if need be. */
static json_t *use_record(json_t *records, json_t *address)
{
    size_t position = position_of(records, "address", address);
    json_t *record = json_incref(json_array_get(records, position));
    if (!record)
        record = json_pack("{sO}", "address", address);
    json_array_remove(records, position);
    if (json_array_size(records) >= REMOTES_MAX)
        json_array_remove(records, json_array_get(records, 0) == default_record(records) ? 1 : 0);
    return json_array_append_new(records, record) == 0 ? record : NULL;
}

void remotes_notify_failure(const char *cause)
{
    char body[sizeof(struct fault) + 128];
    snprintf(body, sizeof body, "Your saves are safe on this machine, but %s.", cause);
    trouble_tell(FAILURE_TROUBLE, "", "Your games could not be synced", body);
}

/* Of a failure, or of the request that tells of one. */
static enum transfer_kind kind_of(const json_t *failure)
{
    if (json_is_true(json_object_get(failure, "prune")))
        return TRANSFER_PRUNE;
    return json_is_true(json_object_get(failure, "pull")) ? TRANSFER_PULL : TRANSFER_PUSH;
}

/* That of a push outranks the others, since it leaves progress unsent. */
static int note_failure(struct call *call, json_t *record, json_t *now)
{
    const json_t *before = json_object_get(record, "failure");
    enum transfer_kind kind = kind_of(call->request);
    if (kind != TRANSFER_PUSH && before && kind_of(before) == TRANSFER_PUSH)
        return 0;
    return json_put(record, "failure",
                    json_pack("{sO sO sb sb sb}", "time", now, "message",
                              json_object_get(call->request, "message"), "pull",
                              kind == TRANSFER_PULL, "prune", kind == TRANSFER_PRUNE, "unreachable",
                              call_flag(call, "unreachable")));
}

/* A success ends a failure of its own kind. Any success ends one that only showed the remote to be
 * out of reach, unless that left progress unsent. */
static void note_success(json_t *record, enum transfer_kind kind)
{
    const json_t *failure = json_object_get(record, "failure");
    bool is_over = kind_of(failure) == TRANSFER_PUSH
                       ? kind == TRANSFER_PULL && !json_object_get(record, "push")
                       : json_is_true(json_object_get(failure, "unreachable"));
    if (is_over || kind == kind_of(failure))
        json_object_del(record, "failure");
    if (json_object_get(record, "default") && !json_object_get(record, "failure"))
        trouble_clear(FAILURE_TROUBLE, "");
}

static bool was_used(const json_t *record)
{
    return json_object_get(record, "push") || json_object_get(record, "pull");
}

/* One that has never worked is forgotten, since it may have been mistyped. */
static void end_default(json_t *records)
{
    size_t position = position_of(records, "default", json_true());
    json_t *record = json_array_get(records, position);
    if (was_used(record))
        json_object_del(record, "default");
    else
        json_array_remove(records, position);
    trouble_clear(FAILURE_TROUBLE, "");
}

/* Whether the address is the record's, as it was given or as `status` shows it. */
static bool is_known_as(const json_t *record, const char *given)
{
    AUTO_FREE char *address = json_text_bytes(json_object_get(record, "address"));
    return address &&
           (strcmp(address, given) == 0 || strcmp(address_shown(address).text, given) == 0);
}

static int forget_remote(struct call *call, json_t *records, const json_t *address)
{
    AUTO_FREE char *given = json_text_bytes(address);
    if (!given)
        return -ENOMEM;
    for (size_t i = 0; i < json_array_size(records); i++) {
        if (!is_known_as(json_array_get(records, i), given))
            continue;
        if (json_array_get(records, i) == default_record(records))
            trouble_clear(FAILURE_TROUBLE, "");
        json_array_remove(records, i);
        return store_records(call, records);
    }
    return fail(call->fault, -ENOENT,
                "this store has used no remote %s; 'tractfs status' lists those that it has",
                address_shown(given).text);
}

/* The events are "push", "pull" and "prune", which have ended well; "failure", of any of those;
 * "emptied", by a prune; "default" and "no-default"; and "forget". */
static int record_event(struct call *call, json_t *records, json_t *address, const char *event)
{
    json_t *record = json_array_get(records, position_of(records, "address", address));
    AUTO_JSON json_t *now = json_time(clock_timespec(store_wall_time(call->store)));
    int error = 0;
    if (strcmp(event, "failure") == 0) {
        /* A remote that has never worked is not remembered, since it may have been mistyped. */
        if (!record)
            return 0;
        error = note_failure(call, record, now);
    } else if (strcmp(event, "forget") == 0) {
        return forget_remote(call, records, address);
    } else if (strcmp(event, "prune") == 0) {
        note_success(record, TRANSFER_PRUNE);
    } else if (strcmp(event, "emptied") == 0) {
        note_success(record, TRANSFER_PRUNE);
        json_object_del(record, "push");
        json_object_del(record, "pull");
    } else if (strcmp(event, "no-default") == 0) {
        end_default(records);
    } else if (strcmp(event, "default") == 0) {
        json_object_del(default_record(records), "default");
        error = json_object_set(use_record(records, address), "default", json_true());
    } else {
        TRY(note_sent(call, address));
        record = use_record(records, address);
        note_success(record, strcmp(event, "pull") == 0 ? TRANSFER_PULL : TRANSFER_PUSH);
        if (strcmp(event, "pull") == 0)
            TRY(note_incomplete(call, record));
        error = json_object_set(record, event, now);
    }
    return error ? -ENOMEM : store_records(call, records);
}

/* Asks about the request's "remote", or records its "event". */
int operation_remote(struct call *call)
{
    json_t *address = json_object_get(call->request, "remote");
    const char *event = json_string_value(json_object_get(call->request, "event"));
    LOCKED(&recording);
    AUTO_JSON json_t *records = load_records(call->store);
    if (!records)
        return -ENOMEM;
    if (event)
        return record_event(call, records, address, event);
    const json_t *record = json_array_get(records, position_of(records, "address", address));
    json_t *remembered = json_object_get(default_record(records), "address");
    return call_answer(call, json_pack("{sb sO? so}", "used", was_used(record), "default",
                                       remembered, "save", json_name(&call->target.save)));
}
