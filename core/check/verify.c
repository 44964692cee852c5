#include "core/check/verify.h"

enum {
    SOUND_BLOB = 1,
    SOUND_TREE = 2, /* and so is all that it refers to */
    UNREADABLE = 4
};

static int read_back(struct verifier *verifier, struct ref ref, uint32_t size)
{
    verifier->blobs++;
    verifier->bytes += size;
    TRY(progress_report(verifier->progress, "checking", verifier->blobs, verifier->total));
    int error = blobs_read(verifier->walker.blobs, ref, 0, verifier->buffer, size);
    if (!error || is_damage(error))
        TRY(marks_add(&verifier->marks, ref.key, error ? UNREADABLE : SOUND_BLOB));
    return error;
}

static int verify_blob(struct verifier *verifier, struct ref ref, size_t needed, bool shallow)
{
    unsigned marks = marks_get(&verifier->marks, ref.key);
    if (marks & UNREADABLE)
        return -ECORRUPT;
    struct slot slot;
    int error = 0;
    if (!blobs_find(verifier->walker.blobs, ref.key, &slot) || needed > slot.size)
        error = -ECORRUPT;
    else if (!shallow && !(marks & SOUND_BLOB))
        error = read_back(verifier, ref, slot.size);
    if (is_damage(error))
        TRY(ARRAY_ADD(&verifier->unreadable, &ref.key));
    return error;
}

int verifier_leaf(struct walker *walker, struct ref ref, size_t needed)
{
    struct verifier *verifier = (struct verifier *)walker;
    return verify_blob(verifier, ref, needed, verifier->shallow);
}

static int enter_node(struct walker *walker, struct ref ref)
{
    struct verifier *verifier = (struct verifier *)walker;
    if (marks_get(&verifier->marks, ref.key) & SOUND_TREE)
        return 0;
    TRY(verify_blob(verifier, ref, 0, false));
    return 1;
}

static int leave_node(struct walker *walker, struct ref ref, int error)
{
    struct verifier *verifier = (struct verifier *)walker;
    if (!error) {
        TRY(marks_add(&verifier->marks, ref.key, SOUND_TREE));
        return 0;
    }
    /* Shared damaged subtrees are walked again to name each holder, which must end somewhere. */
    verifier->revisits++;
    return verifier->revisits > 10 * HURTS_MAX ? -E2BIG : 0;
}

int verifier_count_hurt(struct walker *walker, bool directory)
{
    (void)directory;
    struct verifier *verifier = (struct verifier *)walker;
    verifier->hurts++;
    return verifier->hurts > HURTS_MAX ? -E2BIG : 0;
}

int verifier_init(struct verifier *verifier, struct blobs *blobs, struct progress *progress)
{
    *verifier = (struct verifier){.walker = {.blobs = blobs,
                                             .enter = enter_node,
                                             .leave = leave_node,
                                             .leaf = verifier_leaf,
                                             .hurt = verifier_count_hurt},
                                  .marks = {.blobs = blobs},
                                  .progress = progress,
                                  .total = blobs_count(blobs),
                                  .buffer = malloc(BLOB_MAX)};
    cache_clear(&blobs->cache);
    return verifier->buffer ? 0 : -ENOMEM;
}

void verifier_free(struct verifier *verifier)
{
    marks_free(&verifier->marks);
    ARRAY_FREE(&verifier->unreadable);
    free(TAKE(verifier->buffer));
}
