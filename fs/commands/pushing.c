/* push, pull and prune, and forgetting a remote. */
#include <string.h>

#include "fs/cli/meter.h"
#include "fs/cli/request.h"
#include "fs/commands/game_operands.h"
#include "fs/commands/syncing.h"
#include "fs/players/old_links.h"
#include "fs/text/amounts.h"

/* Just under a week, so that a weekly prune deletes what the one before it retired. */
#define DEFAULT_GRACE (6 * DAY)

/* A save's path stands for its name. */
static void take_saves(struct invocation *invocation, struct transfer *transfer)
{
    char **saves = invocation->operands + 2;
    for (char **save = saves; *save; save++) {
        size_t length = strlen(*save);
        while (length > 1 && (*save)[length - 1] == '/')
            (*save)[--length] = '\0';
        *save = basename(*save);
    }
    transfer->saves = (const char *const *)saves;
    transfer->save_count = invocation->count - 2;
}

/* The name that is given to a pull may be one that only the remote has. */
static int spell_saves(struct invocation *invocation, struct exchange *exchange,
                       enum transfer_kind kind, struct texts *names)
{
    AUTO_ARRAY struct offered_saves offered = {0};
    AUTO_JSON json_t *on_remote = json_array();
    struct transfer listing = {.exchange = exchange->directory};
    if (kind == TRANSFER_PULL && invocation->count > 2)
        transfer_list(&listing, &offered, NULL);
    round_free(&listing.round);
    for (size_t i = 0; i < offered.count; i++)
        json_array_append_new(on_remote,
                              json_pack("{so}", "save", json_text(offered.items[i].name.text)));
    for (char **save = invocation->operands + 2; *save; save++)
        TRY(operand_spell_save(exchange->site, on_remote, save, names, &invocation->fault));
    return 0;
}

static enum site_use use_of(const struct transfer *transfer)
{
    if (transfer->dry_run || transfer->kind == TRANSFER_PUSH)
        return SITE_WRITES_IF_ALLOWED;
    return SITE_WRITES;
}

/* Whether `status` is to go on reporting it. Naming a wrong save leaves nothing wrong with the
 * remote, and nor does a pull that was interrupted or that a running game refused. */
static bool is_lasting_failure(const struct transfer *transfer, int error)
{
    if (transfer->dry_run || error == -ENOENT || error == -ENOTSUP)
        return false;
    return transfer->kind == TRANSFER_PUSH || (error != -ECANCELED && error != -EBUSY);
}

/* The result also has the remote's size "before" and "after". */
static int run_transfer(struct invocation *invocation, struct transfer *transfer, json_t **result)
{
    struct fault *fault = &invocation->fault;
    SITE(site);
    EXCHANGE(exchange, &site);
    exchange.starts_anew = invocation->flags[FLAG_NEW];
    exchange.is_dry_run = invocation->flags[FLAG_DRY_RUN];
    transfer->dry_run = invocation->flags[FLAG_DRY_RUN];
    progress_keep_out_of_logs();
    take_saves(invocation, transfer);
    TRY(site_find(&site, invocation->operands[0], fault));
    if (!transfer->dry_run)
        old_links_find_before_transfer(site.store_path);
    TRY(site_open(&site, use_of(transfer), fault));
    int error = exchange_open(&exchange, invocation->operands[1], fault);
    uint64_t before = inventory_size(&exchange.driver.listing);
    AUTO_TEXTS struct texts names = {0};
    if (!error)
        TRY(spell_saves(invocation, &exchange, transfer->kind, &names));
    if (!error)
        error = exchange_transfer(&exchange, transfer, result, fault);
    if (error && is_lasting_failure(transfer, error))
        exchange_record_failure(&exchange, transfer->kind, fault);
    TRY(error);
    if (transfer->kind == TRANSFER_PULL)
        TRY(sync_add_conflicts(&site, *result));
    json_object_set_new(*result, "dry_run", json_boolean(transfer->dry_run));
    json_object_set_new(*result, "before", json_integer((json_int_t)before));
    json_object_set_new(*result, "after",
                        json_integer((json_int_t)inventory_size(&exchange.driver.listing)));
    return site_close(&site, fault);
}

