/* Taking replicas. updates.c has the steps of a pull. */
#include "core/saves/replicas.h"

#include "core/base/array.h"
#include "core/catalog/settings.h"
#include "core/saves/replica_steps.h"
#include "core/saves/shared_settings.h"

static int order_sequences(const void *a, const void *b)
{
    const struct checkpoint *left = a, *right = b;
    return order_of(left->sequence, right->sequence);
}

void checkpoint_list_sort(struct checkpoint_list *list)
{
    ARRAY_SORT(list, order_sequences);
}

size_t checkpoint_list_position(const struct checkpoint_list *list, int64_t sequence)
{
    struct checkpoint wanted = {.sequence = sequence};
    return array_lower_bound(&wanted, list->items, list->count, sizeof wanted, order_sequences);
}

const struct checkpoint *checkpoint_list_find(const struct checkpoint_list *list, int64_t sequence)
{
    size_t position = checkpoint_list_position(list, sequence);
    bool is_there = position < list->count && list->items[position].sequence == sequence;
    return is_there ? list->items + position : NULL;
}

int root_digest(const struct entry *root, int64_t *digest)
{
    AUTO_BYTES struct bytes bytes = {0};
    entry_encode(&bytes, root);
    /* The catalog stores it as it does a time, so it must not pass CATALOG_TIME_MAX. */
    *digest = (int64_t)(hash_short(bytes_view(&bytes), 0) >> 2);
    return bytes_status(&bytes);
}

/* Changes when the save has something new to push. Thinning removes automatic checkpoints, which is
 * nothing to push, so only the newest of those counts. */
static uint64_t fingerprint_of(const struct save *save, int64_t digest)
{
    uint64_t fingerprint = hash_short(view_of_string(save->name), digest);
    for (size_t i = 0; i < checkpoint_count(save); i++) {
        const struct checkpoint *checkpoint = checkpoint_of(save, i);
        if (checkpoint->kind == CHECKPOINT_NAMED || checkpoint == checkpoint_newest(save))
            fingerprint =
                hash_short(view_of_string(checkpoint->name), fingerprint + checkpoint->sequence);
        if (timed_has_changes(&checkpoint->properties))
            fingerprint = hash_short(bytes_view(&checkpoint->properties), fingerprint);
    }
    return fingerprint;
}

static int describe(struct store *store, struct save *save, struct replica *replica)
{
    replica->tree = save->tree;
    replica->removed = save->removed;
    replica->is_excluded = !catalog_setting(live_catalog(store), save, SETTING_PUSH);
    replica->stuck = save->removed ? 0 : live_whole_root(store, save, &replica->root);
    if (save->removed || replica->stuck)
        replica->root = save->root;
    name_copy(&replica->name, save->name);
    const struct checkpoint *prev = checkpoint_with_tree(save, save->prev);
    name_copy(&replica->prev, prev ? prev->name : "");

    int64_t digest;
    TRY(root_digest(&replica->root, &digest));
    replica->state = save_last_state(save);
    replica->changed = !replica->state || digest != save->synced_digest;
    replica->has_merged = replica->state && save->synced_digest == DIGEST_OF_NOTHING;
    TRY(shared_settings_list(store, save, &replica->settings));
    TRY(parentage_copy(&replica->parentage, &save->parentage));
    replica->fingerprint = fingerprint_of(save, digest);
    if (timed_has_changes(&replica->settings))
        replica->fingerprint = hash_short(bytes_view(&replica->settings), replica->fingerprint);
    for (size_t i = 0; i < lineage_count(save); i++)
        TRY(ARRAY_ADD(&replica->lineage, &(uint64_t){lineage_state(save, i)}));
    bytes_put(&replica->properties, save->properties.data, save->properties.size);
    return bytes_status(&replica->properties);
}

/* The first tree after this one that a save has, or TOP_TREE. */
static uint32_t next_save_tree(const struct catalog *catalog, uint32_t after)
{
    for (size_t i = 1; i < catalog_save_count(catalog); i++)
        if (catalog_save(catalog, i)->tree > after)
            return catalog_save(catalog, i)->tree;
    return TOP_TREE;
}

int replicas_take(struct store *store, struct replicas *replicas)
{
    replicas_free(replicas);
    CLAIM(claim, store);
    const struct catalog *catalog = live_catalog(store);
    for (uint32_t tree = next_save_tree(catalog, TOP_TREE); tree != TOP_TREE;
         tree = next_save_tree(catalog, tree)) {
        claim_tree(&claim, tree);
        struct save *save = catalog_find_tree(catalog, tree);
        if (!save)
            continue;
        TRY(ARRAY_ADD(replicas, &(struct replica){0}));
        TRY(describe(store, save, replicas->items + replicas->count - 1));
    }
    replicas->next_file_id = live_next_id(store);
    replicas->read_only = store_is_read_only(store);
    return 0;
}

