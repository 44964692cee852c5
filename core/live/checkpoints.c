/* Taking and dropping checkpoints. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "core/file_roles.h"
#include "core/history/retention.h"
#include "core/history/times.h"
#include "core/live/state.h"

bool checkpoint_name_is_legal(const char *name)
{
    return name_is_legal(view_of_string(name)) && strcmp(name, CONTROL_NAME) != 0 &&
           strcmp(name, FROZEN_NAME) != 0;
}

int checkpoint_holding(struct store *store, const struct save *save, const struct entry *root,
                       struct checkpoint **holder)
{
    struct checkpoint *parent = checkpoint_with_sequence(save, save->parentage.parent);
    int same =
        parent ? OUTSIDE_LOCK(store, entry_equivalent(&store->blobs, &parent->root, root)) : 0;
    TRY(same);
    *holder = same ? parent : NULL;
    return 0;
}

static void make_up_name(const struct save *save, enum checkpoint_kind kind, int64_t time,
                         char name[NAME_SIZE])
{
    static const char *const prefixes[] = {"save", "auto", "undo"};
    struct tm local = os_local_time(time);
    char stamp[32];
    strftime(stamp, sizeof stamp, "%Y%m%d-%H%M%S", &local);
    int length = snprintf(name, NAME_SIZE, "%s-%s", prefixes[kind], stamp);
    unsigned long highest = 0;
    for (size_t i = 0; i < checkpoint_count(save); i++) {
        const char *other = checkpoint_of(save, i)->name;
        if (strncmp(other, name, length) != 0)
            continue;
        /* The first name that is made up within one second has no number after it. */
        unsigned long number = other[length] ? strtoul(other + length + 1, NULL, 10) : 1;
        highest = greatest(highest, number);
    }
    if (highest)
        snprintf(name + length, NAME_SIZE - length, "-%lu", highest + 1);
}

void checkpoint_free_name(const struct save *save, const struct save *other, const char *name,
                          char free_name[NAME_SIZE])
{
    snprintf(free_name, NAME_SIZE, "%s", name);
    for (unsigned number = 1;
         checkpoint_named(save, free_name) || (other && checkpoint_named(other, free_name));
         number++)
        snprintf(free_name, NAME_SIZE, "%.240s~%u", name, number);
}

bool save_may_be_thinned(const struct store *store, const struct save *save)
{
    if (save->removed || checkpoint_count(save) < 2)
        return false;
    return checkpoint_count(save) > AUTOMATIC_CHECKPOINTS_MAX ||
           catalog_has_schedule(&store->catalog, save);
}

int64_t checkpoint_highest_sequence(const struct save *save)
{
    const struct checkpoint *newest = checkpoint_newest(save);
    int64_t highest = newest ? newest->sequence : 0;
    for (size_t i = 0; i < dropped_count(save); i++)
        highest = (int64_t)greatest(highest, dropped_of(save, i)->sequence);
    return highest;
}

int checkpoint_keep_replaced(struct store *store, struct save *save, uint32_t tree)
{
    char name[NAME_SIZE];
    struct checkpoint model = *checkpoint_with_tree(save, tree);
    bool has_note = note_in(&model.properties).size;
    model.kind = has_note ? CHECKPOINT_NAMED : CHECKPOINT_AUTOMATIC;
    model.name = name;
    model.sequence--;
    if (times_agree(model.sequence, model.time))
        model.time = model.sequence;
    /* The machine that replaced it has made the copy, and may not have known of the note. */
    const struct checkpoint *copy = checkpoint_with_sequence(save, model.sequence);
    if (copy && entry_identical(&copy->root, &model.root))
        TRY(catalog_merge_checkpoint_properties(&store->catalog, save, copy, &model.properties));
    if (copy || (!has_note && !has_automatic_checkpoints(store, save)))
        return 0;
    make_up_name(save, model.kind, model.time, name);
    return catalog_add_checkpoint(&store->catalog, save, &model);
}

int checkpoint_add(struct store *store, struct save *save, const char *name,
                   enum checkpoint_kind kind, const struct entry *root,
                   const struct parentage *parentage)
{
    struct catalog *catalog = &store->catalog;
    char chosen[NAME_SIZE];
    struct checkpoint model = {.kind = kind,
                               .time = live_wall(store),
                               .root = *root,
                               .name = chosen,
                               .parentage = *parentage};
    model.sequence = times_next_sequence(checkpoint_highest_sequence(save), model.time);
    if (times_agree(model.sequence, model.time))
        model.time = model.sequence;
    if (name)
        snprintf(chosen, sizeof chosen, "%s", name);
    else
        make_up_name(save, kind, model.time, chosen);

    const struct checkpoint *namesake = name ? checkpoint_named(save, name) : NULL;
    uint32_t replaced = namesake ? namesake->tree : 0;
    if (replaced)
        TRY(checkpoint_keep_replaced(store, save, replaced));
    uint32_t tree = catalog->next_tree;
    TRY(catalog_add_checkpoint(catalog, save, &model));
    int error = replaced ? checkpoint_drop(store, save, checkpoint_with_tree(save, replaced)) : 0;
    if (error) {
        catalog_delete_checkpoint(catalog, save, tree);
        return error;
    }
    if (save_may_be_thinned(store, save))
        live_schedule_thinning(store, live_steady(store) + MINUTE);
    return 0;
}

int checkpoint_spare(struct store *store, struct save *save, const struct checkpoint *checkpoint,
                     int64_t since)
{
    if (checkpoint->kind == CHECKPOINT_NAMED || checkpoint->spared_at >= since)
        return 0;
    return catalog_set_times(&store->catalog, save, checkpoint->tree, checkpoint->time, since);
}

