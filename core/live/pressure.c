#include "core/live/pressure.h"

#include "core/live/state.h"

/* A writer looks whether a tidy is due after this share of a pack. */
#define LOOKS_PER_PACK 16
/* What any change may add to the packs, in index nodes and its commit. */
#define BYTES_PER_CHANGE KIB
/* Other changes may come between a look at the room and the write itself. */
#define ROOM_MARGIN (16 * KIB)
/* So long without a write ends a burst of them. */
#define BURST_PAUSE (500 * MILLISECOND)

/* The lock is held. */
static void gather_quickly(struct store *store, struct tidy_facts *facts, struct tidy_notes *notes)
{
    const struct catalog *catalog = &store->catalog;
    *facts = (struct tidy_facts){
        .now = live_steady(store),
        .last_change = store->last_change,
        .held_until = store->tidy_after,
        .changes = store->changes,
        .swept = catalog->swept,
        .cap = catalog_setting(catalog, catalog_top(catalog), SETTING_MAX_SIZE)};
    facts->packs = packs_bytes(&store->packs);
    if (facts->packs <= facts->cap)
        store->tidy.held_cap = facts->cap;
    *notes = store->tidy;
    if (!store->usual_pack_limit)
        store->usual_pack_limit = store->packs.limit;
    store->packs.limit = least(tidy_pack_limit(facts, store->usual_pack_limit),
                               reserve_pack_limit(&store->reserve, facts->packs));
}

static void add_capped_save(struct tidy_facts *facts, const struct save *save, uint64_t cap)
{
    uint64_t state[] = {save->tree, cap, save->root.content.ref.key, checkpoint_count(save),
                        dropped_count(save)};
    struct view bytes = {(const uint8_t *)state, sizeof state};
    facts->save_cap = facts->capped_saves ? least(facts->save_cap, cap) : cap;
    facts->capped_saves = hash_short(bytes, facts->capped_saves) | 1;
}

void pressure_facts(struct store *store, struct tidy_facts *facts, struct tidy_notes *notes)
{
    STORE_LOCKED(store);
    gather_quickly(store, facts, notes);
    const struct catalog *catalog = &store->catalog;
    int64_t expiry = NEVER;
    for (size_t i = 1; i < catalog_save_count(catalog); i++) {
        const struct save *save = catalog_save(catalog, i);
        if (save->removed)
            expiry = (int64_t)least(expiry, tombstone_due(store, save));
        else if (catalog_setting_is_set(save, SETTING_MAX_SIZE))
            add_capped_save(facts, save, catalog_setting(catalog, save, SETTING_MAX_SIZE));
    }
    facts->expiry = expiry == NEVER ? 0 : expiry;
}

void pressure_quick_facts(struct store *store, struct tidy_facts *facts, struct tidy_notes *notes)
{
    STORE_LOCKED(store);
    gather_quickly(store, facts, notes);
}

void pressure_keep_notes(struct store *store, const struct tidy_notes *notes)
{
    STORE_LOCKED(store);
    struct tidy_notes kept = *notes;
    kept.last_write = store->tidy.last_write;
    kept.burst = store->tidy.burst;
    kept.burst_end = store->tidy.burst_end;
    kept.held_cap = notes->unmet_size ? 0 : store->tidy.held_cap;
    store->tidy = kept;
}

enum room pressure_note_write(struct store *store, size_t size, struct tidy_facts *facts,
                              struct tidy_notes *notes)
{
    STORE_LOCKED(store);
    if (store_require_writable(store, NULL) < 0)
        return ROOM_ENOUGH;
    store->written_unseen += size + BYTES_PER_CHANGE;
    int64_t now = live_steady(store);
    store->tidy.burst = (now < store->tidy.burst_end ? store->tidy.burst : 0) + size;
    store->tidy.burst_end = now + BURST_PAUSE;
    bool lacking = live_admit(store, size + ROOM_MARGIN) == -ENOSPC;
    if (!lacking && store->written_unseen < store->packs.limit / LOOKS_PER_PACK)
        return ROOM_ENOUGH;
    store->written_unseen = 0;
    store->tidy.last_write = now;
    gather_quickly(store, facts, notes);
    return lacking ? ROOM_LACKING : ROOM_WORTH_A_LOOK;
}

bool pressure_has_room(struct store *store, size_t size)
{
    STORE_LOCKED(store);
    return live_admit(store, size + ROOM_MARGIN) == 0;
}

void pressure_give_back_room(struct store *store)
{
    STORE_LOCKED(store);
    live_rest_reserve(store);
}

void pressure_hold_tidy(struct store *store, int64_t time)
{
    STORE_LOCKED(store);
    store->tidy_after = time ? live_steady(store) + time : 0;
}

uint64_t pressure_catalog_size(struct store *store)
{
    return store->snapshot_bytes;
}
