/* A reader fetches whole bundles, each with all that its bases are in. So that one state can be had
 * without the rest of its history:
 *   1. When a long history is written whole, its newest state goes first, and so leans on no other.
 *   2. A bundle is about as large as the smallest state that it serves, within limits.
 *   3. A small state does without a base that would cost far more to fetch than the state itself.
 *      A large one takes any base: it has too many chunks to write whole again and again. */
#include "core/transfer/export.h"

#include "core/base/list.h"
#include "core/blobs/marks.h"
#include "core/blobs/relocate.h"
#include "core/index/walk.h"
#include "core/live/parts.h"
#include "core/shrink/inflation/sending.h"
#include "core/transfer/outsiders.h"
#include "core/transfer/reach.h"

#define BUNDLE_SIZE (16 * MIB)
#define SMALLEST_BUNDLE (256 * KIB)
#define ROUND_SIZE (8 * BUNDLE_SIZE)
#define SMALL_STATE MIB
/* A small state's bases may be in so many times the size of its bundles. */
#define REACH_FACTOR 4
/* Writing the newest state first costs up to its size, so it is for a history of so many times
 * that. */
#define LONG_HISTORY_FACTOR 4
#define GROUP_SIZE (2 * MIB)
#define LEVEL 6
/* No game waits for a prune, and what it writes stays for long. */
#define PRUNE_LEVEL 15
/* How far down a chain of deltas a base that the remote has is looked for. */
#define HOPS_MAX 6
/* No failure: it only ends the walk. */
#define ROUND_IS_FULL (-EXFULL)

enum export_mark {
    WALKED = 1,
    IN_BUNDLE = 2, /* in this one, or in an earlier one of this round */
    SENT = 4       /* in an earlier one */
};

struct exporter {
    struct walker walker;
    struct sender sender; /* of the chunks that are derived */
    struct outsiders outsiders;
    struct marks marks;
    struct remote *remote;
    struct transfer *transfer;
    struct similar similar; /* of the blobs in finished groups */
    struct compressor compressor;
    struct group groups[2]; /* chunks, and nodes */
    struct bundle bundle;
    struct bytes data, keys;
    struct reach reach;
    uint64_t state_span;  /* how large the bundles of the state that is being walked should be, */
    uint64_t bundle_span; /* and the least of that for the states in this bundle */
    uint64_t bytes, written;
};

static void exporter_free(struct exporter *exporter)
{
    sender_free(&exporter->sender);
    outsiders_free(&exporter->outsiders);
    marks_free(&exporter->marks);
    similar_destroy(&exporter->similar);
    compressor_free(&exporter->compressor);
    group_free(&exporter->groups[0]);
    group_free(&exporter->groups[1]);
    bytes_free(&exporter->bundle.bases);
    bytes_free(&exporter->data);
    bytes_free(&exporter->keys);
    reach_free(&exporter->reach);
}

static bool group_holds(const struct group *group, uint64_t key)
{
    for (size_t i = 0; i < group->members.count; i++)
        if (group->members.items[i].key == key)
            return true;
    return false;
}

static bool is_in_open_group(const struct exporter *exporter, uint64_t key)
{
    return group_holds(&exporter->groups[0], key) || group_holds(&exporter->groups[1], key);
}

static size_t group_size(const struct exporter *exporter)
{
    return least(GROUP_SIZE, 2 * exporter->bundle_span);
}

static int end_group(struct exporter *exporter, bool nodes)
{
    struct group *group = &exporter->groups[nodes];
    for (size_t i = 0; i < group->members.count; i++) {
        const struct member *member = group->members.items + i;
        struct slot slot;
        similar_add(&exporter->similar, &member->sketch,
                    blobs_find(exporter->walker.blobs, member->key, &slot));
        bytes_put_fixed(&exporter->keys, member->key, 8);
    }
    size_t start = exporter->data.size;
    int level = exporter->transfer->kind == TRANSFER_PRUNE ? PRUNE_LEVEL : LEVEL;
    TRY(group_encode(group, &exporter->compressor, nodes ? RECORD_NODES : 0, level,
                     &exporter->data));
    if (exporter->data.size > start)
        record_place(exporter->data.data + start, exporter->data.size - start,
                     (struct place){0, start});
    return 0;
}

