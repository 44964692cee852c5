#include "core/index/search.h"

/* The node of a directory's tree that one search or probe is to read next. */
struct step {
    size_t owner; /* the index of that search or probe */
    struct ref node;
    struct ref earlier_node; /* for a probe, the one to compare it with */
    unsigned level_above;    /* of the node that named this one; TREE_LEVELS for a tree's root */
    struct place place, earlier_place;
    struct tree_node *earlier; /* that node, open while the step is taken; NULL if it is damaged */
};

#define BATCH_MAX 64

/* Earlier nodes that are all in one record. Holding them open keeps that record decoded while the
 * later nodes are read, even if the cache has room for only one. */
struct batch {
    struct tree_node nodes[BATCH_MAX];
    size_t count;
};

struct rounds {
    struct blobs *blobs;
    struct progress *progress;
    /* Returns 1 if the step has moved to a node further down, and 0 if its owner is done. */
    int (*take_step)(struct rounds *rounds, struct step *step);
    struct search *searches;
    struct view name; /* that the searches want */
    struct probe *probes;
};

static int order_steps(const void *first, const void *second)
{
    const struct step *a = first, *b = second;
    int order = place_compare(a->earlier_place, b->earlier_place);
    return order ? order : place_compare(a->place, b->place);
}

static struct place place_of(struct blobs *blobs, struct ref ref)
{
    struct slot slot;
    bool is_stored = blobs_find(blobs, ref.key, &slot) && !(slot.flags & SLOT_PENDING);
    return is_stored ? slot.place : (struct place){0};
}

/* The order only saves work, so it does no harm if a node moves meanwhile. */
static void sort_by_place(const struct rounds *rounds, struct step *steps, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        steps[i].place = place_of(rounds->blobs, steps[i].node);
        if (rounds->probes)
            steps[i].earlier_place = place_of(rounds->blobs, steps[i].earlier_node);
    }
    qsort(steps, count, sizeof *steps, order_steps);
}

/* Levels must fall, or a damaged tree could lead round in a circle. */
static int open_node(struct tree_node *node, struct blobs *blobs, struct ref ref,
                     unsigned level_above)
{
    TRY(tree_node_open(node, blobs, TREE_NAMES, ref, NULL, 0));
    return level_above == TREE_LEVELS || node->level + 1 == level_above ? 0 : -ECORRUPT;
}

static void batch_close(struct batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        tree_node_close(&batch->nodes[i]);
}

/* Takes as many of the first steps as make a batch. */
static int batch_open(struct batch *batch, const struct rounds *rounds, struct step *steps,
                      size_t count)
{
    for (size_t i = 0; i < least(count, BATCH_MAX); i++) {
        struct step *step = &steps[i];
        if (!place_equal(step->earlier_place, steps[0].earlier_place))
            break;
        batch->count++;
        if (!rounds->probes)
            continue;
        int error =
            open_node(&batch->nodes[i], rounds->blobs, step->earlier_node, step->level_above);
        if (!is_damage(error))
            TRY(error);
        step->earlier = error ? NULL : &batch->nodes[i];
    }
    return 0;
}

/* Takes each step, and keeps those that have further to go. */
static int run_round(struct rounds *rounds, struct step *steps, size_t *count)
{
    size_t going = 0;
    sort_by_place(rounds, steps, *count);
    for (size_t first = 0; first < *count;) {
        AUTO(batch_close) struct batch batch = {0};
        TRY(batch_open(&batch, rounds, steps + first, *count - first));
        for (size_t i = first; i < first + batch.count; i++) {
            TRY(progress_report(rounds->progress, "searching", 0, 0));
            int goes_on = rounds->take_step(rounds, &steps[i]);
            TRY(goes_on);
            if (goes_on)
                steps[going++] = steps[i];
        }
        first += batch.count;
    }
    *count = going;
    return 0;
}

static int run_rounds(struct rounds *rounds, struct step *steps, size_t count)
{
    while (count > 0)
        TRY(run_round(rounds, steps, &count));
    return 0;
}

static bool has_names(const struct entry *entry)
{
    return S_ISDIR(entry->mode) && entry->content.shape == SHAPE_TREE;
}

/* The last item whose key is not after the name. */
static bool find_item(struct tree_node *node, struct view name, struct item *found)
{
    bool any = false;
    for (struct item item; tree_node_next(node, &item) && view_compare(item.key, name) <= 0;) {
        *found = item;
        any = true;
    }
    return any;
}

