/* What a store remembers of each remote, in its properties. They grow with the number of saves, and
 * not with their history. Losing any of it is harmless: a pull then fetches more, and a prune drops
 * less or waits longer. */
#include <inttypes.h>
#include <stdio.h>

#include "core/transfer/pairing.h"
#include "core/trash.h"

struct name ledger_key(const char *what, const char *remote)
{
    struct name key;
    snprintf(key.text, sizeof key.text, "%s/%016" PRIx64, what,
             hash_short(view_of_string(remote), 0));
    return key;
}

static int load_ids(struct store *store, struct name key, struct id_set *ids)
{
    AUTO_BYTES struct bytes value = {0};
    TRY(property_get(store, NULL, key.text, &value));
    return id_set_decode(ids, bytes_view(&value));
}

int ledger_store_value(struct store *store, struct name key, const struct bytes *value)
{
    TRY(bytes_status(value));
    struct view fitting = {value->data, least(value->size, PROPERTY_VALUE_MAX)};
    return replica_set_property(store, NULL, key.text, fitting);
}

static int store_ids(struct store *store, struct name key, const struct id_set *ids)
{
    AUTO_BYTES struct bytes value = {0};
    id_set_encode(ids, &value);
    return ledger_store_value(store, key, &value);
}

/* A notice gets a second grace once its objects are deleted, since it has to outlast them. So it
 * then has another id. */
static uint64_t sighting_id(const struct notice *notice)
{
    return notice->is_spent ? ~notice->id : notice->id;
}

/* When this store first saw the notice. A time in the future, or from before the notice was
 * written, came from a wrong clock and counts as now. */
static int64_t time_of_sighting(struct view sightings, const struct notice *notice, int64_t now)
{
    for (struct reader reader = reader_of(sightings); reader.rest.size;) {
        uint64_t id = reader_fixed(&reader, 8);
        int64_t time = (int64_t)reader_varint(&reader, CATALOG_TIME_MAX);
        if (id == sighting_id(notice) && !reader.failed)
            return time > now || (time < notice->time && notice->time <= now) ? now : time;
    }
    return now;
}

static int load_sightings(struct pairing *pairing)
{
    AUTO_BYTES struct bytes sightings = {0};
    struct name key = ledger_key("notices", pairing->transfer->remote);
    TRY(property_get(pairing->store, NULL, key.text, &sightings));
    for (size_t i = 0; i < pairing->remote.notices.count; i++) {
        struct notice *notice = pairing->remote.notices.items + i;
        notice->seen_at =
            time_of_sighting(bytes_view(&sightings), notice, store_wall_time(pairing->store));
    }
    return 0;
}

static int store_sightings(struct pairing *pairing)
{
    AUTO_BYTES struct bytes sightings = {0};
    for (size_t i = 0; i < pairing->remote.notices.count; i++) {
        bytes_put_fixed(&sightings, sighting_id(pairing->remote.notices.items + i), 8);
        bytes_put_varint(&sightings, pairing->remote.notices.items[i].seen_at);
    }
    return ledger_store_value(pairing->store, ledger_key("notices", pairing->transfer->remote),
                              &sightings);
}

int ledger_read(struct store *store, const char *remote, struct ledger *ledger)
{
    TRY(load_ids(store, ledger_key("seen", remote), &ledger->seen));
    return load_ids(store, ledger_key("own", remote), &ledger->own);
}

int ledger_write(struct store *store, const char *remote, const struct ledger *ledger)
{
    TRY(store_ids(store, ledger_key("seen", remote), &ledger->seen));
    return store_ids(store, ledger_key("own", remote), &ledger->own);
}

int ledger_load(struct pairing *pairing)
{
    TRY(load_sightings(pairing));
    return ledger_read(pairing->store, pairing->transfer->remote, &pairing->ledger);
}

static int carry_over(const struct ledger *from, struct ledger *to, const struct manifest *manifest)
{
    uint64_t id = manifest->name.key;
    if (id_set_has(&from->seen, id) && manifest->is_head)
        TRY(id_set_add(&to->seen, id));
    if (id_set_has(&from->own, id) && manifest->is_head)
        TRY(id_set_add(&to->own, id));
    return 0;
}

void ledger_free(struct ledger *ledger)
{
    id_set_free(&ledger->seen);
    id_set_free(&ledger->own);
}

int ledger_store(struct pairing *pairing, const struct manifest_list *written)
{
    const struct remote *remote = &pairing->remote;
    const char *address = pairing->transfer->remote;
    AUTO(ledger_free) struct ledger kept = {0};
    for (size_t i = 0; i < remote->manifests.count; i++)
        TRY(carry_over(&pairing->ledger, &kept, remote->manifests.items + i));
    for (size_t i = 0; written && i < written->count; i++) {
        written->items[i]->is_head = true;
        TRY(carry_over(&pairing->ledger, &kept, written->items[i]));
    }
    TRY(store_sightings(pairing));
    return ledger_write(pairing->store, address, &kept);
}

int transfer_note_sent(struct store *store, const char *remote, const uint64_t *fingerprints,
                       size_t count)
{
    AUTO_REPLICAS struct replicas replicas = {0};
    AUTO_IDS struct id_set sent = {0};
    AUTO_IDS struct id_set current = {0};
    TRY(replicas_take(store, &replicas));
    TRY(load_ids(store, ledger_key("sent", remote), &sent));
    for (size_t i = 0; i < count; i++)
        TRY(id_set_add(&sent, fingerprints[i]));
    for (size_t i = 0; i < replicas.count; i++)
        if (id_set_has(&sent, replicas.items[i].fingerprint))
            TRY(id_set_add(&current, replicas.items[i].fingerprint));
    return store_ids(store, ledger_key("sent", remote), &current);
}

int transfer_unsent(struct store *store, const char *remote, struct name_list *saves)
{
    AUTO_REPLICAS struct replicas replicas = {0};
    AUTO_IDS struct id_set sent = {0};
    TRY(replicas_take(store, &replicas));
    TRY(load_ids(store, ledger_key("sent", remote), &sent));
    for (size_t i = 0; i < replicas.count; i++) {
        const struct replica *replica = replicas.items + i;
        if (!replica->removed && !replica->is_excluded && !save_is_trash(replica->name.text) &&
            !id_set_has(&sent, replica->fingerprint))
            TRY(name_list_add(saves, replica->name.text));
    }
    return 0;
}
