/* Reading an area through a handle. */
#include <string.h>

#include "core/live/state.h"

/* A reader that has read out of order this often will probably go on doing so. */
#define JUMPS_BEFORE_READAHEAD 4
/* With so many jumps, and one part in so many read, it will probably want the whole area. */
#define JUMPS_ALL_OVER 8
#define ALL_OVER_SHARE 16

/* What a load menu may read of an older slot's head, and of its other parts. */
#define MENU_HEAD (128 * KIB)
#define MENU_PARTS (512 * KIB)

static bool is_dormant(const struct store *store, const struct handle *handle)
{
    return uses_is_dormant(&store->uses, handle->area->node->entry.content.ref.key);
}

/* To read ahead of a menu would rebuild each older slot that it shows. */
static bool may_be_menu(const struct store *store, const struct handle *handle, uint64_t offset)
{
    bool has_read_little = handle->jumps ? handle->use.bytes < MENU_PARTS : offset < MENU_HEAD;
    return has_read_little && is_dormant(store, handle);
}

/* History may be so slow that only what is asked for is worth reading. */
static bool is_read_all_over(const struct store *store, const struct handle *handle)
{
    const struct area *area = handle->area;
    return handle->jumps >= JUMPS_ALL_OVER && handle->use.bytes >= area->size / ALL_OVER_SHARE &&
           area->node->kind == NODE_LIVE && !area->writers && !is_dormant(store, handle);
}

/* The kernel follows a jump with a read of what comes next, so one read in order is no stream. */
static bool join_stream(struct store *store, const struct handle *handle, size_t size,
                        uint64_t offset)
{
    return offset == handle->read_to && !handle->jumped && !may_be_menu(store, handle, offset) &&
           readahead_join(&store->readahead, &handle->area->node->entry.content, offset, size);
}

bool area_join_stream(struct store *store, struct handle *handle, size_t size, uint64_t offset)
{
    STORE_LOCKED(store);
    return join_stream(store, handle, size, offset);
}

/* Reads with the claim: for bytes that are not chunked yet, or after a read without the claim has
 * failed because a write and a reclaim removed its blobs meanwhile. */
static ssize_t read_claimed(struct store *store, struct handle *handle, void *buffer, size_t size,
                            uint64_t offset)
{
    CLAIM(claim, store);
    claim_nodes(&claim, handle->area->node, NULL);
    const struct overlay *overlay = &handle->area->overlay;
    size_t length = overlay_clamp(overlay, size, offset);
    TRY(OUTSIDE_LOCK(store, overlay_read(overlay, &store->blobs, offset, buffer, length)));
    return (ssize_t)length;
}

/* One read, as the area was at its start. */
struct request {
    struct content content;
    uint64_t offset;
    size_t size, length; /* that was asked for, and that the area has */
    bool written;        /* some of it is not chunked yet */
    bool all_over;       /* see `struct loan` */
    bool onward;         /* the readahead will serve it */
};

static struct request begin_read(struct store *store, struct handle *handle, size_t size,
                                 uint64_t offset)
{
    struct area *area = handle->area;
    struct request request = {.offset = offset, .size = size};
    CLAIM(claim, store);
    /* An area that nobody writes is read without waiting for its save. */
    if (area->writers || area->unsettled) {
        claim_nodes(&claim, area->node, NULL);
        request.length = overlay_clamp(&area->overlay, size, offset);
        request.written = overlay_touches(&area->overlay, offset, request.length);
    } else if (offset < area->size) {
        request.length = least(size, area->size - offset);
    }
    request.content = area->node->entry.content;
    area->node->was_read |= handle->pid != 0;
    handle->use.bytes += request.length;
    byte_ranges_add(&handle->use.ranges, (struct byte_range){offset, offset + request.length});
    request.onward = join_stream(store, handle, size, offset);
    handle->jumped = offset != handle->read_to;
    handle->read_to = offset + size;
    if (handle->jumped)
        handle->jumps++;
    if (handle->jumped && handle->jumps == JUMPS_BEFORE_READAHEAD)
        readahead_note_jumps(&store->readahead, &request.content);
    request.all_over = !handle->was_all_over && is_read_all_over(store, handle);
    handle->was_all_over |= request.all_over;
    return request;
}

