#include "core/shrink/arrange.h"

#include "core/base/array.h"

/* Old blobs whose anchors are within this many of each other go version by version. */
#define NEIGHBOURHOOD 16
/* In a large area content shifts from save to save, and a wider one keeps it together. But that
 * takes several groups, so it needs leads. */
#define WIDE_NEIGHBOURHOOD 64

/* Features in common that make two blobs versions of each other. */
#define KIN_VOTES 2
/* Blobs that are tried before an area counts as a copy of another. */
#define COPY_SAMPLES 3
#define NEIGHBOURS 3

/* An area of fewer blobs than this shares a group with its other versions anyway. */
#define LARGE_AREA 16
#define LARGE_AREAS_KEPT 8

/* The blobs that one version of one area brought, in the order of their positions. */
struct version {
    struct planned *items;
    size_t count;
};

/* A lineage is a blob with all its other versions, and has the number of their anchor. */
struct arrangement {
    struct plan *plan;
    const struct plans *plans;
    struct likeness *likeness;
    struct pace *pace;
    uint32_t *lineages;     /* by slot: one more than its anchor or its own index; or 0 */
    uint32_t next_lineage;  /* that no current blob has */
    uint32_t last_anchored; /* a slot, or 0 */
    struct similar similar; /* of the blobs that have lineages */
    struct version large[LARGE_AREAS_KEPT]; /* the latest that were anchored */
    size_t large_count;
};

static void arrangement_free(struct arrangement *arrangement)
{
    free(arrangement->lineages);
    similar_destroy(&arrangement->similar);
}

static bool is_moving(const struct arrangement *arrangement, const struct planned *item)
{
    return arrangement->plans->survey.states[item->slot] & BLOB_MOVING;
}

/* NO_ANCHOR if the blob has none yet. */
static uint32_t lineage_of(const struct arrangement *arrangement, uint32_t slot)
{
    uint32_t lineage = arrangement->lineages[slot];
    return lineage ? lineage - 1 : NO_ANCHOR;
}

static uint64_t path_and_position(const struct planned *planned)
{
    return (uint64_t)planned->path << 32 | planned->position;
}

static int order_by_path(const void *a, const void *b, void *context)
{
    const struct planned_list *current = context;
    uint32_t left = *(const uint32_t *)a;
    uint32_t right = *(const uint32_t *)b;
    int order = order_of(path_and_position(&current->items[left]),
                         path_and_position(&current->items[right]));
    return order ? order : order_of(left, right);
}

/* The current blob of the same path that starts last at or before the old one, or else first. */
static const struct planned *find_successor(const struct planned_list *current,
                                            const uint32_t *by_path, const struct planned *old)
{
    size_t low = 0;
    size_t high = current->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (path_and_position(&current->items[by_path[middle]]) <= path_and_position(old))
            low = middle + 1;
        else
            high = middle;
    }
    if (low > 0 && current->items[by_path[low - 1]].path == old->path)
        return &current->items[by_path[low - 1]];
    if (low < current->count && current->items[by_path[low]].path == old->path)
        return &current->items[by_path[low]];
    return NULL;
}

static int anchor_by_path(struct arrangement *arrangement)
{
    struct plan *plan = arrangement->plan;
    size_t count = plan->current.count;
    AUTO_FREE uint32_t *by_path = calloc(count + 1, sizeof *by_path);
    if (!by_path)
        return -ENOMEM;
    for (size_t i = 0; i < count; i++)
        by_path[i] = i;
    qsort_r(by_path, count, sizeof *by_path, order_by_path, &plan->current);
    for (size_t i = 0; i < plan->old.count; i++) {
        struct planned *old = &plan->old.items[i];
        const struct planned *successor = find_successor(&plan->current, by_path, old);
        old->anchor = successor ? lineage_of(arrangement, successor->slot) : NO_ANCHOR;
    }
    return 0;
}

/* The slot of a blob that has a lineage and looks like another version of this one, or 0. */
static uint32_t find_kin(const struct arrangement *arrangement, const struct planned *item)
{
    struct resemblance found[SKETCH_FEATURES];
    const struct sketch *sketch = arrangement->likeness->sketches + item->slot;
    if (!similar_find(&arrangement->similar, sketch, found) || found[0].votes < KIN_VOTES)
        return 0;
    return arrangement->lineages[found[0].slot] ? found[0].slot : 0;
}

static size_t count_kin(const struct arrangement *arrangement, struct version version)
{
    size_t count = 0;
    for (size_t i = 0; i < version.count; i++)
        count += find_kin(arrangement, version.items + i) != 0;
    return count;
}

