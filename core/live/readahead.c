#include "core/live/readahead.h"

#include <assert.h>

#include "core/base/clock.h"
#include "core/blobs/relocate.h"
#include "core/os/os.h"

/* A program that opens an area this soon after it finished one is likely to read that whole too. */
#define RUN_GAP (2 * MILLISECOND)
/* A stream is given up when it has not read for this long, and others have asked this often. Time
 * alone would have readers on a busy machine take it from each other. */
#define STREAM_TIME (10 * MILLISECOND)
#define REFUSALS_MAX 4
#define READ_MIN (READAHEAD_SLICE / 2)
#define READ_MAX MIB
/* An area is decoded whole for a reader that jumps if the cache could hold this many like it. */
#define JUMPED_AREAS_CACHED 4
#define AREA_MIN (2 * READAHEAD_SLICE)

static_assert((READ_MAX / READAHEAD_SLICE + 1) * PIECES_MAX <= LOAN_VIEWS, "a read fits in a loan");

enum thread {
    OWN_THREAD,
    READER
};

static bool is_being_decoded(const struct readahead *readahead, struct place group)
{
    for (size_t i = 0; group.pack && i < READAHEAD_THREADS; i++)
        if (place_equal(readahead->decoding[i], group))
            return true;
    return false;
}

static bool is_in_group(const struct slot *slot)
{
    return !(slot->flags & SLOT_PENDING) && record_is_group(slot->type);
}

static bool is_cached(struct readahead *readahead, struct place group)
{
    struct decoded *cached = cache_find(&readahead->blobs->cache, group);
    decoded_release(cached);
    return cached;
}

static bool is_missing_current_group(struct readahead *readahead, const struct slot *slot)
{
    return is_in_group(slot) && !group_is_history(slot->type, slot->cost) &&
           !is_cached(readahead, slot->place);
}

/* False if the other thread is decoding it. */
static bool begin_group(struct readahead *readahead, enum thread thread, struct place group)
{
    LOCKED(&readahead->lock);
    if (is_being_decoded(readahead, group))
        return false;
    readahead->decoding[thread] = group;
    return true;
}

static void end_group(struct readahead *readahead, enum thread thread)
{
    LOCKED(&readahead->lock);
    readahead->decoding[thread] = (struct place){0};
    pthread_cond_signal(&readahead->progress);
    task_wake(&readahead->task);
}

/* The kernel keeps what was read, and memory that is used again is far cheaper than new memory. */
static void drop_behind(struct readahead *readahead, struct place group)
{
    LOCKED(&readahead->lock);
    struct place *oldest = &readahead->decoded[readahead->decoded_count % READAHEAD_GROUPS];
    readahead->decoded_count++;
    cache_remove(&readahead->blobs->cache, *oldest);
    *oldest = group;
}

/* Adds what the slice has of the extent. -EAGAIN if the other thread is decoding its group. */
static int add_extent(struct readahead *readahead, enum thread thread, struct slice *slice,
                      const struct extent *extent, uint64_t at)
{
    struct blobs *blobs = readahead->blobs;
    struct pieces *decoded = &slice->decoded;
    size_t size = least(extent->offset + extent->size - at, READAHEAD_SLICE - decoded->size);
    struct slot slot;
    if (extent->shape != SHAPE_CHUNK || !blobs_find(blobs, extent->ref.key, &slot) ||
        !is_in_group(&slot))
        return pieces_copy(decoded, blobs, extent, at, size);

    bool decodes = !is_cached(readahead, slot.place);
    if (decodes && !begin_group(readahead, thread, slot.place)) {
        slice->awaited = slot.place;
        return -EAGAIN;
    }
    /* A group of history is too large to keep alive for a few bytes. It stays in the cache instead,
     * since it holds other versions too, which may be read next. */
    bool is_history = group_is_history(slot.type, slot.cost);
    int error = is_history ? pieces_copy(decoded, blobs, extent, at, size)
                           : pieces_refer(decoded, blobs, extent, at, size);
    if (decodes)
        end_group(readahead, thread);
    if (decodes && !is_history)
        drop_behind(readahead, slot.place);
    return error;
}

