/* The operations on a whole store. */
#include <string.h>

#include "core/upkeep.h"
#include "fs/control/call.h"
#include "fs/control/damage.h"
#include "fs/control/heirs.h"
#include "fs/control/remotes.h"
#include "fs/control/store_problems.h"
#include "fs/system/plain_tree.h"
#include "fs/system/processes.h"

/* A save's path may be given for the store, since a mount may show only that save. It must exist.
 */
static int require_store(struct call *call)
{
    struct save_info info;
    const char *save = call->target.save.text;
    return save[0] ? call_find_save(call, save, false, &info) : 0;
}

int operation_reclaim(struct call *call)
{
    struct reclaim_options options = {.dry_run = call_flag(call, "dry_run"),
                                      .compact = call_flag(call, "compact"),
                                      .unlisted_prefix = ADOPTION_DRAFT_PREFIX};
    struct reclaimed done = {0};
    TRY(require_store(call));
    TRY(store_reclaim(call->store, &options, call->context->progress, &done, call->fault));
    TRY(call_answer(call,
                    json_pack("{sb sI sI sI sI sI sI sI}", "dry_run", options.dry_run, "freed",
                              (json_int_t)done.freed, "orphans", (json_int_t)done.orphans,
                              "removed_saves", (json_int_t)done.removed_saves,
                              "removed_checkpoints", (json_int_t)done.removed_checkpoints,
                              "compacted", (json_int_t)done.compacted, "before",
                              (json_int_t)done.before, "after", (json_int_t)done.after)));
    return call_add_heirs(call, NULL);
}

static int list_saves(struct call *call, const struct cap_list *caps, json_t *saves)
{
    for (size_t i = 0; i < caps->save_count; i++)
        TRY(call_append(call, saves, json_pack("{so}", "name", json_name(&caps->saves[i]))));
    return 0;
}

static int add_sizes(struct call *call)
{
    AUTO(size_report_free) struct size_report report = {0};
    AUTO_JSON json_t *unmet = json_array();
    AUTO_JSON json_t *thinned = json_array();
    TRY(store_size_report(call->store, &report));
    TRY(list_saves(call, &report.unmet, unmet));
    TRY(list_saves(call, &report.thinned, thinned));
    json_t *cap = report.cap > INT64_MAX ? json_null() : json_integer((json_int_t)report.cap);
    json_t *sizes =
        json_pack("{sI so sb sO sb sO}", "reserve", (json_int_t)report.reserve, "max_size", cap,
                  "cap_unmet", report.unmet.of_store, "saves_over_cap", unmet, "cap_thinned",
                  report.thinned.of_store, "saves_thinned_by_cap", thinned);
    return json_object_update_new(call->result, sizes) ? -ENOMEM : 0;
}

static int add_scrub(struct call *call)
{
    struct scrub_report report;
    store_last_scrub(call->store, &report);
    json_t *time = report.time ? json_time(clock_timespec(report.time)) : json_null();
    json_t *scrub =
        json_pack("{so sI sI sI}", "time", time, "packs", (json_int_t)report.packs, "repaired",
                  (json_int_t)report.repaired, "damaged", (json_int_t)report.damaged);
    return json_put(call->result, "scrub", scrub);
}

int operation_stats(struct call *call)
{
    struct store_stats stats;
    struct operation_host *host = call->context->host;
    bool is_mounted = host && host->has_mount;
    TRY(require_store(call));
    store_stats(call->store, &stats);
    TRY(call_answer(
        call,
        json_pack("{sb sI sI sI sI sI sI sI sI sI sI so}", "mounted", is_mounted, "blobs",
                  (json_int_t)stats.blobs, "packs", (json_int_t)stats.packs, "pack_bytes",
                  (json_int_t)stats.pack_bytes, "nodes", (json_int_t)stats.nodes, "cache_bytes",
                  (json_int_t)stats.cache_bytes, "dirty_bytes", (json_int_t)stats.dirty_bytes,
                  "blob_hits", (json_int_t)stats.cache_hits, "blob_misses",
                  (json_int_t)stats.cache_misses, "decoded_bytes", (json_int_t)stats.decoded_bytes,
                  "commits", (json_int_t)stats.commits, "stopped",
                  stats.stopped ? json_text(stats.why_stopped.text) : json_null())));
    TRY(add_sizes(call));
    TRY(add_scrub(call));
    TRY(json_put(call->result, "program_replaced", json_boolean(own_program_was_replaced())));
    TRY(json_put(call->result, "sync", remotes_status(call->context)));
    if (call_flag(call, "problems")) {
        json_t *problems = json_array();
        TRY(json_put(call->result, "problems", problems));
        TRY(store_problems_find(call->context, call->result, problems));
    }
    return is_mounted ? host->add_stats(host, call->result) : 0;
}

