/* Opening an area, and changing it through the handle. */
#include <fcntl.h>
#include <string.h>

#include "core/file_roles.h"
#include "core/live/state.h"

/* Appended bytes are chunked this soon, so that they are compressed while the writer goes on. Each
 * step leaves a few index nodes behind, which is too dear where most of the bytes are shared. */
#define STREAM_STEP (256 * KIB)
#define SHARING_STREAM_STEP (2 * MIB)
#define HOLE_MIN (4 * KIB)

static int admit_emptying(struct node *node)
{
    TRY(live_begin(node, CHANGE_EMPTIES, 0));
    return live_protect_last_version(node, false);
}

int area_open(struct store *store, struct node *node, int flags, pid_t pid, struct handle **handle)
{
    CLAIM(claim, store);
    claim_nodes(&claim, node, NULL);
    if (!S_ISREG(node->entry.mode) || node->kind == NODE_CONTROL)
        return S_ISDIR(node->entry.mode) ? -EISDIR : -EINVAL;
    if (!node_has_blobs(node))
        return -ESTALE;
    int access = flags & O_TRUNC && (flags & O_ACCMODE) == O_RDONLY ? O_WRONLY : flags & O_ACCMODE;
    if (access != O_RDONLY) {
        TRY(node->kind == NODE_LIVE ? store_require_writable(node->store, NULL) : -EROFS);
        TRY(node_require_current(node));
        if (save_is_read_only(node_save(node)))
            return -EROFS;
    }
    if (flags & O_TRUNC)
        TRY(admit_emptying(node));
    AUTO_FREE struct handle *opened = malloc(sizeof *opened);
    struct area *area;
    TRY(opened ? area_of(node, &area) : -ENOMEM);
    int error = access == O_RDONLY ? 0 : area_settle_if_closed(area);
    if (flags & O_TRUNC && (!error || is_damage(error)))
        error = area_begin_rewrite(area);
    if (error) {
        area_update(area);
        return error;
    }
    if (access == O_RDONLY)
        readahead_note_open(&store->readahead, &area->overlay.stored);
    *handle = TAKE(opened);
    area_add_handle(area, *handle, access, pid);
    (*handle)->appends = flags & O_APPEND;
    return 0;
}

/* Some games keep their file open, and empty it before each save. If this handle wrote a while ago,
 * that earlier save is finished, and gets a checkpoint. */
static int finish_if_rested(struct handle *handle)
{
    struct area *area = handle->area;
    if (!handle->rewriter || !handle->has_written || area->spoiled ||
        node_rest(area->node) < SECOND)
        return 0;
    area_finish_write(area);
    return live_protect_now(area->node);
}

int area_empty_unwritten(struct store *store, struct handle *handle)
{
    CLAIM(claim, store);
    struct area *area = handle->area;
    claim_nodes(&claim, area->node, NULL);
    TRY(finish_if_rested(handle));
    /* SQLite empties a journal to say that a transaction is over, and a crash must not undo that.
     */
    if (handle->access == O_RDONLY || handle->has_written || area->mid_write_ends ||
        path_is_journal(area->node->name))
        return 0;
    TRY(admit_emptying(area->node));
    TRY(area_begin_rewrite(area));
    area_join_rewrite(handle);
    return 0;
}

void area_note_thread(struct handle *handle, pid_t thread)
{
    handle->last_thread = thread;
}

bool area_has_writers(struct store *store, struct handle *handle)
{
    STORE_LOCKED(store);
    return handle->area->writers;
}

/* A game that ignores the error would otherwise finish a file with a piece missing. */
static int spoil_on(struct area *area, int error)
{
    if (area_keeps_previous(area))
        area->spoiled = error;
    return error;
}

