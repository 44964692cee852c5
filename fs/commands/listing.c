/* list: the saves of a store, or the checkpoints of a save. */
#include <stdio.h>
#include <string.h>

#include "fs/cli/request.h"
#include "fs/commands/remote_history.h"
#include "fs/commands/syncing.h"

#define HERE_MARK "* now"
#define MARK_COLUMN 6
#define NOTE_BYTES_SHOWN 60

static void print_saves(json_t *saves, bool removed)
{
    struct text_table table = {.layout = "lllrrrl"};
    table_head(&table, removed ? "SAVE\tREMOVED\t\tFILES\tSIZE\tCHECKPOINTS\tLAST SAVED OR LOADED"
                               : "SAVE\tCHANGED\t\tFILES\tSIZE\tCHECKPOINTS\tLAST SAVED OR LOADED");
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

/* A table of checkpoints ends in a column for each remark that any of them has. */
struct checkpoint_table {
    struct text_table rows;
    char layout[TABLE_COLUMNS + 1];
    bool has_machines, has_notes;
};

static void begin_table(struct checkpoint_table *table, const json_t *checkpoints,
                        const char *layout, const char *headings)
{
    *table = (struct checkpoint_table){.rows.layout = table->layout};
    json_for_each (checkpoint, checkpoints) {
        table->has_machines |= text_of(checkpoint, "machine")[0] != '\0';
        table->has_notes |= text_of(checkpoint, "note")[0] != '\0';
    }
    snprintf(table->layout, sizeof table->layout, "%s%.*s", layout,
             table->has_machines + table->has_notes, "ll");
    table_head(&table->rows, headings);
    table_head(&table->rows, table->has_machines ? "MACHINE" : "");
    table_head(&table->rows, table->has_notes ? "NOTE" : "");
}

static void table_remarks(struct checkpoint_table *table, const json_t *checkpoint)
{
    if (table->has_machines)
        table_cell(&table->rows, PLAIN, "%s", text_of(checkpoint, "machine"));
    const char *note = text_of(checkpoint, "note");
    int shown = (int)least(strcspn(note, "\n"), NOTE_BYTES_SHOWN);
    /* Not in the middle of a character. */
    while (shown && (note[shown] & 0xC0) == 0x80)
        shown--;
    if (table->has_notes)
        table_cell(&table->rows, YELLOW, "%.*s%s", shown, note, note[shown] ? " ..." : "");
}

/* The mark is on the checkpoint that the save is at, or on a last row if it has changed since. */
static void print_checkpoints(json_t *checkpoints, const json_t *now)
{
    bool has_changed = number_of(now, "changed") > 0;
    struct checkpoint_table table;
    begin_table(&table, checkpoints, "llllrrll",
                "CHECKPOINT\tKIND\tTAKEN\t\tFILES\tSIZE\t\tCHANGED");
    json_for_each (checkpoint, checkpoints) {
        table_name_and_kind(&table.rows, checkpoint);
        table_time(&table.rows, checkpoint, "time");
        table_number(&table.rows, checkpoint, "areas");
        table_size(&table.rows, checkpoint, "size");
        table_cell(&table.rows, GREEN, "%s",
                   truth_of(checkpoint, "now") && !has_changed ? HERE_MARK : "");
        table_changed_files(&table.rows, checkpoint, true);
        table_remarks(&table, checkpoint);
    }
    if (has_changed) {
        table_cell(&table.rows, FAINT, "(no checkpoint yet)");
        while (table.rows.count % strlen(table.layout) != MARK_COLUMN)
            table_cell(&table.rows, PLAIN, "%s", "");
        table_cell(&table.rows, GREEN, HERE_MARK);
        table_changed_files(&table.rows, now, true);
    }
    table_print(&table.rows);
}

static void print_removed_checkpoints(json_t *checkpoints)
{
    struct checkpoint_table table;
    begin_table(&table, checkpoints, "lllllrr", "CHECKPOINT\tKIND\tTAKEN\tREMOVED\t\tFILES\tSIZE");
    json_for_each (checkpoint, checkpoints) {
        table_name_and_kind(&table.rows, checkpoint);
        table_cell(&table.rows, PLAIN, "%s", human_time(text_of(checkpoint, "time")).text);
        table_time(&table.rows, checkpoint, "removed");
        table_number(&table.rows, checkpoint, "areas");
        table_size(&table.rows, checkpoint, "size");
        table_remarks(&table, checkpoint);
    }
    table_print(&table.rows);
}

static int list_remote_save(struct invocation *invocation, const char *remote, const char *save)
{
    AUTO_JSON json_t *result = NULL;
    if (invocation->flags[FLAG_REMOVED])
        return misuse(invocation, "a remote has nothing to undelete; leave out --removed");
    TRY(remote_list_checkpoints(remote, save, &result, &invocation->fault));
    if (printed_as_json(invocation, result))
        return 0;
    json_t *checkpoints = json_object_get(result, "checkpoints");
    struct checkpoint_table table;
    begin_table(&table, checkpoints, "llllrrl", "CHECKPOINT\tKIND\tTAKEN\t\tFILES\tSIZE\tID");
    json_for_each (checkpoint, checkpoints) {
        table_name_and_kind(&table.rows, checkpoint);
        table_time(&table.rows, checkpoint, "time");
        table_number(&table.rows, checkpoint, "areas");
        table_size(&table.rows, checkpoint, "size");
        table_cell(&table.rows, FAINT, "%s", text_of(checkpoint, "id"));
        table_remarks(&table, checkpoint);
    }
    table_print(&table.rows);
    json_for_each (head, json_object_get(result, "heads"))
        say("Its files were last pushed from %s %s: %s, %s", text_of(head, "machine"),
            human_time(text_of(head, "time")).text, counted(number_of(head, "areas"), "file").text,
            human_size(number_of(head, "size")).text);
    return 0;
}

/* REMOTE, REMOTE SAVE or REMOTE/SAVE. Returns -ENODEV, having done nothing, for anything else. */
static int list_if_remote(struct invocation *invocation)
{
    const char *where = invocation->operands[0], *save;
    char remote[PATH_MAX];
    if (invocation->count == 2)
        return names_store(where) ? -ENODEV
                                  : list_remote_save(invocation, where, invocation->operands[1]);
    if (!names_remote(where))
        return !names_store(where) && may_name_remote_save(where, remote, &save)
                   ? list_remote_save(invocation, remote, save)
                   : -ENODEV;
    int error = command_list_remote(invocation);
    if (error != -ENOENT || !may_name_remote_save(where, remote, &save))
        return error;
    struct fault as_remote = invocation->fault;
    if (list_remote_save(invocation, remote, save) == 0)
        return 0;
    invocation->fault = as_remote;
    return error;
}

static int list_in_store(struct invocation *invocation)
{
    AUTO_JSON json_t *result = NULL;
    AUTO_JSON json_t *request = NULL;
    TRY(request_new(invocation, "list", &request));
    TRY(json_put(request, "changes", json_boolean(!invocation->flags[FLAG_JSON])));
    TRY(run_request(invocation, SITE_READS, request, NULL, &result));
    if (!result)
        return 0;
    json_t *saves = json_object_get(result, "saves");
    json_t *checkpoints = json_object_get(result, "checkpoints");
    bool removed = invocation->flags[FLAG_REMOVED];
    if (json_array_size(saves))
        print_saves(saves, removed);
    else if (json_array_size(checkpoints) && removed)
        print_removed_checkpoints(checkpoints);
    else if (json_array_size(checkpoints))
        print_checkpoints(checkpoints, json_object_get(result, "now"));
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

int command_list(struct invocation *invocation)
{
    int status = invocation->count ? list_if_remote(invocation) : -ENODEV;
    if (status != -ENODEV)
        return status;
    char joined[PATH_MAX];
    char *given = invocation->operands[0];
    if (invocation->count == 2) {
        TRY(path_join(joined, given, invocation->operands[1]));
        invocation->operands[0] = joined;
    }
    status = list_in_store(invocation);
    invocation->operands[0] = given;
    return status;
}