static int end_bundle(struct exporter *exporter)
{
    TRY(end_group(exporter, false));
    TRY(end_group(exporter, true));
    if (!exporter->data.size)
        return 0;
    struct bundle *bundle = &exporter->bundle;
    TRY(bytes_status(&exporter->keys));
    TRY(bytes_status(&bundle->bases));
    TRY(bundle_write(exporter->remote, exporter->transfer, bundle, &exporter->data,
                     bytes_view(&exporter->keys)));
    for (struct reader keys = reader_of(bytes_view(&exporter->keys)); keys.rest.size;)
        TRY(marks_add(&exporter->marks, reader_fixed(&keys, 8), SENT));
    TRY(reach_end_bundle(&exporter->reach, bundle, bytes_view(&exporter->keys)));
    exporter->written += exporter->data.size + exporter->keys.size + bundle->bases.size;
    exporter->bundle_span = exporter->state_span;
    bytes_rewind(&exporter->data, 0);
    bytes_rewind(&exporter->keys, 0);
    bytes_rewind(&bundle->bases, 0);
    bundle->features = 0;
    return 0;
}

/* Makes the blob a base of the group, where it can be one. Returns whether the remote will have it
 * by the time that it reads this group. */
static bool offer_base(struct exporter *exporter, struct group *group, uint64_t key)
{
    unsigned flags = marks_get(&exporter->marks, key);
    bool elsewhere = flags & SENT || remote_holds(exporter->remote, key);
    if (!elsewhere && !(flags & IN_BUNDLE))
        return false;
    AUTO_BLOB struct blob base = {0};
    struct slot slot;
    /* A derived chunk is slow to read. */
    if (!blobs_find(exporter->walker.blobs, key, &slot) || slot_is_derived(&slot))
        return true;
    if (group_has_base(group, key) || group_is_full(group, group_size(exporter)))
        return true;
    /* A base must be in an earlier record. */
    if (!elsewhere && is_in_open_group(exporter, key))
        return true;
    if (elsewhere && exporter->bundle_span <= SMALL_STATE &&
        !reach_extend(&exporter->reach, key, REACH_FACTOR * exporter->bundle_span))
        return true;
    if (blobs_fetch(exporter->walker.blobs, key, &base) < 0)
        return true;
    group_add_base(group, key, base.data);
    if (elsewhere)
        bytes_put_fixed(&exporter->bundle.bases, key, 8);
    return true;
}

/* Offers the bases that the store chose, or theirs where the remote never saw them. */
static void offer_stored_bases(struct exporter *exporter, struct group *group, uint64_t key,
                               unsigned hops)
{
    AUTO_BYTES struct bytes head = {0};
    struct slot slot;
    struct record record;
    if (hops > HOPS_MAX || !blobs_find(exporter->walker.blobs, key, &slot))
        return;
    if (!slot_has_stored_bases(&slot) || slot_is_derived(&slot))
        return;
    if (packs_read_head(exporter->walker.blobs->packs, slot.place, &head, &record) < 0 ||
        record.bases.size / 8 > HINT_BASES)
        return;
    for (struct reader keys = reader_of(record.bases); keys.rest.size;) {
        uint64_t base = reader_fixed(&keys, 8);
        if (!offer_base(exporter, group, base))
            offer_stored_bases(exporter, group, base, hops + 1);
    }
}

static bool is_on_its_way(const struct exporter *exporter, uint64_t key)
{
    return remote_holds(exporter->remote, key) || marks_get(&exporter->marks, key) & IN_BUNDLE;
}

static int end_bundle_if_full(struct exporter *exporter)
{
    if (exporter->data.size + exporter->keys.size + exporter->bundle.bases.size >=
        exporter->bundle_span)
        TRY(end_bundle(exporter));
    return exporter->written < ROUND_SIZE ? 0 : ROUND_IS_FULL;
}