/* An area in mid-write is not in the checkpoint, so its version stays open. */
static int settle_open_areas(struct store *store, const struct save *save)
{
    for_each_area (link, store) {
        struct area *area = list_item(link, struct area, link);
        if (area->writers && !area->mid_write_ends && node_save(area->node) == save)
            TRY(area_settle(area));
    }
    return 0;
}

int checkpoint_take(struct store *store, struct save *save, const char *name,
                    enum checkpoint_kind kind, struct checkpoint **taken)
{
    if (name && !checkpoint_name_is_legal(name))
        return -EINVAL;
    int lost = kind == CHECKPOINT_NAMED ? live_save(save)->lost_write : 0;
    if (lost) {
        live_save(save)->lost_write = 0;
        return lost;
    }
    struct entry root;
    struct checkpoint *holder = NULL;
    TRY(live_whole_root(store, save, &root));
    bool is_optional = kind == CHECKPOINT_AUTOMATIC && !name;
    if (is_optional)
        TRY(checkpoint_holding(store, save, &root, &holder));
    if (!is_optional || (!holder && root.names)) {
        if (kind != CHECKPOINT_UNDO)
            TRY(settle_open_areas(store, save));
        TRY(checkpoint_add(store, save, name, kind, &root, &save->parentage));
        holder = checkpoint_newest(save);
        TRY(catalog_set_parentage(&store->catalog, save, 0,
                                  &(struct parentage){.parent = holder->sequence}));
        if (kind == CHECKPOINT_NAMED) {
            TRY(catalog_set_prev(&store->catalog, save, holder->tree));
            TRY(catalog_end_removals(&store->catalog, save));
        }
    }
    /* An empty save gets no checkpoint, so thinning cannot see that the files of the newest one
     * were deleted. That one is spared here instead. */
    if (!root.names && checkpoint_newest(save) && checkpoint_newest(save)->root.names)
        TRY(checkpoint_spare(store, save, checkpoint_newest(save), live_wall(store)));
    live_note_checkpoint(store, save);
    if (taken)
        *taken = holder;
    return 0;
}

void checkpoint_hide(struct save *save, const char *name)
{
    struct node *checkpoints =
        live_save(save)->node ? node_cached(live_save(save)->node, CHECKPOINTS_NAME) : NULL;
    struct node *shown = checkpoints ? node_cached(checkpoints, name) : NULL;
    if (shown)
        node_kill(shown);
}

int checkpoint_add_foreign(struct store *store, struct save *save, const char *name,
                           const struct entry *root)
{
    return checkpoint_add(store, save, name, CHECKPOINT_NAMED, root, &(struct parentage){0});
}

/* With no time, it goes for good. */
static int take_away(struct store *store, struct save *save, const struct checkpoint *checkpoint,
                     int64_t dropped_at)
{
    debug_assert(save->removed || claims_are_mine(store, save->tree));
    char name[NAME_SIZE];
    snprintf(name, sizeof name, "%s", checkpoint->name);
    bool may_hold_next = checkpoint->sequence == save->parentage.parent;
    if (!dropped_at)
        TRY(catalog_delete_checkpoint(&store->catalog, save, checkpoint->tree));
    else
        TRY(catalog_drop_checkpoint(&store->catalog, save, checkpoint->tree, dropped_at));
    if (may_hold_next)
        live_save(save)->covered = false;
    checkpoint_hide(save, name);
    return 0;
}

int checkpoint_drop_at(struct store *store, struct save *save, const struct checkpoint *checkpoint,
                       int64_t time)
{
    /* If keep_as_automatic made a copy of this checkpoint, the copy becomes the parent of its
     * children. */
    const struct checkpoint *twin = checkpoint_with_sequence(save, checkpoint->sequence - 1);
    if (twin && twin->parentage.parent == checkpoint->parentage.parent)
        TRY(catalog_set_parentage(&store->catalog, save, checkpoint->tree,
                                  &(struct parentage){.parent = twin->sequence}));
    TRY(take_away(store, save, checkpoint, time > 0 ? time : 1));
    live_schedule_thinning(store, expiry_due(store, save, time));
    return 0;
}

int checkpoint_drop(struct store *store, struct save *save, const struct checkpoint *checkpoint)
{
    return checkpoint_drop_at(store, save, checkpoint, live_wall(store));
}

int checkpoint_delete(struct store *store, struct save *save, const struct checkpoint *checkpoint)
{
    return take_away(store, save, checkpoint, 0);
}

static pid_t last_writer_of(const struct area *area)
{
    pid_t pid = 0;
    list_for_each (link, &area->handles)
        if (list_item(link, struct handle, link)->access != O_RDONLY)
            pid = list_item(link, struct handle, link)->pid;
    return pid;
}

int save_find_writer(struct store *store, const struct save *save, const char *below,
                     struct bytes *path, pid_t *pid)
{
    size_t length = strlen(below);
    list_for_each (link, &store->areas) {
        const struct area *area = list_item(link, struct area, link);
        if (!area->writers || node_save(area->node) != save)
            continue;
        bytes_rewind(path, 0);
        TRY(node_path_below(area->node, live_save(save)->node, path));
        const char *text = (const char *)path->data;
        if (!length || path_goes_with(text, below) ||
            (has_prefix(text, below) && text[length] == '/')) {
            *pid = last_writer_of(area);
            return 1;
        }
    }
    return 0;
}
