/* Telling a save's activity what happens to its files. */
#include "core/live/state.h"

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
    struct view own = save_property(save, IGNORE_PROPERTY);
    return own.size ? own : save_property(catalog_top(&store->catalog), IGNORE_PROPERTY);
}

static bool is_ignored(const struct node *node, const struct save *save)
{
    struct view globs = save_ignored_globs(node->store, save);
    AUTO_BYTES struct bytes path = {0};
    return globs.size && node_path_below(node, live_save(save)->node, &path) == 0 &&
           path_is_listed(globs, (const char *)path.data);
}

int64_t live_quiet(const struct store *store)
{
    return store->options.quiet;
}

bool has_automatic_checkpoints(const struct store *store, const struct save *save)
{
    return save && save->tree != TOP_TREE && store->options.quiet && !live_save(save)->tracked;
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
    activity_note(&live_save(save)->activity, store->options.quiet, &event);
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
    if (save->removed || live_save(save)->tracked)
        return NEVER;
    return activity_due(&live_save(save)->activity, store->options.quiet);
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