/* Call before adding a blob of the state that is being walked. */
static int suit_bundle_to_state(struct exporter *exporter)
{
    size_t open = exporter->groups[0].data.size + exporter->groups[1].data.size;
    bool is_empty = !open && !exporter->data.size;
    if (exporter->state_span < exporter->bundle_span / 2 &&
        exporter->data.size + open > exporter->state_span)
        TRY(end_bundle(exporter));
    exporter->bundle_span =
        is_empty ? exporter->state_span : least(exporter->bundle_span, exporter->state_span);
    return 0;
}

static int send_blob(struct exporter *exporter, uint64_t key, struct blob blob, bool node)
{
    struct blobs *blobs = exporter->walker.blobs;
    exporter->bytes += blob.data.size;
    TRY(progress_report(exporter->transfer->progress, "packing", exporter->bytes, 0));
    TRY(suit_bundle_to_state(exporter));
    struct group *group = &exporter->groups[node];
    offer_stored_bases(exporter, group, key, 0);
    struct sketch sketch = sketch_of(blob.data);
    struct resemblance found[SKETCH_FEATURES];
    struct slot like;
    if (similar_find(&exporter->similar, &sketch, found) && found[0].votes > 1 &&
        blobs_slot(blobs, found[0].slot, &like))
        offer_base(exporter, group, like.key);
    group_add_member(group, key, blob.data, &sketch);
    TRY(marks_add(&exporter->marks, key, IN_BUNDLE));
    if (group_is_full(group, group_size(exporter)))
        TRY(end_group(exporter, node));
    return end_bundle_if_full(exporter);
}

static int send(struct exporter *exporter, struct ref ref, bool node)
{
    struct slot slot;
    if (is_on_its_way(exporter, ref.key))
        return 0;
    if (!node && blobs_find(exporter->walker.blobs, ref.key, &slot) && slot_is_derived(&slot)) {
        int has_outsiders = outsiders_touch(&exporter->outsiders, &slot);
        TRY(has_outsiders);
        if (!has_outsiders)
            return sender_add(&exporter->sender, &slot);
    }
    AUTO_BLOB struct blob blob = {0};
    TRY(blobs_get(exporter->walker.blobs, ref, &blob));
    return send_blob(exporter, ref.key, blob, node);
}

static bool sender_has(struct sender *sender, uint64_t key)
{
    return is_on_its_way(list_item(sender, struct exporter, sender), key);
}

static int send_source(struct sender *sender, uint64_t key)
{
    AUTO_BLOB struct blob blob = {0};
    TRY(blobs_fetch(sender->blobs, key, &blob));
    return send_blob(list_item(sender, struct exporter, sender), key, blob, false);
}

static int send_inflated(struct sender *sender, struct view encoded, const struct record *record)
{
    struct exporter *exporter = list_item(sender, struct exporter, sender);
    TRY(suit_bundle_to_state(exporter));
    /* A base must be in an earlier record. */
    TRY(end_group(exporter, false));
    TRY(end_group(exporter, true));
    for (size_t i = 0; i < record->bases.size / 8; i++) {
        uint64_t base = record_base(record->bases, i);
        if ((marks_get(&exporter->marks, base) & (IN_BUNDLE | SENT)) != IN_BUNDLE)
            bytes_put_fixed(&exporter->bundle.bases, base, 8);
    }
    for (struct reader members = reader_of(record->members); members.rest.size;) {
        uint64_t key = member_decode(&members, record->type).key;
        bytes_put_fixed(&exporter->keys, key, 8);
        TRY(marks_add(&exporter->marks, key, IN_BUNDLE));
    }
    size_t start = exporter->data.size;
    bytes_put(&exporter->data, encoded.data, encoded.size);
    TRY(bytes_status(&exporter->data));
    record_place(exporter->data.data + start, encoded.size, (struct place){0, start});
    exporter->bundle.features |= FEATURE_BIT(FEATURE_INFLATED);
    return end_bundle_if_full(exporter);
}

static int send_leaf(struct walker *walker, struct ref ref, size_t needed)
{
    (void)needed;
    return send((struct exporter *)walker, ref, false);
}

