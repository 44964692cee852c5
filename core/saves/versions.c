/* What one path has been. Every state gets a hold first, and is then read without the lock. */
#include "core/index/search.h"
#include "core/live/parts.h"
#include "core/saves/diff.h"
#include "core/saves/states.h"

struct trace {
    struct store *store;
    struct progress *progress;
    /* Each of these has one item for each state: the checkpoints, oldest first, and then next. */
    size_t count;
    struct checkpoint_info *states;
    struct held_state *holds;
    struct search *searches;
    struct probe *probes; /* against the state before; NULL unless the path is a directory */
};

static void trace_free(struct trace *trace)
{
    for (size_t i = 0; i < trace->count; i++)
        state_release(&trace->holds[i]);
    free(trace->states);
    free(trace->holds);
    free(trace->searches);
    free(trace->probes);
}

/* Holds one state at a time, so that the lock is never held for long. */
static int hold_states(struct trace *trace, const char *save, struct fault *fault)
{
    AUTO_ARRAY struct checkpoint_infos listed = {0};
    TRY(states_list(trace->store, save, &listed, fault));
    size_t count = listed.count;
    trace->states = TAKE(listed.items);
    trace->holds = calloc(count, sizeof *trace->holds);
    trace->searches = calloc(count, sizeof *trace->searches);
    if (!trace->holds || !trace->searches)
        return explain(trace->store, -ENOMEM, "trace", save, fault);

    for (size_t i = 0; i < count; i++) {
        const char *name = trace->states[i].name.text;
        struct state state = {.save = save, .checkpoint = name[0] ? name : NULL};
        struct held_state *held = &trace->holds[trace->count];
        int error = state_hold(held, trace->store, &state, state.checkpoint ? NULL : fault);
        /* A checkpoint may have been dropped since it was listed. */
        if (error == -ENOENT && state.checkpoint)
            continue;
        TRY(error);
        trace->states[trace->count] = trace->states[i];
        trace->searches[trace->count].entry = held->hold.root;
        trace->count++;
    }
    return 0;
}

static bool found_directory(const struct search *search)
{
    return !search->error && S_ISDIR(search->entry.mode);
}

/* Where the path is not a directory in both states, the probe stays empty and finds nothing. */
static int probe_directories(struct trace *trace)
{
    for (size_t i = 1; i < trace->count; i++) {
        const struct search *before = &trace->searches[i - 1], *after = &trace->searches[i];
        if (!found_directory(before) || !found_directory(after))
            continue;
        if (!trace->probes)
            trace->probes = calloc(trace->count, sizeof *trace->probes);
        if (!trace->probes)
            return -ENOMEM;
        trace->probes[i] = (struct probe){.before = before->entry, .after = after->entry};
    }
    if (!trace->probes)
        return 0;
    return directory_probe_many(store_blobs(trace->store), trace->probes, trace->count,
                                trace->progress);
}

/* 1 if the path is the same in both, else 0. Either may be NULL. */
static int is_unchanged(const struct trace *trace, const struct entry *last,
                        const struct entry *entry)
{
    struct blobs *blobs = store_blobs(trace->store);
    if (!last || !entry)
        return !last && !entry;
    if (S_ISDIR(entry->mode))
        return entry_equivalent(blobs, last, entry);
    /* A new version counts as a change whatever its bytes are, which spares reading them. */
    if (last->version != entry->version)
        return 0;
    return same_content(blobs, last, entry);
}

static int follow_path(struct trace *trace, const char *path, struct history_items *history)
{
    TRY(directory_resolve_many(store_blobs(trace->store), path, trace->searches, trace->count,
                               trace->progress));
    TRY(probe_directories(trace));
    const struct entry *last = NULL; /* in the last state that could be read */
    for (size_t i = 0; i < trace->count; i++) {
        TRY(progress_report(trace->progress, "comparing", i, trace->count));
        const struct search *search = &trace->searches[i];
        const struct entry *entry = search->error ? NULL : &search->entry;
        struct history_item item = {.checkpoint = trace->states[i],
                                    .info = describe_path(entry),
                                    .damaged = is_damage(search->error)};
        if (!item.damaged) {
            bool surely_differs = trace->probes && trace->probes[i].differs;
            int unchanged = surely_differs ? 0 : is_unchanged(trace, last, entry);
            TRY(unchanged);
            item.changed = !unchanged;
            last = entry;
        }
        TRY(ARRAY_ADD(history, &item));
    }
    return 0;
}

int save_versions(struct store *store, const struct state *state, struct progress *progress,
                  struct history_items *history, struct fault *fault)
{
    AUTO(trace_free) struct trace trace = {.store = store, .progress = progress};
    TRY(hold_states(&trace, state->save, fault));
    int error = follow_path(&trace, state_path(state), history);
    return explain(store, error, "trace", state->path ? state->path : state->save, fault);
}