static bool borrow_ahead(struct store *store, const struct request *request, struct loan *loan)
{
    return !request->written && request->onward &&
           readahead_lend(&store->readahead, &request->content, request->offset, request->length,
                          loan);
}

static ssize_t decode_into(struct store *store, struct handle *handle,
                           const struct request *request, void *buffer)
{
    if (!request->written && content_read(&store->blobs, &request->content, request->offset, buffer,
                                          request->length) == 0)
        return (ssize_t)request->length;
    ssize_t got = read_claimed(store, handle, buffer, request->size, request->offset);
    if (is_damage((int)got) && areas_chunk_all(store))
        got = read_claimed(store, handle, buffer, request->size, request->offset);
    return got;
}

ssize_t area_read(struct store *store, struct handle *handle, void *buffer, size_t size,
                  uint64_t offset)
{
    struct request request = begin_read(store, handle, size, offset);
    AUTO(loan_return) struct loan loan = {0};
    if (!borrow_ahead(store, &request, &loan))
        return decode_into(store, handle, &request, buffer);
    for (size_t i = 0; i < loan.count; i++)
        buffer = mempcpy(buffer, loan.views[i].data, loan.views[i].size);
    return (ssize_t)request.length;
}

ssize_t area_borrow(struct store *store, struct handle *handle, size_t size, uint64_t offset,
                    struct loan *loan)
{
    struct request request = begin_read(store, handle, size, offset);
    loan->is_read_all_over = request.all_over;
    if (borrow_ahead(store, &request, loan))
        return (ssize_t)request.length;
    loan->buffer = malloc(size + 1);
    if (!loan->buffer)
        return -ENOMEM;
    ssize_t got = decode_into(store, handle, &request, loan->buffer);
    if (got < 0)
        return got;
    loan->views[0] = (struct view){loan->buffer, got};
    loan->count = 1;
    return got;
}

void loan_return(struct loan *loan)
{
    if (loan->lender)
        readahead_take_back(loan->lender);
    free(loan->buffer);
    *loan = (struct loan){0};
}

/* How much comes before the first chunk that has to be rebuilt, up to what a menu may read. */
static size_t fast_head(struct blobs *blobs, const struct content *content)
{
    EXTENTS(extents, blobs, content);
    struct extent extent;
    struct slot slot;
    uint64_t at = 0;
    for (; at < least(content->size, MENU_HEAD); at = extent.offset + extent.size)
        if (extents_find(&extents, at, &extent) < 0 ||
            (extent.shape == SHAPE_CHUNK && blobs_find(blobs, extent.ref.key, &slot) &&
             slot_is_derived(&slot)))
            break;
    at = least(at, MENU_HEAD);
    return at < content->size ? at - at % KERNEL_PAGE : 0;
}

size_t area_claim_menu_head(struct store *store, struct handle *handle)
{
    STORE_LOCKED(store);
    struct node *node = handle->area->node;
    if (node->head_given || handle->area->writers || !is_dormant(store, handle))
        return 0;
    node->head_given = true;
    handle->use.was_uncached = !node->was_read;
    struct content content = node->entry.content;
    size_t head = OUTSIDE_LOCK(store, fast_head(&store->blobs, &content));
    handle->use.given = handle->read_to = head;
    return head;
}

int area_preload(struct store *store, struct handle *handle, uint64_t offset, size_t size)
{
    struct content content;
    {
        STORE_LOCKED(store);
        content = handle->area->node->entry.content;
    }
    EXTENTS(extents, &store->blobs, &content);
    for (uint64_t at = offset; at < offset + size;) {
        struct extent extent;
        AUTO_BLOB struct blob chunk = {0};
        TRY(extents_find(&extents, at, &extent));
        if (extent.shape == SHAPE_CHUNK)
            TRY(blobs_get(&store->blobs, extent.ref, &chunk));
        at = extent.offset + extent.size;
    }
    return 0;
}