/* Gives the key of the last chunk that it read. -EAGAIN if the rest of the slice has to wait. */
static int fill_slice(struct readahead *readahead, enum thread thread, struct slice *slice,
                      uint64_t *last_key)
{
    uint64_t start = slice->index * READAHEAD_SLICE;
    uint64_t end = least(start + READAHEAD_SLICE, slice->content.size);
    EXTENTS(extents, readahead->blobs, &slice->content);
    while (start + slice->decoded.size < end) {
        uint64_t at = start + slice->decoded.size;
        struct extent extent;
        TRY(extents_find(&extents, at, &extent));
        TRY(add_extent(readahead, thread, slice, &extent, at));
        *last_key = extent.ref.key;
    }
    return 0;
}

/* The lock is held. */
static struct slice *first_wanted(struct readahead *readahead, enum thread thread, uint64_t end)
{
    struct slice *first = NULL;
    for (size_t i = 0; i < READAHEAD_SLICES; i++) {
        struct slice *slice = &readahead->slices[i];
        if (slice->state != SLICE_WANTED || is_being_decoded(readahead, slice->awaited))
            continue;
        /* What another area left behind may be slow, and is not this reader's to wait for. */
        if (thread == READER && !content_identical(&slice->content, &readahead->lent))
            continue;
        if (slice->index < (first ? first->index : end))
            first = slice;
    }
    return first;
}

/* Works on the first slice that is wanted, if it is before `end`. The lock is held, and is let go
 * meanwhile. */
static bool decode_one(struct readahead *readahead, enum thread thread, uint64_t end)
{
    struct slice *slice = first_wanted(readahead, thread, end);
    if (!slice)
        return false;
    slice->state = SLICE_BUSY;
    uint64_t last_key = 0;
    pthread_mutex_unlock(&readahead->lock);
    int error = fill_slice(readahead, thread, slice, &last_key);
    pthread_mutex_lock(&readahead->lock);
    if (error == -EAGAIN)
        slice->state = SLICE_WANTED;
    else
        slice->state = error ? SLICE_EMPTY : SLICE_READY;
    if (!error && readahead->in_run && (slice->index + 1) * READAHEAD_SLICE >= slice->content.size)
        readahead->last_key = last_key;
    pthread_cond_signal(&readahead->progress);
    return true;
}

/* Groups are in the order of their paths, so the next one likely begins the next area to be read.
 */
static void decode_group_after(struct readahead *readahead, uint64_t key)
{
    struct blobs *blobs = readahead->blobs;
    struct slot last;
    struct slot next;
    uint32_t number = blobs_find(blobs, key, &last);
    if (!number || !is_in_group(&last))
        return;
    do {
        number++;
        if (!blobs_slot(blobs, number, &next) || next.flags & SLOT_PENDING)
            return;
    } while (place_equal(next.place, last.place));
    if (!is_missing_current_group(readahead, &next) ||
        !begin_group(readahead, OWN_THREAD, next.place))
        return;
    AUTO_BLOB struct blob blob = {0};
    blobs_fetch(blobs, next.key, &blob);
    end_group(readahead, OWN_THREAD);
    drop_behind(readahead, next.place);
}

/* Decodes the first current group from the offset on that is not in the cache. Gives the offset
 * after it, or the area's size if there is none. */
static uint64_t decode_missing_group(struct readahead *readahead, const struct content *content,
                                     uint64_t offset)
{
    struct blobs *blobs = readahead->blobs;
    EXTENTS(extents, blobs, content);
    while (offset < content->size) {
        struct extent extent;
        struct slot slot;
        if (extents_find(&extents, offset, &extent) < 0)
            break;
        offset = extent.offset + extent.size;
        if (extent.shape != SHAPE_CHUNK || !blobs_find(blobs, extent.ref.key, &slot) ||
            !is_missing_current_group(readahead, &slot))
            continue;
        AUTO_BLOB struct blob chunk = {0};
        if (blobs_get(blobs, extent.ref, &chunk) == 0)
            return offset;
        break;
    }
    return content->size;
}

/* One step for a reader that jumps about. The lock is held, and is let go meanwhile. */
static bool decode_for_jumps(struct readahead *readahead)
{
    struct content content = readahead->jumped_in;
    uint64_t offset = readahead->jumped_done;
    if (offset >= content.size)
        return false;
    pthread_mutex_unlock(&readahead->lock);
    offset = decode_missing_group(readahead, &content, offset);
    pthread_mutex_lock(&readahead->lock);
    if (content_identical(&content, &readahead->jumped_in))
        readahead->jumped_done = offset;
    return true;
}

