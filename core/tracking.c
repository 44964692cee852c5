#include "core/tracking.h"

#include <assert.h>
#include <string.h>

#include "core/live/inheritance.h"
#include "core/saves/load.h"
#include "core/saves/states.h"

int save_set_tracked(struct store *store, const char *name, bool tracked)
{
    STORE_LOCKED(store);
    struct save *save;
    TRY(find_save(store, name, &save, NULL));
    if (live_save(save)->tracked == tracked)
        return 0;
    live_save(save)->tracked = tracked;
    live_save(save)->activity = (struct activity){0};
    live_save(save)->covered = false;
    return 0;
}

int tracked_begin_copy(struct store *store, const char *name, struct node **draft)
{
    CLAIM(claim, store);
    struct save *save;
    TRY(store_require_writable(store, NULL));
    TRY(claim_save(&claim, name, &save, NULL));
    assert(!live_save(save)->draft);
    TRY(draft_begin(store, save));
    *draft = live_save(save)->draft;
    return 0;
}

int tracked_end_copy(struct store *store, const char *name, bool keep)
{
    CLAIM(claim, store);
    struct save *save;
    TRY(claim_save(&claim, name, &save, NULL));
    if (keep)
        return draft_publish(store, save);
    draft_discard(save);
    return 0;
}

int area_begin_copy(struct store *store, struct handle *handle)
{
    CLAIM(claim, store);
    struct area *area = handle->area;
    claim_nodes(&claim, area->node, NULL);
    assert(area->writers == 1 && !handle->rewriter);
    TRY(live_begin(area->node, CHANGE_EMPTIES, 0));
    TRY(area_begin_rewrite(area));
    area->mid_write_ends = NEVER;
    area->rewriters++;
    handle->rewriter = true;
    return 0;
}

/* Closing the handle of a spoiled rewrite undoes it. */
void area_cancel_copy(struct store *store, struct handle *handle)
{
    STORE_LOCKED(store);
    if (handle->rewriter)
        handle->area->spoiled = -ECANCELED;
}

void tracked_tell_name(struct store *store, struct node *directory, const char *name)
{
    STORE_LOCKED(store);
    live_tell_name(directory, name);
    live_tell_node(directory);
}

void tracked_note(struct store *store, const char *name, const char *path, struct file_event *event)
{
    STORE_LOCKED(store);
    struct save *save;
    if (find_save(store, name, &save, NULL) < 0)
        return;
    struct activity *activity = &live_save(save)->activity;
    if (!event) {
        activity_note_change(activity, store_steady_time(store));
        return;
    }
    event->time = store_steady_time(store);
    event->path = noise_path_hash(path);
    event->ignored = path_is_listed(save_ignored_globs(store, save), path);
    event->named_like_log = noise_is_named_like_log(basename(path));
    activity_note(activity, live_quiet(store, save), event);
}

int64_t tracked_due(struct store *store, const char *name)
{
    STORE_LOCKED(store);
    struct save *save;
    if (find_save(store, name, &save, NULL) < 0)
        return NEVER;
    return live_activity_due(store, save);
}

bool tracked_would_lose(struct store *store, const char *name, const char *path,
                        enum file_event_kind kind)
{
    STORE_LOCKED(store);
    struct save *save;
    if (find_save(store, name, &save, NULL) < 0)
        return false;
    const struct activity *activity = &live_save(save)->activity;
    if (kind == FILE_REMOVED)
        return activity_deleting_loses(activity, noise_path_hash(path));
    return kind == FILE_EMPTIED && activity_emptying_loses(activity, noise_path_hash(path));
}

bool tracked_is_noise(struct store *store, const char *name, const char *path)
{
    STORE_LOCKED(store);
    struct save *save;
    struct noise_set noise;
    if (find_save(store, name, &save, NULL) < 0)
        return false;
    save_noise(save, &noise);
    return noise_has(&noise, noise_path_hash(path)) || noise_is_named_like_log(basename(path)) ||
           path_is_listed(save_ignored_globs(store, save), path);
}

static int keep(struct store *store, struct save *save, struct checkpoint **holder)
{
    TRY(live_flush(store, save));
    TRY(checkpoint_holding(store, save, &save->root, holder));
    if (*holder)
        return checkpoint_spare(store, save, *holder, store_wall_time(store));
    if (!save->root.names)
        return 0;
    return checkpoint_take(store, save, NULL, CHECKPOINT_UNDO, holder);
}

int tracked_keep(struct store *store, const char *name, struct name *holder, struct fault *fault)
{
    CLAIM(claim, store);
    struct save *save;
    struct checkpoint *checkpoint = NULL;
    TRY(store_require_writable(store, fault));
    TRY(claim_save(&claim, name, &save, fault));
    TRY(explain(store, keep(store, save, &checkpoint), "checkpoint", name, fault));
    name_copy(holder, checkpoint ? checkpoint->name : "");
    return 0;
}

static int choose_free_name(struct store *store, const char *save_name, struct name *name,
                            struct fault *fault)
{
    STORE_LOCKED(store);
    struct save *save;
    TRY(find_save(store, save_name, &save, fault));
    struct name wanted = *name;
    checkpoint_free_name(save, NULL, wanted.text, name->text);
    return 0;
}

int tracked_keep_draft(struct store *store, const char *save, const char *draft, struct name *name,
                       struct fault *fault)
{
    struct name taken;
    TRY(choose_free_name(store, save, name, fault));
    return save_checkpoint_from(store, save, draft, name->text, &taken, fault);
}

int tracked_take_draft(struct store *store, const char *name, const char *draft,
                       struct fault *fault)
{
    AUTO_HELD struct held_state source = {0};
    TRY(state_hold(&source, store, &(struct state){.save = draft}, fault));
    {
        CLAIM(claim, store);
        struct save *save;
        TRY(store_require_writable(store, fault));
        TRY(claim_save(&claim, name, &save, fault));
        TRY(load_root(store, save, &source.hold.root, fault));
    }
    return save_checkpoint(store, name, NULL, CHECKPOINT_AUTOMATIC, &(struct name){0}, fault);
}

void tracked_mark_next_load(struct store *store, const char *name, const char *mark)
{
    STORE_LOCKED(store);
    struct save *save;
    if (find_save(store, name, &save, NULL) == 0)
        live_save(save)->load_mark = mark;
}

int tracked_discard(struct store *store, const char *name)
{
    CLAIM(claim, store);
    struct save *save;
    if (claim_save_and_top(&claim, name, &save, NULL) < 0)
        return 0;
    TRY(store_require_writable(store, NULL));
    TRY(top_remove(store, save, false));
    tell_top(store, name);
    return catalog_forget_save(live_catalog(store), save);
}

void tracked_note_made_anew(struct store *store, const char *name)
{
    STORE_LOCKED(store);
    struct catalog *catalog = live_catalog(store);
    struct save *save;
    if (find_save(store, name, &save, NULL) == 0)
        inheritance_record(catalog, save, &(struct inheritance){.end = catalog->next_tree});
}

bool tracked_has_lineage(struct store *store, const char *name)
{
    STORE_LOCKED(store);
    struct save *save;
    return find_save(store, name, &save, NULL) == 0 && save_last_state(save);
}

int tracked_break_lineage(struct store *store, const char *name)
{
    STORE_LOCKED(store);
    struct save *save;
    TRY(find_save(store, name, &save, NULL));
    return catalog_clear_lineage(live_catalog(store), save);
}
