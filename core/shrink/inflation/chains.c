#include "core/shrink/inflation/chains.h"

#include "core/base/array.h"
#include "core/blobs/records.h"
#include "core/blobs/relocate.h"
#include "core/live/parts.h"

/* What a read of one group decodes, counting its members and its dictionary. */
struct chain_cost {
    uint64_t work;
    uint32_t groups, depth;
};

/* Past these, the chain ends in a group that has no bases. */
static const struct chain_cost usual_most = {96 * MIB, 256, 16};
/* Well within a reader's limits. Only many such groups together can come near it. */
static const struct chain_cost safe_most = {256 * MIB, 1024, 24};

/* Indexes of groups and of links count from 1, and 0 is none. */
struct chained_blob {
    uint32_t home;       /* 0 if it is inflated from the live save */
    uint32_t first_link; /* of the groups that have it as a base */
};

struct link {
    uint32_t group, blob, next;
};

struct chained_group {
    uint32_t work, size;                 /* with its dictionary, and without */
    uint32_t first_link, link_count;     /* its bases */
    uint32_t first_member, member_count; /* likewise among the links, and in no list */
    uint32_t measured_in, climbed_in;    /* the last visit of each kind that met it */
    uint32_t depth;                      /* as last measured */
    bool in_run;
};

void chains_free(struct chains *chains)
{
    if (chains->loaded)
        table_destroy(&chains->keys);
    bytes_free(&chains->blobs);
    bytes_free(&chains->groups);
    bytes_free(&chains->links);
    *chains = (struct chains){0};
}

static struct chained_blob *blob_at(const struct chains *chains, uint32_t number)
{
    return BYTES_ITEMS(&chains->blobs, struct chained_blob) + (number - 1);
}

static struct chained_group *group_at(const struct chains *chains, uint32_t number)
{
    return BYTES_ITEMS(&chains->groups, struct chained_group) + (number - 1);
}

static struct link *link_at(const struct chains *chains, uint32_t number)
{
    return BYTES_ITEMS(&chains->links, struct link) + (number - 1);
}

static uint32_t newest_group(const struct chains *chains)
{
    return BYTES_COUNT(&chains->groups, struct chained_group);
}

/* Links the newest group to a base or to a member. */
static int add_link(struct chains *chains, uint64_t key, bool is_base)
{
    struct link link = {newest_group(chains), table_find(&chains->keys, key), 0};
    if (!link.blob) {
        bytes_put(&chains->blobs, &(struct chained_blob){0}, sizeof(struct chained_blob));
        TRY(bytes_status(&chains->blobs));
        link.blob = table_add(&chains->keys, key);
    }
    if (!link.blob || !bytes_room(&chains->links, sizeof link))
        return -ENOMEM;
    struct chained_blob *blob = blob_at(chains, link.blob);
    struct chained_group *group = group_at(chains, link.group);
    uint32_t number = BYTES_COUNT(&chains->links, struct link) + 1;
    if (is_base) {
        link.next = blob->first_link;
        blob->first_link = number;
        group->link_count++;
        group->first_member++;
    } else {
        blob->home = link.group;
        group->member_count++;
    }
    bytes_put(&chains->links, &link, sizeof link);
    return 0;
}

static int add_group(struct chains *chains, size_t work, size_t size, struct view bases)
{
    uint32_t next_link = BYTES_COUNT(&chains->links, struct link) + 1;
    struct chained_group group = {work, size, .first_link = next_link, .first_member = next_link};
    bytes_put(&chains->groups, &group, sizeof group);
    TRY(bytes_status(&chains->groups));
    for (struct reader keys = reader_of(bases); keys.rest.size;)
        TRY(add_link(chains, reader_fixed(&keys, 8), true));
    return 0;
}

static int load_group(struct chains *chains, struct blobs *blobs, const struct slot *slot)
{
    AUTO_BYTES struct bytes head = {0};
    struct record record;
    struct slot other;
    TRY(packs_read_head(blobs->packs, slot->place, &head, &record));
    size_t work = record.data_size;
    for (size_t i = 0; i < record.bases.size / 8; i++)
        if (blobs_find(blobs, record_base(record.bases, i), &other))
            work += other.size;
    TRY(add_group(chains, work, record.data_size, record.bases));
    for (struct reader members = reader_of(record.members); members.rest.size;) {
        uint64_t key = member_decode(&members, record.type).key;
        if (blob_lives_at(blobs, key, slot->place))
            TRY(add_link(chains, key, false));
    }
    return 0;
}

