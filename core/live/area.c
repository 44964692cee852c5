/* The bytes of an area that is open or unchunked: chunking them, its version, and its rewrite.
 *
 * A closed area is chunked as late as memory allows, because a rename may yet say what it replaces.
 */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "core/live/state.h"

#define STEMS_TRIED 2

/* A temporary file is often named for the area that it will replace: NAME.tmp, NAME~ or .NAME.x1y2.
 * Gives that area's bytes, or nothing. */
static struct content guess_replaced(const struct node *node)
{
    char stem[NAME_SIZE];
    snprintf(stem, sizeof stem, "%s", node->name[0] == '.' ? node->name + 1 : node->name);
    for (unsigned tries = 0; node->parent && tries < STEMS_TRIED; tries++) {
        size_t length = strlen(stem);
        while (length && !strchr(".~", stem[length - 1]))
            length--;
        /* The dot or the tilde goes too. */
        if (length)
            length--;
        stem[length] = '\0';
        AUTO_NODE struct node *other = NULL;
        if (!length)
            break;
        if (node_child(node->parent, stem, &other) == 0 && S_ISREG(other->entry.mode))
            return other->entry.content;
    }
    return (struct content){0};
}

/* `past` may be NULL. */
static int chunk(struct area *area, const struct content *past, bool more_to_come)
{
    struct content guess;
    if (!past && area->anew && !overlay_is_chunked(&area->overlay)) {
        guess = area->base.size ? area->base : guess_replaced(area->node);
        past = &guess;
    }
    struct store *store = area->node->store;
    if (!overlay_is_chunked(&area->overlay))
        TRY(OUTSIDE_LOCK(store, overlay_chunk(&area->overlay, &store->blobs, past, more_to_come)));
    area->node->entry.content = area->overlay.stored;
    area_recount(area);
    return 0;
}

int area_chunk(struct area *area)
{
    return chunk(area, NULL, false);
}

int area_chunk_appended(struct area *area)
{
    /* `new_bytes` counts other writers too. That can only make this area seem less shared than it
     * is, and so be chunked in smaller steps. */
    const struct blobs *blobs = &area->node->store->blobs;
    uint64_t before = blobs->new_bytes;
    size_t appended = area->overlay.written;
    TRY(chunk(area, NULL, true));
    area->mostly_shared = blobs->new_bytes - before < appended / 4;
    return 0;
}

int area_chunk_against(struct area *area, const struct content *past)
{
    return chunk(area, past, false);
}

int live_same_bytes(struct store *store, struct content a, struct content b)
{
    return OUTSIDE_LOCK(store, content_equal(&store->blobs, &a, &b));
}

int node_current(struct node *node, struct entry *entry)
{
    struct area *area = node->area;
    int same = 1;
    if (area && area->unsettled) {
        TRY(area_chunk(area));
        if (area->has_base)
            same = live_same_bytes(node->store, area->base, area->overlay.stored);
        TRY(same);
    }
    *entry = node->entry;
    if (!same)
        entry->version++;
    return 0;
}

int area_settle(struct area *area)
{
    TRY(node_current(area->node, &area->node->entry));
    area->base = area->overlay.stored;
    area->has_base = true;
    area->unsettled = false;
    area->anew = false;
    return 0;
}

int area_settle_if_closed(struct area *area)
{
    return area->writers || !area->unsettled ? 0 : area_settle(area);
}

int area_truncate(struct area *area, uint64_t size)
{
    if (size > AREA_SIZE_MAX)
        return -EFBIG;
    struct store *store = area->node->store;
    TRY(OUTSIDE_LOCK(store, overlay_truncate(&area->overlay, &store->blobs, size)));
    area->node->entry.content = area->overlay.stored;
    area->unsettled = true;
    if (!size)
        area->anew = true;
    area_recount(area);
    live_changed(area->node, true);
    return 0;
}

static void begin_mid_write(struct area *area, bool is_new)
{
    struct store *store = area->node->store;
    area->is_new = is_new;
    area->mid_write_ends = live_steady(store) + REWRITE_LIMIT;
    live_schedule(store, area->mid_write_ends);
}

