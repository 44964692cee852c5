#include "core/check/mend.h"

#include "core/check/verify.h"
#include "core/live/parts.h"
#include "core/live/roots.h"

#define DAMAGED_CHUNKS_MAX 4096
#define SEARCHED 1

/* A damaged chunk, and where it stands in an area of this size. Another version of that area may
 * have the same bytes there. */
struct damaged_chunk {
    uint64_t key, area_size, offset;
    uint32_t size;
    bool healed;
};

struct mending {
    struct verifier verifier;
    struct marks searched;
    struct roots roots;
    ARRAY(struct damaged_chunk) damaged;
};

static void mending_free(struct mending *mending)
{
    verifier_free(&mending->verifier);
    marks_free(&mending->searched);
    roots_free(&mending->roots);
    ARRAY_FREE(&mending->damaged);
}

static bool is_listed(const struct mending *mending, const struct damaged_chunk *chunk)
{
    for (size_t i = 0; i < mending->damaged.count; i++) {
        const struct damaged_chunk *other = mending->damaged.items + i;
        if (other->key == chunk->key && other->area_size == chunk->area_size)
            return true;
    }
    return false;
}

static int note_if_damaged(struct walker *walker, struct ref ref, size_t needed)
{
    struct mending *mending = (struct mending *)walker;
    int error = verifier_leaf(walker, ref, needed);
    struct damaged_chunk chunk = {ref.key, walker->entry->content.size, walker->position, needed,
                                  false};
    if (is_damage(error) && needed && mending->damaged.count < DAMAGED_CHUNKS_MAX &&
        !is_listed(mending, &chunk))
        TRY(ARRAY_ADD(&mending->damaged, &chunk));
    return error;
}

static int try_copy(struct mending *mending, const struct content *copy)
{
    struct blobs *blobs = mending->verifier.walker.blobs;
    uint8_t *buffer = mending->verifier.buffer;
    for (size_t i = 0; i < mending->damaged.count; i++) {
        struct damaged_chunk *chunk = mending->damaged.items + i;
        if (chunk->healed || chunk->area_size != copy->size)
            continue;
        TRY(progress_report(mending->verifier.progress, "mending", 0, 0));
        int error = content_read(blobs, copy, chunk->offset, buffer, chunk->size);
        /* Other bytes do not hash to the key, and are refused. */
        if (!error)
            error = blobs_put_as(blobs, (struct view){buffer, chunk->size}, NULL, chunk->key);
        TRY(is_damage(error) || error == -EEXIST ? 0 : error);
        chunk->healed = !error;
    }
    return 0;
}

static int seek_copies(struct walker *walker, struct ref ref)
{
    struct mending *mending = (struct mending *)walker;
    int before = marks_add(&mending->searched, ref.key, SEARCHED);
    TRY(before);
    if (before & SEARCHED)
        return 0;
    if (S_ISDIR(walker->entry->mode))
        return 1;
    return try_copy(mending, &walker->entry->content);
}

static int pass_by(struct walker *walker, struct ref ref, size_t needed)
{
    (void)walker;
    (void)ref;
    (void)needed;
    return 0;
}

static int walk_roots(struct mending *mending)
{
    for (size_t i = 0; i < roots_count(&mending->roots); i++) {
        int error = walk_entry(&mending->verifier.walker, &roots_at(&mending->roots, i)->entry);
        if (error && !is_damage(error))
            return error == -E2BIG ? 0 : error;
    }
    return 0;
}

int mend_from_copies(struct store *store, struct progress *progress)
{
    struct blobs *blobs = store_blobs(store);
    AUTO(mending_free) struct mending mending = {.searched = {.blobs = blobs}};
    TRY(roots_take(store, &mending.roots));
    TRY(verifier_init(&mending.verifier, blobs, progress));
    mending.verifier.walker.leaf = note_if_damaged;
    TRY(walk_roots(&mending));
    if (!mending.damaged.count)
        return 0;
    mending.verifier.hurts = 0;
    mending.verifier.walker = (struct walker){
        .blobs = blobs, .enter = seek_copies, .leaf = pass_by, .hurt = verifier_count_hurt};
    return walk_roots(&mending);
}