/* What the blob compresses to in a group with those before it. One of them alone may be too short
 * to have all of an area's templates. */
static size_t size_in_own_area(struct arrangement *arrangement, struct view data,
                               struct version version, size_t index)
{
    uint32_t slots[NEIGHBOURS] = {arrangement->last_anchored};
    size_t count = least(index, NEIGHBOURS);
    for (size_t i = 0; i < count; i++)
        slots[i] = version.items[index - count + i].slot;
    return likeness_size_beside(arrangement->likeness, data, slots, greatest(count, 1));
}

/* Areas that are made from the same templates have kin everywhere, and are no copies. Stored as
 * copies they would only be slow to read. */
static bool kin_beat_neighbours(struct arrangement *arrangement, struct version version)
{
    struct likeness *likeness = arrangement->likeness;
    size_t beside_kin = 0;
    size_t beside_neighbour = 0;
    size_t step = version.count / COPY_SAMPLES + 1;
    for (size_t i = step / 2; i < version.count;) {
        uint32_t kin = find_kin(arrangement, version.items + i);
        AUTO_BLOB struct blob blob = {0};
        if (!kin || likeness_fetch(likeness, version.items[i].slot, &blob) < 0 || !blob.data.size) {
            i++;
            continue;
        }
        beside_kin += likeness_size_beside(likeness, blob.data, &kin, 1);
        beside_neighbour += size_in_own_area(arrangement, blob.data, version, i);
        i += step;
    }
    return beside_kin && is_clearly_smaller(beside_kin, beside_neighbour);
}

/* Anchors the blobs where their kin are. The rest go with their neighbours. */
static void anchor_by_likeness(struct arrangement *arrangement, struct version version)
{
    uint32_t last = NO_ANCHOR;
    for (size_t i = 0; i < version.count && last == NO_ANCHOR; i++)
        last = lineage_of(arrangement, find_kin(arrangement, version.items + i));
    for (size_t i = 0; i < version.count; i++) {
        uint32_t kin = find_kin(arrangement, version.items + i);
        if (kin)
            last = lineage_of(arrangement, kin);
        version.items[i].anchor = last;
    }
}

/* From `at` on, the last blob that starts at or before the position. */
static size_t item_at(struct version version, size_t at, uint32_t position)
{
    while (at + 1 < version.count && version.items[at + 1].position <= position)
        at++;
    return at;
}

/* What the data compresses to, given the other version's blobs at the position. */
static size_t size_beside(struct arrangement *arrangement, struct view data, struct version other,
                          uint32_t position)
{
    size_t first = item_at(other, 0, position);
    uint32_t slots[2];
    size_t count = least(COUNT_OF(slots), other.count - first);
    for (size_t i = 0; i < count; i++)
        slots[i] = other.items[first + i].slot;
    return likeness_size_beside(arrangement->likeness, data, slots, count);
}

/* A change to every record leaves no sketch alike. So try the recent areas of about this length:
 * in another version, the same position is a much better dictionary than any other. */
static void anchor_by_trial(struct arrangement *arrangement, struct version version, bool old)
{
    const struct planned *middle = version.items + version.count / 2;
    uint32_t end = version.items[version.count - 1].position;
    AUTO_BLOB struct blob sample = {0};
    if (likeness_fetch(arrangement->likeness, middle->slot, &sample) < 0 || !sample.data.size)
        return;
    for (size_t back = 1; back <= least(arrangement->large_count, LARGE_AREAS_KEPT); back++) {
        struct version other =
            arrangement->large[(arrangement->large_count - back) % LARGE_AREAS_KEPT];
        uint32_t other_end = other.items[other.count - 1].position;
        if (greatest(end, other_end) - least(end, other_end) > end / 8)
            continue;
        size_t here = size_beside(arrangement, sample.data, other, middle->position);
        size_t elsewhere = size_beside(arrangement, sample.data, other, middle->position / 2);
        if (!is_clearly_smaller(here, elsewhere))
            continue;
        /* A current area that is taken for a copy becomes slow to read, so it gets a second test.
         */
        if (!old && !is_clearly_smaller(here, size_in_own_area(arrangement, sample.data, version,
                                                               version.count / 2)))
            continue;
        for (size_t i = 0, at = 0; i < version.count; i++) {
            at = item_at(other, at, version.items[i].position);
            version.items[i].anchor = lineage_of(arrangement, other.items[at].slot);
        }
        return;
    }
}

