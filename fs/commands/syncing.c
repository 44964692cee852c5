/* sync and resolve. */
#include "fs/commands/syncing.h"

#include <stdio.h>
#include <string.h>

#include "core/conflicts.h"
#include "fs/cli/default_store.h"
#include "fs/cli/meter.h"
#include "fs/cli/request.h"
#include "fs/control/remotes.h"
#include "fs/daemon/syncer.h"
#include "fs/players/auto_track.h"
#include "fs/players/old_links.h"
#include "fs/players/track.h"
#include "fs/remote/transport.h"

void synced_free(struct synced *synced)
{
    json_decref(synced->pulled);
    json_decref(synced->pushed);
}

int sync_find_remembered(struct exchange *exchange, char **remote, struct fault *fault)
{
    AUTO_JSON json_t *request = json_pack("{ss}", "op", "remote");
    AUTO_JSON json_t *result = NULL;
    TRY(exchange_ask(exchange, request, &result, fault));
    *remote = json_text_bytes(json_object_get(result, "default"));
    return 0;
}

static int pull(struct exchange *exchange, json_t **result, struct fault *fault)
{
    struct transfer transfer = {.kind = TRANSFER_PULL, .is_sync = true};
    return exchange_transfer(exchange, &transfer, result, fault);
}

static int push(struct exchange *exchange, json_t **result, struct fault *fault)
{
    struct transfer transfer = {.kind = TRANSFER_PUSH, .is_sync = true};
    int error = exchange_transfer(exchange, &transfer, result, fault);
    if (error)
        exchange_record_failure(exchange, TRANSFER_PUSH, fault);
    return error;
}

static int open_for_push(struct exchange *exchange, const char *remote, struct fault *fault)
{
    int error = exchange_open(exchange, remote, fault);
    if (error)
        exchange_record_failure(exchange, TRANSFER_PUSH, fault);
    return error;
}

int sync_push(struct exchange *exchange, const char *remote, json_t **result, struct fault *fault)
{
    TRY(open_for_push(exchange, remote, fault));
    return push(exchange, result, fault);
}

static bool is_out_of_reach(int error)
{
    return error == -ECANCELED || error == -ETIMEDOUT || error == -ECOMM;
}

static int pull_and_push(struct exchange *exchange, struct synced *synced, struct fault *fault)
{
    int error = pull(exchange, &synced->pulled, fault);
    if (is_out_of_reach(error)) {
        exchange_record_failure(exchange, TRANSFER_PUSH, fault);
        return error;
    }
    if (error) {
        exchange_record_failure(exchange, TRANSFER_PULL, fault);
        push(exchange, &synced->pushed, &(struct fault){""});
        return error;
    }
    TRY(push(exchange, &synced->pushed, fault));
    return sync_add_conflicts(exchange->site, synced->pulled);
}

int sync_both_ways(struct exchange *exchange, const char *remote, struct synced *synced,
                   struct fault *fault)
{
    TRY(open_for_push(exchange, remote, fault));
    return pull_and_push(exchange, synced, fault);
}

/* A store's first remote is remembered as soon as it answers. So if this sync is interrupted, a
 * plain `sync` goes on with it, and so does the daemon. */
static int sync_first_time(struct exchange *exchange, const char *remote, struct synced *synced,
                           struct fault *fault)
{
    TRY(open_for_push(exchange, remote, fault));
    TRY(exchange_record(exchange, "default", fault));
    int error = pull_and_push(exchange, synced, fault);
    if (error && !is_out_of_reach(error) && !exchange->driver.objects)
        exchange_record(exchange, "no-default", &(struct fault){""});
    return error;
}

void sync_print_moved(const json_t *result, bool is_push, line_printer *print)
{
    json_for_each (save, json_object_get(result, "saves")) {
        const char *outcome = json_string_value(json_object_get(save, "outcome"));
        bool has_moved = strcmp(outcome, "created") == 0 || strcmp(outcome, "updated") == 0;
        if (is_push && (has_moved || strcmp(outcome, "diverged") == 0))
            print("%s: pushed", text_of(save, "local"));
        else if (has_moved && !truth_of(save, "files_pulled"))
            print("%s: pulled more of its checkpoints", text_of(save, "local"));
        else if (has_moved)
            print("%s: pulled from %s, which pushed it %s", text_of(save, "local"),
                  text_of(save, "machine"), human_age(text_of(save, "time")).text);
        else if (strcmp(outcome, "busy") == 0 || strcmp(outcome, "removed") == 0 ||
                 strcmp(outcome, "excluded") == 0)
            outcome_print(save, false, print);
        pulled_settings_print(save, print);
    }
}

