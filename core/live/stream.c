#include "core/live/stream.h"

#include <string.h>

#include "core/base/clock.h"

/* A program that opens an area this soon after it finished one is likely to read that whole too. */
#define RUN_GAP (2 * MILLISECOND)
#define CLAIM_TIME (10 * MILLISECOND)
#define READ_MIN (STREAM_SLICE / 2)
#define READ_MAX MIB
#define AREA_MIN (2 * STREAM_SLICE)

static uint8_t *buffer_of(const struct stream *stream, const struct slice *slice)
{
    return stream->buffers + (slice - stream->slices) * STREAM_SLICE;
}

/* With the lock held: decodes the first slice that is wanted, if it is before `end`. */
static bool decode_one(struct stream *stream, uint64_t end)
{
    struct slice *first = NULL;
    for (struct slice *slice = stream->slices; slice < stream->slices + STREAM_SLICES; slice++)
        if (slice->state == SLICE_WANTED && slice->index < (first ? first->index : end))
            first = slice;
    if (!first)
        return false;
    first->state = SLICE_BUSY;
    pthread_mutex_unlock(&stream->lock);
    int error = content_read(stream->blobs, &first->content, first->index * STREAM_SLICE,
                             buffer_of(stream, first), STREAM_SLICE);
    pthread_mutex_lock(&stream->lock);
    first->state = error ? SLICE_EMPTY : SLICE_READY;
    pthread_cond_signal(&stream->progress);
    return true;
}

static void *decode_ahead(void *context)
{
    struct stream *stream = context;
    LOCKED(&stream->lock);
    while (!stream->closing)
        if (!decode_one(stream, UINT64_MAX))
            pthread_cond_wait(&stream->work, &stream->lock);
    return NULL;
}

int stream_start(struct stream *stream, struct blobs *blobs)
{
    *stream = (struct stream){.blobs = blobs,
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .work = PTHREAD_COND_INITIALIZER,
                              .progress = PTHREAD_COND_INITIALIZER};
    stream->buffers = malloc(STREAM_SLICES * STREAM_SLICE);
    int error =
        stream->buffers ? -pthread_create(&stream->thread, NULL, decode_ahead, stream) : -ENOMEM;
    if (error)
        free(TAKE(stream->buffers));
    return error;
}

void stream_stop(struct stream *stream)
{
    if (!stream->buffers)
        return;
    {
        LOCKED(&stream->lock);
        stream->closing = true;
        pthread_cond_signal(&stream->work);
    }
    pthread_join(stream->thread, NULL);
    free(stream->buffers);
}

static bool holds(const struct slice *slice, const struct content *content, uint64_t index)
{
    return slice->state != SLICE_EMPTY && slice->index == index &&
           content_identical(&slice->content, content);
}

static void want_slices(struct stream *stream, const struct content *content, uint64_t first)
{
    for (uint64_t index = first;
         index < first + STREAM_SLICES && index * STREAM_SLICE < content->size; index++) {
        struct slice *slice = &stream->slices[index % STREAM_SLICES];
        if (slice->state != SLICE_BUSY && !holds(slice, content, index))
            *slice = (struct slice){*content, index, SLICE_WANTED};
    }
    pthread_cond_signal(&stream->work);
}

static bool copy_slices(struct stream *stream, const struct content *content, uint64_t offset,
                        uint8_t *out, size_t size)
{
    uint64_t end = (offset + size - 1) / STREAM_SLICE + 1;
    want_slices(stream, content, offset / STREAM_SLICE);
    for (uint64_t at = offset; at < offset + size;) {
        const struct slice *slice = &stream->slices[at / STREAM_SLICE % STREAM_SLICES];
        if (!holds(slice, content, at / STREAM_SLICE))
            return false;
        if (slice->state != SLICE_READY) {
            if (!decode_one(stream, end + 1))
                pthread_cond_wait(&stream->progress, &stream->lock);
            continue;
        }
        size_t length = least(STREAM_SLICE - at % STREAM_SLICE, offset + size - at);
        /* Only the one reader ever changes a slice that is ready. */
        pthread_mutex_unlock(&stream->lock);
        memcpy(out + (at - offset), buffer_of(stream, slice) + at % STREAM_SLICE, length);
        pthread_mutex_lock(&stream->lock);
        at += length;
    }
    return true;
}

/* With the lock held. */
static bool claim(struct stream *stream, const struct content *content)
{
    int64_t now = steady_now();
    if (now < stream->claimed_until && !content_identical(content, &stream->claimant))
        return false;
    stream->claimant = *content;
    stream->claimed_until = now + CLAIM_TIME;
    return true;
}

bool stream_claim(struct stream *stream, const struct content *content, size_t size)
{
    if (!stream->buffers || size < READ_MIN || size > READ_MAX || content->size < AREA_MIN)
        return false;
    LOCKED(&stream->lock);
    return claim(stream, content);
}

void stream_note_open(struct stream *stream, const struct content *content)
{
    if (!stream->buffers || content->size < AREA_MIN)
        return;
    LOCKED(&stream->lock);
    if (!stream->in_use && steady_now() - stream->finished_at < RUN_GAP && claim(stream, content))
        want_slices(stream, content, 0);
}

bool stream_read(struct stream *stream, const struct content *content, uint64_t offset,
                 uint8_t *out, size_t size)
{
    LOCKED(&stream->lock);
    if (stream->in_use || !size)
        return false;
    stream->in_use = true;
    bool done = copy_slices(stream, content, offset, out, size);
    stream->in_use = false;
    if (offset + size == content->size) {
        stream->finished_at = steady_now();
        stream->claimed_until = 0;
    }
    return done;
}
