/* du and stats. */
#include <inttypes.h>
#include <string.h>

#include "fs/cli/request.h"
#include "fs/commands/metrics.h"
#include "fs/commands/syncing.h"

static void explain_packing(const char *save, const char *packing)
{
    if (strcmp(packing, "unknown") == 0)
        say("'%s' shares little between its checkpoints: its files are compressed in a way that "
            "cannot be opened, or encrypted. Turning the game's compression off would help.",
            save);
    else if (packing[0])
        say("'%s' shares little between its checkpoints, because the game compresses it with %s. "
            "Turning the game's compression off would help.",
            save, packing);
}

int command_du(struct invocation *invocation)
{
    AUTO_JSON json_t *result = NULL;
    TRY(run_simple(invocation, "du", SITE_READS, NULL, &result));
    if (!result)
        return 0;
    json_t *saves = json_object_get(result, "saves");
    json_t *items = saves ? saves : json_object_get(result, "checkpoints");
    struct text_table table = {.layout = "lrrrr"};
    table_head(&table, saves ? "SAVE\tFILES\tLOGICAL\tSTORED\tFREES"
                             : "CHECKPOINT\tFILES\tLOGICAL\tSTORED\tFREES");
    json_for_each (item, items) {
        table_cell(&table, CYAN, "%s", text_of(item, "name")[0] ? text_of(item, "name") : "(now)");
        table_number(&table, item, "areas");
        table_size(&table, item, "logical");
        table_size(&table, item, "stored");
        table_size(&table, item, "frees");
    }
    table_print(&table);
    json_for_each (item, items)
        explain_packing(saves ? text_of(item, "name") : text_of(result, "save"),
                        text_of(item, "packing"));
    say("The store takes %s, of which %s is parity; a reclaim would free about %s now.",
        human_size(number_of(result, "total")).text, human_size(number_of(result, "parity")).text,
        human_size(number_of(result, "reclaimable")).text);
    if (number_of(result, "reserve"))
        say("Its reserve holds another %s of the disk, so that a full disk loses no save.",
            human_size(number_of(result, "reserve")).text);
    return 0;
}

static void print_caps(const json_t *stats)
{
    if (truth_of(stats, "cap_unmet"))
        say("The cap cannot be met: the store needs more than its max-size of %s; 'tractfs du' "
            "shows for what.",
            human_size(number_of(stats, "max_size")).text);
    json_for_each (save, json_object_get(stats, "saves_over_cap"))
        say("The cap cannot be met: the save '%s' needs more than its own max-size.",
            text_of(save, "name"));
    if (truth_of(stats, "cap_thinned"))
        say("The store's max-size has taken checkpoints that would otherwise be kept.");
    json_for_each (save, json_object_get(stats, "saves_thinned_by_cap"))
        say("The max-size of '%s' has taken checkpoints that would otherwise be kept.",
            text_of(save, "name"));
}

static void print_scrub(const json_t *scrub)
{
    if (!text_of(scrub, "time")[0])
        return;
    say("The last check of the disk, on %.10s, read %s: %" PRIu64 " repaired, %" PRIu64
        " damaged%s",
        text_of(scrub, "time"), counted(number_of(scrub, "packs"), "pack").text,
        number_of(scrub, "repaired"), number_of(scrub, "damaged"),
        number_of(scrub, "damaged") ? "; run 'tractfs check'" : ".");
}

int command_stats(struct invocation *invocation)
{
    static const struct {
        const char *key, *label;
        bool is_size;
    } rows[] = {{"hits", "area hits", false},
                {"misses", "area misses", false},
                {"prefetches", "prefetches", false},
                {"prefetches_used", "prefetches used", false},
                {"prefetches_wasted", "prefetches wasted", false},
                {"evictions", "areas unloaded", false},
                {"loaded", "areas loaded", false},
                {"loaded_bytes", "size of those", true},
                {"cache_bytes", "decoded blobs held", true},
                {"dirty_bytes", "not yet stored", true},
                {"decoded_bytes", "decoded so far", true},
                {"commits", "commits so far", false},
                {"blobs", "blobs", false},
                {"packs", "packs", false},
                {"pack_bytes", "size of the packs", true},
                {"reserve", "reserve for a full disk", true}};
    if (invocation->flags[FLAG_PROMETHEUS])
        return command_metrics(invocation);
    AUTO_JSON json_t *result = NULL;
    TRY(run_simple(invocation, "stats", SITE_READS, NULL, &result));
    if (!result)
        return 0;
    struct text_table table = {.layout = "lr"};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        table_cell(&table, PLAIN, "%s", rows[i].label);
        if (rows[i].is_size)
            table_size(&table, result, rows[i].key);
        else
            table_number(&table, result, rows[i].key);
    }
    table_print(&table);
    print_scrub(json_object_get(result, "scrub"));
    print_caps(result);
    sync_status_print(json_object_get(result, "sync"));
    if (text_of(result, "stopped")[0])
        complain("%s", text_of(result, "stopped"));
    return 0;
}
