/* The steps of a prune, and which bundles it retires. */
#include "core/transfer/prune.h"

#include "core/blobs/marks.h"
#include "core/index/walk.h"
#include "core/transfer/export.h"
#include "core/transfer/fetch.h"

/* A smaller bundle compresses better among others, so it is always written again. */
#define KEPT_BUNDLE_MIN (4 * MIB)
/* A larger one stays if no more than this share of it can be garbage. */
#define GARBAGE_DIVISOR 16

enum {
    NEEDED = 1,
    WALKED = 2
};

/* What the roots that stay need of each bundle. */
struct demand {
    struct walker walker;
    struct marks marks;
    struct pairing *pairing;
    struct share {
        uint64_t needed, unneeded; /* blobs */
    } * shares;
};

static void demand_free(struct demand *demand)
{
    marks_free(&demand->marks);
    free(demand->shares);
}

static int mark_leaf(struct walker *walker, struct ref ref, size_t needed)
{
    (void)needed;
    TRY(marks_add(&((struct demand *)walker)->marks, ref.key, NEEDED));
    return 0;
}

static int mark_node(struct walker *walker, struct ref ref)
{
    int before = marks_add(&((struct demand *)walker)->marks, ref.key, NEEDED | WALKED);
    TRY(before);
    return before & WALKED ? 0 : 1;
}

/* A blob can be in no tree and still be needed, as the base of one that is. */
static void count_bases(struct demand *demand)
{
    const struct remote *remote = &demand->pairing->remote;
    for (bool found_more = true; found_more;) {
        found_more = false;
        for (size_t i = 0; i < remote->bundles.count; i++) {
            struct reader bases = reader_of(bytes_view(&bundle_at(remote, i)->bases));
            while (demand->shares[i].needed && bundle_at(remote, i)->lasts && bases.rest.size) {
                const struct bundle *holder =
                    remote_lasting_holder(remote, reader_fixed(&bases, 8));
                struct share *share = demand->shares + (holder - bundle_at(remote, 0));
                found_more = found_more || !share->needed;
                share->needed = greatest(share->needed, 1);
            }
        }
    }
}

static int demand_measure(struct demand *demand, struct pairing *pairing,
                          const struct entries *entries)
{
    const struct remote *remote = &pairing->remote;
    struct blobs *blobs = store_blobs(pairing->store);
    *demand = (struct demand){.walker = {.blobs = blobs, .enter = mark_node, .leaf = mark_leaf},
                              .marks = {.blobs = blobs},
                              .pairing = pairing,
                              .shares = calloc(remote->bundles.count + 1, sizeof(struct share))};
    if (!demand->shares)
        return -ENOMEM;
    for (size_t i = 0; i < entries->count; i++)
        TRY(walk_entry(&demand->walker, entries->items + i));
    for (size_t i = 0; i < remote->blobs.count; i++) {
        const struct remote_blob *blob = remote->blobs.items + i;
        if (marks_get(&demand->marks, blob->key) & NEEDED)
            demand->shares[blob->bundle].needed++;
        else
            demand->shares[blob->bundle].unneeded++;
    }
    count_bases(demand);
    return 0;
}

/* Lists the data objects that no root needs, and that are not retired yet. */
static int find_unneeded(const struct demand *demand, struct inventory *unneeded)
{
    const struct remote *remote = &demand->pairing->remote;
    AUTO_IDS struct id_set needed = {0};
    for (size_t i = 0; i < remote->bundles.count; i++)
        if (demand->shares[i].needed)
            TRY(id_set_add(&needed, bundle_at(remote, i)->name.key));
    for (size_t i = 0; i < remote->listing.count; i++) {
        const struct remote_object *object = remote->listing.items + i;
        uint64_t id = object_id(object->name);
        if (name_has_suffix(object->name, DATA_SUFFIX) && !id_set_has(&needed, id) &&
            !id_set_has(&remote->retired_in_force, id))
            TRY(inventory_add(unneeded, object->name, object->size, object->time));
    }
    return 0;
}

/* The remote's clock may be ahead of this one. */
static bool is_young(const struct pairing *pairing, const struct remote_object *object)
{
    int64_t age = store_wall_time(pairing->store) - object->time;
    return age < pairing->transfer->grace && -age < pairing->transfer->grace;
}

/* A push writes its manifests last, so data that is later than them all may be of one in progress.
 */
static int64_t time_of_last_push(const struct remote *remote)
{
    int64_t time = 0;
    for (size_t i = 0; i < remote->manifests.count; i++) {
        const struct manifest *manifest = remote->manifests.items + i;
        const struct remote_object *object =
            inventory_find(&remote->listing, object_name(manifest->name, ROOT_SUFFIX).text);
        if (object && object->time > time && !manifest_property(manifest, PRUNED_KEY).size)
            time = object->time;
    }
    return time;
}