/* If no daemon will start, the store is used where it lies. */
static int find_default_store(struct site *site, bool create, struct fault *fault)
{
    char path[PATH_MAX];
    TRY(default_path("store", path, fault));
    int error = default_store_start(create, fault);
    if (error && !store_exists(path))
        return error;
    return site_find(site, path, fault);
}

static int forget_default(struct exchange *exchange, struct invocation *invocation)
{
    TRY(exchange_record(exchange, "no-default", &invocation->fault));
    TRY(site_close(exchange->site, &invocation->fault));
    if (invocation->flags[FLAG_JSON]) {
        AUTO_JSON json_t *result = json_pack("{sn}", "remote");
        print_json(result);
    } else {
        say("Sync is off: 'run' and the daemon leave the remote alone");
    }
    return 0;
}

static int report(struct invocation *invocation, const char *remote, bool is_new,
                  const struct synced *synced, json_t *connected)
{
    struct shown_address shown = address_shown(remote);
    json_t *conflicts = json_object_get(synced->pulled, "conflicts");
    int status = pull_status(synced->pulled);
    if (invocation->flags[FLAG_JSON]) {
        AUTO_JSON json_t *result =
            json_pack("{so sO sO sO sO}", "remote", json_text(shown.text), "pull", synced->pulled,
                      "push", synced->pushed, "conflicts", conflicts, "connected", connected);
        print_json(result);
        return status;
    }
    sync_print_moved(synced->pulled, false, say);
    sync_print_moved(synced->pushed, true, say);
    conflicts_print(conflicts, say);
    json_for_each (result, connected)
        track_print(result);
    say("Synced with %s: fetched %s, sent %s", shown.text,
        human_size(number_of(synced->pulled, "bytes")).text,
        human_size(number_of(synced->pushed, "bytes")).text);
    if (is_new)
        say("From now on 'tractfs run' syncs its game, and the daemon pushes after play and pulls "
            "Steam's games; 'tractfs sync off' ends that");
    return status;
}

int command_sync(struct invocation *invocation)
{
    struct fault *fault = &invocation->fault;
    progress_keep_out_of_logs();
    if (getenv(PUSHER_VARIABLE))
        return sync_for_daemon(getenv(PUSHER_VARIABLE), false, fault);
    if (getenv(PULLER_VARIABLE))
        return sync_for_daemon(getenv(PULLER_VARIABLE), true, fault);
    bool has_where = invocation->count == 2 || invocation->names_game;
    const char *given = invocation->operands[has_where ? 1 : 0];
    bool is_off = given && strcasecmp(given, "off") == 0;
    SITE(site);
    EXCHANGE(exchange, &site);
    AUTO_FREE char *remembered = NULL;
    AUTO(synced_free) struct synced synced = {0};
    exchange.starts_anew = invocation->flags[FLAG_NEW];
    if (has_where)
        TRY(site_find(&site, invocation->operands[0], fault));
    else if (given && !is_off)
        TRY(find_default_store(&site, true, fault));
    else if (find_default_store(&site, false, fault) < 0)
        return misuse(invocation, "no remote is remembered yet; give one");
    old_links_find_before_transfer(site.store_path);
    TRY(site_open(&site, SITE_WRITES, fault));
    if (is_off)
        return forget_default(&exchange, invocation);
    TRY(sync_find_remembered(&exchange, &remembered, fault));
    if (!given && !remembered)
        return misuse(invocation, "no remote is remembered yet; give one");

    int error = remembered ? sync_both_ways(&exchange, given ? given : remembered, &synced, fault)
                           : sync_first_time(&exchange, given, &synced, fault);
    /* Nobody reads what a timer's sync prints. */
    bool is_unseen = !isatty(STDOUT_FILENO) && !isatty(STDERR_FILENO);
    if (error && error != -ECANCELED && is_unseen && !given)
        remotes_notify_failure(fault->text);
    TRY(error);
    if (is_unseen)
        conflicts_notify(&site, json_object_get(synced.pulled, "conflicts"));
    bool is_new = !remembered || strcmp(remembered, exchange.remote) != 0;
    if (is_new)
        TRY(exchange_record(&exchange, "default", fault));
    TRY(site_close(&site, fault));
    AUTO_JSON json_t *connected =
        is_default_store(site.store_path) ? auto_connect_waiting(true) : json_array();
    return report(invocation, exchange.remote, is_new, &synced, connected);
}

