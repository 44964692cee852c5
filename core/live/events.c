/* Telling a save's activity what happens to its files. */
#include "core/live/state.h"

/* Longer than any program runs, yet safe to add to a time. */
#define AGES (50 * 365 * DAY)

static uint32_t hash_upward(uint32_t hash, const struct node *node)
{
    for (; !node->save; node = node->parent)
        hash = noise_name_hash(hash, view_of_string(node->name));
    return hash;
}

uint32_t node_path_hash(const struct node *node)
{
    return hash_upward(0, node);
}

uint32_t name_path_hash(const struct node *directory, const char *name)
{
    return hash_upward(noise_name_hash(0, view_of_string(name)), directory);
}

struct view save_ignored_globs(const struct store *store, const struct save *save)
{
    return catalog_own_or_store(&store->catalog, save, IGNORE_PROPERTY);
}

static bool is_ignored(const struct node *node, const struct save *save)
{
    struct view globs = save_ignored_globs(node->store, save);
    AUTO_BYTES struct bytes path = {0};
    return globs.size && node_path_below(node, live_save(save)->node, &path) == 0 &&
           path_is_listed(globs, (const char *)path.data);
}

static bool is_set(const struct store *store, const struct save *save, enum setting setting)
{
    return catalog_own_or_store(&store->catalog, save, catalog_setting_key(setting)).size;
}

/* NEVER if it is unlimited, or as good as that. */
static int64_t time_of(const struct store *store, const struct save *save, enum setting setting)
{
    uint64_t milliseconds = catalog_setting(&store->catalog, save, setting);
    return milliseconds < AGES / MILLISECOND ? (int64_t)milliseconds * MILLISECOND : NEVER;
}

int64_t live_quiet(const struct store *store, const struct save *save)
{
    if (!is_set(store, save, SETTING_AUTO))
        return store->options.quiet;
    int64_t quiet = time_of(store, save, SETTING_AUTO);
    return quiet == NEVER ? 0 : quiet;
}

static bool has_command(const struct store *store, const struct save *save, const char *key)
{
    struct view value = catalog_own_or_store(&store->catalog, save, key);
    return value.size && view_compare(value, view_of_string(NO_COMMAND)) != 0;
}

int64_t live_host_interval(const struct store *store, const struct save *save)
{
    bool has_commands =
        has_command(store, save, BEFORE_PROPERTY) || has_command(store, save, AFTER_PROPERTY);
    if (is_set(store, save, SETTING_INTERVAL) || (has_commands && live_quiet(store, save)))
        return time_of(store, save, SETTING_INTERVAL);
    return 0;
}

int64_t live_activity_due(const struct store *store, const struct save *save)
{
    int64_t quiet = live_quiet(store, save);
    if (!quiet)
        return NEVER;
    /* Under the host's interval a change is still owed its checkpoint when the store closes. */
    return activity_due(&live_save(save)->activity, quiet,
                        live_host_interval(store, save) ? AGES : RESTLESS_INTERVAL);
}

bool has_automatic_checkpoints(const struct store *store, const struct save *save)
{
    return save && save->tree != TOP_TREE && !live_save(save)->tracked && live_quiet(store, save);
}

static void note(struct node *node, struct file_event event)
{
    struct store *store = node->store;
    struct save *save = node_save(node);
    if (!has_automatic_checkpoints(store, save) || node->kind != NODE_LIVE)
        return;
    event.time = live_steady(store);
    event.path = node_path_hash(node);
    event.size = node->area ? node->area->size : node->entry.content.size;
    event.ignored = is_ignored(node, save);
    event.named_like_log = noise_is_named_like_log(node->name);
    event.in_mid_write = node->area && node->area->mid_write_ends;
    event.stays_open |= noise_name_stays_open(node->name);
    activity_note(&live_save(save)->activity, live_quiet(store, save), &event);
    live_schedule(store, checkpoint_due(store, save));
}

void live_note(struct node *node, enum file_event_kind kind)
{
    note(node, (struct file_event){.kind = kind});
}

void live_note_append(struct node *node, struct view data, bool opened_to_append)
{
    note(node, (struct file_event){.kind = FILE_APPENDED,
                                   .length = data.size,
                                   .is_text = noise_is_text(data),
                                   .stays_open = opened_to_append && !node->area->mid_write_ends});
}

void live_owe_checkpoint(struct store *store, struct save *save)
{
    if (!has_automatic_checkpoints(store, save))
        return;
    activity_note_change(&live_save(save)->activity, live_steady(store));
    live_schedule(store, checkpoint_due(store, save));
}

int64_t checkpoint_due(const struct store *store, const struct save *save)
{
    if (save->removed || live_save(save)->tracked || !live_save(save)->activity.unsaved_since)
        return NEVER;
    return live_activity_due(store, save);
}

void save_noise(const struct save *save, struct noise_set *noise)
{
    noise_decode(save_property(save, NOISE_PROPERTY), noise);
    activity_update_noise(&live_save(save)->activity, noise);
}

bool node_is_noise(const struct node *node)
{
    const struct save *save = node_save(node);
    struct noise_set noise;
    save_noise(save, &noise);
    return noise_has(&noise, node_path_hash(node)) || is_ignored(node, save);
}

void live_note_checkpoint(struct store *store, struct save *save)
{
    struct noise_set noise;
    AUTO_BYTES struct bytes encoded = {0};
    save_noise(save, &noise);
    noise_encode(&noise, &encoded);
    /* Without it, going back would only stop at a checkpoint that differs in noise. */
    if (!encoded.failed)
        catalog_set_property(&store->catalog, save, NOISE_PROPERTY, bytes_view(&encoded));
    activity_note_checkpoint(&live_save(save)->activity);
    live_save(save)->covered = true;
}
