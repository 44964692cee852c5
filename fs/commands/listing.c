/* list: the saves of a store, or the checkpoints of a save. */
#include <stdio.h>
#include <string.h>

#include "fs/cli/request.h"
#include "fs/commands/syncing.h"

static void print_saves(json_t *saves, bool removed, bool is_for_player)
{
    struct text_table table = {.layout = "lllrrrl"};
    char headings[64];
    snprintf(headings, sizeof headings, "SAVE\t%s\t\t%s\tSIZE\tCHECKPOINTS\tPREV",
             removed ? "REMOVED" : "CHANGED", is_for_player ? "FILES" : "AREAS");
    table_head(&table, headings);
    json_for_each (save, saves) {
        table_cell(&table, CYAN, "%s", text_of(save, "name"));
        table_time(&table, save, "time");
        table_number(&table, save, "areas");
        table_size(&table, save, "size");
        table_number(&table, save, "checkpoints");
        table_cell(&table, PLAIN, "%s", text_of(save, "prev"));
    }
    table_print(&table);
}

static void table_name_and_kind(struct text_table *table, const json_t *checkpoint)
{
    const char *kind = text_of(checkpoint, "kind");
    table_cell(table, strcmp(kind, "named") == 0 ? CYAN : PLAIN, "%s", text_of(checkpoint, "name"));
    table_cell(table, PLAIN, "%s", kind);
}

static void print_checkpoints(json_t *checkpoints)
{
    struct text_table table = {.layout = "llllrrl"};
    table_head(&table, "CHECKPOINT\tKIND\tTAKEN\t\tAREAS\tSIZE\tPREV");
    json_for_each (checkpoint, checkpoints) {
        table_name_and_kind(&table, checkpoint);
        table_time(&table, checkpoint, "time");
        table_number(&table, checkpoint, "areas");
        table_size(&table, checkpoint, "size");
        table_cell(&table, GREEN, "%s", truth_of(checkpoint, "prev") ? "*" : "");
    }
    table_print(&table);
}

static void print_removed_checkpoints(json_t *checkpoints)
{
    struct text_table table = {.layout = "lllllrr"};
    table_head(&table, "CHECKPOINT\tKIND\tTAKEN\tREMOVED\t\tAREAS\tSIZE");
    json_for_each (checkpoint, checkpoints) {
        table_name_and_kind(&table, checkpoint);
        table_cell(&table, PLAIN, "%s", human_time(text_of(checkpoint, "time")).text);
        table_time(&table, checkpoint, "removed");
        table_number(&table, checkpoint, "areas");
        table_size(&table, checkpoint, "size");
    }
    table_print(&table);
}

int command_list(struct invocation *invocation)
{
    if (invocation->count && names_remote(invocation->operands[0]))
        return command_list_remote(invocation);
    AUTO_JSON json_t *result = NULL;
    TRY(run_simple(invocation, "list", SITE_READS, NULL, &result));
    if (!result)
        return 0;
    json_t *saves = json_object_get(result, "saves");
    json_t *checkpoints = json_object_get(result, "checkpoints");
    bool removed = invocation->flags[FLAG_REMOVED];
    if (json_array_size(saves))
        print_saves(saves, removed, invocation->count == 0);
    else if (json_array_size(checkpoints) && removed)
        print_removed_checkpoints(checkpoints);
    else if (json_array_size(checkpoints))
        print_checkpoints(checkpoints);
    else if (checkpoints && removed)
        fputs("No removed checkpoints.\n", stderr);
    else if (checkpoints)
        fputs("No checkpoints yet; 'tractfs save' takes one.\n", stderr);
    else if (removed)
        fputs("No removed saves.\n", stderr);
    else
        fputs("No saves yet; each directory made at the top of the mount is one.\n", stderr);
    return 0;
}
