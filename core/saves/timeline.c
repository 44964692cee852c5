/* The states that a save, a directory or an area was in before the present one. */
#include <stdio.h>
#include <string.h>

#include "core/history/loads.h"
#include "core/saves/states.h"

/* A copy of what the search needs of the save, so that it runs without the lock. */
struct timeline_search {
    struct store *store;
    const char *save, *path;
    struct checkpoint_info *checkpoints;
    int64_t *sequences;
    size_t count;
    struct bytes stored_loads, ignored;
    struct load_log loads;
    struct noise_set noise;
    bool trusts_behaviour; /* else only names and the user's globs make noise */
    bool differs;
};

static void search_free(struct timeline_search *search)
{
    free(search->checkpoints);
    free(search->sequences);
    bytes_free(&search->stored_loads);
    bytes_free(&search->ignored);
}

void timeline_free(struct timeline *timeline)
{
    free(timeline->states);
    *timeline = (struct timeline){0};
}

static int copy_history(struct timeline_search *search, const struct save *save)
{
    search->count = checkpoint_count(save);
    search->checkpoints = calloc(search->count + 1, sizeof *search->checkpoints);
    search->sequences = calloc(search->count + 1, sizeof *search->sequences);
    struct view loads = save_property(save, LOADS_PROPERTY);
    struct view ignored = save_ignored_globs(search->store, save);
    bytes_put(&search->stored_loads, loads.data, loads.size);
    bytes_put(&search->ignored, ignored.data, ignored.size);
    if (!search->checkpoints || !search->sequences || search->stored_loads.failed ||
        search->ignored.failed)
        return -ENOMEM;
    for (size_t i = 0; i < search->count; i++) {
        describe_checkpoint(save, checkpoint_of(save, i), &search->checkpoints[i]);
        search->sequences[i] = checkpoint_of(save, i)->sequence;
    }
    loads_decode(bytes_view(&search->stored_loads), &search->loads);
    save_noise(save, &search->noise);
    return 0;
}

static int begin(struct timeline_search *search, struct fault *fault)
{
    STORE_LOCKED(search->store);
    struct save *save;
    TRY(find_save(search->store, search->save, &save, fault));
    return explain(search->store, copy_history(search, save), "search", search->save, fault);
}

static bool is_noise(const struct timeline_search *search, const char *below)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s%s%s", search->path, search->path[0] ? "/" : "", below);
    return (search->trusts_behaviour && noise_has(&search->noise, noise_path_hash(path))) ||
           noise_is_named_like_log(basename(path)) ||
           noise_is_ignored(bytes_view(&search->ignored), path);
}

static bool is_file(mode_t mode)
{
    return mode && !S_ISDIR(mode);
}

static int stop_at_progress(void *context, const struct difference *difference)
{
    struct timeline_search *search = context;
    if (!is_file(difference->before.mode) && !is_file(difference->after.mode))
        return 0;
    if (!difference->content && difference->before.mode == difference->after.mode)
        return 0;
    /* An area that is asked for by name is never noise. */
    if (difference->path[0] && is_noise(search, difference->path))
        return 0;
    search->differs = true;
    return -ECANCELED;
}

/* Whether they differ in more than noise. A NULL `newer` is next.
 * What cannot be read differs, so that going back gets past it. */
static int differ(struct timeline_search *search, const char *older, const char *newer)
{
    struct state before = {search->save, older, search->path};
    struct state after = {search->save, newer, search->path};
    search->differs = false;
    int error = save_diff(search->store, &before, &after, stop_at_progress, search, NULL);
    if (search->differs || is_damage(error))
        return 1;
    return error == -ENOENT ? 0 : error;
}

static int holds_path(const struct timeline_search *search, const char *checkpoint)
{
    AUTO_PINNED struct pinned pinned = {0};
    struct entry entry;
    int error =
        pinned_take(&pinned, search->store, &(struct state){search->save, checkpoint, NULL}, NULL);
    if (!error)
        error =
            directory_resolve(store_blobs(search->store), &pinned.pin.root, search->path, &entry);
    if (error == -ENOENT || error == -ENOTDIR || is_damage(error))
        return 0;
    return error ? error : 1;
}

static int collect(struct timeline_search *search, size_t most, struct progress *progress,
                   struct timeline *timeline)
{
    const char *newer = NULL;
    size_t position = search->count;
    while (timeline->count < most) {
        position = loads_step_back(&search->loads, search->path, search->sequences, search->count,
                                   position);
        if (position == search->count)
            break;
        TRY(progress_report(progress, "searching", search->count - position, search->count));
        const char *name = search->checkpoints[position].name.text;
        int is_step = holds_path(search, name);
        if (is_step > 0)
            is_step = differ(search, name, newer);
        TRY(is_step);
        if (!is_step)
            continue;
        timeline->states[timeline->count++] = search->checkpoints[position];
        newer = name;
    }
    return 0;
}

static int search_all(struct timeline_search *search, size_t most, struct progress *progress,
                      struct timeline *timeline)
{
    timeline->states = calloc(least(most, search->count) + 1, sizeof *timeline->states);
    if (!timeline->states)
        return -ENOMEM;
    search->trusts_behaviour = true;
    TRY(collect(search, most, progress, timeline));
    if (timeline->count || !search->noise.count)
        return 0;
    /* If nothing else ever changed, what behaved as noise is the game's save. */
    search->trusts_behaviour = false;
    return collect(search, most, progress, timeline);
}

int save_timeline(struct store *store, const struct state *state, size_t most,
                  struct progress *progress, struct timeline *timeline, struct fault *fault)
{
    AUTO(search_free)
    struct timeline_search search = {
        .store = store, .save = state->save, .path = state_path(state)};
    *timeline = (struct timeline){0};
    TRY(begin(&search, fault));
    return explain(store, search_all(&search, most, progress, timeline), "search", state->save,
                   fault);
}
