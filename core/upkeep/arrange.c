/* Finding each planned blob its place among the current ones, by its path or by its likeness. */
#include <string.h>

#include "core/blobs/relocate.h"
#include "core/upkeep/plan.h"

/* Old blobs whose anchors are within this many of each other go version by version. */
#define NEIGHBOURHOOD 16

/* Features in common that make two blobs versions of each other. */
#define KIN_VOTES 2

struct arrangement {
    struct plan *plan;
    struct blobs *blobs;
    const uint32_t *homes;
    size_t slots;
    struct progress *progress;
    uint32_t *places;       /* by slot: one more than its anchor or its own index; or 0 */
    uint32_t next_place;    /* that no current blob has */
    struct similar similar; /* of the blobs that have places */
    struct bytes sketches;  /* of the area in hand */
    uint64_t done;
};

static void arrangement_free(struct arrangement *arrangement)
{
    free(arrangement->places);
    similar_destroy(&arrangement->similar);
    bytes_free(&arrangement->sketches);
}

static uint64_t spot(const struct planned *planned)
{
    return (uint64_t)planned->path << 32 | planned->position;
}

static int order_spots(const void *a, const void *b, void *current)
{
    uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
    const struct planned *items = current;
    int order = order_of(spot(items + left), spot(items + right));
    return order ? order : order_of(left, right);
}

static uint32_t find_anchor(const struct plan *plan, const uint32_t *by_spot,
                            const struct planned *old)
{
    const struct planned *current = BYTES_ITEMS(&plan->current, struct planned);
    size_t count = BYTES_COUNT(&plan->current, struct planned), low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (spot(current + by_spot[middle]) <= spot(old))
            low = middle + 1;
        else
            high = middle;
    }
    if (low && current[by_spot[low - 1]].path == old->path)
        return by_spot[low - 1];
    return low < count && current[by_spot[low]].path == old->path ? by_spot[low] : NO_ANCHOR;
}

static int anchor_by_path(struct arrangement *arrangement)
{
    struct plan *plan = arrangement->plan;
    const struct planned *current = BYTES_ITEMS(&plan->current, struct planned);
    size_t count = BYTES_COUNT(&plan->current, struct planned);
    AUTO_FREE uint32_t *by_spot = malloc((count + 1) * sizeof *by_spot);
    if (!by_spot)
        return -ENOMEM;
    for (size_t i = 0; i < count; i++)
        by_spot[i] = i;
    qsort_r(by_spot, count, sizeof *by_spot, order_spots, plan->current.data);
    for (size_t i = 0; i < BYTES_COUNT(&plan->old, struct planned); i++) {
        struct planned *old = BYTES_ITEMS(&plan->old, struct planned) + i;
        uint32_t anchor = find_anchor(plan, by_spot, old);
        old->anchor = anchor == NO_ANCHOR ? anchor : arrangement->places[current[anchor].slot] - 1;
    }
    return 0;
}

/* Empty for a blob that is settled or damaged. */
static int take_sketch(struct arrangement *arrangement, uint32_t number, struct sketch *sketch)
{
    struct slot slot;
    AUTO_BLOB struct blob blob = {0};
    *sketch = (struct sketch){0};
    if (arrangement->homes[number] || !blobs_slot(arrangement->blobs, number, &slot))
        return 0;
    TRY(progress_report(arrangement->progress, "comparing", ++arrangement->done, 0));
    int error = blobs_fetch(arrangement->blobs, slot.key, &blob);
    if (!error)
        *sketch = sketch_of(blob.data);
    return error == -EIO ? 0 : error;
}

static uint32_t place_of_kin(const struct arrangement *arrangement, const struct sketch *sketch)
{
    struct resemblance found[SKETCH_FEATURES];
    bool any = similar_find(&arrangement->similar, sketch, found) && found[0].votes >= KIN_VOTES &&
               found[0].slot < arrangement->slots;
    return any ? arrangement->places[found[0].slot] - 1 : NO_ANCHOR;
}

/* Anchors the blobs that one version of one area brought, if enough of them have kin. The rest then
 * go with their neighbours. */