/* The reader is woken at the same moment as this thread, and often lands on the same processor. It
 * would then wait for the whole area, while the other one idles. The lock is held, and is let go
 * meanwhile. */
static void let_reader_run(struct readahead *readahead)
{
    pthread_mutex_unlock(&readahead->lock);
    os_yield();
    pthread_mutex_lock(&readahead->lock);
}

static int64_t decode_ahead(void *context)
{
    struct readahead *readahead = context;
    LOCKED(&readahead->lock);
    while (!readahead->task.stopping) {
        let_reader_run(readahead);
        if (decode_one(readahead, OWN_THREAD, UINT64_MAX))
            continue;
        uint64_t key = readahead->last_key;
        readahead->last_key = 0;
        if (key) {
            pthread_mutex_unlock(&readahead->lock);
            decode_group_after(readahead, key);
            pthread_mutex_lock(&readahead->lock);
        } else if (!decode_for_jumps(readahead)) {
            break;
        }
    }
    return NEVER;
}

int readahead_start(struct readahead *readahead, struct blobs *blobs)
{
    *readahead = (struct readahead){.blobs = blobs,
                                    .lock = PTHREAD_MUTEX_INITIALIZER,
                                    .progress = PTHREAD_COND_INITIALIZER,
                                    .returned = PTHREAD_COND_INITIALIZER};
    readahead->buffers = malloc(READAHEAD_SLICES * READAHEAD_SLICE);
    if (!readahead->buffers)
        return -ENOMEM;
    for (size_t i = 0; i < READAHEAD_SLICES; i++)
        readahead->slices[i].decoded.buffer = readahead->buffers + i * READAHEAD_SLICE;
    task_init(&readahead->task, decode_ahead, readahead);
    int error = task_start(&readahead->task, "tractfs-ahead");
    if (error)
        free(TAKE(readahead->buffers));
    return error;
}

void readahead_stop(struct readahead *readahead)
{
    if (!readahead->buffers)
        return;
    task_stop(&readahead->task);
    for (size_t i = 0; i < READAHEAD_SLICES; i++)
        pieces_empty(&readahead->slices[i].decoded);
    free(readahead->buffers);
}

static bool holds(const struct slice *slice, const struct content *content, uint64_t index)
{
    return slice->state != SLICE_EMPTY && slice->index == index &&
           content_identical(&slice->content, content);
}

static void want_slices(struct readahead *readahead, const struct content *content, uint64_t first)
{
    for (uint64_t index = first;
         index < first + READAHEAD_SLICES && index * READAHEAD_SLICE < content->size; index++) {
        struct slice *slice = &readahead->slices[index % READAHEAD_SLICES];
        if (slice->state == SLICE_BUSY || holds(slice, content, index))
            continue;
        pieces_empty(&slice->decoded);
        *slice = (struct slice){
            .content = *content, .index = index, .state = SLICE_WANTED, .decoded = slice->decoded};
    }
    task_wake(&readahead->task);
}

/* The lock is held, and is let go while it decodes or waits. */
static bool lend_slices(struct readahead *readahead, const struct content *content, uint64_t offset,
                        size_t size, struct loan *loan)
{
    uint64_t end = (offset + size - 1) / READAHEAD_SLICE + 1;
    want_slices(readahead, content, offset / READAHEAD_SLICE);
    for (uint64_t at = offset; at < offset + size;) {
        const struct slice *slice = &readahead->slices[at / READAHEAD_SLICE % READAHEAD_SLICES];
        if (!holds(slice, content, at / READAHEAD_SLICE))
            return false;
        if (slice->state != SLICE_READY) {
            /* A group takes long enough that it is worth starting on the next one. */
            bool awaits_group = readahead->decoding[OWN_THREAD].pack;
            if (!decode_one(readahead, READER, awaits_group ? UINT64_MAX : end + 1))
                pthread_cond_wait(&readahead->progress, &readahead->lock);
            continue;
        }
        size_t length = least(READAHEAD_SLICE - at % READAHEAD_SLICE, offset + size - at);
        loan->count +=
            pieces_views(&slice->decoded, at % READAHEAD_SLICE, length, loan->views + loan->count);
        at += length;
    }
    return true;
}