/* For a version that its path gave no anchors. */
static void anchor_by_content(struct arrangement *arrangement, struct version version, bool old)
{
    size_t kin = count_kin(arrangement, version);
    if (kin > version.count / 2 && (old || kin_beat_neighbours(arrangement, version))) {
        anchor_by_likeness(arrangement, version);
        return;
    }
    if (version.count >= LARGE_AREA && is_moving(arrangement, version.items + version.count / 2))
        anchor_by_trial(arrangement, version, old);
    if (version.items[0].anchor == NO_ANCHOR && old && kin)
        anchor_by_likeness(arrangement, version);
}

static void anchor_version(struct arrangement *arrangement, struct version version, bool old)
{
    if (version.items[0].anchor == NO_ANCHOR)
        anchor_by_content(arrangement, version, old);
    if (version.count >= LARGE_AREA)
        arrangement->large[arrangement->large_count++ % LARGE_AREAS_KEPT] = version;
    for (size_t i = 0; i < version.count; i++) {
        struct planned *item = version.items + i;
        /* Current blobs come first, so for them this is the index. */
        uint32_t own = arrangement->next_lineage++;
        if (old && item->anchor == NO_ANCHOR)
            item->anchor = own;
        arrangement->lineages[item->slot] = (uint32_t)least(item->anchor, own) + 1;
        arrangement->last_anchored = item->slot;
        similar_add(&arrangement->similar, arrangement->likeness->sketches + item->slot,
                    item->slot);
    }
}

static bool continues(const struct planned *item, const struct planned *before)
{
    return item->path == before->path && item->position >= before->position;
}

static int anchor_all(struct arrangement *arrangement, struct planned_list *list, bool old)
{
    size_t count = list->count;
    for (size_t first = 0; first < count;) {
        size_t end = first + 1;
        while (end < count && continues(&list->items[end], &list->items[end - 1]))
            end++;
        TRY(pace_report(arrangement->pace, "arranging", first, count));
        anchor_version(arrangement, (struct version){&list->items[first], end - first}, old);
        first = end;
    }
    return 0;
}

/* The first anchor of the old blob's neighbourhood. */
static uint32_t neighbourhood_of(const struct plan *plan, const struct planned *old)
{
    const struct planned *current = plan->current.items;
    size_t at = old->anchor, count = plan->current.count, half = WIDE_NEIGHBOURHOOD / 2;
    bool is_wide = plan->has_leads && at < count &&
                   ((at >= half && current[at - half].path == current[at].path) ||
                    (at + half < count && current[at + half].path == current[at].path));
    return at - at % (is_wide ? WIDE_NEIGHBOURHOOD : NEIGHBOURHOOD);
}

bool are_neighbours(const struct plan *plan, const struct planned *a, const struct planned *b)
{
    return neighbourhood_of(plan, a) == neighbourhood_of(plan, b);
}

/* By now an old blob's position is its rank in the walk. */
static int order_old(const void *a, const void *b, void *plan)
{
    const struct planned *left = a;
    const struct planned *right = b;
    int order = order_of(neighbourhood_of(plan, left), neighbourhood_of(plan, right));
    return order ? order : order_of(left->position, right->position);
}

static int sort_old(struct arrangement *arrangement)
{
    struct plan *plan = arrangement->plan;
    size_t kept = 0;
    for (size_t i = 0; i < plan->old.count; i++) {
        struct planned old = plan->old.items[i];
        old.position = plan->current.count + i;
        if (is_moving(arrangement, &old))
            plan->old.items[kept++] = old;
    }
    plan->old.count = kept;
    for (size_t i = 0; i < plan->current.count; i++) {
        struct planned copy = plan->current.items[i];
        copy.position = i;
        if (copy.anchor != NO_ANCHOR && is_moving(arrangement, &copy))
            TRY(ARRAY_ADD(&plan->old, &copy));
    }
    if (plan->old.count)
        qsort_r(plan->old.items, plan->old.count, sizeof *plan->old.items, order_old, plan);
    return 0;
}

int plan_arrange(struct plan *plan, const struct plans *plans, struct likeness *likeness,
                 const struct similar *settled, struct pace *pace)
{
    AUTO(arrangement_free)
    struct arrangement arrangement = {.plan = plan,
                                      .plans = plans,
                                      .likeness = likeness,
                                      .pace = pace,
                                      .lineages = calloc(plans->survey.slot_end, sizeof(uint32_t))};
    if (!arrangement.lineages)
        return -ENOMEM;
    TRY(similar_init_copy(&arrangement.similar, settled));
    TRY(anchor_all(&arrangement, &plan->current, false));
    TRY(anchor_by_path(&arrangement));
    TRY(anchor_all(&arrangement, &plan->old, true));
    return sort_old(&arrangement);
}
