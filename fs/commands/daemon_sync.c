/* The child that pushes or pulls for a daemon. It has a socket to the daemon in place of standard
 * input. */
#include <stdio.h>
#include <string.h>

#include "fs/cli/default_store.h"
#include "fs/commands/syncing.h"
#include "fs/daemon/syncer.h"
#include "fs/players/auto_track.h"
#include "fs/text/texts.h"

static bool has_new_save(const json_t *pulled)
{
    json_for_each (save, json_object_get(pulled, "saves"))
        if (strcmp(text_of(save, "outcome"), "created") == 0)
            return true;
    return false;
}

/* Games that are new to the store come too. The daemon leaves alone the files of any that may be in
 * use. */
static int pull_saves(struct exchange *exchange, const struct texts *saves, struct fault *fault)
{
    AUTO_JSON json_t *pulled = NULL;
    struct transfer transfer = {.kind = TRANSFER_PULL,
                                .is_sync = true,
                                .saves = (const char *const *)saves->items,
                                .save_count = saves->count};
    TRY(exchange_transfer(exchange, &transfer, &pulled, fault));
    TRY(sync_add_conflicts(exchange->site, pulled));
    conflicts_notify(exchange->site, json_object_get(pulled, "conflicts"));
    if (has_new_save(pulled)) {
        default_store_use_socket(STDIN_FILENO);
        json_decref(auto_connect_waiting(false));
    }
    return 0;
}

static int find_idle_games(struct exchange *exchange, json_t **idle, struct fault *fault)
{
    AUTO_JSON json_t *request = json_pack("{ss}", "op", "idle-games");
    return exchange_ask(exchange, request, idle, fault);
}

static int pull_idle_games(struct exchange *exchange, const char *remote, struct fault *fault)
{
    AUTO_JSON json_t *idle = NULL;
    AUTO_TEXTS struct texts saves = {0};
    TRY(find_idle_games(exchange, &idle, fault));
    TRY(texts_from_json(&saves, json_object_get(idle, "saves")));
    if (!saves.count)
        return 0;
    int error = exchange_open(exchange, remote, fault);
    if (!error)
        error = pull_saves(exchange, &saves, fault);
    if (error)
        exchange_record_failure(exchange, TRANSFER_PULL, fault);
    return error;
}

/* A push sees only that two machines have moved on. It takes a pull to tell whether that is a
 * conflict, or one of them has only written its logs. */
static int look_into_divergence(struct exchange *exchange, const json_t *pushed,
                                struct fault *fault)
{
    AUTO_JSON json_t *idle = NULL;
    AUTO_JSON json_t *suspected = json_array();
    AUTO_TEXTS struct texts saves = {0};
    json_for_each (save, json_object_get(pushed, "saves")) {
        if (strcmp(text_of(save, "outcome"), "diverged") != 0)
            continue;
        TRY(texts_add(&saves, text_of(save, "local")));
        json_array_append_new(suspected,
                              json_pack("{sO s{sO}}", "save", json_object_get(save, "local"),
                                        "there", "label", json_object_get(save, "machine")));
    }
    if (!saves.count)
        return 0;
    TRY(find_idle_games(exchange, &idle, fault));
    if (!truth_of(idle, "may_pull") || pull_saves(exchange, &saves, fault) < 0)
        conflicts_notify(exchange->site, suspected);
    return 0;
}

int sync_for_daemon(const char *store, bool pulls, struct fault *fault)
{
    SITE(site);
    EXCHANGE(exchange, &site);
    AUTO_FREE char *remote = NULL;
    AUTO_JSON json_t *pushed = NULL;
    snprintf(site.store_path, sizeof site.store_path, "%s", store);
    snprintf(site.path, sizeof site.path, "/");
    site.channel = (struct channel){STDIN_FILENO, .is_socket = true};
    exchange.is_unattended = true;
    TRY(sync_find_remembered(&exchange, &remote, fault));
    if (!remote)
        return 0;
    if (pulls)
        return pull_idle_games(&exchange, remote, fault);
    TRY(sync_push(&exchange, remote, &pushed, fault));
    return look_into_divergence(&exchange, pushed, fault);
}