static bool is_worth_keeping(const struct bundle *bundle, const struct share *share)
{
    return bundle->lasts && bundle->size >= KEPT_BUNDLE_MIN &&
           share->unneeded * BLOB_MAX <= bundle->size / GARBAGE_DIVISOR;
}

/* An object that an earlier notice names is retired again, if that notice's replacements never
 * arrived. */
static int retire(struct remote *remote, struct id_set *retired, uint64_t id)
{
    TRY(id_set_add(&remote->retired, id));
    if (!id_set_has(&remote->retired_in_force, id))
        TRY(id_set_add(retired, id));
    return 0;
}

static bool is_in_flight(const struct pairing *pairing, uint64_t id)
{
    return pairing->transfer->in_flight && id_set_has(pairing->transfer->in_flight, id);
}

/* Adds to `retired`, which has the manifests already. */
static int retire_bundles(const struct demand *demand, struct id_set *retired)
{
    struct remote *remote = &demand->pairing->remote;
    int64_t last_push = time_of_last_push(remote);
    AUTO(inventory_free) struct inventory unneeded = {0};
    TRY(find_unneeded(demand, &unneeded));
    for (size_t i = 0; i < unneeded.count; i++) {
        const struct remote_object *object = unneeded.items + i;
        if (is_in_flight(demand->pairing, object_id(object->name)))
            continue;
        if (object->time <= last_push || !is_young(demand->pairing, object))
            TRY(retire(remote, retired, object_id(object->name)));
    }
    for (size_t i = 0; i < remote->bundles.count; i++)
        if (bundle_at(remote, i)->health == BUNDLE_LOST &&
            !is_in_flight(demand->pairing, bundle_at(remote, i)->name.key))
            TRY(retire(remote, retired, bundle_at(remote, i)->name.key));
    /* With nothing to drop, the rest are as the last prune or the only push left them. */
    bool drops_any = retired->count > 0;
    for (size_t i = 0; drops_any && i < remote->bundles.count; i++) {
        const struct bundle *bundle = bundle_at(remote, i);
        if (demand->shares[i].needed && !is_worth_keeping(bundle, demand->shares + i))
            TRY(retire(remote, retired, bundle->name.key));
    }
    /* A bundle that needs a base from one of those must go too. */
    TRY(remote_find_lasting(remote, &remote->retired));
    for (size_t i = 0; i < remote->bundles.count; i++)
        if (demand->shares[i].needed && !bundle_at(remote, i)->lasts)
            TRY(retire(remote, retired, bundle_at(remote, i)->name.key));
    return 0;
}

static bool lacks_needed_blob(const struct demand *demand)
{
    const struct remote *remote = &demand->pairing->remote;
    for (size_t i = 0; i < remote->blobs.count; i++) {
        uint64_t key = remote->blobs.items[i].key;
        if (marks_get(&demand->marks, key) & NEEDED && !remote_holds(remote, key))
            return true;
    }
    return false;
}

/* Starts the grace again if a head needs what would be deleted now, as one does that was pushed
 * before the notice had reached its machine. */
static int postpone_if_needed(const struct demand *demand)
{
    struct pairing *pairing = demand->pairing;
    struct remote *remote = &pairing->remote;
    AUTO_IDS struct id_set due = {0};
    TRY(deletion_list_due(pairing, &due));
    if (!due.count)
        return 0;
    TRY(remote_find_lasting(remote, &due));
    bool is_needed = lacks_needed_blob(demand);
    for (size_t i = 0; is_needed && i < remote->notices.count; i++)
        remote->notices.items[i].seen_at = store_wall_time(pairing->store);
    return remote_find_lasting(remote, &remote->retired);
}

/* Its time is no earlier than any push, which shows up a clock that has been set back. */
static int write_notice(struct pairing *pairing, const struct consolidation *plan)
{
    const struct remote *remote = &pairing->remote;
    AUTO(notice_free) struct notice notice = {.time = store_wall_time(pairing->store)};
    for (size_t i = 0; i < remote->manifests.count; i++)
        notice.time = (int64_t)greatest(notice.time, remote->manifests.items[i].time);
    TRY(id_set_add_all(&notice.retired, &plan->retired));
    for (size_t i = 0; i < plan->manifests.count; i++)
        TRY(id_set_add(&notice.replacements, plan->manifests.items[i]->name.key));
    AUTO_BYTES struct bytes contents = {0};
    notice_encode(&contents, &notice);
    return object_write(remote, pairing->transfer, &contents, NOTICE_SUFFIX);
}

