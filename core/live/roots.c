#include "core/live/roots.h"

#include <string.h>

#include "core/live/state.h"

void roots_free(struct roots *roots)
{
    bytes_free(&roots->names);
    ARRAY_FREE(roots);
}

static size_t add_name(struct roots *roots, const char *name)
{
    size_t offset = roots->names.size;
    bytes_put(&roots->names, name, strlen(name) + 1);
    return offset;
}

static void add(struct roots *roots, struct root root, enum root_kind kind,
                const struct entry *entry)
{
    root.kind = kind;
    root.entry = *entry;
    ARRAY_PUT(roots, &root);
}

static void add_checkpoint(struct roots *roots, struct root root, enum root_kind kind,
                           const struct checkpoint *checkpoint)
{
    root.checkpoint = checkpoint->tree;
    root.checkpoint_name = add_name(roots, checkpoint->name);
    root.time = checkpoint->time;
    if (kind == ROOT_DROPPED)
        root.removed_at = checkpoint->dropped_at;
    add(roots, root, kind, &checkpoint->root);
}

static void add_save(struct roots *roots, const struct save *save)
{
    struct root root = {.save = save->tree,
                        .removed = save->removed,
                        .time = save->time,
                        .removed_at = save->time,
                        .save_name = add_name(roots, save->name)};
    if (save->removing)
        add(roots, root, ROOT_BEFORE, &save->before);
    for (size_t i = 0; i < dropped_count(save); i++)
        add_checkpoint(roots, root, ROOT_DROPPED, dropped_of(save, i));
    for (size_t i = 0; i < checkpoint_count(save); i++)
        add_checkpoint(roots, root, ROOT_CHECKPOINT, checkpoint_of(save, i));
    add(roots, root, ROOT_NEXT, &save->root);
    if (live_save(save)->draft)
        add(roots, (struct root){0}, ROOT_OPEN, &live_save(save)->draft->entry);
}

static void add_area(struct roots *roots, const struct area *area)
{
    struct entry entry = area->node->entry;
    add(roots, (struct root){0}, ROOT_OPEN, &entry);
    entry.content = area->base;
    if (area->has_base && area->writers)
        add(roots, (struct root){0}, ROOT_OPEN, &entry);
    if (area->mid_write_ends && area->previous.mode)
        add(roots, (struct root){0}, ROOT_OPEN, &area->previous);
}

int roots_gather(struct store *store, struct roots *roots)
{
    roots_free(roots);
    /* A call that is outside the lock may have stored blobs that nothing refers to yet. Those that
     * begin later do so while a reclaim marks whatever is stored. */
    claims_await_earlier(store);
    if (!store->health.stopped)
        TRY(live_flush_all(store));
    store->epoch = greatest(store->epoch + 1, 1);
    roots->incomplete = !list_is_empty(&store->changed);
    add_name(roots, "");
    for (size_t i = 0; i < catalog_save_count(&store->catalog); i++)
        add_save(roots, catalog_save(&store->catalog, i));
    list_for_each (link, &store->holds)
        add(roots, (struct root){0}, ROOT_OPEN, &list_item(link, struct hold, link)->root);
    list_for_each (link, &store->areas)
        add_area(roots, list_item(link, struct area, link));
    return roots->failed ? -ENOMEM : bytes_status(&roots->names);
}

int roots_take(struct store *store, struct roots *roots)
{
    STORE_LOCKED(store);
    return roots_gather(store, roots);
}
