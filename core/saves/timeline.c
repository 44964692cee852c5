/* The states that a save, a directory or an area was in before the present one. */
#include <stdio.h>
#include <string.h>

#include "core/file_roles.h"
#include "core/saves/states.h"

/* A copy of what the search needs of the save, so that it runs without the lock. */
struct timeline_search {
    struct store *store;
    const char *save, *path;
    struct checkpoint_infos ancestors; /* newest first */
    struct bytes ignored;
    struct noise_set noise;
    bool trusts_behaviour; /* else only names and the user's globs make noise */
    bool differs;
};

static void search_free(struct timeline_search *search)
{
    free(search->ancestors.items);
    bytes_free(&search->ignored);
}

void timeline_free(struct timeline *timeline)
{
    free(timeline->states);
    *timeline = (struct timeline){0};
}

/* Follows the path's parents up the tree, through dropped checkpoints too. A parent that the save
 * never got, as from a remote that lacked it, stands for the checkpoint just before it. */
static int list_ancestors(struct timeline_search *search, const struct save *save)
{
    AUTO_ARRAY struct checkpoint_pointers tree = {0};
    TRY(checkpoints_with_dropped(save, &tree));
    int64_t wanted = parentage_of_path(&save->parentage, search->path);
    for (size_t i = tree.count; i-- && wanted;) {
        const struct checkpoint *checkpoint = tree.items[i];
        if (checkpoint->sequence > wanted)
            continue;
        wanted = parentage_of_path(&checkpoint->parentage, search->path);
        if (checkpoint != checkpoint_with_sequence(save, checkpoint->sequence))
            continue;
        struct checkpoint_info info;
        describe_checkpoint(save, checkpoint, &info);
        TRY(ARRAY_ADD(&search->ancestors, &info));
    }
    return 0;
}

static int copy_history(struct timeline_search *search, const struct save *save)
{
    struct view ignored = save_ignored_globs(search->store, save);
    bytes_put(&search->ignored, ignored.data, ignored.size);
    TRY(bytes_status(&search->ignored));
    save_noise(save, &search->noise);
    return list_ancestors(search, save);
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
           path_is_listed(bytes_view(&search->ignored), path);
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

/* What cannot be read differs, so that going back gets past it. */
static int differ_at(struct timeline_search *search, const char *path, const char *older,
                     const char *newer)
{
    struct state before = {search->save, older, path};
    struct state after = {search->save, newer, path};
    search->differs = false;
    int error = save_diff(search->store, &before, &after, stop_at_progress, search, NULL);
    if (search->differs || is_damage(error))
        return 1;
    return error == -ENOENT ? 0 : error;
}

/* Whether they differ in more than noise. A NULL `newer` is next. A database may have changed only
 * in its WAL. */
static int differ(struct timeline_search *search, const char *older, const char *newer)
{
    char companion[PATH_MAX];
    int differs = differ_at(search, search->path, older, newer);
    for (size_t next = 0; !differs && path_next_companion(search->path, &next, companion);)
        differs = differ_at(search, companion, older, newer);
    return differs;
}

static int holds_path(const struct timeline_search *search, const char *checkpoint)
{
    AUTO_HELD struct held_state held = {0};
    struct entry entry;
    int error =
        state_hold(&held, search->store, &(struct state){search->save, checkpoint, NULL}, NULL);
    if (!error)
        error =
            directory_resolve(store_blobs(search->store), &held.hold.root, search->path, &entry);
    if (error == -ENOENT || error == -ENOTDIR || is_damage(error))
        return 0;
    return error ? error : 1;
}

static int collect(struct timeline_search *search, size_t most, struct progress *progress,
                   struct timeline *timeline)
{
    const char *newer = NULL;
    const struct checkpoint_infos *ancestors = &search->ancestors;
    for (size_t i = 0; i < ancestors->count && timeline->count < most; i++) {
        TRY(progress_report(progress, "searching", i + 1, ancestors->count));
        const char *name = ancestors->items[i].name.text;
        int is_step = holds_path(search, name);
        if (is_step > 0)
            is_step = differ(search, name, newer);
        TRY(is_step);
        if (!is_step)
            continue;
        timeline->states[timeline->count++] = ancestors->items[i];
        newer = name;
    }
    return 0;
}

static int search_all(struct timeline_search *search, size_t most, struct progress *progress,
                      struct timeline *timeline)
{
    timeline->states = calloc(least(most, search->ancestors.count) + 1, sizeof *timeline->states);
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