static int write_plan(struct pairing *pairing, struct consolidation *plan)
{
    AUTO(demand_free) struct demand demand = {0};
    TRY(demand_measure(&demand, pairing, &plan->entries));
    TRY(postpone_if_needed(&demand));
    TRY(retire_bundles(&demand, &plan->retired));
    for (size_t i = 0; i < plan->manifests.count; i++)
        TRY(manifest_write(&pairing->remote, pairing->transfer, plan->manifests.items[i]));
    if (plan->retired.count)
        TRY(write_notice(pairing, plan));
    pairing->transfer->round.motion = MOTION_UPLOAD;
    TRY(ledger_store(pairing, &plan->manifests));
    return replicas_commit(pairing->store);
}

/* Returns 1 while there are objects to download. */
static int fetch_all(struct pairing *pairing, const struct entries *entries, struct fault *fault)
{
    AUTO_IDS struct id_set whole = {0};
    int waiting = fetch_entries(pairing, entries, &whole, fault);
    if (waiting || !pairing->transfer->round.lost_checkpoints)
        return waiting;
    return fail(fault, -ECORRUPT,
                "nothing was deleted, because the remote lacks part of a save; 'tractfs check "
                "REMOTE' names it, and a push from a store that has all of it mends that");
}

static int plan_step(struct pairing *pairing, struct fault *fault)
{
    struct store *store = pairing->store;
    AUTO(consolidation_free) struct consolidation plan = {0};
    for (size_t i = 0; i < pairing->remote.games.count; i++)
        TRY(explain(store, consolidate(pairing, pairing->remote.games.items + i, &plan), "prune",
                    "the remote", fault));
    pairing->transfer->round.done = pairing->transfer->dry_run;
    if (pairing->transfer->dry_run)
        return 0;
    int waiting = fetch_all(pairing, &plan.entries, fault);
    TRY(waiting);
    if (waiting)
        return 0;
    return explain(store, write_plan(pairing, &plan), "prune", "the remote", fault);
}

/* Any damage that this meets is a blob that has yet to be fetched. */
static int copy_or_delete(struct pairing *pairing, const struct entries *games)
{
    AUTO_IDS struct id_set trees = {0};
    for (size_t i = 0; i < pairing->replicas.count; i++) {
        const struct replica *replica = pairing->replicas.items + i;
        if (role_of(pairing, replica)->game && !replica->is_excluded)
            TRY(id_set_add(&trees, replica->tree));
    }
    TRY(export_blobs(pairing->store, &pairing->remote, pairing->transfer, games,
                     pairing->remote.games.count, &trees));
    return pairing->transfer->round.objects.count ? 0 : deletion_order(pairing);
}

/* Lists the roots of all the games, and gives in `games` each one's part of that list. */
static int list_roots(const struct remote *remote, struct entries *entries, struct entries *games)
{
    for (size_t i = 0; i < remote->games.count; i++) {
        size_t before = entries->count;
        TRY(game_list_roots(remote->games.items + i, entries));
        games[i].count = entries->count - before;
    }
    for (size_t i = 0; i < remote->games.count; i++)
        games[i].items = i ? games[i - 1].items + games[i - 1].count : entries->items;
    return 0;
}

static int copy_step(struct pairing *pairing, struct fault *fault)
{
    struct store *store = pairing->store;
    AUTO_ARRAY struct entries entries = {0};
    AUTO_FREE struct entries *games = calloc(pairing->remote.games.count + 1, sizeof *games);
    TRY(explain(store, games ? list_roots(&pairing->remote, &entries, games) : -ENOMEM, "prune",
                "the remote", fault));
    int error = copy_or_delete(pairing, games);
    if (is_damage(error) && pairing->transfer->round.objects.count)
        return 0;
    if (is_damage(error)) {
        int waiting = fetch_all(pairing, &entries, fault);
        TRY(waiting);
        if (waiting)
            return 0;
        error = copy_or_delete(pairing, games);
    }
    return explain(store, error, "prune", "the remote", fault);
}

int prune_round(struct pairing *pairing, struct fault *fault)
{
    /* It may be a manifest, whose data would seem to be garbage. */
    if (pairing->transfer->round.ignored.count)
        return fail(fault, -ECORRUPT, "nothing was deleted, because the object %s cannot be read",
                    pairing->transfer->round.ignored.items[0].text);
    if (!pairing->transfer->dry_run)
        TRY(store_require_writable(pairing->store, fault));
    return pairing->transfer->has_planned ? copy_step(pairing, fault) : plan_step(pairing, fault);
}
