#include "core/shrink/shrink.h"

#include "core/blobs/relocate.h"
#include "core/live/parts.h"
#include "core/reclaim/reclaim.h"
#include "core/saves.h"
#include "core/shrink/compact.h"
#include "core/shrink/dormant/dormant.h"
#include "core/shrink/inflation/inflation.h"
#include "core/shrink/inflation/outlines.h"

/* Old copies of records are worth a sweep from one part in this many of what is in use. */
#define SUPERSEDED_SHARE 8

static int inflate_with_outlines(struct pace *pace, uint64_t *compacted)
{
    AUTO(outlines_free) struct outlines outlines = {.stretch_size = STRETCH_USUAL};
    pace->outlines = &outlines;
    int error = inflate_history(pace->store, pace, compacted);
    pace->outlines = NULL;
    return error;
}

static int run_parts(struct pace *pace, struct families *families, uint64_t *compacted)
{
    TRY(families_find(families, pace));
    TRY(compact_store(pace, COMPACT_CURRENT, compacted));
    TRY(inflate_with_outlines(pace, compacted));
    TRY(families_note_shrunk(families, pace->store));
    return compact_store(pace, COMPACT_REST, compacted);
}

static int shrink(struct pace *pace, uint64_t *compacted)
{
    *compacted = 0;
    if (!pace->thorough && !setting_get(pace->store, NULL, SETTING_SHRINK))
        return 0;
    struct cache *cache = &store_blobs(pace->store)->cache;
    cache_set_floor(cache, COMPACT_CACHE_MIN);
    AUTO(families_free) struct families families = {0};
    pace->families = &families;
    int error = run_parts(pace, &families, compacted);
    pace->families = NULL;
    cache_set_floor(cache, 0);
    return error;
}

int shrink_blobs(struct store *store, bool thorough, struct progress *progress, uint64_t *compacted)
{
    struct pace pace = {.store = store, .progress = progress, .thorough = thorough};
    return shrink(&pace, compacted);
}

/* As after a pass that an unmount ended before its sweep. */
static bool has_much_superseded(struct store *store)
{
    struct blobs *blobs = store_blobs(store);
    AUTO_ARRAY struct pack_summaries packs = {0};
    if (packs_list(store_packs(store), &packs) < 0)
        return false;
    uint64_t records = 0;
    for (size_t i = 0; i < packs.count; i++) {
        const struct pack_summary *pack = packs.items + i;
        records += pack->size - pack->commit_bytes;
    }
    uint64_t in_use = 0;
    for (uint32_t number = blobs_slot_end(blobs) - 1; number > 0; number--) {
        struct slot slot;
        if (blobs_slot(blobs, number, &slot) && !(slot.flags & SLOT_PENDING) && !slot.position)
            in_use += slot.length;
    }
    return records > in_use + in_use / SUPERSEDED_SHARE;
}

int shrink_when_idle(struct store *store, struct idler *idler, struct progress *progress,
                     struct shrunk *shrunk)
{
    *shrunk = (struct shrunk){0};
    if (!setting_get(store, NULL, SETTING_SHRINK))
        return 0;
    TRY(store_require_writable(store, NULL));
    struct pace pace = {.store = store,
                        .progress = progress,
                        .idler = idler,
                        .last_change = store_last_change(store)};
    LOCKED(store_job(store));
    uint64_t before = packs_bytes(store_packs(store));
    int error = shrink(&pace, &shrunk->blobs);
    /* A disk that is short of room gets back what the part that was done has made garbage. */
    if (error && error != -ENOSPC)
        return error;
    if (shrunk->blobs || has_much_superseded(store))
        TRY(reclaim_after_shrinking(store, progress));
    shrunk->freed = before - least(before, packs_bytes(store_packs(store)));
    return error;
}
