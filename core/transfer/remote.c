#include "core/transfer/remote.h"

#include "core/base/array.h"

static int add_bundle(struct remote *remote, struct view contents)
{
    struct bundle bundle;
    struct view keys;
    TRY(keys_decode(contents, &bundle, &keys));
    bundle.keys_name = hash_blob(contents, 0);
    const struct remote_object *data =
        inventory_find(&remote->listing, object_name(bundle.name, DATA_SUFFIX).text);
    if (!data || data->size != bundle.size)
        bundle.health = BUNDLE_LOST;

    struct remote_blob blob = {.rank = bundle.rank, .bundle = remote->bundles.count};
    if (ARRAY_ADD(&remote->bundles, &bundle) < 0) {
        bytes_free(&bundle.bases);
        return -ENOMEM;
    }
    remote->next_rank = greatest(remote->next_rank, bundle.rank + 1);
    for (struct reader reader = reader_of(keys); reader.rest.size;) {
        blob.key = reader_fixed(&reader, 8);
        TRY(ARRAY_ADD(&remote->blobs, &blob));
    }
    return 0;
}

static int add_manifest(struct remote *remote, struct view contents)
{
    struct manifest manifest;
    int error = manifest_decode(contents, &manifest);
    manifest.name = hash_blob(contents, 0);
    if (!error)
        error = ARRAY_ADD(&remote->manifests, &manifest);
    if (error)
        manifest_free(&manifest);
    return error;
}

static int add_notice(struct remote *remote, struct view contents)
{
    struct notice notice;
    int error = notice_decode(contents, &notice);
    notice.id = hash_blob(contents, 0).key;
    if (!error)
        error = ARRAY_ADD(&remote->notices, &notice);
    if (error)
        notice_free(&notice);
    return error;
}

typedef int index_reader(struct remote *remote, struct view contents);

/* An upload that was cut short leaves an object that is not whole, and that nothing depends on. */
static int load_indexes(struct remote *remote, struct transfer *transfer, const char *suffix,
                        index_reader *add)
{
    for (size_t i = 0; i < remote->listing.count; i++) {
        const char *name = remote->listing.items[i].name;
        if (!name_has_suffix(name, suffix))
            continue;
        AUTO_BYTES struct bytes contents = {0};
        int error = object_load(remote->exchange, name, &contents);
        if (!error)
            error = add(remote, bytes_view(&contents));
        if (!is_damage(error) && error != -ENOENT) {
            TRY(error);
            continue;
        }
        /* It may be this copy that is damaged, so let the next mirror fetch it again. */
        remote->exchange->unlink(remote->exchange, name);
        TRY(name_list_add(&transfer->round.ignored, name));
    }
    return 0;
}

static int order_blobs(const void *a, const void *b)
{
    const struct remote_blob *left = a, *right = b;
    if (left->key != right->key)
        return order_of(left->key, right->key);
    return order_of(left->rank, right->rank);
}

static int order_manifests(const void *a, const void *b)
{
    const struct manifest *left = a, *right = b;
    if (left->time != right->time)
        return order_of(left->time, right->time);
    if (left->state != right->state)
        return order_of(left->state, right->state);
    return order_of(left->name.key, right->name.key);
}

int order_bundles(const void *a, const void *b)
{
    return order_of((*(const struct bundle *const *)a)->rank,
                    (*(const struct bundle *const *)b)->rank);
}

/* The blobs with this key start here, if there are any. */
static size_t first_blob(const struct remote *remote, uint64_t key)
{
    size_t count = remote->blobs.count;
    return array_lower_bound(&key, remote->blobs.items, count, sizeof(struct remote_blob),
                             order_uint64);
}

/* The bundle of the blob at that position, or NULL if the blob has another key. */
static const struct bundle *holder_at(const struct remote *remote, size_t position, uint64_t key)
{
    const struct remote_blob *blobs = remote->blobs.items;
    if (position == remote->blobs.count || blobs[position].key != key)
        return NULL;
    return bundle_at(remote, blobs[position].bundle);
}

const struct bundle *remote_bundle_with(const struct remote *remote, uint64_t key)
{
    const struct bundle *best = NULL;
    for (size_t i = first_blob(remote, key); holder_at(remote, i, key); i++) {
        const struct bundle *bundle = holder_at(remote, i, key);
        if (bundle->health == BUNDLE_SOUND)
            return bundle;
        if (bundle->health == BUNDLE_STRANDED && !best)
            best = bundle;
    }
    return best;
}

const struct bundle *remote_first_holder(const struct remote *remote, uint64_t key)
{
    return holder_at(remote, first_blob(remote, key), key);
}

const struct bundle *remote_lasting_holder(const struct remote *remote, uint64_t key)
{
    for (size_t i = first_blob(remote, key); holder_at(remote, i, key); i++)
        if (holder_at(remote, i, key)->lasts)
            return holder_at(remote, i, key);
    return NULL;
}

bool remote_holds(const struct remote *remote, uint64_t key)
{
    return remote_lasting_holder(remote, key) != NULL;
}

static void judge_bundle(const struct remote *remote, const struct id_set *going,
                         struct bundle *bundle)
{
    bool lasts = !id_set_has(going, bundle->name.key);
    struct reader bases = reader_of(bytes_view(&bundle->bases));
    while (bases.rest.size && bundle->health == BUNDLE_SOUND) {
        uint64_t key = reader_fixed(&bases, 8);
        const struct bundle *holder = remote_bundle_with(remote, key);
        if (!holder || holder->health != BUNDLE_SOUND || holder->rank >= bundle->rank)
            bundle->health = BUNDLE_STRANDED;
        holder = remote_lasting_holder(remote, key);
        lasts = lasts && holder && holder->rank < bundle->rank;
    }
    bundle->lasts = lasts && bundle->health == BUNDLE_SOUND;
}