int command_push(struct invocation *invocation)
{
    AUTO_JSON json_t *result = NULL;
    TRY(run_transfer(invocation, &(struct transfer){.kind = TRANSFER_PUSH}, &result));
    if (printed_as_json(invocation, result))
        return 0;
    outcomes_print(result, true);
    say("%s %s in %s", truth_of(result, "dry_run") ? "Would send" : "Sent",
        human_size(number_of(result, "bytes")).text,
        counted(number_of(result, "objects"), "object").text);
    return 0;
}

int command_pull(struct invocation *invocation)
{
    AUTO_JSON json_t *result = NULL;
    TRY(run_transfer(invocation, &(struct transfer){.kind = TRANSFER_PULL}, &result));
    int status = pull_status(result);
    if (printed_as_json(invocation, result))
        return status;
    outcomes_print(result, false);
    conflicts_print(json_object_get(result, "conflicts"), say);
    if (truth_of(result, "dry_run"))
        say("Would fetch up to %s", human_size(number_of(result, "pending_bytes")).text);
    else
        say("Fetched %s in %s", human_size(number_of(result, "bytes")).text,
            counted(number_of(result, "objects"), "object").text);
    return status;
}

static void print_pruned(const json_t *result)
{
    bool dry_run = truth_of(result, "dry_run");
    const char *verb = dry_run ? "would drop" : "dropped";
    json_for_each (save, json_object_get(result, "saves")) {
        uint64_t checkpoints = number_of(save, "checkpoints");
        if (strcmp(text_of(save, "outcome"), "removed") == 0)
            say("%s: %s it, since it was removed here", text_of(save, "local"), verb);
        else if (strcmp(text_of(save, "outcome"), "spared") == 0)
            say("%s: removed here, but kept for as long as it can be undeleted; 'tractfs reclaim' "
                "ends that",
                text_of(save, "local"));
        else if (checkpoints)
            say("%s: %s %s", text_of(save, "local"), verb, counted(checkpoints, "checkpoint").text);
        else
            say("%s: kept whole", text_of(save, "local"));
        if (number_of(save, "spared"))
            say("%s: kept %s that can still be undeleted; 'tractfs reclaim' ends that",
                text_of(save, "local"),
                counted(number_of(save, "spared"), "removed checkpoint").text);
    }
    if (dry_run)
        return;
    say("The remote took %s, and now takes %s", human_size(number_of(result, "before")).text,
        human_size(number_of(result, "after")).text);
    if (number_of(result, "pending_bytes"))
        say("%s of that is retired, and waits for machines that get the remote late; a prune after "
            "%s deletes it, and one with --grace 0 at once",
            human_size(number_of(result, "pending_bytes")).text,
            human_time(text_of(result, "pending_until")).text);
}

int command_prune(struct invocation *invocation)
{
    const char *grace = invocation->flags[FLAG_GRACE];
    struct transfer transfer = {.kind = TRANSFER_PRUNE, .grace = DEFAULT_GRACE};
    AUTO_JSON json_t *result = NULL;
    if (grace && strcmp(grace, "0") == 0)
        transfer.grace = 0;
    else if (grace && duration_parse(grace, &transfer.grace) < 0)
        return misuse(invocation, "--grace takes a time such as 0, 30m or 2 days, not '%s'", grace);
    TRY(run_transfer(invocation, &transfer, &result));
    if (!printed_as_json(invocation, result))
        print_pruned(result);
    return 0;
}

int command_forget_remote(struct invocation *invocation)
{
    struct fault *fault = &invocation->fault;
    SITE(site);
    EXCHANGE(exchange, &site);
    TRY(site_find(&site, invocation->operands[0], fault));
    TRY(site_open(&site, SITE_WRITES, fault));
    exchange_set_remote(&exchange, invocation->operands[1]);
    TRY(exchange_record(&exchange, "forget", fault));
    TRY(site_close(&site, fault));
    struct shown_address shown = address_shown(exchange.remote);
    AUTO_JSON json_t *result = json_pack("{so}", "forgotten", json_text(shown.text));
    if (!printed_as_json(invocation, result))
        say("Forgot the remote %s; what it holds is untouched", shown.text);
    return 0;
}
