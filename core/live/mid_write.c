/* Keeping half-written areas out of the states that are taken of a save.
 *
 * An area is in mid-write from when it is created, or emptied at its open, until the last of its
 * writers closes it, it is synced or renamed, or REWRITE_LIMIT has passed. Creating a file that
 * games keep open, such as a log or a journal, begins none. A save then has three states:
 *
 *                       an emptied area has    a new area
 *   a reader's          what is written        has what is written
 *   the stored root     its previous bytes     has what is written, and so is durable in time
 *   the whole root      its previous bytes     is absent
 *
 * A game may save by renaming its slot to a backup, or deleting it, and creating it again. That is
 * a rewrite too, so in the whole root such a new area has the bytes that its name had just before.
 *
 * A write may leave half a file if its writer dies, its time runs out or the store closes. So its
 * previous bytes get a checkpoint first, unless they have one.
 */
#include <fcntl.h>
#include <string.h>

#include "core/live/state.h"

/* A player who quicksaves waits this long for a write that has stalled. */
#define WRITE_WAIT SECOND
/* A name that is created again within this time is being rewritten. */
#define VACANCY_MAX (5 * SECOND)
/* A temporary file is renamed as soon as it is written. A file that was unchanged for this long
 * before its rename is a finished save that is becoming a backup. */
#define SLOT_REST (250 * MILLISECOND)

/* What is being copied into a draft is no part of the save yet. */
static bool is_in_mid_write(const struct area *area, const struct save *save)
{
    return area->mid_write_ends && node_save(area->node) == save && !live_save(save)->draft;
}

/* Changes what the root has for the node. A NULL entry removes it. */
static int put_in_root(const struct node *node, const struct entry *entry, struct entry *root)
{
    struct store *store = node->store;
    AUTO_BYTES struct bytes above = {0};
    struct entry directory;
    TRY(node_path_below(node->parent, live_save(node_save(node))->node, &above));
    const char *path = (const char *)above.data;
    struct change change = {view_of_string(node->name), entry};
    TRY(OUTSIDE_LOCK(store, directory_resolve(&store->blobs, root, path, &directory)));
    TRY(OUTSIDE_LOCK(store, directory_apply(&store->blobs, &directory, &change, 1)));
    directory.names -= !entry;
    return OUTSIDE_LOCK(store, directory_replace(&store->blobs, root, path, &directory));
}

int live_reader_root(struct store *store, struct save *save, struct entry *root)
{
    TRY(live_flush(store, save));
    *root = save->root;
    for_each_area (link, store) {
        struct area *area = list_item(link, struct area, link);
        struct entry entry;
        if (!is_in_mid_write(area, save) || area->is_new)
            continue;
        TRY(node_current(area->node, &entry));
        TRY(put_in_root(area->node, &entry, root));
    }
    return 0;
}

static bool is_becoming_backup(const struct node *node, const char *new_name)
{
    return has_prefix(new_name, node->name) || node_rest(node) >= SLOT_REST;
}

void area_note_vacating(struct node *node, const char *new_name)
{
    struct store *store = node->store;
    const struct save *save = node_save(node);
    if (!S_ISREG(node->entry.mode) || !save || save->tree == TOP_TREE || live_save(save)->draft ||
        (node->area && node->area->writers) || noise_name_stays_open(node->name) ||
        (new_name && !is_becoming_backup(node, new_name)))
        return;
    struct vacated_name vacated = {.path = node_path_hash(node), .epoch = store->epoch};
    if (node_current(node, &vacated.entry) < 0)
        return;
    vacated.time = live_steady(store);
    struct vacated_name *names = live_save(save)->vacated;
    memmove(names + 1, names, (VACATED_NAMES - 1) * sizeof *names);
    names[0] = vacated;
}

struct entry area_predecessor(const struct node *node)
{
    const struct store *store = node->store;
    const struct vacated_name *names = live_save(node_save(node))->vacated;
    int64_t oldest = live_steady(node->store) - VACANCY_MAX;
    for (size_t i = 0; i < VACATED_NAMES && names[i].time && names[i].time > oldest; i++)
        if (names[i].path == node_path_hash(node) && names[i].epoch == store->epoch)
            return names[i].entry;
    return (struct entry){0};
}

static int leave_out_new_area(const struct area *area, struct entry *root)
{
    struct entry previous = area->previous;
    previous.id = area->node->entry.id;
    return put_in_root(area->node, previous.mode ? &previous : NULL, root);
}

int live_whole_root(struct store *store, struct save *save, struct entry *root)
{
    TRY(live_flush(store, save));
    *root = save->root;
    for_each_area (link, store) {
        const struct area *area = list_item(link, struct area, link);
        if (is_in_mid_write(area, save) && area->is_new)
            TRY(leave_out_new_area(area, root));
    }
    return 0;
}

static bool has_previous_bytes(const struct area *area)
{
    return area->mid_write_ends && area->previous.mode && area->previous.content.size;
}