static int send_node(struct walker *walker, struct ref ref)
{
    int before = marks_add(&((struct exporter *)walker)->marks, ref.key, WALKED);
    TRY(before);
    if (before & WALKED)
        return 0;
    TRY(send((struct exporter *)walker, ref, true));
    return 1;
}

static int send_state(struct exporter *exporter, const struct entry *root)
{
    exporter->state_span = least(greatest(root->content.size, SMALLEST_BUNDLE), BUNDLE_SIZE);
    /* The library's folders count their files, and are always read whole. */
    if (exporter->transfer->carries_removals)
        exporter->state_span = BUNDLE_SIZE;
    return walk_entry(&exporter->walker, root);
}

/* Adds up the store's records that a walk comes to, and ends it when they pass the limit. */
struct scales {
    struct walker walker;
    struct id_set nodes, records;
    uint64_t size, limit;
};

static void scales_free(struct scales *scales)
{
    id_set_free(&scales->nodes);
    id_set_free(&scales->records);
}

static int weigh_leaf(struct walker *walker, struct ref ref, size_t needed)
{
    (void)needed;
    struct scales *scales = (struct scales *)walker;
    struct slot slot;
    if (blobs_find(walker->blobs, ref.key, &slot) &&
        id_set_add(&scales->records, (uint64_t)slot.place.pack << 32 | slot.place.offset) > 0)
        scales->size += slot.length;
    return scales->size > scales->limit ? -EFBIG : 0;
}

static int weigh_node(struct walker *walker, struct ref ref)
{
    return id_set_add(&((struct scales *)walker)->nodes, ref.key);
}

static bool is_long_history(struct blobs *blobs, const struct entries *roots)
{
    uint64_t newest = greatest(roots->items[roots->count - 1].content.size, SMALLEST_BUNDLE);
    AUTO(scales_free)
    struct scales scales = {.walker = {.blobs = blobs, .enter = weigh_node, .leaf = weigh_leaf},
                            .limit = LONG_HISTORY_FACTOR * newest};
    /* Any damage is for the sending to report. */
    for (size_t i = 0; i < roots->count && scales.size <= scales.limit; i++)
        walk_entry(&scales.walker, roots->items + i);
    return scales.size > scales.limit;
}

static bool is_whole_history(const struct exporter *exporter, const struct entries *roots)
{
    if (roots->count < 2 || exporter->transfer->carries_removals)
        return false;
    return exporter->transfer->kind == TRANSFER_PRUNE ||
           !remote_holds(exporter->remote, roots->items[0].content.ref.key);
}

static int send_roots(struct exporter *exporter, const struct entries *roots)
{
    if (is_whole_history(exporter, roots) && is_long_history(exporter->walker.blobs, roots)) {
        TRY(send_state(exporter, roots->items + roots->count - 1));
        TRY(sender_flush(&exporter->sender));
    }
    for (size_t i = 0; i < roots->count; i++)
        TRY(send_state(exporter, roots->items + i));
    return sender_flush(&exporter->sender);
}

int export_blobs(struct store *store, struct remote *remote, struct transfer *transfer,
                 const struct entries *saves, size_t count, const struct id_set *trees)
{
    struct blobs *blobs = store_blobs(store);
    AUTO(exporter_free)
    struct exporter exporter = {.walker = {.blobs = blobs, .enter = send_node, .leaf = send_leaf},
                                .sender = {blobs, transfer->progress, sender_has, send_source,
                                           send_inflated, .wanted = {.blobs = blobs}},
                                .outsiders = {.store = store, .remote = remote, .insiders = trees},
                                .marks = {.blobs = blobs},
                                .reach = {.remote = remote},
                                .remote = remote,
                                .transfer = transfer};
    TRY(similar_init(&exporter.similar));
    /* A store that is read-only has nothing to drain. */
    TRY(blobs_drain(blobs));
    for (size_t i = 0; i < count; i++) {
        int error = send_roots(&exporter, saves + i);
        if (error)
            return error == ROUND_IS_FULL ? 0 : error;
        /* So that pulling one save need not fetch much of another. */
        if (exporter.data.size > BUNDLE_SIZE / 16)
            TRY(end_bundle(&exporter));
    }
    TRY(end_bundle(&exporter));
    return 1;
}
