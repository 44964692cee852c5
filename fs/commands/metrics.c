/* The text format wants all lines of one metric together, after its help and its type. */
#include "fs/commands/metrics.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

#include "fs/cli/request.h"
#include "fs/commands/overview.h"

struct metric {
    const char *name; /* a counter's ends in _total */
    const char *key;  /* in the JSON, with a dot after the key of an object */
    const char *help;
};

/* clang-format off */
static const struct metric of_store[] = {
    {"mounted", "mounted", "Whether the store is mounted."},
    {"pack_bytes", "pack_bytes", "Size of the packs."},
    {"packs", "packs", "Number of packs."},
    {"blobs", "blobs", "Number of blobs."},
    {"reserve_bytes", "reserve", "Size of the reserve for a full disk."},
    {"max_size_bytes", "max_size", "The store's size cap."},
    {"cache_bytes", "cache_bytes", "Decoded data in memory."},
    {"dirty_bytes", "dirty_bytes", "Written data that is not stored yet."},
    {"decoded_bytes_total", "decoded_bytes", "Data decoded since the store was opened."},
    {"commits_total", "commits", "Commits since the store was opened."},
    {"area_hits_total", "hits", "Areas that were loaded when a player opened them."},
    {"area_misses_total", "misses", "Areas that were not."},
    {"scrub_timestamp_seconds", "scrub.time", "When the last check of the disk ended."},
    {"scrub_damaged", "scrub.damaged", "Damaged files that it left."},
    {0}};

static const struct metric of_saves[] = {
    {"save_bytes", "size", "Length of the save's files."},
    {"save_files", "files", "Number of its files."},
    {"save_checkpoints", "checkpoints", "Number of its checkpoints."},
    {"save_last_checkpoint_timestamp_seconds", "last_checkpoint.time", "When the newest was taken."},
    {0}};

static const struct metric of_remotes[] = {
    {"remote_failing", "failing", "Whether the last transfer failed."},
    {"remote_last_push_timestamp_seconds", "last_push", "When a push last succeeded."},
    {"remote_last_pull_timestamp_seconds", "last_pull", "When a pull last succeeded."},
    {"remote_unpushed_saves", "unpushed", "Saves that have changed since that push."},
    {0}};

static const struct metric of_problems[] = {
    {"problems", "problems", "Problems that 'tractfs status --check' shows."},
    {0}};
/* clang-format on */

/* False if the item has none. An array is its length, and a text is a time. */
static bool find_value(const json_t *item, const char *key, long long *value)
{
    const char *dot = strchr(key, '.');
    const json_t *found = dot ? json_object_get(json_object_getn(item, key, dot - key), dot + 1)
                              : json_object_get(item, key);
    struct tm time = {0};
    if (json_is_string(found) && strptime(json_string_value(found), "%Y-%m-%dT%H:%M:%S", &time))
        *value = timegm(&time);
    else if (json_is_array(found))
        *value = (long long)json_array_size(found);
    else if (json_is_boolean(found))
        *value = json_is_true(found);
    else if (json_is_integer(found))
        *value = json_integer_value(found);
    else
        return false;
    return true;
}

/* JSON's text is valid UTF-8, as a label's must be. */
static void print_label(const char *before, const char *name, const json_t *value)
{
    printf("%s%s=\"", before, name);
    for (const char *text = json_string_value(value); text && *text; text++) {
        if (*text == '\\' || *text == '"' || *text == '\n')
            printf("\\%c", *text == '\n' ? 'n' : *text);
        else if ((unsigned char)*text < ' ' || *text == 0x7f)
            printf("\\\\x%02x", *text);
        else
            putchar(*text);
    }
    putchar('"');
}

/* `label` is the key that tells the items apart, or NULL. */
static void print_metrics(const struct metric *metric, const json_t *store, const json_t *items,
                          const char *label)
{
    for (; metric->name; metric++) {
        printf("# HELP tractfs_%s %s\n", metric->name, metric->help);
        printf("# TYPE tractfs_%s %s\n", metric->name,
               strstr(metric->name, "_total") ? "counter" : "gauge");
        json_for_each (item, items) {
            long long value;
            if (!find_value(item, metric->key, &value))
                continue;
            printf("tractfs_%s", metric->name);
            print_label("{", "store", store);
            if (label)
                print_label(",", label, json_object_get(item, label));
            printf("} %lld\n", value);
        }
    }
}

static json_t *list_remotes(json_t *sync)
{
    json_t *remotes = json_array();
    if (json_object_get(sync, "remote"))
        json_array_append(remotes, sync);
    json_array_extend(remotes, json_object_get(sync, "others"));
    json_for_each (remote, remotes)
        json_object_set_new(remote, "failing",
                            json_boolean(json_is_object(json_object_get(remote, "failure"))));
    return remotes;
}

int command_metrics(struct invocation *invocation)
{
    AUTO_JSON json_t *stats = NULL;
    AUTO_JSON json_t *overview = NULL;
    if (invocation->flags[FLAG_JSON])
        return misuse(invocation, "give either --json or --prometheus");
    TRY(overview_for_checking(invocation, &overview, &stats));
    const json_t *store = json_object_get(overview, "store");
    AUTO_JSON json_t *only_stats = json_pack("[O]", stats);
    AUTO_JSON json_t *only_problems = json_pack("[{so}]", "problems", overview_problems(overview));
    AUTO_JSON json_t *remotes = list_remotes(json_object_get(stats, "sync"));
    print_metrics(of_problems, store, only_problems, NULL);
    print_metrics(of_store, store, only_stats, NULL);
    print_metrics(of_saves, store, json_object_get(overview, "games"), "save");
    print_metrics(of_remotes, store, remotes, "remote");
    return 0;
}