static bool parent_has_previous(const struct area *area, const struct save *save)
{
    struct store *store = area->node->store;
    const struct checkpoint *parent = checkpoint_with_sequence(save, save->parentage.parent);
    AUTO_BYTES struct bytes path = {0};
    if (!parent || node_path_below(area->node, live_save(save)->node, &path) < 0)
        return false;
    struct entry root = parent->root;
    struct entry kept;
    int error = OUTSIDE_LOCK(
        store, directory_resolve(&store->blobs, &root, (const char *)path.data, &kept));
    return !error && S_ISREG(kept.mode) &&
           live_same_bytes(store, kept.content, area->previous.content) > 0;
}

static bool has_previous_in_no_checkpoint(struct store *store, const struct save *save)
{
    for_each_area (link, store) {
        const struct area *area = list_item(link, struct area, link);
        /* One in which a write has failed gets its previous bytes back by itself. */
        if (is_in_mid_write(area, save) && has_previous_bytes(area) && !area->spoiled &&
            !node_is_noise(area->node) && !parent_has_previous(area, save))
            return true;
    }
    return false;
}

void save_keep_previous(struct store *store, struct save *save)
{
    if (!has_automatic_checkpoints(store, save) || !has_previous_in_no_checkpoint(store, save))
        return;
    int error = checkpoint_take(store, save, NULL, CHECKPOINT_AUTOMATIC, NULL);
    if (error)
        health_warn(&store->health,
                    "cannot take a checkpoint of '%s' from before its last write: %s", save->name,
                    fault_reason(error));
}

bool save_is_rewriting(const struct store *store, const struct save *save)
{
    list_for_each (link, &store->areas) {
        const struct area *area = list_item(link, struct area, link);
        if ((area_keeps_previous(area) || has_previous_bytes(area)) &&
            node_save(area->node) == save)
            return true;
    }
    return false;
}

bool area_may_replace_bytes(struct store *store, struct handle *handle)
{
    STORE_LOCKED(store);
    const struct area *area = handle->area;
    return handle->access != O_RDONLY && (area->size || has_previous_bytes(area)) &&
           has_automatic_checkpoints(store, node_save(area->node));
}

bool area_is_rewriter(struct store *store, struct handle *handle)
{
    STORE_LOCKED(store);
    return handle->rewriter;
}

void area_note_dying_writer(struct store *store, struct handle *handle)
{
    CLAIM(claim, store);
    claim_nodes(&claim, handle->area->node, NULL);
    if (handle->rewriter && store_require_writable(store, NULL) == 0)
        save_keep_previous(store, node_save(handle->area->node));
}

/* An area in which a write has failed is never finished, whichever thread wrote it. */
static bool is_written_only_by(const struct area *area, pid_t thread)
{
    list_for_each (link, &area->handles) {
        const struct handle *handle = list_item(link, struct handle, link);
        if (handle->rewriter && handle->last_thread != thread)
            return false;
    }
    return thread && !area->spoiled;
}

static void finish_writes_of(struct store *store, const struct save *save, pid_t thread)
{
    list_for_each (link, &store->areas) {
        struct area *area = list_item(link, struct area, link);
        if (is_in_mid_write(area, save) && is_written_only_by(area, thread))
            area_finish_write(area);
    }
}

/* Appends the paths of the tree's areas that have been in mid-write since `began`. */
static int list_unfinished(struct store *store, uint32_t tree, int64_t began, struct bytes *paths)
{
    const struct save *save = catalog_find_tree(&store->catalog, tree);
    list_for_each (link, &store->areas) {
        const struct area *area = list_item(link, struct area, link);
        if (save && is_in_mid_write(area, save) && area->mid_write_ends <= began + REWRITE_LIMIT &&
            !node_is_noise(area->node) && !noise_name_stays_open(area->node->name))
            TRY(node_path_below(area->node, live_save(save)->node, paths));
    }
    return 0;
}

/* Waits only for the writes that were under way at the call, since a game that streams its world
 * out may never stop writing. An area that it begins later is taken with its previous bytes, which
 * is what it had at the time of the call. */
int areas_await_writes(struct store *store, const char *name, pid_t thread,
                       struct bytes *unfinished)
{
    CLAIM(claim, store);
    const struct save *save = catalog_find(&store->catalog, name, false);
    if (!save)
        return 0;
    uint32_t tree = save->tree;
    int64_t began = live_steady(store);
    claim_tree(&claim, tree);
    save = catalog_find_tree(&store->catalog, tree);
    if (save)
        finish_writes_of(store, save, thread);
    claim_release(&claim);

    int64_t limit = steady_now() + WRITE_WAIT;
    for (bool late = false;;) {
        bytes_rewind(unfinished, 0);
        TRY(list_unfinished(store, tree, began, unfinished));
        if (!unfinished->size)
            return 0;
        if (late)
            break;
        late = !os_wait_until(&store->write_finished, &store->lock, limit);
    }
    health_inform(&store->health,
                  "%s/%s is still being written, so this state of the save has it as it was before",
                  name, (const char *)unfinished->data);
    return 0;
}
