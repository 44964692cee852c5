/* list and check, of a remote and with no store. */
#include <stdio.h>
#include <string.h>

#include "fs/cli/request.h"
#include "fs/commands/syncing.h"
#include "fs/control/remotes.h"
#include "fs/control/rounds.h"
#include "fs/remote/transport.h"
#include "fs/system/plain_tree.h"

bool names_store(const char *operand)
{
    SITE(site);
    return site_find(&site, operand, NULL) == 0;
}

bool names_remote(const char *operand)
{
    AUTO(inventory_free) struct inventory objects = {0};
    if (names_store(operand))
        return false;
    if (address_is_rclones(operand))
        return true;
    AUTO_TEXTS struct texts names = {0};
    texts_add_names(&names, operand);
    for (size_t i = 0; i < names.count && !objects.count; i++)
        inventory_add(&objects, names.items[i], 0, 0);
    return objects.count > 0;
}

int open_used_remote(struct exchange *exchange, const char *remote, struct fault *fault)
{
    TRY(exchange_open(exchange, remote, fault));
    if (exchange->driver.listing.count)
        return 0;
    return fail(fault, -ENOENT, "the remote %s holds no saves; check its name, or push to it first",
                address_shown(remote).text);
}

bool may_name_remote_save(const char *operand, char remote[PATH_MAX], const char **save)
{
    const char *slash = strrchr(operand, '/');
    if (!slash || !slash[1] || access(operand, F_OK) == 0)
        return false;
    snprintf(remote, PATH_MAX, "%.*s", (int)(slash - operand), operand);
    *save = slash + 1;
    return names_remote(remote);
}

void ignored_objects_print(const struct name_list *ignored)
{
    for (size_t i = 0; i < ignored->count; i++)
        complain("ignored the remote's object %s, which is damaged or unfinished",
                 ignored->items[i].text);
}

static json_t *saves_to_json(const struct offered_saves *saves)
{
    json_t *array = json_array();
    for (size_t i = 0; i < saves->count; i++) {
        const struct offered_save *save = saves->items + i;
        json_t *item =
            json_pack("{so so so sI sI sI sb}", "name", json_name(&save->name), "machine",
                      json_name(&save->machine), "time", json_time(clock_timespec(save->time)),
                      "areas", (json_int_t)save->areas, "size", (json_int_t)save->size,
                      "checkpoints", (json_int_t)save->checkpoints, "diverged", save->diverged);
        if (json_array_append_new(array, item) < 0)
            out_of_memory();
    }
    return array;
}

static void print_saves(const json_t *result)
{
    struct text_table table = {.layout = "lllrrrl"};
    table_head(&table, "SAVE\tFROM\tPUSHED\tFILES\tSIZE\tCHECKPOINTS\t ");
    json_for_each (save, json_object_get(result, "saves")) {
        table_cell(&table, CYAN, "%s", text_of(save, "name"));
        table_cell(&table, PLAIN, "%s", text_of(save, "machine"));
        table_cell(&table, PLAIN, "%s", human_time(text_of(save, "time")).text);
        table_number(&table, save, "areas");
        table_size(&table, save, "size");
        table_number(&table, save, "checkpoints");
        table_cell(&table, YELLOW, "%s", truth_of(save, "diverged") ? "conflict" : "");
    }
    table_print(&table);
    say("The remote takes %s in %s", human_size(number_of(result, "bytes")).text,
        counted(number_of(result, "objects"), "object").text);
}

int command_list_remote(struct invocation *invocation)
{
    EXCHANGE(exchange, NULL);
    const struct inventory *listing = &exchange.driver.listing;
    TRY(open_used_remote(&exchange, invocation->operands[0], &invocation->fault));
    struct transfer transfer = {.exchange = exchange.directory};
    struct offered_saves saves = {0};
    int error = transfer_list(&transfer, &saves, &invocation->fault);
    AUTO_JSON json_t *result =
        json_pack("{so so sI sI}", "saves", saves_to_json(&saves), "ignored",
                  names_to_json(&transfer.round.ignored), "objects", (json_int_t)listing->count,
                  "bytes", (json_int_t)inventory_size(listing));
    ignored_objects_print(&transfer.round.ignored);
    free(saves.items);
    round_free(&transfer.round);
    TRY(error);
    if (!printed_as_json(invocation, result))
        print_saves(result);
    return 0;
}

/* The only proof that a pull would work is a pull, so this does one into a store of its own. */
static int check_in_scratch(struct exchange *exchange, json_t **result, struct fault *fault)
{
    SITE(scratch);
    snprintf(scratch.path, sizeof scratch.path, "/");
    int error = exchange_make_scratch(exchange, scratch.store_path, fault);
    if (!error)
        error = site_open(&scratch, SITE_WRITES, fault);
    exchange->site = &scratch;
    if (!error)
        error =
            exchange_transfer(exchange, &(struct transfer){.kind = TRANSFER_CHECK}, result, fault);
    exchange->site = NULL;
    site_abandon(&scratch);
    remove_tree(scratch.store_path);
    return exchange_explain_scratch(exchange, error, fault);
}

static void print_damage(const json_t *result)
{
    json_for_each (object, json_object_get(result, "ignored"))
        say("damaged object %s", json_string_value(object));
    json_for_each (save, json_object_get(result, "saves")) {
        if (strcmp(text_of(save, "outcome"), "damaged") == 0)
            say("damaged %s, as %s pushed it", text_of(save, "name"), text_of(save, "machine"));
        if (number_of(save, "checkpoints"))
            say("damaged %s of %s", counted(number_of(save, "checkpoints"), "checkpoint").text,
                text_of(save, "name"));
    }
}

int command_check_remote(struct invocation *invocation)
{
    AUTO_JSON json_t *result = NULL;
    EXCHANGE(exchange, NULL);
    if (invocation->flags[FLAG_REPAIR])
        return misuse(invocation, "a remote is mended by a push; leave out --repair");
    TRY(open_used_remote(&exchange, invocation->operands[0], &invocation->fault));
    TRY(check_in_scratch(&exchange, &result, &invocation->fault));
    size_t saves = json_array_size(json_object_get(result, "saves"));
    bool is_sound = !number_of(result, "lost_checkpoints") &&
                    !json_array_size(json_object_get(result, "ignored"));
    if (is_sound && !saves)
        return fail(&invocation->fault, -ENOENT,
                    "the remote holds data but no saves; push to it again");
    json_object_set_new(result, "ok", json_boolean(is_sound));
    if (printed_as_json(invocation, result))
        return is_sound ? EXIT_SUCCESS : EXIT_FAILURE;
    print_damage(result);
    say("Checked %s, %s: %s", counted(saves, "save").text,
        human_size(number_of(result, "bytes")).text, is_sound ? "all is sound" : "there is damage");
    if (!is_sound)
        say("Delete each damaged object on the remote, and push from a store that has the saves.");
    return is_sound ? EXIT_SUCCESS : EXIT_FAILURE;
}
