/* Putting a blob: naming it, and sharing the stored copy if there is a sound one. */
#include "core/base/locks.h"
#include "core/blobs/encoding.h"

/* Keeps the blob from any reclaim that is under way. False if there is none. */
static bool touch(struct blobs *blobs, uint64_t key, struct slot *copy)
{
    LOCKED(&blobs->lock);
    uint32_t number = table_find(&blobs->table, key);
    if (!number)
        return false;
    table_keep(&blobs->table, number);
    *copy = *table_slot(&blobs->table, number);
    return true;
}

/* -EEXIST if the key names other bytes, and -EAGAIN if another thread got in between. */
static int put_once(struct blobs *blobs, struct view data, const struct hint *hint, uint64_t key)
{
    struct slot slot;
    if (!touch(blobs, key, &slot))
        return blobs_enqueue(blobs, data, hint, key, NULL);
    /* No tree may name what was inflated from a stream. */
    if (slot.size != data.size || slot_is_plain(&slot))
        return -EEXIST;
    AUTO_BLOB struct blob copy = {0};
    int error = blobs_fetch(blobs, key, &copy);
    if (is_damage(error))
        return blobs_enqueue(blobs, data, hint, key, &slot);
    TRY(error);
    if (view_compare(copy.data, data) != 0)
        return -EEXIST;
    /* A derived chunk is too slow to read for a live save. */
    if (slot_is_derived(&slot))
        return blobs_enqueue(blobs, data, hint, key, &slot);
    return 0;
}

static int put_under(struct blobs *blobs, struct view data, const struct hint *hint, uint64_t key)
{
    if (!data.size || data.size > BLOB_MAX)
        return -EFBIG;
    int error = -EAGAIN;
    while (error == -EAGAIN)
        error = put_once(blobs, data, hint, key);
    return error;
}

int blobs_put(struct blobs *blobs, struct view data, const struct hint *hint, struct ref *ref)
{
    assert_no_store_lock();
    for (uint64_t salt = 0; salt < SALTS; salt++) {
        *ref = blobs->hash(data, salt);
        int error = put_under(blobs, data, hint, ref->key);
        if (error != -EEXIST)
            return error;
    }
    return -EOVERFLOW;
}

int blobs_put_as(struct blobs *blobs, struct view data, const struct hint *hint, uint64_t key)
{
    bool named = blobs_is_named(blobs, data, (struct ref){key, 0}, false);
    return named ? put_under(blobs, data, hint, key) : -ECORRUPT;
}
