#include "core/reclaim/sweep.h"

#include "core/base/array.h"
#include "core/blobs/relocate.h"
#include "core/live/live.h"
#include "core/live/parts.h"
#include "core/live/pressure.h"

#define SMALL_PACKS_MAX 8
/* No size to reach has a pack copied for less garbage than this. */
#define THINNEST_ONE_IN 64
/* What SWEEP_GAINFUL copies of the packs that have even less. */
#define THIN_COPIES_MAX (32 * MIB)
/* For the last blocks of files, and a new pack's index. */
#define COPYING_MARGIN (16 * KIB)

struct resident {
    struct place place;
    uint32_t length, slot;
};

struct pack_usage {
    struct pack_summary pack;
    uint64_t live, catalog; /* bytes that have to stay, of blobs and of commits */
    size_t first, end;      /* among the residents */
    bool chosen;
};

struct sweep {
    struct store *store;
    struct sweep_goal goal;
    bool after_marking; /* else a blob that cannot be read may just be an orphan */
    ARRAY(struct pack_usage) packs;
    ARRAY(struct resident) residents;
    ARRAY(uint32_t) emptied; /* packs to remove after the next commit */
    struct compressor compressor;
    struct swept swept;
    bool has_snapshot; /* a pack that stays holds the whole catalog */
};

static void sweep_free(struct sweep *sweep)
{
    free(sweep->packs.items);
    free(sweep->residents.items);
    free(sweep->emptied.items);
    compressor_free(&sweep->compressor);
}

static int order_residents(const void *a, const void *b)
{
    struct place left = ((const struct resident *)a)->place,
                 right = ((const struct resident *)b)->place;
    return order_of((uint64_t)left.pack << 32 | left.offset,
                    (uint64_t)right.pack << 32 | right.offset);
}

/* With `placing` held no record is between its append and its slot, so every record in a pack that
 * this finds sealed is in the table. */
static int list_packs(struct sweep *sweep, bool seal, struct pack_summaries *summaries)
{
    struct packs *packs = store_packs(sweep->store);
    if (seal)
        TRY(packs_seal(packs, 0));
    LOCKED(&store_blobs(sweep->store)->placing);
    return packs_list(packs, summaries);
}

/* `needs` are the flags that make a slot a survivor. */
static int list_residents(struct sweep *sweep, unsigned needs)
{
    struct blobs *blobs = store_blobs(sweep->store);
    sweep->residents.count = 0;
    for (uint32_t number = 1, end = blobs_slot_end(blobs); number < end; number++) {
        struct slot slot;
        if (!blobs_slot(blobs, number, &slot) || (slot.flags & (needs | SLOT_PENDING)) != needs)
            continue;
        struct resident resident = {slot.place, slot.length, number};
        TRY(ARRAY_ADD(&sweep->residents, &resident));
    }
    ARRAY_SORT(&sweep->residents, order_residents);
    return 0;
}

/* The members of one record stand together among the residents. */
static bool begins_record(const struct sweep *sweep, size_t position)
{
    const struct resident *residents = sweep->residents.items;
    return !position || !place_equal(residents[position].place, residents[position - 1].place);
}

static int measure_packs(struct sweep *sweep, bool seal, unsigned needs)
{
    AUTO_ARRAY struct pack_summaries packs = {0};
    TRY(list_packs(sweep, seal, &packs));
    TRY(list_residents(sweep, needs));
    const struct resident *residents = sweep->residents.items;
    size_t at = 0, count = sweep->residents.count;
    sweep->packs.count = 0;
    for (size_t i = 0; i < packs.count; i++) {
        struct pack_usage usage = {.pack = packs.items[i]};
        /* One snapshot of the catalog has to stay somewhere. */
        if (i + 1 == packs.count)
            usage.catalog = pressure_catalog_size(sweep->store);
        while (at < count && residents[at].place.pack < usage.pack.id)
            at++;
        usage.first = at;
        for (; at < count && residents[at].place.pack == usage.pack.id; at++)
            if (begins_record(sweep, at))
                usage.live += residents[at].length;
        usage.end = at;
        TRY(ARRAY_ADD(&sweep->packs, &usage));
    }
    return 0;
}

static uint64_t garbage_in(const struct pack_usage *usage)
{
    return usage->pack.size - least(usage->pack.size, usage->live);
}

static bool has_garbage(const struct pack_usage *usage, unsigned one_in)
{
    return garbage_in(usage) > usage->catalog + usage->pack.size / one_in;
}

