/* The queue in which a new blob waits for an encoder. Whoever has to wait for it helps. */
#include <assert.h>
#include <string.h>

#include "core/base/locks.h"
#include "core/blobs/encoding.h"

/* An encoder claims this much at a time, which keeps an area's chunks together in the log. */
#define BATCH_BYTES (192 * KIB)
#define BATCH_BLOBS 64

struct batch {
    struct pending *items[BATCH_BLOBS];
    size_t count;
};

static void pending_free(struct pending *pending)
{
    decoded_release(pending->bytes);
    free(pending);
}

static int encode_and_append(struct blobs *blobs, struct encoder *encoder, struct pending *pending)
{
    struct listed_blob listed;
    TRY(encoder_encode(encoder, blobs, pending, &listed));
    LOCKED(&blobs->placing);
    TRY(packs_append(blobs->packs, encoder->encoded.data, encoder->encoded.size, &listed.place));
    presync_note_append(&blobs->presync, encoder->encoded.size);
    /* The next flush starts from the nodes that this one wrote. */
    pending->bytes->place = listed.place;
    if (pending->hint.node)
        cache_insert(&blobs->cache, pending->bytes);
    LOCKED(&blobs->lock);
    assert(table_slot(&blobs->table, pending->slot)->pending == pending);
    blobs_point(blobs, pending->slot, &listed);
    list_remove(&pending->link);
    blobs->pending_bytes -= listed.member.size;
    return 0;
}

/* The lock is held. */
static struct encoder *find_free_encoder(struct blobs *blobs)
{
    for (size_t i = 0; i < ENCODERS; i++)
        if (!blobs->encoders[i].busy)
            return &blobs->encoders[i];
    return NULL;
}

/* The lock is held. */
static void claim_batch(struct blobs *blobs, uint64_t serial, struct batch *batch)
{
    size_t bytes = 0;
    batch->count = 0;
    list_for_each (link, &blobs->queue) {
        struct pending *pending = list_item(link, struct pending, link);
        if (pending->serial > serial || batch->count == BATCH_BLOBS || bytes >= BATCH_BYTES)
            break;
        if (pending->claimed)
            continue;
        pending->claimed = true;
        bytes += pending_view(pending).size;
        batch->items[batch->count++] = pending;
    }
    blobs->unclaimed -= bytes;
}

/* Encodes one batch of blobs up to the serial. Returns 1, or 0 if it can take none. The lock is
 * held, and is let go meanwhile. */
static int encode_batch(struct blobs *blobs, uint64_t serial)
{
    struct encoder *encoder = find_free_encoder(blobs);
    if (!encoder)
        return 0;
    struct batch batch;
    claim_batch(blobs, serial, &batch);
    if (!batch.count)
        return 0;
    encoder->busy = true;
    pthread_mutex_unlock(&blobs->lock);
    int error = 0;
    size_t done = 0;
    for (; done < batch.count; done++) {
        error = encode_and_append(blobs, encoder, batch.items[done]);
        if (error)
            break;
        pending_free(batch.items[done]);
    }
    pthread_mutex_lock(&blobs->lock);
    for (; done < batch.count; done++) {
        batch.items[done]->claimed = false;
        blobs->unclaimed += pending_view(batch.items[done]).size;
    }
    encoder->busy = false;
    pthread_cond_broadcast(&blobs->progress);
    return error ? error : 1;
}

static int help_or_wait(struct blobs *blobs, uint64_t serial)
{
    int took = encode_batch(blobs, serial);
    if (!took)
        pthread_cond_wait(&blobs->progress, &blobs->lock);
    return took;
}

int blobs_drain(struct blobs *blobs)
{
    assert_no_store_lock();
    LOCKED(&blobs->lock);
    uint64_t serial = blobs->serial;
    while (!list_is_empty(&blobs->queue) &&
           list_item(blobs->queue.next, struct pending, link)->serial <= serial)
        TRY(help_or_wait(blobs, serial));
    presync_note_commit(&blobs->presync);
    return 0;
}

/* Less than a batch is left for the next drain, which saves a commit from waking this thread. A
 * failure is left for it too: it will meet the same one, and has someone to tell. */
static int64_t encode_in_background(void *context)
{
    struct blobs *blobs = context;
    LOCKED(&blobs->lock);
    while (!blobs->encoding.stopping && blobs->unclaimed >= BATCH_BYTES)
        if (encode_batch(blobs, UINT64_MAX) <= 0)
            break;
    return NEVER;
}

void blobs_init_queue(struct blobs *blobs)
{
    list_init(&blobs->queue);
    task_init(&blobs->encoding, encode_in_background, blobs);
    presync_init(&blobs->presync, blobs->packs);
}

int blobs_start_thread(struct blobs *blobs)
{
    similar_warm(&blobs->similar);
    TRY(task_start(&blobs->presync.task, "tractfs-sync"));
    return task_start(&blobs->encoding, "tractfs-encode");
}

void blobs_discard_queue(struct blobs *blobs)
{
    task_stop(&blobs->encoding);
    task_stop(&blobs->presync.task);
    list_for_each (link, &blobs->queue)
        pending_free(list_item(link, struct pending, link));
}

/* The lock is held. */
static uint32_t count_run(struct blobs *blobs, const struct pending *pending)
{
    if (pending->hint.node)
        return 0;
    bool goes_on = pending->hint.follows && pending->hint.follows == blobs->run_key;
    blobs->run_length = goes_on ? blobs->run_length + 1 : 0;
    blobs->run_key = pending->key;
    return blobs->run_length;
}

static bool is_still_at(const struct slot *slot, const struct slot *before)
{
    return before && slot_is_at(slot, before->place);
}

int blobs_enqueue(struct blobs *blobs, struct view data, const struct hint *hint, uint64_t key,
                  const struct slot *replaced)
{
    AUTO_FREE struct pending *pending = malloc(sizeof *pending);
    AUTO_FREE struct decoded *bytes = decoded_new(1, data.size);
    if (!pending || !bytes)
        return -ENOMEM;
    memcpy(bytes->data, data.data, data.size);

    LOCKED(&blobs->lock);
    while (blobs->pending_bytes > blobs->pending_limit)
        TRY(help_or_wait(blobs, UINT64_MAX));
    uint32_t number = table_find(&blobs->table, key);
    if (number && !is_still_at(table_slot(&blobs->table, number), replaced))
        return -EAGAIN;
    if (!number)
        number = table_add(&blobs->table, key);
    if (!number)
        return -ENOMEM;
    blobs->serial++;
    *pending =
        (struct pending){.slot = number, .key = key, .serial = blobs->serial, .bytes = TAKE(bytes)};
    if (hint)
        pending->hint = *hint;
    /* Other blobs may stand on the copy that this replaces, so it stands on none. */
    if (replaced) {
        pending->hint.alone = true;
        blobs->moves++;
    }
    pending->position_in_run = count_run(blobs, pending);
    list_append(&blobs->queue, &pending->link);
    struct slot *slot = table_slot(&blobs->table, number);
    slot->pending = TAKE(pending);
    slot->size = data.size;
    slot->flags |= SLOT_PENDING;
    table_keep(&blobs->table, number);
    blobs->pending_bytes += data.size;
    blobs->new_bytes += data.size;
    blobs->unclaimed += data.size;
    if (blobs->unclaimed >= BATCH_BYTES)
        task_wake(&blobs->encoding);
    return 0;
}