static void forget_history(struct replica *replica)
{
    checkpoint_list_free(&replica->checkpoints);
    checkpoint_list_free(&replica->dropped);
    id_set_free(&replica->deleted);
}

void replicas_free(struct replicas *replicas)
{
    for (size_t i = 0; i < replicas->count; i++) {
        struct replica *replica = replicas->items + i;
        free(replica->lineage.items);
        bytes_free(&replica->properties);
        bytes_free(&replica->settings);
        parentage_free(&replica->parentage);
        forget_history(replica);
    }
    free(replicas->items);
    *replicas = (struct replicas){0};
}

int replica_find_save(struct store *store, const struct replica *replica, struct save **save)
{
    *save = catalog_find_tree(live_catalog(store), replica->tree);
    return *save ? 0 : -EAGAIN;
}

int replica_take_history(struct store *store, struct replica *replica)
{
    forget_history(replica);
    STORE_LOCKED(store);
    struct save *save;
    TRY(replica_find_save(store, replica, &save));
    for (size_t i = 0; i < checkpoint_count(save); i++)
        TRY(checkpoint_list_add(&replica->checkpoints, checkpoint_of(save, i)));
    for (size_t i = 0; i < dropped_count(save); i++)
        TRY(checkpoint_list_add(&replica->dropped, dropped_of(save, i)));
    checkpoint_list_sort(&replica->dropped);
    return id_set_add_all(&replica->deleted, &save->deleted);
}

struct replica *replica_named(const struct replicas *replicas, const char *name, bool removed)
{
    for (size_t i = 0; i < replicas->count; i++) {
        struct replica *replica = replicas->items + i;
        if (replica->removed == removed && strcmp(replica->name.text, name) == 0)
            return replica;
    }
    return NULL;
}

const struct checkpoint *replica_checkpoint(const struct replica *replica, int64_t sequence)
{
    return checkpoint_list_find(&replica->checkpoints, sequence);
}

bool replica_went_through(const struct replica *replica, uint64_t state)
{
    for (size_t i = 0; i < replica->lineage.count; i++)
        if (replica->lineage.items[i] == state)
            return true;
    return false;
}

struct view replica_property(const struct replica *replica, const char *key)
{
    return properties_find(&replica->properties, view_of_string(key));
}

uint64_t replica_last_unrecorded_state(const struct replica *replica)
{
    struct reader stored = reader_of(replica_property(replica, UNRECORDED_KEY));
    return stored.rest.size ? reader_fixed(&stored, 8) : replica->state;
}

int save_add_state(struct store *store, struct save *save, uint64_t state, int64_t digest)
{
    struct catalog *catalog = live_catalog(store);
    if (!save_property(save, UNRECORDED_KEY).size) {
        AUTO_BYTES struct bytes last = {0};
        bytes_put_fixed(&last, save_last_state(save), 8);
        TRY(bytes_status(&last));
        TRY(catalog_set_property(catalog, save, UNRECORDED_KEY, bytes_view(&last)));
    }
    return catalog_add_state(catalog, save, state, digest);
}

int replica_portable_properties(const struct replica *replica, struct bytes *properties)
{
    static const char *const keys[] = {NOISE_PROPERTY, ORIGIN_KEY};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        TRY(properties_set(properties, view_of_string(keys[i]),
                           replica_property(replica, keys[i])));
    return 0;
}

int replica_present_state(const struct replica *replica, uint64_t *state)
{
    int64_t digest;
    TRY(root_digest(&replica->root, &digest));
    *state = replica->state;
    if (replica->changed)
        *state = hash_short(view_of_string(replica->name.text), *state * 31 + (uint64_t)digest);
    return 0;
}

int replica_record_state(struct store *store, const struct replica *replica, uint64_t state)
{
    int64_t digest;
    TRY(root_digest(&replica->root, &digest));
    STORE_LOCKED(store);
    struct save *save;
    TRY(replica_find_save(store, replica, &save));
    return save_add_state(store, save, state, digest);
}

int replica_set_property(struct store *store, struct replica *replica, const char *key,
                         struct view value)
{
    if (replica)
        TRY(properties_set(&replica->properties, view_of_string(key), value));
    STORE_LOCKED(store);
    struct save *save = catalog_top(live_catalog(store));
    if (replica)
        TRY(replica_find_save(store, replica, &save));
    if (store_is_read_only(store))
        return 0;
    return catalog_set_property(live_catalog(store), save, key, value);
}

int replicas_commit(struct store *store)
{
    return live_commit(store, COMMIT_MIRROR);
}