int collect_damage(void *array, const struct damage *damage)
{
    json_t *item;
    if (damage->file)
        item = json_pack("{ss ss sb sb sb}", "file", damage->file, "problem", damage->problem,
                         "repaired", damage->repaired, "harmless", damage->harmless, "healed",
                         damage->healed);
    else
        item = json_pack("{so so so sb sb ss?}", "save", json_text(damage->save), "checkpoint",
                         json_text_or_null(damage->checkpoint), "path", json_text(damage->path),
                         "directory", damage->directory, "removed", damage->removed, "problem",
                         damage->problem);
    return json_array_append_new(array, item) ? -ENOMEM : 0;
}

/* So that `status` goes on showing it. A store that takes no changes cannot remember. */
static void record_damage(struct store *store, bool is_damaged)
{
    AUTO_BYTES struct bytes old = {0};
    if (property_get(store, NULL, DAMAGE_PROPERTY, &old) == 0 && (old.size > 0) != is_damaged)
        property_set(store, NULL, DAMAGE_PROPERTY, view_of_string(is_damaged ? "yes" : ""), NULL);
}

int operation_check(struct call *call)
{
    AUTO_JSON json_t *damage = json_array();
    struct checked checked;
    TRY(require_store(call));
    TRY(store_check(call->store, call_flag(call, "repair"), call->context->progress, collect_damage,
                    damage, &checked, call->fault));
    record_damage(call->store, checked.damaged || checked.truncated);
    return call_answer(
        call, json_pack("{sb sI sI sO sb}", "ok", !checked.damaged && !checked.truncated, "blobs",
                        (json_int_t)checked.blobs, "bytes", (json_int_t)checked.bytes, "damage",
                        damage, "truncated", checked.truncated));
}

int operation_extract(struct call *call)
{
    AUTO_JSON json_t *lost = json_array();
    AUTO_FREE char *directory = json_text_bytes(json_object_get(call->request, "directory"));
    if (!directory)
        return fail(call->fault, -EINVAL, "the request names no directory");
    struct state state = target_state(&call->target);
    struct extracted done;
    if (!state.checkpoint)
        call_drain(call, state.save);
    AUTO_PLAIN_TREE struct plain_tree tree = plain_tree_at(directory, geteuid() == 0);
    TRY(store_extract(call->store, &state, &tree.writer, call_flag(call, "partial"),
                      call->context->progress, collect_damage, lost, &done, call->fault));
    TRY(plain_tree_sync(&tree, call->fault));
    return call_answer(call, json_pack("{sI sI sO}", "areas", (json_int_t)done.areas, "bytes",
                                       (json_int_t)done.bytes, "lost", lost));
}

int operation_usage(struct call *call)
{
    const struct target *target = &call->target;
    AUTO_JSON json_t *items = json_array();
    AUTO(usage_report_free) struct usage_report report = {0};
    TRY(usage_measure(call->store, name_or_null(&target->save), &report, call->context->progress,
                      call->fault));
    for (size_t i = 0; i < report.count; i++) {
        const struct usage *usage = &report.items[i];
        if (target->checkpoint.text[0] && strcmp(target->checkpoint.text, usage->name.text) != 0)
            continue;
        TRY(call_append(
            call, items,
            json_pack("{so so sI sI sI sI sI sI ss?}", "name", json_name(&usage->name), "time",
                      json_time(clock_timespec(usage->time)), "areas", (json_int_t)usage->areas,
                      "logical", (json_int_t)usage->size, "stored", (json_int_t)usage->stored,
                      "frees", (json_int_t)usage->exclusive, "history", (json_int_t)usage->history,
                      "copies", (json_int_t)usage->copies, "packing", usage->packing)));
    }
    if (target->checkpoint.text[0] && !json_array_size(items))
        return -ENOENT;
    return call_answer(call,
                       json_pack("{so sO sI sI sI sI}", "save", json_name(&target->save),
                                 target->save.text[0] ? "checkpoints" : "saves", items, "total",
                                 (json_int_t)report.total, "reclaimable",
                                 (json_int_t)report.reclaimable, "parity",
                                 (json_int_t)report.parity, "reserve", (json_int_t)report.reserve));
}
