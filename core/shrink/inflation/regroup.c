#include "core/shrink/inflation/regroup.h"

#include "core/base/array.h"
#include "core/shrink/inflation/groups.h"

/* The new groups may be larger by these parts of the old ones and of the live pieces. A chain's end
 * would cost far more, since it holds the pieces whole. */
#define GROWTH_SHARE 4
#define LIVE_SHARE 32
/* They wait in memory until it is known that they are not. */
#define RECORDS_SIZE_MAX (32 * MIB)

/* Short epochs that become a short one and a long one. */
#define EPOCHS_JOINED 5
/* A group of a short epoch is no larger than this. */
#define SHORT_GROUP_MAX (2 * MIB + 3 * MIB / 4)

/* A link that lies deeper than this takes no epochs into its run. */
#define TAKING_DEPTH_MAX (2 * EPOCH_VERSIONS)

/* What is joined, and when. */
struct tier {
    bool (*has)(const struct home *home);
    bool (*counts)(const struct home *home);
    uint32_t height;       /* a run is due with so many that count, one upon another */
    uint32_t short_epochs; /* of what they become */
};

/* A run is groups of one tier, that stand on one another and in the end on the live save. There is
 * one of these for each home. */
struct link {
    uint32_t joined;  /* another home of its run, or itself if it stands for the run */
    uint32_t depth;   /* of its chain */
    uint32_t height;  /* the same in homes of the run that count */
    uint32_t highest; /* of the run that it stands for */
    bool has_grown;   /* likewise: this pass has added to it */
    bool is_in_use;   /* not all its members have moved on */
    bool is_in_run;
};

/* A member of a run's group, or a base that is inflated from the live save. */
struct run_blob {
    uint32_t run;
    bool live;
    uint32_t depth, home, position;
    uint64_t key;
};

struct run_blobs {
    struct run_blob *items;
    size_t count;
};

/* A group with several versions of each piece is larger than its dictionary, which has one. */
static bool is_one_version(const struct home *home)
{
    return home && home->size <= home->dictionary + home->dictionary / 4;
}

static bool is_short_epoch(const struct home *home)
{
    return is_one_version(home) ||
           (home && home->size <= SHORT_GROUP_MAX &&
            home->size <= (EPOCH_VERSIONS + 2) * (uint64_t)home->dictionary);
}

static bool is_whole_epoch(const struct home *home)
{
    return !is_one_version(home);
}

static const struct tier tiers[] = {{is_one_version, is_one_version, EPOCH_VERSIONS, SHORT_EPOCHS},
                                    {is_short_epoch, is_whole_epoch, EPOCHS_JOINED, 1}};

/* Halves the way as it goes, as union-find does. */
static uint32_t run_of(struct link *links, uint32_t home)
{
    while (links[home].joined != home) {
        links[home].joined = links[links[home].joined].joined;
        home = links[home].joined;
    }
    return home;
}

/* Where content shifts, a link stands on its neighbours too, and those may have become an epoch a
 * save earlier. The run takes that in, or it would not reach the live pieces that are like it. The
 * walk ends, since it goes only to shallower homes. */
static void add_to_run(struct graph *graph, const struct tier *tier, struct link *links,
                       uint32_t index)
{
    struct home *homes = graph->homes.items;
    struct link *link = links + index;
    if (link->is_in_run)
        return;
    link->is_in_run = true;
    for (size_t k = 0; k < homes[index].base_count; k++) {
        const struct home *base = graph_home_of(graph, graph_base(graph, homes + index, k));
        bool takes = tier->has(base) || (is_short_epoch(base) && link->depth <= TAKING_DEPTH_MAX);
        if (!takes || links[base - homes].depth >= link->depth)
            continue;
        add_to_run(graph, tier, links, base - homes);
        link->height = greatest(link->height, links[base - homes].height);
        links[run_of(links, index)].joined = run_of(links, base - homes);
    }
    link->height += tier->counts(homes + index);
}

static void find_runs(struct graph *graph, const struct tier *tier, struct link *links)
{
    struct home *homes = graph->homes.items;
    for (size_t blob = 0; blob < graph->home_of.count; blob++)
        if (graph->home_of.items[blob])
            links[graph->home_of.items[blob] - 1].is_in_use = true;
    for (uint32_t i = 0; i < graph->homes.count; i++) {
        links[i].joined = i;
        if (links[i].is_in_use && is_short_epoch(homes + i))
            links[i].depth = graph_reach_of(graph, homes + i).depth;
    }
    for (uint32_t i = 0; i < graph->homes.count; i++)
        if (links[i].is_in_use && tier->has(homes + i))
            add_to_run(graph, tier, links, i);
    for (uint32_t i = 0; i < graph->homes.count; i++) {
        struct link *run = &links[run_of(links, i)];
        run->highest = greatest(run->highest, links[i].height);
        run->has_grown |= links[i].is_in_run && i >= graph->stored_homes;
    }
}

/* A run that is left as it is comes up again only after as many more saves. */
static bool is_due(const struct tier *tier, struct link *links, uint32_t home)
{
    const struct link *run = &links[run_of(links, home)];
    return run->has_grown && run->highest && run->highest % tier->height == 0;
}