static int search_node(struct blobs *blobs, struct step *step, struct view name,
                       struct entry *entry)
{
    AUTO(tree_node_close) struct tree_node node = {0};
    struct item item = {0};
    TRY(open_node(&node, blobs, step->node, step->level_above));
    if (!find_item(&node, name, &item))
        return -ENOENT;
    if (node.level > 0) {
        step->node = item.child;
        step->level_above = node.level;
        return 1;
    }
    if (view_compare(item.key, name) != 0)
        return -ENOENT;
    struct entry directory = *entry;
    return directory_decode(&directory, &item, entry);
}

static int take_search_step(struct rounds *rounds, struct step *step)
{
    struct search *search = &rounds->searches[step->owner];
    int result = search_node(rounds->blobs, step, rounds->name, &search->entry);
    if (result != -ENOENT && !is_damage(result))
        return result;
    search->error = result;
    return 0;
}

int directory_resolve_many(struct blobs *blobs, const char *path, struct search *searches,
                           size_t count, struct progress *progress)
{
    if (count == 0)
        return 0;
    AUTO_FREE struct step *steps = calloc(count, sizeof *steps);
    if (!steps)
        return -ENOMEM;
    struct rounds rounds = {blobs, progress, take_search_step, .searches = searches};
    while (path_next(&path, &rounds.name)) {
        size_t going = 0;
        for (size_t i = 0; i < count; i++) {
            struct search *search = &searches[i];
            if (!search->error && !has_names(&search->entry))
                search->error = -ENOENT;
            if (!search->error)
                steps[going++] = (struct step){
                    .owner = i, .node = search->entry.content.ref, .level_above = TREE_LEVELS};
        }
        TRY(run_rounds(&rounds, steps, going));
    }
    return 0;
}

/* Points the step at the trees of the probe's directories. False if there is nothing to read. */
static bool enter_directories(const struct probe *probe, struct step *step)
{
    step->earlier_node = probe->before.content.ref;
    step->node = probe->after.content.ref;
    step->level_above = TREE_LEVELS;
    return has_names(&probe->before) && has_names(&probe->after) &&
           !ref_equal(step->earlier_node, step->node);
}

static int probe_nodes(struct blobs *blobs, struct step *step, struct probe *probe)
{
    AUTO(tree_node_close) struct tree_node later = {0};
    if (!step->earlier)
        return 0;
    TRY(open_node(&later, blobs, step->node, step->level_above));
    if (step->earlier->level != later.level)
        return 0;
    for (struct item a, b; tree_node_next(step->earlier, &a) && tree_node_next(&later, &b);) {
        if (view_compare(a.key, b.key) != 0)
            return 0;
        if (later.level > 0 && !ref_equal(a.child, b.child)) {
            step->earlier_node = a.child;
            step->node = b.child;
            step->level_above = later.level;
            return 1;
        }
        if (later.level > 0 || view_compare(a.value, b.value) == 0)
            continue;
        struct probe inner = {0};
        TRY(directory_decode(&probe->before, &a, &inner.before));
        TRY(directory_decode(&probe->after, &b, &inner.after));
        probe->differs = !entry_same_attributes(&inner.before, &inner.after);
        if (probe->differs)
            return 0;
        if (enter_directories(&inner, step)) {
            *probe = inner;
            return 1;
        }
    }
    return 0;
}

static int take_probe_step(struct rounds *rounds, struct step *step)
{
    int result = probe_nodes(rounds->blobs, step, &rounds->probes[step->owner]);
    return unless_damage(result);
}

int directory_probe_many(struct blobs *blobs, struct probe *probes, size_t count,
                         struct progress *progress)
{
    if (count == 0)
        return 0;
    AUTO_FREE struct step *steps = calloc(count, sizeof *steps);
    if (!steps)
        return -ENOMEM;
    size_t going = 0;
    for (size_t i = 0; i < count; i++) {
        struct step step = {.owner = i};
        probes[i].differs = !entry_same_attributes(&probes[i].before, &probes[i].after);
        if (!probes[i].differs && enter_directories(&probes[i], &step))
            steps[going++] = step;
    }
    return run_rounds(&(struct rounds){blobs, progress, take_probe_step, .probes = probes}, steps,
                      going);
}