/* In order of rank, so that a bundle is judged after all that it may lean on. */
int remote_find_lasting(struct remote *remote, const struct id_set *going)
{
    AUTO_ARRAY ARRAY(struct bundle *) order = {0};
    for (size_t i = 0; i < remote->bundles.count; i++)
        TRY(ARRAY_ADD(&order, (&(struct bundle *){bundle_at(remote, i)})));
    ARRAY_SORT(&order, order_bundles);
    for (size_t i = 0; i < order.count; i++)
        judge_bundle(remote, going, order.items[i]);
    return 0;
}

static size_t count_among(const struct id_set *ids, const struct id_set *among)
{
    size_t count = 0;
    for (size_t i = 0; i < ids->count; i++)
        count += id_set_has(among, ids->items[i]);
    return count;
}

/* A replacement has arrived if it is there, or has been replaced in its turn. */
static int find_notices_in_force(struct remote *remote)
{
    AUTO_IDS struct id_set arrived = {0};
    for (size_t i = 0; i < remote->manifests.count; i++)
        TRY(id_set_add(&arrived, remote->manifests.items[i].name.key));
    for (bool found_more = true; found_more;) {
        found_more = false;
        for (size_t i = 0; i < remote->notices.count; i++) {
            struct notice *notice = remote->notices.items + i;
            if (notice->is_in_force ||
                count_among(&notice->replacements, &arrived) < notice->replacements.count)
                continue;
            notice->is_in_force = found_more = true;
            TRY(id_set_add_all(&arrived, &notice->retired));
            TRY(id_set_add_all(&remote->retired_in_force, &notice->retired));
        }
    }
    return 0;
}

static int find_spent_notices(struct remote *remote)
{
    AUTO_IDS struct id_set listed = {0};
    for (size_t i = 0; i < remote->listing.count; i++)
        TRY(id_set_add(&listed, object_id(remote->listing.items[i].name)));
    for (size_t i = 0; i < remote->bundles.count; i++)
        TRY(id_set_add(&listed, bundle_at(remote, i)->name.key));
    for (size_t i = 0; i < remote->notices.count; i++)
        remote->notices.items[i].is_spent =
            !count_among(&remote->notices.items[i].retired, &listed);
    return 0;
}

static int heed_notices(struct remote *remote)
{
    if (!remote->notices.count)
        return 0;
    for (size_t i = 0; i < remote->notices.count; i++)
        TRY(id_set_add_all(&remote->retired, &remote->notices.items[i].retired));
    TRY(find_notices_in_force(remote));
    TRY(find_spent_notices(remote));
    size_t kept = 0;
    for (size_t i = 0; i < remote->manifests.count; i++) {
        struct manifest *manifest = remote->manifests.items + i;
        if (id_set_has(&remote->retired_in_force, manifest->name.key))
            manifest_free(manifest);
        else
            remote->manifests.items[kept++] = *manifest;
    }
    remote->manifests.count = kept;
    return 0;
}

static int load(struct remote *remote, struct transfer *transfer)
{
    TRY(inventory_read(&remote->listing, remote->exchange));
    TRY(load_indexes(remote, transfer, NOTICE_SUFFIX, add_notice));
    TRY(load_indexes(remote, transfer, KEYS_SUFFIX, add_bundle));
    TRY(load_indexes(remote, transfer, ROOT_SUFFIX, add_manifest));
    TRY(heed_notices(remote));
    ARRAY_SORT(&remote->blobs, order_blobs);
    ARRAY_SORT(&remote->manifests, order_manifests);
    TRY(remote_find_lasting(remote, &remote->retired));
    return games_gather(remote);
}

int exchange_disk_open(const char *path, struct disk *lent, struct disk **disk, struct fault *fault)
{
    *disk = lent;
    return lent ? 0 : disk_open_directory(path, false, disk, fault);
}

int remote_open(struct remote *remote, struct transfer *transfer, struct fault *fault)
{
    *remote = (struct remote){0};
    TRY(exchange_disk_open(transfer->exchange, transfer->lent, &remote->exchange, fault));
    int error = load(remote, transfer);
    if (error == -EPROTONOSUPPORT)
        return fail(fault, error, "the remote was written by a newer tractfs; upgrade this one");
    if (error)
        return fail(fault, error, "cannot read %s: %s", transfer->exchange, strerror(-error));
    return 0;
}

void remote_close(struct remote *remote)
{
    for (size_t i = 0; i < remote->bundles.count; i++)
        bytes_free(&bundle_at(remote, i)->bases);
    for (size_t i = 0; i < remote->manifests.count; i++)
        manifest_free(remote->manifests.items + i);
    for (size_t i = 0; i < remote->games.count; i++)
        remote_game_free(remote->games.items + i);
    ARRAY_FREE(&remote->bundles);
    ARRAY_FREE(&remote->blobs);
    free(remote->manifests.items);
    free(remote->games.items);
    inventory_free(&remote->listing);
    for (size_t i = 0; i < remote->notices.count; i++)
        notice_free(remote->notices.items + i);
    free(remote->notices.items);
    id_set_free(&remote->retired);
    id_set_free(&remote->retired_in_force);
    if (remote->exchange)
        remote->exchange->destroy(remote->exchange);
}