static void anchor_by_likeness(struct arrangement *arrangement, struct planned *items, size_t count,
                               size_t enough)
{
    const struct sketch *sketches = BYTES_ITEMS(&arrangement->sketches, struct sketch);
    uint32_t last = NO_ANCHOR;
    size_t found = 0;
    for (size_t i = count; i--;) {
        items[i].anchor = place_of_kin(arrangement, sketches + i);
        found += items[i].anchor != NO_ANCHOR;
        last = items[i].anchor == NO_ANCHOR ? last : items[i].anchor;
    }
    for (size_t i = 0; i < count; i++) {
        last = items[i].anchor == NO_ANCHOR ? last : items[i].anchor;
        items[i].anchor = found >= enough ? last : NO_ANCHOR;
    }
}

static int place_area(struct arrangement *arrangement, struct planned *items, size_t count,
                      bool old)
{
    bytes_rewind(&arrangement->sketches, 0);
    struct sketch *sketches = bytes_extend(&arrangement->sketches, count * sizeof *sketches);
    if (!sketches)
        return -ENOMEM;
    for (size_t i = 0; i < count; i++)
        TRY(take_sketch(arrangement, items[i].slot, sketches + i));
    if (items[0].anchor == NO_ANCHOR)
        anchor_by_likeness(arrangement, items, count, old ? 1 : count / 2 + 1);
    for (size_t i = 0; i < count; i++) {
        /* Current blobs come first, so for them this is the index. */
        uint32_t own = arrangement->next_place++;
        if (old && items[i].anchor == NO_ANCHOR)
            items[i].anchor = own;
        arrangement->places[items[i].slot] = (uint32_t)least(items[i].anchor, own) + 1;
        similar_add(&arrangement->similar, sketches + i, items[i].slot);
    }
    return 0;
}

static int place_all(struct arrangement *arrangement, struct bytes *list, bool old)
{
    struct planned *items = BYTES_ITEMS(list, struct planned);
    size_t count = BYTES_COUNT(list, struct planned);
    for (size_t first = 0, end = 1; first < count; first = end++) {
        while (end < count && items[end].path == items[first].path &&
               items[end].position >= items[end - 1].position)
            end++;
        TRY(place_area(arrangement, items + first, end - first, old));
    }
    return 0;
}

/* By now an old blob's position is its rank in the walk. */
static int order_old(const void *a, const void *b)
{
    const struct planned *left = a, *right = b;
    int order = order_of(left->anchor / NEIGHBOURHOOD, right->anchor / NEIGHBOURHOOD);
    return order ? order : order_of(left->position, right->position);
}

static int sort_old(struct plan *plan)
{
    uint32_t rank = BYTES_COUNT(&plan->current, struct planned);
    for (size_t i = 0; i < BYTES_COUNT(&plan->old, struct planned); i++)
        BYTES_ITEMS(&plan->old, struct planned)[i].position = rank++;
    for (size_t i = 0; i < BYTES_COUNT(&plan->current, struct planned); i++) {
        struct planned copy = BYTES_ITEMS(&plan->current, struct planned)[i];
        copy.position = i;
        if (copy.anchor != NO_ANCHOR)
            bytes_put(&plan->old, &copy, sizeof copy);
    }
    bytes_sort(&plan->old, sizeof(struct planned), order_old);
    return bytes_status(&plan->old);
}

int plan_arrange(struct plan *plan, struct blobs *blobs, const uint32_t *homes, size_t slots,
                 const struct similar *settled, struct progress *progress)
{
    AUTO(arrangement_free)
    struct arrangement arrangement = {plan,  blobs,    homes,
                                      slots, progress, .places = calloc(slots, sizeof(uint32_t))};
    TRY(arrangement.places ? similar_init(&arrangement.similar) : -ENOMEM);
    memcpy(arrangement.similar.cells, settled->cells, (settled->mask + 1) * sizeof *settled->cells);
    TRY(place_all(&arrangement, &plan->current, false));
    TRY(anchor_by_path(&arrangement));
    TRY(place_all(&arrangement, &plan->old, true));
    return sort_old(plan);
}
