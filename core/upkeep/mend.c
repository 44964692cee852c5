#include "core/upkeep/mend.h"

#include "core/blobs/relocate.h"
#include "core/upkeep/roots.h"
#include "core/upkeep/verify.h"

#define PATIENTS_MAX 4096

/* A damaged chunk, and where it stands in an area of this size. */
struct patient {
    uint64_t key, area_size, offset;
    uint32_t size;
    bool healed;
};

struct mending {
    struct verifier verifier;
    struct roots roots;
    struct bytes patients;
};

static void mending_free(struct mending *mending)
{
    verifier_free(&mending->verifier);
    roots_free(&mending->roots);
    bytes_free(&mending->patients);
}

static bool is_admitted(const struct mending *mending, const struct patient *patient)
{
    for (size_t i = 0; i < BYTES_COUNT(&mending->patients, struct patient); i++) {
        const struct patient *other = BYTES_ITEMS(&mending->patients, struct patient) + i;
        if (other->key == patient->key && other->area_size == patient->area_size)
            return true;
    }
    return false;
}

static int admit(struct walker *walker, struct ref ref, size_t needed)
{
    struct mending *mending = (struct mending *)walker;
    int error = verifier_leaf(walker, ref, needed);
    struct patient patient = {ref.key, walker->entry->content.size, walker->position, needed,
                              false};
    if (error == -EIO && needed && BYTES_COUNT(&mending->patients, struct patient) < PATIENTS_MAX &&
        !is_admitted(mending, &patient))
        bytes_put(&mending->patients, &patient, sizeof patient);
    return mending->patients.failed ? -ENOMEM : error;
}

static int try_copy(struct mending *mending, const struct content *copy)
{
    struct blobs *blobs = mending->verifier.walker.blobs;
    uint8_t *buffer = mending->verifier.buffer;
    for (size_t i = 0; i < BYTES_COUNT(&mending->patients, struct patient); i++) {
        struct patient *patient = BYTES_ITEMS(&mending->patients, struct patient) + i;
        if (patient->healed || patient->area_size != copy->size)
            continue;
        TRY(progress_report(mending->verifier.progress, "mending", 0, 0));
        int error = content_read(blobs, copy, patient->offset, buffer, patient->size);
        /* Other bytes do not hash to the key, and are refused. */
        if (!error)
            error = blobs_put_as(blobs, (struct view){buffer, patient->size}, NULL, patient->key);
        TRY(error == -EIO || error == -EEXIST ? 0 : error);
        patient->healed = !error;
    }
    return 0;
}

static int seek_copies(struct walker *walker, struct ref ref)
{
    if (blobs_mark(walker->blobs, ref.key, SLOT_WALKED) & SLOT_WALKED)
        return 0;
    return S_ISDIR(walker->entry->mode)
               ? 1
               : try_copy((struct mending *)walker, &walker->entry->content);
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
        if (error && error != -EIO)
            return error == -E2BIG ? 0 : error;
    }
    return 0;
}

int mend_from_copies(struct store *store, struct progress *progress)
{
    AUTO(mending_free) struct mending mending = {0};
    {
        LOCKED(&store->lock);
        TRY(roots_gather(store, &mending.roots));
    }
    TRY(verifier_init(&mending.verifier, &store->blobs, progress));
    mending.verifier.walker.leaf = admit;
    TRY(walk_roots(&mending));
    if (!mending.patients.size)
        return 0;
    blobs_clear_marks(&store->blobs);
    mending.verifier.hurts = 0;
    mending.verifier.walker = (struct walker){
        .blobs = &store->blobs, .enter = seek_copies, .leaf = pass_by, .hurt = verifier_count_hurt};
    return walk_roots(&mending);
}
