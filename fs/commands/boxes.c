#include "fs/commands/boxes.h"

#include <inttypes.h>
#include <stdio.h>

#include "core/boxes.h"
#include "fs/cli/request.h"

int request_add_box(struct invocation *invocation, json_t *request)
{
    const char *box = invocation->flags[FLAG_BOX], *dimension = invocation->flags[FLAG_DIMENSION];
    if (dimension && !box)
        return misuse(invocation, "--dimension says where a box is, so give --box too");
    if ((box && box_parse(box, &(struct box){0}, &invocation->fault) < 0) ||
        (dimension && dimension_parse(dimension, &(struct name){""}, &invocation->fault) < 0))
        return -EUSAGE;
    request_set(request, "box", box);
    request_set(request, "dimension", dimension);
    return 0;
}

int request_add_exact_path(json_t *request, const struct site *site)
{
    char inner[PATH_MAX], path[PATH_MAX];
    if (!site->tracked)
        return 0;
    TRY(path_join(inner, site->tracked_path.save.text, site->tracked_path.path));
    TRY(path_join(path, "/", inner));
    request_set(request, "path", path);
    return json_put(request, "tracked", json_true());
}

char *describe_scope(const json_t *result)
{
    const char *save = text_of(result, "save"), *path = text_of(result, "path");
    const char *slash = path[0] ? "/" : "";
    size_t paths = json_array_size(json_object_get(result, "paths"));
    char *text;
    int length;
    if (text_of(result, "box")[0])
        length = asprintf(&text, "the box %s of %s%s%s (%s)", text_of(result, "box"), save, slash,
                          path, text_of(result, "dimension"));
    else if (paths > 1)
        length = asprintf(&text, "%zu paths of %s", paths, save);
    else
        length = asprintf(&text, "%s%s%s", save, slash, path);
    if (length < 0)
        out_of_memory();
    return text;
}

static void table_box_change(struct text_table *table, const json_t *change)
{
    const json_t *checkpoint = json_object_get(change, "checkpoint");
    if (json_is_null(checkpoint)) {
        table_cell(table, PLAIN, "(now)");
        table_cell(table, PLAIN, "-");
        table_cell(table, PLAIN, "%s", "");
    } else {
        table_cell(table, CYAN, "%s", text_of(checkpoint, "name"));
        table_time(table, checkpoint, "time");
    }
    uint64_t chunks = number_of(change, "chunks"), damaged = number_of(change, "damaged");
    if (damaged)
        table_cell(table, RED, "%" PRIu64 " (%" PRIu64 " damaged)", chunks, damaged);
    else
        table_cell(table, PLAIN, "%" PRIu64, chunks);
}

/* The checkpoint on each row has the box as it stayed until the row above. */
static void advise(const struct invocation *invocation, const json_t *result)
{
    const json_t *changes = json_object_get(result, "changes");
    const json_t *before = json_array_get(changes, json_array_size(changes) - 2);
    if (!before) {
        say("It has not changed since.");
        return;
    }
    bool has_dimension = invocation->flags[FLAG_DIMENSION];
    AUTO_FREE char *world = quoted_for_shell(invocation->operands[0]);
    AUTO_FREE char *name = quoted_for_shell(text_of(json_object_get(before, "checkpoint"), "name"));
    say("To take a change back, load the checkpoint on the row below it. For the last change:");
    bool needs_end = name[0] == '-' || name[1] == '-' || world[0] == '-';
    say("  tractfs load --box %s%s%s %s%s %s", text_of(result, "box"),
        has_dimension ? " --dimension " : "", has_dimension ? text_of(result, "dimension") : "",
        needs_end ? "-- " : "", world, name);
}

static void print_box_log(const struct invocation *invocation, const json_t *result)
{
    const json_t *changes = json_object_get(result, "changes");
    AUTO_FREE char *scope = describe_scope(result);
    if (!json_array_size(changes)) {
        say("No checkpoint has a chunk in %s", scope);
        return;
    }
    say("Changes to %s, newest first:", scope);
    struct text_table table = {.layout = "llll"};
    table_head(&table, "CHECKPOINT\tTAKEN\t\tCHUNKS");
    json_for_each (change, changes)
        table_box_change(&table, change);
    table_print_reversed(&table);
    advise(invocation, result);
}

int log_box(struct invocation *invocation)
{
    AUTO_JSON json_t *request = NULL;
    AUTO_JSON json_t *result = NULL;
    SITE(site);
    TRY(request_new(invocation, "log", &request));
    TRY(request_add_box(invocation, request));
    TRY(site_find(&site, invocation->operands[0], &invocation->fault));
    TRY(request_add_exact_path(request, &site));
    TRY(site_call_once(&site, SITE_READS, request, &result, &invocation->fault));
    if (printed_as_json(invocation, result))
        return 0;
    print_box_log(invocation, result);
    size_t damaged = json_array_size(json_object_get(result, "damaged"));
    if (damaged)
        return fail(&invocation->fault, -EIO, "%s could not be read; run 'tractfs check'",
                    counted(damaged, "state").text);
    return 0;
}
