/* A draft: changes to a save that take effect together, or not at all.
 *
 * It is a second tree of nodes, which starts from the save's root and hangs under no name. Its
 * flushes end at its own root node and never reach the catalog. So a mount, a commit, a checkpoint
 * and a push all go on seeing the state from before. Nothing else changes the save meanwhile. */
#include <string.h>

#include "core/live/state.h"

/* Deeper than this, the nodes that a mount has are made anew rather than brought up to date. */
#define REFRESH_DEPTH_MAX 32

int draft_begin(struct store *store, struct save *save)
{
    struct live_save *live = live_save(save);
    TRY(live_flush(store, save));
    TRY(node_new(store, save->name, &live->draft));
    live->draft->save = save;
    live->draft->tree = save->tree;
    live->draft->entry = save->root;
    live->drafter = os_thread_id();
    return 0;
}

void draft_discard(struct save *save)
{
    struct live_save *live = live_save(save);
    AUTO_NODE struct node *draft = TAKE(live->draft);
    node_kill(draft);
    live->drafter = 0;
}

/* Appends the name, with a NUL. */
static int list_name(void *names, struct view name, const struct entry *a, const struct entry *b)
{
    (void)a;
    (void)b;
    bytes_put(names, name.data, name.size);
    bytes_put_fixed(names, 0, 1);
    return bytes_status(names);
}

static int refresh_directory(struct node *directory, const struct entry *entry, unsigned depth);

/* A directory stays, since a program may be in it. A reader of a file keeps the old bytes. */
static void refresh_name(struct node *directory, const char *name, unsigned depth)
{
    struct store *store = directory->store;
    AUTO_NODE struct node *node = node_cached(directory, name);
    if (node)
        node->references++;
    if (node && S_ISDIR(node->entry.mode) && depth < REFRESH_DEPTH_MAX) {
        struct entry above = directory->entry;
        struct entry entry;
        int error = OUTSIDE_LOCK(store, directory_resolve(&store->blobs, &above, name, &entry));
        if (!error && S_ISDIR(entry.mode) && entry.id == node->entry.id &&
            refresh_directory(node, &entry, depth + 1) == 0)
            return;
    }
    live_tell_name(directory, name);
    if (node) {
        node->rolled_back = true;
        node_kill(node);
    }
}

/* Gives a node of the save's own tree the entry that the draft had for it. */
static int refresh_directory(struct node *directory, const struct entry *entry, unsigned depth)
{
    struct store *store = directory->store;
    AUTO_BYTES struct bytes names = {0};
    struct entry old = directory->entry;
    TRY(OUTSIDE_LOCK(store, directory_compare(&store->blobs, &old, entry, list_name, &names)));
    directory->entry = *entry;
    for (size_t at = 0; at < names.size; at += strlen((const char *)names.data + at) + 1)
        refresh_name(directory, (const char *)names.data + at, depth);
    live_tell_node(directory);
    return 0;
}

static int record(struct store *store, struct save *save)
{
    TRY(live_flush(store, save));
    struct entry root = live_save(save)->draft->entry;
    if (entry_identical(&root, &save->root))
        return 0;
    AUTO_NODE struct node *shown = NULL;
    TRY(node_of_save(store, save, &shown));
    TRY(live_record_root(store, save, &root));
    if (refresh_directory(shown, &root, 0) < 0) {
        /* The next lookup makes the nodes anew, from the catalog's root. */
        node_kill(shown);
        live_tell_name(store->top, save->name);
    }
    return 0;
}

int draft_publish(struct store *store, struct save *save)
{
    int error = record(store, save);
    draft_discard(save);
    return error;
}