static int begin_write(struct handle *handle, uint64_t offset, uint64_t length, size_t room)
{
    struct area *area = handle->area;
    if (handle->access == O_RDONLY)
        return -EBADF;
    if (offset > AREA_SIZE_MAX || length > AREA_SIZE_MAX - offset)
        return -EFBIG;
    TRY(area->spoiled);
    handle->has_written = true;
    bool aside = removals_outlast_write(area->node, handle->pid);
    TRY(spoil_on(area, live_begin(area->node, aside ? CHANGE_LABELS : CHANGE_ADDS, room)));
    return spoil_on(area, areas_make_room(area->node));
}

/* Refuses now what could not be chunked later, because the index around it is damaged. */
static int probe_index(struct area *area, uint64_t offset, uint64_t length)
{
    EXTENTS(extents, &area->node->store->blobs, &area->overlay.stored);
    struct extent extent;
    for (uint64_t at = offset - (offset > 0); at < offset + length;
         at = extent.offset + extent.size)
        TRY(extents_find(&extents, at, &extent));
    return 0;
}

/* `appended` is NULL for any other kind of write. */
static void end_write(const struct handle *handle, const struct view *appended)
{
    struct area *area = handle->area;
    area->node->entry.content = area->overlay.stored;
    area->unsettled = true;
    area_update(area);
    live_changed(area->node, true);
    if (appended)
        live_note_append(area->node, *appended, handle->appends);
    else
        live_note(area->node, FILE_REWRITTEN);
}

/* As on a disk, skipping less than a block leaves zeros and no hole. Chunks end at a hole, so one
 * would keep the area from sharing with a copy of itself. */
static int write_without_gap(struct overlay *overlay, struct view data, uint64_t offset)
{
    if (!data.size || offset <= overlay->size || offset - overlay->size >= HOLE_MIN)
        return overlay_write(overlay, data, offset);
    size_t gap = offset - overlay->size;
    AUTO_FREE uint8_t *padded = calloc(gap + data.size, 1);
    if (!padded)
        return -ENOMEM;
    memcpy(padded + gap, data.data, data.size);
    return overlay_write(overlay, (struct view){padded, gap + data.size}, overlay->size);
}

int area_write(struct store *store, struct handle *handle, struct view data, uint64_t offset)
{
    CLAIM(claim, store);
    claim_nodes(&claim, handle->area->node, NULL);
    struct area *area = handle->area;
    struct overlay *overlay = &area->overlay;
    TRY(begin_write(handle, offset, data.size, data.size));
    TRY(spoil_on(area, OUTSIDE_LOCK(store, probe_index(area, offset, data.size))));
    bool appends = offset == overlay->size;
    TRY(spoil_on(area, OUTSIDE_LOCK(store, write_without_gap(overlay, data, offset))));
    end_write(handle, appends ? &data : NULL);
    size_t step = area->mostly_shared ? SHARING_STREAM_STEP : STREAM_STEP;
    if (offset + data.size == overlay->size && overlay->written >= step)
        store->streaming = area;
    return areas_want_spill(store);
}

void area_note_lost_write(struct store *store, struct handle *handle, int error)
{
    STORE_LOCKED(store);
    struct save *save = node_save(handle->area->node);
    if (!save || live_save(save)->lost_write)
        return;
    live_save(save)->lost_write = error;
    health_warn(&store->health, "changes to a mapping of %s in '%s' are lost: %s",
                handle->area->node->name, save->name, fault_reason(error));
}

int area_sync(struct store *store, struct handle *handle)
{
    struct area *area = handle->area;
    {
        CLAIM(claim, store);
        claim_nodes(&claim, handle->area->node, NULL);
        TRY(area->spoiled);
        area_finish_write(area);
        if (area->node->kind == NODE_LIVE)
            TRY(area_settle(area));
    }
    return node_sync(store, area->node);
}

static int fill(struct area *area, enum shape shape, uint64_t offset, uint64_t length)
{
    struct content gap = {shape, {0, 0}, length, shape == SHAPE_HOLE ? 0 : length};
    return overlay_paste(&area->overlay, &area->node->store->blobs, offset, &gap, 0, length);
}