/* `thin_copies` sums what is live in the packs so far whose garbage lies thinly. */
static bool is_worth_sweeping(const struct pack_usage *usage, enum sweep_mode mode,
                              uint64_t *thin_copies)
{
    static const unsigned one_in[] = {[SWEEP_HALF] = 2,
                                      [SWEEP_SPARSE] = 4,
                                      [SWEEP_CLOSE] = 16,
                                      [SWEEP_GAINFUL] = THINNEST_ONE_IN,
                                      [SWEEP_ALL] = THINNEST_ONE_IN};
    if (has_garbage(usage, one_in[mode]))
        return true;
    if (mode < SWEEP_GAINFUL || garbage_in(usage) <= usage->pack.commit_bytes)
        return false;
    *thin_copies += usage->live;
    return mode == SWEEP_ALL || *thin_copies <= THIN_COPIES_MAX;
}

/* What could not be read in such a pack is in no table, and may be needed and readable later. */
static bool is_damaged(const struct sweep *sweep, const struct pack_usage *usage)
{
    return health_has_finding(store_health(sweep->store), pack_name(usage->pack.id).text);
}

static int order_by_garbage(const void *a, const void *b)
{
    const struct pack_usage *left = a, *right = b;
    int order = order_of(garbage_in(right) * left->pack.size, garbage_in(left) * right->pack.size);
    return order ? order : order_of(left->pack.id, right->pack.id);
}

/* Returns whether the active pack is among them. */
static bool choose_packs(struct sweep *sweep)
{
    size_t small_size = store_packs(sweep->store)->limit / 8, small_count = 0;
    uint64_t size = 0;
    for (size_t i = 0; i < sweep->packs.count; i++) {
        small_count += sweep->packs.items[i].pack.size < small_size;
        size += sweep->packs.items[i].pack.size;
    }
    ARRAY_SORT(&sweep->packs, order_by_garbage);
    bool active = false;
    uint64_t thin_copies = 0;
    sweep->swept.left = 0;
    sweep->swept.stubborn = 0;
    for (size_t i = 0; i < sweep->packs.count; i++) {
        struct pack_usage *usage = &sweep->packs.items[i];
        bool too_large = sweep->goal.at_most && size > sweep->goal.at_most;
        bool wanted = is_worth_sweeping(usage, sweep->goal.mode, &thin_copies) ||
                      (too_large && has_garbage(usage, THINNEST_ONE_IN)) ||
                      (small_count > SMALL_PACKS_MAX && usage->pack.size < small_size);
        if (!wanted && !has_garbage(usage, THINNEST_ONE_IN))
            sweep->swept.stubborn += garbage_in(usage);
        if (!wanted || is_damaged(sweep, usage)) {
            sweep->swept.left += garbage_in(usage);
            continue;
        }
        usage->chosen = true;
        size -= garbage_in(usage);
        active |= !usage->pack.sealed;
    }
    return active;
}

int sweep_estimate(struct store *store, uint64_t *freed)
{
    struct blobs *blobs = store_blobs(store);
    AUTO(sweep_free) struct sweep sweep = {.store = store, .goal = {.mode = SWEEP_GAINFUL}};
    TRY(measure_packs(&sweep, false, SLOT_KEPT));
    choose_packs(&sweep);
    *freed = 0;
    for (size_t i = 0; i < sweep.packs.count; i++)
        if (sweep.packs.items[i].chosen)
            *freed += garbage_in(&sweep.packs.items[i]);
    for (uint32_t number = 1, end = blobs_slot_end(blobs); number < end; number++) {
        struct slot slot;
        bool orphan =
            blobs_slot(blobs, number, &slot) && !(slot.flags & (SLOT_KEPT | SLOT_PENDING));
        if (orphan && !slot.position)
            *freed += index_share(&slot);
    }
    return 0;
}

static bool is_damaged_record(const struct sweep *sweep, int error)
{
    return is_damage(error) && !store_health(sweep->store)->stopped;
}

/* Without `salvage` the first damaged record ends it, and the pack has to stay. */
static int empty_pack(struct sweep *sweep, const struct pack_usage *usage, bool salvage)
{
    struct blobs *blobs = store_blobs(sweep->store);
    const struct resident *residents = sweep->residents.items;
    int error = 0;
    for (size_t i = usage->first; i < least(usage->end, sweep->residents.count); i++) {
        if (begins_record(sweep, i))
            error = blobs_move(blobs, &sweep->compressor, residents[i].place, residents[i].length);
        if (salvage && is_damaged_record(sweep, error))
            blobs_drop_at(blobs, residents[i].slot, residents[i].place);
        else
            TRY(error);
    }
    TRY(ARRAY_ADD(&sweep->emptied, &usage->pack.id));
    sweep->swept.freed += garbage_in(usage);
    return 0;
}