int chains_load(struct chains *chains, struct pace *pace)
{
    if (chains->loaded)
        return 0;
    struct blobs *blobs = store_blobs(pace->store);
    chains->loaded = true;
    table_init(&chains->keys);
    for (uint32_t number = 1, end = blobs_slot_end(blobs); number < end; number++) {
        struct slot slot;
        if (!blobs_slot(blobs, number, &slot) || !slot_is_plain(&slot) || slot_is_derived(&slot))
            continue;
        uint32_t known = table_find(&chains->keys, slot.key);
        if (known && blob_at(chains, known)->home)
            continue;
        TRY(pace_report(pace, "inflating", 0, 0));
        TRY(load_group(chains, blobs, &slot));
    }
    chains->stored_groups = newest_group(chains);
    return 0;
}

void chains_lift(struct chains *chains, uint64_t key)
{
    uint32_t number = table_find(&chains->keys, key);
    if (number && blob_at(chains, number)->home) {
        blob_at(chains, number)->home = 0;
        chains->is_ahead = true;
    }
}

/* Adds to the cost the groups of the chain that it lacks. Returns the chain's depth, which for a
 * cycle is past every limit. */
static uint32_t measure(struct chains *chains, uint32_t number, uint32_t above,
                        struct chain_cost *cost)
{
    struct chained_group *group = group_at(chains, number);
    if (group->measured_in == chains->visits)
        return group->depth;
    group->measured_in = chains->visits;
    /* What a cycle finds here, if it comes back before the depth is known. */
    group->depth = safe_most.depth + 1;
    if (above > safe_most.depth)
        return group->depth;
    cost->work += group->work;
    cost->groups++;
    uint32_t below = 0;
    for (uint32_t i = 0; i < group->link_count; i++) {
        uint32_t home = blob_at(chains, link_at(chains, group->first_link + i)->blob)->home;
        if (home)
            below = greatest(below, measure(chains, home, above + 1, cost));
    }
    group->depth = below + 1;
    return group->depth;
}

/* The first link of the groups that stand on this member. 0 if none does, or it has left the group.
 */
static uint32_t first_dependent(const struct chains *chains, uint32_t number, uint32_t member)
{
    const struct link *link = link_at(chains, group_at(chains, number)->first_member + member);
    const struct chained_blob *blob = blob_at(chains, link->blob);
    return blob->home == number ? blob->first_link : 0;
}

/* Whether the group, and every one that stands on it, is within the limits. */
static bool climb(struct chains *chains, uint32_t number, uint32_t climb_id,
                  const struct chain_cost *most)
{
    struct chained_group *group = group_at(chains, number);
    if (group->climbed_in == climb_id)
        return true;
    group->climbed_in = climb_id;
    struct chain_cost cost = {0};
    chains->visits++;
    cost.depth = measure(chains, number, 0, &cost);
    if (cost.work > most->work || cost.groups > most->groups || cost.depth > most->depth)
        return false;
    for (uint32_t i = 0; i < group->member_count; i++) {
        uint32_t first = first_dependent(chains, number, i);
        for (uint32_t link = first; link; link = link_at(chains, link)->next)
            if (!climb(chains, link_at(chains, link)->group, climb_id, most))
                return false;
    }
    return true;
}

static bool is_within(struct chains *chains, uint32_t number, const struct chain_cost *most)
{
    chains->visits++;
    return climb(chains, number, chains->visits, most);
}

int chains_add(struct chains *chains, const struct group *group)
{
    TRY(add_group(chains, group->data.size + group->dictionary.size, group->data.size,
                  bytes_view(&group->bases)));
    for (size_t i = 0; i < BYTES_COUNT(&group->members, struct member); i++)
        TRY(add_link(chains, BYTES_ITEMS(&group->members, struct member)[i].key, false));
    uint32_t number = newest_group(chains);
    if (is_within(chains, number, &usual_most))
        return CHAIN_WITH_BASES;
    group_at(chains, number)->link_count = 0;
    group_at(chains, number)->work = group->data.size;
    return is_within(chains, number, &safe_most) ? CHAIN_ALONE : -E2BIG;
}

