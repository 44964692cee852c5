/* status, diff and log: the commands whose answers can be of any length. */
#include <string.h>

#include "fs/cli/request.h"
#include "fs/commands/boxes.h"

#define NEWEST_HOLDERS_SHOWN 3

/* Makes the table's columns as wide as they need be, and returns how many rows there are. */
static size_t measure_changes(struct answer *answer, struct text_table *table)
{
    AUTO_ITEMS struct items changes = items_of(answer, "changes");
    while (items_next(&changes)) {
        table_change(table, changes.item);
        table_drop_rows(table);
    }
    answer_rewind(answer);
    return changes.count;
}

static void print_measured_changes(struct answer *answer, struct text_table *table)
{
    AUTO_ITEMS struct items changes = items_of(answer, "changes");
    while (items_next(&changes)) {
        table_change(table, changes.item);
        table_print(table);
    }
}

int command_status(struct invocation *invocation)
{
    ANSWER(answer);
    TRY(run_streamed(invocation, "status", NULL, &answer));
    if (!answer.result)
        return 0;
    struct text_table table = {.layout = CHANGES_LAYOUT};
    size_t count = measure_changes(&answer, &table);
    TRY(answer_status(&answer, &invocation->fault));
    const char *save = text_of(answer.result, "save");
    const char *since = text_of(answer.result, "checkpoint");
    if (!since[0])
        say("%s has not been saved or loaded yet%s", save, count ? ", so all is new:" : "");
    else if (count)
        say("%s has %s since %s:", save, counted(count, "change").text, since);
    else
        say("%s is the same as %s", save, since);
    print_measured_changes(&answer, &table);
    return answer_status(&answer, &invocation->fault);
}

int command_diff(struct invocation *invocation)
{
    ANSWER(answer);
    TRY(run_streamed(invocation, "diff", "other", &answer));
    if (!answer.result)
        return 0;
    struct text_table table = {.layout = CHANGES_LAYOUT};
    measure_changes(&answer, &table);
    print_measured_changes(&answer, &table);
    return answer_status(&answer, &invocation->fault);
}

/* Keeps the checkpoints that are worth naming, oldest first: the oldest, the newest few, and every
 * named one. Returns how many others there are. */
static size_t choose_holders(struct answer *answer, json_t *shown)
{
    AUTO_ITEMS struct items checkpoints = items_of(answer, "checkpoints");
    while (items_next(&checkpoints)) {
        if (json_array_append(shown, checkpoints.item) != 0)
            out_of_memory();
        if (json_array_size(shown) <= NEWEST_HOLDERS_SHOWN + 1)
            continue;
        size_t no_longer_new = json_array_size(shown) - NEWEST_HOLDERS_SHOWN - 1;
        if (strcmp(text_of(json_array_get(shown, no_longer_new), "kind"), "named") != 0)
            json_array_remove(shown, no_longer_new);
    }
    return checkpoints.count - json_array_size(shown);
}

static void add_to_list(struct bytes *list, const char *name)
{
    if (list->size > 0)
        bytes_put(list, ", ", 2);
    bytes_put(list, name, strlen(name));
}

static void table_holders(struct text_table *table, struct answer *answer, const json_t *version)
{
    AUTO_JSON json_t *shown = json_array();
    AUTO_BYTES struct bytes list = {0};
    size_t hidden = choose_holders(answer, shown);
    if (truth_of(version, "next"))
        add_to_list(&list, "(now)");
    for (size_t i = json_array_size(shown); i > 0; i--)
        add_to_list(&list, text_of(json_array_get(shown, i - 1), "name"));
    bytes_put(&list, "", 1);
    if (list.failed)
        out_of_memory();
    if (hidden)
        table_cell(table, PLAIN, "%s and %zu more", (const char *)list.data, hidden);
    else
        table_cell(table, PLAIN, "%s", (const char *)list.data);
}

int command_log(struct invocation *invocation)
{
    if (invocation->flags[FLAG_BOX] || invocation->flags[FLAG_DIMENSION])
        return log_box(invocation);
    ANSWER(answer);
    TRY(run_streamed(invocation, "log", NULL, &answer));
    if (!answer.result)
        return 0;
    /* The newest comes last and is printed first, so the rows' text has to be held. */
    struct text_table table = {.layout = "lrlll"};
    table_head(&table, "VERSION\tSIZE\tMODIFIED\t\tHELD BY");
    AUTO_ITEMS struct items versions = items_of(&answer, "versions");
    while (items_next(&versions)) {
        table_cell(&table, CYAN, "%s", describe_version(versions.item).text);
        table_size(&table, versions.item, "size");
        table_time(&table, versions.item, "mtime");
        table_holders(&table, &answer, versions.item);
    }
    table_print_reversed(&table);
    TRY(answer_status(&answer, &invocation->fault));
    size_t damaged = json_array_size(json_object_get(answer.result, "damaged"));
    if (damaged)
        return fail(&invocation->fault, -EIO, "%s could not be read; run 'tractfs check'",
                    counted(damaged, "state").text);
    return 0;
}
