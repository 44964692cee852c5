/* Listing a directory: its stored names merged with those that only memory has.
 *
 * An offset counts the names that this listing has met, and it remembers them, so that no removal
 * or creation can shift one. */
#include <string.h>

#include "core/live/state.h"

#define DOTS 2

struct listing {
    struct node *directory;
    ARRAY(char *) extra; /* sorted: the names that were not stored at the start */
    size_t extra_done;
    struct bytes met;     /* names that end in NULs */
    ARRAY(size_t) starts; /* of each of those */
};

static void forget_names(struct listing *listing)
{
    for (size_t i = 0; i < listing->extra.count; i++)
        free(listing->extra.items[i]);
    ARRAY_FREE(&listing->extra);
    bytes_free(&listing->met);
    ARRAY_FREE(&listing->starts);
    listing->extra_done = 0;
}

int listing_open(struct store *store, struct node *directory, struct listing **listing)
{
    STORE_LOCKED(store);
    if (!S_ISDIR(directory->entry.mode))
        return -ENOTDIR;
    *listing = calloc(1, sizeof **listing);
    if (!*listing)
        return -ENOMEM;
    (*listing)->directory = directory;
    directory->references++;
    return 0;
}

void listing_close(struct store *store, struct listing *listing)
{
    STORE_LOCKED(store);
    node_put(&listing->directory);
    forget_names(listing);
    free(listing);
}

static int add_extra(struct listing *listing, const char *name)
{
    char *copy = strdup(name);
    int error = copy ? ARRAY_ADD(&listing->extra, &copy) : -ENOMEM;
    if (error)
        free(copy);
    return error;
}

static bool has_checkpoints_directory(const struct node *directory)
{
    return directory->save && directory->kind != NODE_TOP;
}

static int restart(struct listing *listing, const struct save *save)
{
    const struct node *directory = listing->directory;
    const struct store *store = directory->store;
    forget_names(listing);
    list_for_each (link, &directory->changed)
        if (!list_item(link, struct node, change)->stored)
            TRY(add_extra(listing, list_item(link, struct node, change)->name));
    for (size_t i = 1; directory->kind == NODE_TOP && i < catalog_save_count(&store->catalog); i++)
        if (!catalog_save(&store->catalog, i)->removed)
            TRY(add_extra(listing, catalog_save(&store->catalog, i)->name));
    for (size_t i = 0; directory->kind == NODE_CHECKPOINTS && i < checkpoint_count(save); i++)
        TRY(add_extra(listing, checkpoint_of(save, i)->name));
    if (has_checkpoints_directory(directory) && store->options.show_checkpoints)
        TRY(add_extra(listing, CHECKPOINTS_NAME));
    ARRAY_SORT(&listing->extra, order_strings);
    return 0;
}

static const char *met_name(const struct listing *listing, size_t position)
{
    return (const char *)listing->met.data + listing->starts.items[position];
}

enum {
    MET_END,
    MET_STORED, /* the cursor is at its entry */
    MET_OTHER
};

/* Adds the next name to those met, and says which kind it is. */
static int meet_next(struct listing *listing, struct cursor *cursor)
{
    struct view last = {0}, name = {0};
    if (listing->starts.count)
        last = view_of_string(met_name(listing, listing->starts.count - 1));
    int stored = directory_seek(cursor, last);
    if (stored > 0 && view_compare(cursor_item(cursor)->key, last) == 0) {
        cursor_next(cursor);
        stored = directory_seek(cursor, last);
    }
    TRY(stored);
    for (; listing->extra_done < listing->extra.count; listing->extra_done++) {
        name = view_of_string(listing->extra.items[listing->extra_done]);
        if (view_compare(name, last) > 0)
            break;
        name.size = 0;
    }
    if (stored && name.size && view_compare(name, cursor_item(cursor)->key) <= 0)
        stored = 0;
    if (stored)
        name = cursor_item(cursor)->key;
    if (stored && !name_is_legal(name))
        return -ECORRUPT;
    if (!name.size)
        return MET_END;
    bytes_rewind(&listing->met, listing->met.size);
    if (!bytes_room(&listing->met, name.size + 1))
        return -ENOMEM;
    TRY(ARRAY_ADD(&listing->starts, &listing->met.size));
    bytes_put(&listing->met, name.data, name.size);
    bytes_put_fixed(&listing->met, 0, 1);
    return stored ? MET_STORED : MET_OTHER;
}

/* Gives NULL for a name that has gone. `item` is its stored entry, if that is at hand. */
static int resolve(struct node *directory, const char *name, const struct item *item,
                   struct node **node)
{
    if (has_checkpoints_directory(directory) && strcmp(name, CHECKPOINTS_NAME) == 0) {
        if (!directory->store->options.show_checkpoints)
            return 0;
    } else if (item && directory->kind != NODE_TOP && !node_cached(directory, name)) {
        struct entry entry;
        TRY(directory_decode(&directory->entry, item, &entry));
        return node_from_entry(directory, name, &entry, node);
    }
    int error = node_child(directory, name, node);
    return error == -ENOENT ? 0 : error;
}

static bool offer_dots(const struct node *directory, uint64_t offset, listing_visitor *visit,
                       void *context)
{
    for (; offset < DOTS; offset++) {
        struct listed listed = {.name = offset ? ".." : ".", .next = offset + 1};
        node_describe(offset && directory->parent ? directory->parent : directory,
                      &listed.found.status);
        if (!visit(context, &listed))
            return false;
    }
    return true;
}

int listing_read(struct store *store, struct listing *listing, uint64_t offset, bool with_nodes,
                 listing_visitor *visit, void *context)
{
    CLAIM(claim, store);
    claim_nodes(&claim, listing->directory, NULL);
    struct node *directory = listing->directory;
    const struct save *save = node_save(directory);
    if (!save)
        return -ENOENT;
    if (!offset || !listing->starts.count)
        TRY(restart(listing, save));
    if (!offer_dots(directory, offset, visit, context))
        return 0;
    CURSOR(cursor);
    TRY(OUTSIDE_LOCK(store, directory_open(&cursor, &store->blobs, &directory->entry)));
    for (uint64_t position = offset - least(offset, DOTS);; position++) {
        int met = MET_OTHER;
        while (met > 0 && position >= listing->starts.count)
            met = OUTSIDE_LOCK(store, meet_next(listing, &cursor));
        if (met <= 0)
            return met;
        AUTO_NODE struct node *node = NULL;
        struct listed listed = {.name = met_name(listing, position), .next = position + DOTS + 1};
        TRY(resolve(directory, listed.name, met == MET_STORED ? cursor_item(&cursor) : NULL,
                    &node));
        if (!node)
            continue;
        node_describe(node, &listed.found.status);
        listed.found.node = with_nodes ? node : NULL;
        if (!visit(context, &listed))
            return 0;
        if (with_nodes)
            node->references++;
    }
}
