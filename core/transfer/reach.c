#include "core/transfer/reach.h"

void reach_free(struct reach *reach)
{
    for (size_t i = 0; i < reach->written.count; i++)
        id_set_free(&reach->written.items[i].holders);
    ARRAY_FREE(&reach->written);
    id_set_free(&reach->written_keys);
    id_set_free(&reach->reached);
    id_set_free(&reach->too_far);
}

/* Adds the number of the bundle that a reader would take the blob from, if there is one. */
static int add_holder(const struct reach *reach, uint64_t key, struct id_set *holders)
{
    const struct remote *remote = reach->remote;
    const struct bundle *bundle = remote_lasting_holder(remote, key);
    if (bundle)
        return id_set_add(holders, bundle - bundle_at(remote, 0));
    size_t position = id_set_position(&reach->written_keys, key);
    for (size_t i = 0; position && i < reach->written.count; i++)
        if (position <= reach->written.items[i].keys_end)
            return id_set_add(holders, remote->bundles.count + i);
    return 0;
}

static int add_holders(const struct reach *reach, const struct bytes *bases, struct id_set *holders)
{
    for (struct reader keys = reader_of(bytes_view(bases)); keys.rest.size;)
        TRY(add_holder(reach, reader_fixed(&keys, 8), holders));
    return 0;
}

/* Adds the holders of a bundle's bases, and its size. */
static int follow(const struct reach *reach, size_t number, struct id_set *found, uint64_t *size)
{
    const struct remote *remote = reach->remote;
    if (number < remote->bundles.count) {
        *size += bundle_at(remote, number)->size;
        return add_holders(reach, &bundle_at(remote, number)->bases, found);
    }
    const struct written_bundle *written = reach->written.items + (number - remote->bundles.count);
    *size += written->size;
    return id_set_add_all(found, &written->holders);
}

bool reach_extend(struct reach *reach, uint64_t key, uint64_t limit)
{
    AUTO_IDS struct id_set found = {0};
    if (add_holder(reach, key, &found) <= 0 || id_set_has(&reach->too_far, found.items[0]))
        return false;
    uint64_t size = reach->size;
    for (size_t i = 0; i < found.count; i++) {
        if (id_set_has(&reach->reached, found.items[i]))
            continue;
        if (follow(reach, found.items[i], &found, &size) < 0 || size > limit) {
            id_set_add(&reach->too_far, found.items[0]);
            return false;
        }
    }
    reach->size = size;
    return id_set_add_all(&reach->reached, &found) >= 0;
}

int reach_end_bundle(struct reach *reach, const struct bundle *bundle, struct view keys)
{
    id_set_free(&reach->reached);
    id_set_free(&reach->too_far);
    reach->size = 0;
    TRY(id_set_decode(&reach->written_keys, keys));
    struct written_bundle written = {.keys_end = reach->written_keys.count, .size = bundle->size};
    TRY(ARRAY_ADD(&reach->written, &written));
    return add_holders(reach, &bundle->bases,
                       &reach->written.items[reach->written.count - 1].holders);
}