static void print_resolved(const json_t *result, bool is_pushed)
{
    bool kept_here = strcmp(text_of(result, "kept"), "here") == 0;
    json_for_each (item, json_object_get(result, "resolved")) {
        if (strcmp(text_of(result, "kept"), "both") == 0)
            say("%s now has each file from the side that changed it; those that were here are the "
                "checkpoint %s, and those from %s are %s",
                text_of(result, "save"), text_of(item, "checkpoint_here"), text_of(item, "machine"),
                text_of(item, "checkpoint"));
        else if (kept_here)
            say("%s keeps the files that are here; those from %s are the checkpoint %s",
                text_of(result, "save"), text_of(item, "machine"), text_of(item, "checkpoint"));
        else
            say("%s now has the files from %s; those that were here are the checkpoint %s",
                text_of(result, "save"), text_of(item, "machine"), text_of(item, "checkpoint"));
    }
    if (is_pushed)
        say("That is pushed, so the other machines follow when they sync");
    else
        say("The other machines follow once this is pushed and they have pulled");
}

/* Pulls only if the store has no conflict yet, or lacks its base. Otherwise the user might get a
 * newer state than the one that they were shown. */
static int resolve(struct exchange *exchange, const char *remote, enum side side, bool force,
                   json_t **result, struct fault *fault)
{
    AUTO_JSON json_t *request =
        json_pack("{ss sb sb sb}", "op", "resolve", "here", side & SIDE_HERE, "there",
                  side & SIDE_THERE, "force", force);
    AUTO_JSON json_t *pulled = NULL;
    int error = exchange_ask(exchange, request, result, fault);
    if (error != -ENODATA || !remote)
        return error;
    TRY(exchange_open(exchange, remote, fault));
    TRY(pull(exchange, &pulled, fault));
    exchange_close(exchange);
    return exchange_ask(exchange, request, result, fault);
}

static enum side side_named(const char *word)
{
    if (!word)
        return SIDE_UNKNOWN;
    if (strcasecmp(word, "here") == 0)
        return SIDE_HERE;
    if (strcasecmp(word, "there") == 0)
        return SIDE_THERE;
    return strcasecmp(word, "both") == 0 ? SIDE_BOTH : SIDE_UNKNOWN;
}

int command_resolve(struct invocation *invocation)
{
    struct fault *fault = &invocation->fault;
    enum side side = side_named(invocation->flags[FLAG_KEEP]);
    if (side == SIDE_UNKNOWN)
        return misuse(
            invocation,
            "say which side goes on, with --keep here or --keep there; or give --keep both");
    SITE(site);
    EXCHANGE(exchange, &site);
    AUTO_FREE char *remote = NULL;
    AUTO_JSON json_t *result = NULL;
    AUTO_JSON json_t *pushed = NULL;
    TRY(site_find(&site, invocation->operands[0], fault));
    TRY(site_open(&site, SITE_WRITES, fault));
    TRY(sync_find_remembered(&exchange, &remote, fault));
    TRY(resolve(&exchange, remote, side, invocation->flags[FLAG_FORCE], &result, fault));

    conflict_note_over(&site, text_of(result, "save"));

    /* The path may have been that of the copy, which has gone. */
    SITE(whole);
    TRY(site_close(&site, fault));
    exchange.site = &whole;
    if (remote && (site_find(&whole, site.store_path, fault) < 0 ||
                   site_open(&whole, SITE_WRITES, fault) < 0 ||
                   sync_push(&exchange, remote, &pushed, fault) < 0))
        complain("%s", fault->text);
    json_object_set_new(result, "pushed", json_boolean(pushed != NULL));
    if (!printed_as_json(invocation, result))
        print_resolved(result, pushed != NULL);
    return site_close(&whole, fault);
}
