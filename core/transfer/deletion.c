/* Which retired objects a prune deletes now.
 *
 * A notice's grace runs from when this store first saw it, by this machine's clock alone. Another
 * machine's clock may be wrong, and a file's time may be that of any copy. */
#include "core/transfer/prune.h"

static int64_t due_time(const struct pairing *pairing, const struct notice *notice)
{
    return (int64_t)least(notice->seen_at + (uint64_t)pairing->transfer->grace, CATALOG_TIME_MAX);
}

static bool has_waited(const struct pairing *pairing, const struct notice *notice)
{
    return !pairing->transfer->grace ||
           due_time(pairing, notice) <= store_wall_time(pairing->store);
}

int deletion_list_due(const struct pairing *pairing, struct id_set *due)
{
    for (size_t i = 0; i < pairing->remote.notices.count; i++) {
        const struct notice *notice = pairing->remote.notices.items + i;
        if (notice->is_in_force && has_waited(pairing, notice))
            TRY(id_set_add_all(due, &notice->retired));
    }
    return 0;
}

/* If a notice's deletion arrived before that of its objects, a push would count on them again. */
static int add_finished_notices(const struct pairing *pairing, struct id_set *due)
{
    for (size_t i = 0; i < pairing->remote.notices.count; i++) {
        const struct notice *notice = pairing->remote.notices.items + i;
        bool goes_with_objects = notice->is_in_force && !pairing->transfer->grace;
        if (goes_with_objects || (notice->is_spent && has_waited(pairing, notice)))
            TRY(id_set_add(due, notice->id));
    }
    return 0;
}

/* Lists the objects with those ids and the keys of such data, each before those that it needs. */
static int list_objects(const struct remote *remote, const struct id_set *ids,
                        struct inventory *objects)
{
    static const char *const order[] = {ROOT_SUFFIX, KEYS_SUFFIX, DATA_SUFFIX, NOTICE_SUFFIX};
    AUTO_IDS struct id_set keys = {0};
    for (size_t i = 0; i < remote->bundles.count; i++)
        if (id_set_has(ids, bundle_at(remote, i)->name.key))
            TRY(id_set_add(&keys, bundle_at(remote, i)->keys_name.key));
    for (size_t kind = 0; kind < COUNT_OF(order); kind++) {
        for (size_t i = 0; i < remote->listing.count; i++) {
            const struct remote_object *object = remote->listing.items + i;
            uint64_t id = object_id(object->name);
            if ((id_set_has(ids, id) || id_set_has(&keys, id)) &&
                name_has_suffix(object->name, order[kind]))
                TRY(inventory_add(objects, object->name, object->size, object->time));
        }
    }
    return 0;
}

static int name_objects(const struct remote *remote, const struct id_set *ids,
                        struct name_list *names)
{
    AUTO(inventory_free) struct inventory objects = {0};
    TRY(list_objects(remote, ids, &objects));
    for (size_t i = 0; i < objects.count; i++)
        TRY(name_list_add(names, objects.items[i].name));
    return 0;
}

/* The manifests that prunes wrote, and each bundle that takes over a blob from one that goes. */
static int list_replacements(const struct remote *remote, const struct id_set *due,
                             struct id_set *replacements)
{
    for (size_t i = 0; i < remote->manifests.count; i++)
        if (manifest_property(remote->manifests.items + i, PRUNED_KEY).size)
            TRY(id_set_add(replacements, remote->manifests.items[i].name.key));
    for (size_t i = 0; i < remote->blobs.count; i++) {
        const struct remote_blob *blob = remote->blobs.items + i;
        if (!id_set_has(due, bundle_at(remote, blob->bundle)->name.key))
            continue;
        const struct bundle *heir = remote_lasting_holder(remote, blob->key);
        if (heir)
            TRY(id_set_add(replacements, heir->name.key));
    }
    return 0;
}

static int describe_waiting(const struct pairing *pairing, const struct id_set *due,
                            struct round *round)
{
    const struct remote *remote = &pairing->remote;
    AUTO_IDS struct id_set waiting = {0};
    AUTO(inventory_free) struct inventory objects = {0};
    for (size_t i = 0; i < remote->notices.count; i++) {
        const struct notice *notice = remote->notices.items + i;
        if (!notice->is_in_force || notice->is_spent || has_waited(pairing, notice))
            continue;
        round->pending_until = (int64_t)greatest(round->pending_until, due_time(pairing, notice));
        for (size_t at = 0; at < notice->retired.count; at++)
            if (!id_set_has(due, notice->retired.items[at]))
                TRY(id_set_add(&waiting, notice->retired.items[at]));
    }
    TRY(list_objects(remote, &waiting, &objects));
    round->pending_bytes = inventory_size(&objects);
    return 0;
}

int deletion_order(struct pairing *pairing)
{
    const struct remote *remote = &pairing->remote;
    struct round *round = &pairing->transfer->round;
    AUTO_IDS struct id_set due = {0}, replacements = {0};
    TRY(deletion_list_due(pairing, &due));
    TRY(describe_waiting(pairing, &due, round));
    if (due.count)
        TRY(list_replacements(remote, &due, &replacements));
    TRY(name_objects(remote, &replacements, &round->replacements));
    TRY(add_finished_notices(pairing, &due));
    TRY(name_objects(remote, &due, &round->objects));
    round->motion = MOTION_DELETE;
    round->done = true;
    TRY(ledger_store(pairing, NULL));
    return replicas_commit(pairing->store);
}
