#include "core/shrink/dormant/candidates.h"

#include <stdio.h>

#include "core/grid.h"
#include "core/index/walk.h"
#include "core/live/parts.h"
#include "core/live/roots.h"
#include "core/saves.h"

/* A hostile tree can repeat its nodes without end. */
#define NODES_MAX (256 * KIB)
#define YEAR_DIGITS 4

struct listing {
    struct walker walker;
    struct pace *pace;
    struct candidates *candidates;
    struct id_set keys; /* in the order of the candidates */
    const struct root *root;
    bool is_tracked;
    uint32_t nodes, areas;
};

static void listing_free(struct listing *listing)
{
    id_set_free(&listing->keys);
}

static bool has_year(const char *name)
{
    for (; *name; name++)
        if (strspn(name, "0123456789") >= YEAR_DIGITS)
            return true;
    return false;
}

/* An engine's names for cells have no dates and no spaces, and a cell is no archive. */
static bool is_slots_name(const char *name)
{
    const char *ending = strrchr(name, '.');
    return has_year(name) || strchr(name, ' ') || (ending && strcasecmp(ending, ".zip") == 0);
}

/* As r.-1.2.mca and 3/4.area are, and autosave_2200.01.01.sav and base2_autosave1.zip are not. */
static bool names_place(struct view within_save)
{
    char path[PATH_MAX];
    struct cell cell;
    snprintf(path, sizeof path, "save/%.*s", (int)within_save.size, (const char *)within_save.data);
    if (!grid_parse(path, &cell) || is_slots_name(strrchr(path, '/')))
        return false;
    return cell.axes[cell.count - 1].start - cell.axes[cell.count - 2].end <= strlen("_y");
}

static int order_newest_first(const void *a, const void *b)
{
    const struct candidate *left = a, *right = b;
    int order = order_times(right->entry.mtime, left->entry.mtime);
    if (!order)
        order = order_times(right->entry.ctime, left->entry.ctime);
    return order ? order : order_of(right->order, left->order);
}

static int list_area(struct listing *listing)
{
    const struct entry *entry = listing->walker.entry;
    if (!S_ISREG(entry->mode) || entry->content.size < USED_AREA_MIN)
        return 0;
    struct candidate found = {.entry = *entry,
                              .save = listing->root->save,
                              .is_tracked = listing->is_tracked,
                              .is_place = names_place(bytes_view(&listing->walker.path)),
                              .order = listing->areas++};
    size_t position = id_set_position(&listing->keys, entry->content.ref.key);
    if (position) {
        struct candidate *known = &listing->candidates->items[position - 1];
        found.is_tracked = known->is_tracked = found.is_tracked && known->is_tracked;
        found.is_place = known->is_place = found.is_place || known->is_place;
        if (order_newest_first(&found, known) < 0)
            *known = found;
        return 0;
    }
    if (listing->keys.count >= (found.is_place ? NOTES_MAX / 2 : NOTES_MAX))
        return 0;
    TRY(id_set_add(&listing->keys, entry->content.ref.key));
    return ARRAY_ADD(listing->candidates, &found);
}

static int list_leaf(struct walker *walker, struct ref ref, size_t needed)
{
    (void)needed;
    return ref_equal(ref, walker->entry->content.ref) ? list_area((struct listing *)walker) : 0;
}

static int list_node(struct walker *walker, struct ref ref)
{
    (void)ref;
    struct listing *listing = (struct listing *)walker;
    if (!S_ISDIR(walker->entry->mode))
        return list_area(listing);
    TRY(pace_report(listing->pace, "looking for older slots", 0, 0));
    listing->nodes++;
    return listing->nodes <= NODES_MAX;
}

static int list_save(struct listing *listing, const char *name)
{
    AUTO_BYTES struct bytes tracked = {0};
    int error = *name ? property_get(listing->pace->store, name, TRACKED_PROPERTY, &tracked) : 0;
    /* It may have been removed just now. */
    if (error == -ENOMEM)
        return error;
    listing->is_tracked = tracked.size > 0;
    return walk_entry(&listing->walker, &listing->root->entry);
}

int candidates_list(struct candidates *candidates, struct pace *pace)
{
    AUTO_ROOTS struct roots roots = {0};
    AUTO(listing_free)
    struct listing listing = {
        .walker = {.blobs = store_blobs(pace->store), .enter = list_node, .leaf = list_leaf},
        .pace = pace,
        .candidates = candidates};
    TRY(roots_take(pace->store, &roots));
    for (size_t i = 0; i < roots_count(&roots); i++) {
        listing.root = roots_at(&roots, i);
        if (listing.root->kind == ROOT_NEXT && !listing.root->removed)
            TRY(list_save(&listing, roots_name(&roots, listing.root->save_name)));
    }
    size_t kept = 0;
    for (size_t i = 0; i < candidates->count; i++)
        if (!candidates->items[i].is_place)
            candidates->items[kept++] = candidates->items[i];
    candidates->count = kept;
    ARRAY_SORT(candidates, order_newest_first);
    return 0;
}