static int fill_holes(struct area *area, uint64_t offset, uint64_t end)
{
    EXTENTS(extents, &area->node->store->blobs, &area->overlay.stored);
    for (struct extent extent; offset < end; offset = extent.offset + extent.size) {
        TRY(extents_find(&extents, offset, &extent));
        if (extent.shape == SHAPE_HOLE)
            TRY(fill(area, SHAPE_ZEROS, offset, least(end, extent.offset + extent.size) - offset));
    }
    return 0;
}

int area_allocate(struct store *store, struct handle *handle, int mode, uint64_t offset,
                  uint64_t length)
{
    int action = mode & ~FALLOC_FL_KEEP_SIZE;
    if (action && action != FALLOC_FL_ZERO_RANGE &&
        mode != (FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE))
        return -EOPNOTSUPP;
    CLAIM(claim, store);
    claim_nodes(&claim, handle->area->node, NULL);
    struct area *area = handle->area;
    TRY(begin_write(handle, offset, length, 0));
    if (mode & FALLOC_FL_KEEP_SIZE)
        length = overlay_clamp(&area->overlay, length, offset);
    if (!length)
        return 0;
    TRY(area_chunk(area));
    enum shape shape = action == FALLOC_FL_PUNCH_HOLE ? SHAPE_HOLE : SHAPE_ZEROS;
    int error = OUTSIDE_LOCK(store, action ? fill(area, shape, offset, length)
                                           : fill_holes(area, offset, offset + length));
    end_write(handle, NULL);
    return error;
}

int64_t area_seek(struct store *store, struct handle *handle, uint64_t offset, int whence)
{
    CLAIM(claim, store);
    claim_nodes(&claim, handle->area->node, NULL);
    const struct overlay *overlay = &handle->area->overlay;
    if (whence != SEEK_DATA && whence != SEEK_HOLE)
        return -EINVAL;
    if (offset >= overlay->size)
        return -ENXIO;
    TRY(area_chunk(handle->area));
    if (overlay->stored.filled == overlay->size)
        return (int64_t)(whence == SEEK_DATA ? offset : overlay->size);
    EXTENTS(extents, &store->blobs, &overlay->stored);
    for (struct extent extent; offset < overlay->size; offset = extent.offset + extent.size) {
        TRY(OUTSIDE_LOCK(store, extents_find(&extents, offset, &extent)));
        if ((extent.shape == SHAPE_HOLE) == (whence == SEEK_HOLE))
            return (int64_t)offset;
    }
    return whence == SEEK_HOLE ? (int64_t)overlay->size : -ENXIO;
}

ssize_t area_copy(struct store *store, struct handle *from, uint64_t from_offset, struct handle *to,
                  uint64_t to_offset, size_t length)
{
    CLAIM(claim, store);
    claim_nodes(&claim, from->area->node, to->area->node);
    length = overlay_clamp(&from->area->overlay, length, from_offset);
    if (!length)
        return 0;
    TRY(begin_write(to, to_offset, length, 0));
    TRY(spoil_on(to->area, area_chunk(from->area)));
    TRY(spoil_on(to->area, area_chunk(to->area)));
    struct content source = from->area->overlay.stored;
    int error = OUTSIDE_LOCK(store, overlay_paste(&to->area->overlay, &store->blobs, to_offset,
                                                  &source, from_offset, length));
    TRY(spoil_on(to->area, error));
    end_write(to, NULL);
    return (ssize_t)length;
}

int area_list_mappable(struct store *store, const char *save, struct node_list *nodes)
{
    STORE_LOCKED(store);
    list_for_each (link, &store->areas) {
        const struct area *area = list_item(link, struct area, link);
        const struct save *owner = area->writers ? node_save(area->node) : NULL;
        if (!owner || (save && strcmp(owner->name, save) != 0))
            continue;
        bool mappable = false;
        list_for_each (other, &area->handles)
            mappable |= list_item(other, struct handle, link)->access == O_RDWR;
        if (mappable)
            TRY(ARRAY_ADD(nodes, &area->node));
    }
    return 0;
}