/* The commit makes the copies durable, and with them a state that needs none of the orphans. */
static int remove_emptied(struct sweep *sweep, const char *keep_suffix)
{
    struct store *store = sweep->store;
    if (!sweep->emptied.count)
        return 0;
    TRY(live_commit(store, sweep->has_snapshot ? COMMIT_MIRROR : COMMIT_SNAPSHOT));
    sweep->has_snapshot = true;
    for (size_t i = 0; i < sweep->emptied.count; i++)
        TRY(packs_remove(store_packs(store), sweep->emptied.items[i], keep_suffix));
    sweep->emptied.count = 0;
    reserve_cover(store_reserve(store), 0);
    return 0;
}

static bool is_mostly_garbage(const struct pack_usage *usage)
{
    return usage->live * 4 <= usage->pack.size;
}

/* The emptiest first, so that a full disk gets room before it needs any. The rest keep their order,
 * and so an area's chunks keep theirs. */
static int order_for_copying(const void *a, const void *b)
{
    const struct pack_usage *left = a, *right = b;
    int order = order_of(is_mostly_garbage(right), is_mostly_garbage(left));
    return order ? order : order_of(left->pack.id, right->pack.id);
}

/* A lean reserve may be smaller than a pack. Copies that stop half way would use it up, and leave
 * no room to commit the removal of another pack. */
static bool has_room_to_copy(struct store *store, const struct pack_usage *usage)
{
    struct reserve *reserve = store_reserve(store);
    struct statvfs space;
    if (!reserve->highest_floor || !usage->live || store_space(store, &space) < 0)
        return true;
    uint64_t needed = usage->live + 3 * pressure_catalog_size(store) + COPYING_MARGIN;
    return !space.f_blocks || space_available(&space) + reserve->held >= needed;
}

static int empty_chosen(struct sweep *sweep, struct progress *progress)
{
    struct store *store = sweep->store;
    uint64_t total = 0, done = 0, copied = 0;
    for (size_t i = 0; i < sweep->packs.count; i++)
        if (sweep->packs.items[i].chosen)
            total += sweep->packs.items[i].pack.size;
    ARRAY_SORT(&sweep->packs, order_for_copying);
    for (size_t i = 0; i < sweep->packs.count; i++) {
        const struct pack_usage *usage = &sweep->packs.items[i];
        if (!usage->chosen || !usage->pack.sealed)
            continue;
        TRY(progress_report(progress, "sweeping", done, total));
        bool has_copied_a_pack = copied + usage->live > store_packs(store)->limit;
        if (usage->live && (has_copied_a_pack || live_is_full(store))) {
            TRY(remove_emptied(sweep, NULL));
            copied = 0;
        }
        if (!has_room_to_copy(store, usage))
            continue;
        int error = empty_pack(sweep, usage, false);
        if (!is_damaged_record(sweep, error))
            TRY(error);
        else if (sweep->after_marking)
            health_note(store_health(store), pack_name(usage->pack.id).text,
                        "it holds a damaged record that is still needed");
        copied += usage->live;
        done += usage->pack.size;
    }
    return 0;
}

static int run(struct sweep *sweep, struct progress *progress)
{
    TRY(measure_packs(sweep, false, SLOT_USED));
    if (choose_packs(sweep)) {
        TRY(measure_packs(sweep, true, SLOT_USED));
        choose_packs(sweep);
    }
    int error = empty_chosen(sweep, progress);
    int removal = remove_emptied(sweep, NULL);
    return error ? error : removal;
}

int sweep_packs(struct store *store, struct sweep_goal goal, struct progress *progress,
                struct swept *swept)
{
    AUTO(sweep_free) struct sweep sweep = {.store = store, .goal = goal, .after_marking = true};
    int error = run(&sweep, progress);
    *swept = sweep.swept;
    return error;
}

int sweep_protect(struct store *store)
{
    int error = packs_protect_new(store_packs(store));
    return error == -ENOSPC ? 0 : error;
}

int sweep_superseded(struct store *store, struct progress *progress)
{
    AUTO(sweep_free) struct sweep sweep = {.store = store, .goal = {.mode = SWEEP_HALF}};
    TRY(run(&sweep, progress));
    return sweep_protect(store);
}

static int take_apart(struct store *store, uint32_t pack, bool salvage, const char *keep_suffix)
{
    AUTO(sweep_free) struct sweep sweep = {.store = store};
    TRY(measure_packs(&sweep, true, SLOT_USED));
    for (size_t i = 0; i < sweep.packs.count; i++)
        if (sweep.packs.items[i].pack.id == pack)
            TRY(empty_pack(&sweep, &sweep.packs.items[i], salvage));
    return remove_emptied(&sweep, keep_suffix);
}

int sweep_replace(struct store *store, uint32_t pack)
{
    int error = take_apart(store, pack, false, NULL);
    if (is_damage(error) && !store_health(store)->stopped)
        health_note_once(store_health(store), pack_name(pack).text, "it has damaged records");
    return error;
}

int sweep_salvage(struct store *store, uint32_t pack, const char *keep_suffix)
{
    return take_apart(store, pack, true, keep_suffix);
}