/* Run by run: the live blobs, and then the old ones, those nearest to the live save first. */
static int order_run_blobs(const void *a, const void *b)
{
    const struct run_blob *left = a, *right = b;
    if (left->run != right->run)
        return order_of(left->run, right->run);
    if (left->live != right->live)
        return left->live ? -1 : 1;
    if (left->depth != right->depth)
        return order_of(left->depth, right->depth);
    if (left->home != right->home)
        return order_of(left->home, right->home);
    return order_of(left->position, right->position);
}

/* The graph may tell of a group that was never written, whose members are not in the store. */
static int list_due_runs(struct graph *graph, const struct tier *tier, struct run_blobs *list)
{
    AUTO_FREE struct link *links = calloc(graph->homes.count + 1, sizeof *links);
    if (!links)
        return -ENOMEM;
    find_runs(graph, tier, links);
    struct slot slot;
    for (uint32_t i = 0; i < graph->homes.count; i++) {
        for (uint32_t k = 0; is_due(tier, links, i) && k < graph->homes.items[i].base_count; k++) {
            uint32_t base = graph_base(graph, &graph->homes.items[i], k);
            if (graph_home_of(graph, base) || !graph_slot(graph, base, &slot))
                continue;
            struct run_blob blob = {run_of(links, i), true, links[i].depth, i, k, slot.key};
            TRY(ARRAY_ADD(list, &blob));
        }
    }
    for (uint32_t member = 1; member < graph->home_of.count; member++) {
        uint32_t i = graph->home_of.items[member] - 1;
        if (!graph_home_of(graph, member) || !is_due(tier, links, i) ||
            !graph_slot(graph, member, &slot))
            continue;
        struct run_blob blob = {run_of(links, i), false,   links[i].depth, i,
                                slot.position,    slot.key};
        TRY(ARRAY_ADD(list, &blob));
    }
    ARRAY_SORT(list, order_run_blobs);
    return 0;
}

/* Adds the blobs as pieces, and to `stored` what the old ones' records take now. */
static int add_pieces(struct batch *batch, struct run_blobs run, uint64_t *stored)
{
    uint32_t last = 0;
    for (size_t i = 0; i < run.count; i++) {
        bool live = run.items[i].live;
        struct slot slot;
        AUTO_BLOB struct blob blob = {0};
        TRY(pace_report(batch->pace, "inflating", i, run.count));
        if (i && live != run.items[i - 1].live)
            last = 0;
        if (!blobs_find(batch->blobs, run.items[i].key, &slot) || !slot_is_plain(&slot) ||
            slot_is_derived(&slot) != live)
            continue;
        if (!live && slot.position == 0)
            *stored += slot.length;
        if (*stored > RECORDS_SIZE_MAX || batch_footprint(batch) > BATCH_FOOTPRINT_MAX)
            return -E2BIG;
        TRY(blobs_fetch(batch->blobs, slot.key, &blob));
        struct piece piece = {.is_stored = true, .live = live, .used = !live};
        TRY(batch_add_piece(batch, blob.data, piece, &last));
    }
    return 0;
}

static int regroup(struct chains *chains, struct publisher *publisher, const struct tier *tier,
                   struct run_blobs run)
{
    AUTO(batch_free) struct batch batch = {0};
    batch_init(&batch, publisher->pace);
    batch.short_epochs = tier->short_epochs;
    uint64_t stored = 0;
    TRY(add_pieces(&batch, run, &stored));
    AUTO_BYTES struct bytes records = {0};
    uint64_t most = stored + stored / GROWTH_SHARE;
    for (size_t i = 0; i < batch.pieces.count; i++)
        most += batch.pieces.items[i].live ? batch.pieces.items[i].size / LIVE_SHARE : 0;
    TRY(chains_load(chains, publisher->pace));
    TRY(groups_for_old_pieces(&batch, chains, &most, &records));
    TRY(pace_require_room(publisher->pace, records.size));
    return publish_plain(publisher, &records);
}

/* Returns whether it joined any. */
static int regroup_tier(struct chains *chains, struct publisher *publisher, const struct tier *tier)
{
    bool has_joined = false;
    AUTO_ARRAY struct run_blobs all = {0};
    TRY(list_due_runs(&chains->graph, tier, &all));
    for (size_t first = 0, end = 1; first < all.count; first = end++) {
        while (end < all.count && all.items[end].run == all.items[first].run)
            end++;
        int error =
            regroup(chains, publisher, tier, (struct run_blobs){all.items + first, end - first});
        has_joined |= !error;
        if (!error)
            continue;
        /* They would tell of chains that are shorter than the store's. */
        chains_free(chains);
        if (!is_refusal(error))
            TRY(unless_damage(error));
    }
    return has_joined;
}

int regroup_chains(struct chains *chains, struct publisher *publisher)
{
    int goes_on = publisher->started;
    for (size_t i = 0; goes_on > 0 && i < COUNT_OF(tiers); i++)
        goes_on = regroup_tier(chains, publisher, tiers + i);
    return goes_on < 0 ? goes_on : 0;
}