/* Whether the read belongs to the stream that is being served. The lock is held. */
static bool is_of_stream(const struct readahead *readahead, const struct content *content,
                         uint64_t offset)
{
    uint64_t last = readahead->stream_offset;
    return content_identical(content, &readahead->stream) &&
           greatest(offset, last) - least(offset, last) <= READ_MAX;
}

/* With the lock held. */
static bool take_stream(struct readahead *readahead, const struct content *content, uint64_t offset)
{
    int64_t now = steady_now();
    bool has_ended = !readahead->stream_until;
    bool is_given_up = now >= readahead->stream_until && readahead->refusals >= REFUSALS_MAX;
    bool is_free = !readahead->in_use && (has_ended || is_given_up);
    if (!is_free && !is_of_stream(readahead, content, offset)) {
        readahead->refusals++;
        return false;
    }
    readahead->refusals = 0;
    readahead->stream = *content;
    readahead->stream_offset = offset;
    readahead->stream_until = now + STREAM_TIME;
    return true;
}

bool readahead_join(struct readahead *readahead, const struct content *content, uint64_t offset,
                    size_t size)
{
    if (!readahead->buffers || size > READ_MAX || content->size < AREA_MIN)
        return false;
    LOCKED(&readahead->lock);
    /* A small read starts no stream, but the last read of one is often small. */
    bool goes_on = readahead->stream_until && is_of_stream(readahead, content, offset);
    if (size < READ_MIN && !goes_on)
        return false;
    return take_stream(readahead, content, offset);
}

void readahead_note_open(struct readahead *readahead, const struct content *content)
{
    if (!readahead->buffers || content->size < AREA_MIN)
        return;
    LOCKED(&readahead->lock);
    readahead->in_run = steady_now() - readahead->finished_at < RUN_GAP;
    if (readahead->in_run && !readahead->in_use && take_stream(readahead, content, 0))
        want_slices(readahead, content, 0);
}

void readahead_note_jumps(struct readahead *readahead, const struct content *content)
{
    if (!readahead->buffers || content->size < AREA_MIN ||
        content->size > readahead->blobs->cache.capacity / JUMPED_AREAS_CACHED)
        return;
    LOCKED(&readahead->lock);
    readahead->jumped_in = *content;
    readahead->jumped_done = 0;
    task_wake(&readahead->task);
}

/* The lock is held. */
static void end_use(struct readahead *readahead)
{
    readahead->in_use = false;
    pthread_cond_broadcast(&readahead->returned);
}

bool readahead_lend(struct readahead *readahead, const struct content *content, uint64_t offset,
                    size_t size, struct loan *loan)
{
    assert(size <= READ_MAX);
    LOCKED(&readahead->lock);
    if (!size || offset + size > content->size)
        return false;
    /* The kernel sends a stream's requests side by side. Another area's is never waited for. */
    while (readahead->in_use && content_identical(content, &readahead->lent))
        pthread_cond_wait(&readahead->returned, &readahead->lock);
    if (readahead->in_use)
        return false;
    readahead->in_use = true;
    readahead->lent = *content;
    loan->count = 0;
    if (!lend_slices(readahead, content, offset, size, loan)) {
        end_use(readahead);
        return false;
    }
    readahead->lent_end = offset + size == content->size;
    loan->lender = readahead;
    return true;
}

/* They may keep groups alive that the cache has let go. The lock is held. */
static void empty_ready_slices(struct readahead *readahead)
{
    for (size_t i = 0; i < READAHEAD_SLICES; i++) {
        struct slice *slice = &readahead->slices[i];
        if (slice->state != SLICE_READY)
            continue;
        pieces_empty(&slice->decoded);
        slice->state = SLICE_EMPTY;
    }
}

void readahead_take_back(struct readahead *readahead)
{
    LOCKED(&readahead->lock);
    assert(readahead->in_use);
    end_use(readahead);
    if (readahead->lent_end) {
        readahead->finished_at = steady_now();
        readahead->stream_until = 0;
        empty_ready_slices(readahead);
    }
}