static void end_mid_write(struct area *area)
{
    area->mid_write_ends = 0;
    area->rewriters = 0;
    list_for_each (link, &area->handles)
        list_item(link, struct handle, link)->rewriter = false;
    pthread_cond_broadcast(&area->node->store->write_finished);
}

bool area_keeps_previous(const struct area *area)
{
    return area->mid_write_ends && !area->is_new;
}

void area_begin_first_write(struct area *area, int flags)
{
    bool is_filled = (flags & O_ACCMODE) != O_RDONLY && !(flags & O_APPEND);
    bool is_tracked_copy = live_save(node_save(area->node))->drafter;
    if (!is_filled || is_tracked_copy || noise_name_stays_open(area->node->name))
        return;
    area->previous = area_predecessor(area->node);
    begin_mid_write(area, true);
}

int area_begin_rewrite(struct area *area)
{
    bool begins = !area_keeps_previous(area);
    if (begins) {
        int error = node_current(area->node, &area->previous);
        /* Bytes laid over a damaged index can never be stored, and are being thrown away. */
        if (is_damage(error))
            area->previous = area->node->entry;
        else
            TRY(error);
    }
    TRY(area_truncate(area, 0));
    area->spoiled = 0;
    if (begins) {
        end_mid_write(area);
        begin_mid_write(area, false);
    }
    live_note(area->node, FILE_EMPTIED);
    return 0;
}

void area_join_rewrite(struct handle *handle)
{
    if (handle->rewriter || handle->access == O_RDONLY || !handle->area->mid_write_ends)
        return;
    handle->rewriter = true;
    handle->area->rewriters++;
}

void area_end_rewrite(struct area *area)
{
    if (!area->mid_write_ends)
        return;
    if (!area->is_new)
        live_dirty(area->node);
    end_mid_write(area);
    area->spoiled = 0;
    live_note(area->node, FILE_TOUCHED);
}

void area_finish_write(struct area *area)
{
    area_end_rewrite(area);
    live_note(area->node, FILE_FINISHED);
}

struct entry area_before_rewrite(const struct area *area)
{
    struct entry entry = area->node->entry;
    entry.content = area->previous.content;
    entry.version = area->previous.version;
    entry.mtime = area->previous.mtime;
    return entry;
}

static void undo_rewrite(struct area *area)
{
    struct entry *entry = &area->node->entry;
    *entry = area_before_rewrite(area);
    area->base = entry->content;
    overlay_reset(&area->overlay, entry->content);
    area->has_base = true;
    area->unsettled = false;
    area->anew = false;
    live_tell_node(area->node);
}

void area_add_handle(struct area *area, struct handle *handle, int access, pid_t pid)
{
    *handle = (struct handle){.area = area, .access = access, .pid = pid, .last_thread = pid};
    handle->use.opened = live_wall(area->node->store);
    list_append(&area->handles, &handle->link);
    if (access != O_RDONLY)
        area->writers++;
    area_join_rewrite(handle);
    area->node->references++;
}

void area_forget_copy(struct area *area)
{
    if (area->copy)
        area->copy->provisional = false;
    node_put(&area->copy);
}

void area_close_handle(struct handle *handle)
{
    struct area *area = handle->area;
    AUTO_NODE struct node *node = area->node;
    if (handle->access != O_RDONLY)
        area->writers--;
    if (handle->rewriter)
        area->rewriters--;
    bool last_writer = handle->access != O_RDONLY && !area->writers;
    bool last_rewriter = handle->rewriter && !area->rewriters;
    uses_note_close(handle);
    list_remove(&handle->link);
    free(handle);
    if (last_writer)
        area_forget_copy(area);
    if (last_rewriter && area->spoiled)
        undo_rewrite(area);
    if (last_rewriter)
        area_end_rewrite(area);
    if (last_rewriter || last_writer)
        live_note(node, FILE_FINISHED);
    /* What a flush has chunked already is cheap to settle, and no later flush would come for it. */
    if (last_writer && !node->dirty && overlay_is_chunked(&area->overlay) && area_settle(area) < 0)
        live_dirty(node);
    area_update_or_abandon(area);
}