/* A group with several versions of its places is larger than its dictionary, which has one. */
static bool is_one_version(const struct chained_group *group)
{
    uint32_t dictionary = group->work - group->size;
    return group->size <= dictionary + dictionary / 4;
}

struct group_list {
    uint32_t *items;
    size_t count;
};

/* Adds the group to a run, if it may be in one and is in none yet. */
static int join_run(struct chains *chains, uint32_t number, struct group_list *run)
{
    struct chained_group *group = group_at(chains, number);
    if (group->in_run || !is_one_version(group))
        return 0;
    group->in_run = true;
    return ARRAY_ADD(run, &number);
}

/* Adds the groups that this one stands on, and those that stand on it. */
static int join_neighbours(struct chains *chains, uint32_t number, struct group_list *run)
{
    const struct chained_group *group = group_at(chains, number);
    for (uint32_t i = 0; i < group->link_count; i++) {
        uint32_t home = blob_at(chains, link_at(chains, group->first_link + i)->blob)->home;
        if (home)
            TRY(join_run(chains, home, run));
    }
    for (uint32_t i = 0; i < group->member_count; i++) {
        uint32_t first = first_dependent(chains, number, i);
        for (uint32_t link = first; link; link = link_at(chains, link)->next)
            TRY(join_run(chains, link_at(chains, link)->group, run));
    }
    return 0;
}

static int order_by_depth(const void *a, const void *b, void *context)
{
    uint32_t left = *(const uint32_t *)a;
    uint32_t right = *(const uint32_t *)b;
    int order = order_of(group_at(context, left)->depth, group_at(context, right)->depth);
    return order ? order : order_of(left, right);
}

/* Adds the keys of the blobs in these links that have this home. */
static int list_keys(const struct chains *chains, uint32_t first_link, uint32_t count,
                     uint32_t home, struct key_list *keys)
{
    for (uint32_t i = 0; i < count; i++) {
        uint32_t blob = link_at(chains, first_link + i)->blob;
        if (blob_at(chains, blob)->home == home)
            TRY(ARRAY_ADD(keys, &table_slot(&chains->keys, blob)->key));
    }
    return 0;
}

static int add_run(struct chains *chains, uint32_t first, uint32_t depth, struct chain_runs *runs)
{
    AUTO_ARRAY struct group_list groups = {0};
    TRY(join_run(chains, first, &groups));
    for (size_t i = 0; i < groups.count; i++)
        TRY(join_neighbours(chains, groups.items[i], &groups));
    uint32_t deepest = 0;
    chains->visits++;
    for (size_t i = 0; i < groups.count; i++)
        deepest = greatest(deepest, measure(chains, groups.items[i], 0, &(struct chain_cost){0}));
    if (!deepest || deepest % depth)
        return 0;

    qsort_r(groups.items, groups.count, sizeof *groups.items, order_by_depth, chains);
    TRY(ARRAY_ADD(runs, &(struct chain_run){0}));
    struct chain_run *run = &runs->items[runs->count - 1];
    for (size_t i = 0; i < groups.count; i++) {
        const struct chained_group *group = group_at(chains, groups.items[i]);
        TRY(list_keys(chains, group->first_link, group->link_count, 0, &run->live));
        TRY(list_keys(chains, group->first_member, group->member_count, groups.items[i],
                      &run->old));
    }
    return 0;
}

int chains_find_runs(struct chains *chains, uint32_t depth, struct chain_runs *runs)
{
    for (uint32_t number = chains->stored_groups + 1; number <= newest_group(chains); number++)
        TRY(add_run(chains, number, depth, runs));
    return 0;
}

void chain_runs_free(struct chain_runs *runs)
{
    for (size_t i = 0; i < runs->count; i++) {
        free(runs->items[i].live.items);
        free(runs->items[i].old.items);
    }
    free(runs->items);
}
