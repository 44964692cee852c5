#include "core/shrink/dormant/dormant.h"

#include "core/live/parts.h"
#include "core/saves.h"
#include "core/shrink/dormant/inspect.h"

/* Two versions have at least this many bins of their fingerprints in common. */
#define ALIKE_MIN (FINGERPRINT_BINS / 4)
/* An area is compared with this many of the packed ones that came after it. */
#define COMPARED_MAX 1024

/* Of a family, so many stay fast for so long after a use. */
#define USED_MAX 3
#define LATELY_SECONDS (3 * DAY / SECOND)
/* Whatever reads a slot this soon after it was written is checking it, or uploading it. */
#define READ_BACK_SECONDS 60

/* What a load menu usually reads of a slot's start: a share of it, within bounds. Of its end, half
 * as much. */
#define HEAD_SHARE 12
#define HEAD_MIN (32 * KIB)
#define HEAD_MAX (128 * KIB)
#define TAIL_MAX (32 * KIB)
/* A small slot would be nothing but ends, and is rebuilt in milliseconds. So while a family has too
 * few slots for a menu's wait to be felt, small ones keep only what a menu was seen to read. With
 * more, every slot keeps room for a reader with a large buffer. */
#define SMALL_SLOT (64 * KIB)
#define FEW_SLOTS 32
#define LARGE_BUFFER (64 * KIB)
/* At its end, only where that is no more than this share. */
#define TAIL_SHARE 8

void families_free(struct families *families)
{
    ARRAY_FREE(&families->areas);
    id_set_free(&families->keys);
    notes_free(&families->notes);
}

static uint64_t key_of(const struct candidate *area)
{
    return area->entry.content.ref.key;
}

/* Leaves one note for each area, and no others. */
static int match_notes(struct families *families)
{
    AUTO(notes_free) struct notes matched = {0};
    for (size_t i = 0; i < families->areas.count; i++) {
        struct note fresh = {.key = key_of(families->areas.items + i)};
        const struct note *known = notes_find(&families->notes, fresh.key);
        TRY(ARRAY_ADD(&matched, known ? known : &fresh));
        TRY(id_set_add(&families->keys, fresh.key));
    }
    ARRAY_SORT(&matched, order_uint64);
    free(families->notes.items);
    families->notes.items = TAKE(matched.items);
    families->notes.count = matched.count;
    for (size_t i = 0; i < families->areas.count; i++) {
        struct candidate *area = families->areas.items + i;
        area->note = notes_find(&families->notes, key_of(area));
    }
    return 0;
}

/* An area that is alone in the store can be nobody's version. */
static int inspect_new(struct families *families, struct pace *pace)
{
    for (size_t i = 0; families->areas.count > 1 && i < families->areas.count; i++) {
        const struct candidate *area = families->areas.items + i;
        if (!(area->note->flags & NOTE_INSPECTED))
            TRY(inspect_area(pace, &area->entry.content, area->note));
    }
    return 0;
}

/* It joins the family of the newer area that it is most like, or else founds one. */
static void join_family(struct candidates *areas, struct candidate *area)
{
    const struct candidate *nearest = NULL;
    unsigned best = ALIKE_MIN - 1;
    size_t compared = 0;
    for (size_t i = area - areas->items; i-- && compared < COMPARED_MAX;) {
        const struct candidate *newer = areas->items + i;
        if (!newer->newest || newer->entry.uid != area->entry.uid)
            continue;
        compared++;
        unsigned alike = fingerprints_compare(&area->note->fingerprint, &newer->note->fingerprint);
        if (alike > best) {
            best = alike;
            nearest = newer;
        }
    }
    area->newest = nearest ? nearest->newest : area;
    if (!nearest)
        return;
    area->replaced_at = nearest->entry.ctime.tv_sec;
    area->is_dormant = true;
    area->newest->older++;
    area->newest->is_shared |= area->save != area->newest->save;
}

struct recent_use {
    int64_t time;
    struct candidate *area;
};

static int order_latest_first(const void *a, const void *b)
{
    const struct recent_use *left = a, *right = b;
    int order = order_of(right->time, left->time);
    return order ? order : (left->area > right->area) - (left->area < right->area);
}

/* Wall seconds, or 0. To be put in place after the newest, as by `load`, is a use too. */
static int64_t last_use(const struct candidate *area)
{
    int64_t changed = area->entry.ctime.tv_sec;
    int64_t used = area->note->used_at;
    if (used < area->replaced_at && used - READ_BACK_SECONDS < changed)
        used = 0;
    bool was_brought_back =
        changed > used && changed - READ_BACK_SECONDS > area->newest->entry.ctime.tv_sec;
    return was_brought_back ? changed : used;
}

static int wake_used(struct candidates *areas, struct store *store)
{
    AUTO_ARRAY ARRAY(struct recent_use) recent = {0};
    int64_t since = store_wall_time(store) / SECOND - LATELY_SECONDS;
    for (size_t i = 0; i < areas->count; i++) {
        struct candidate *area = areas->items + i;
        struct recent_use use = {area->is_dormant && !area->is_tracked ? last_use(area) : 0, area};
        if (use.time && use.time > since)
            TRY(ARRAY_ADD(&recent, &use));
    }
    ARRAY_SORT(&recent, order_latest_first);
    uint64_t cap = setting_get(store, NULL, SETTING_MAX_SIZE);
    uint64_t room = cap - least(cap, packs_bytes(store_packs(store)));
    for (size_t i = 0; i < recent.count; i++) {
        struct candidate *area = recent.items[i].area;
        uint64_t growth = area->note->flags & NOTE_SHRUNK ? area->entry.content.size : 0;
        /* No checkpoint is to go for the sake of speed. */
        if (area->newest->used == USED_MAX || growth > room)
            continue;
        room -= growth;
        area->newest->used++;
        area->is_dormant = false;
    }
    return 0;
}

static int note_outcome(struct families *families, struct store *store, int64_t listed_at)
{
    AUTO_IDS struct id_set watched = {0}, dormant = {0};
    for (size_t i = 0; i < families->areas.count; i++) {
        const struct candidate *area = families->areas.items + i;
        area->note->shared_family =
            area->newest && area->newest->is_shared ? key_of(area->newest) : 0;
        if (area->newest || !area->note->flags)
            TRY(id_set_add(&watched, key_of(area)));
        if (area->is_dormant)
            TRY(id_set_add(&dormant, key_of(area)));
        else
            area->note->flags &= ~NOTE_SHRUNK;
    }
    uses_watch(store, &watched, &dormant, listed_at);
    return 0;
}

static int arrange(struct families *families, struct pace *pace)
{
    int64_t listed_at = store_wall_time(pace->store);
    TRY(candidates_list(&families->areas, pace));
    TRY(match_notes(families));
    TRY(inspect_new(families, pace));
    for (size_t i = 0; i < families->areas.count; i++) {
        TRY(pace_report(pace, "looking for older slots", i, families->areas.count));
        if (families->areas.items[i].note->flags & NOTE_PACKED)
            join_family(&families->areas, families->areas.items + i);
    }
    TRY(wake_used(&families->areas, pace->store));
    return note_outcome(families, pace->store, listed_at);
}

int families_find(struct families *families, struct pace *pace)
{
    if (store_blobs(pace->store)->favours_speed)
        return 0;
    TRY(notes_read(&families->notes, pace->store));
    TRY(notes_take_uses(&families->notes, pace->store));
    int error = arrange(families, pace);
    /* A pass that is cut short keeps what it has learnt. */
    int unwritten = notes_write(&families->notes, pace->store);
    return error ? error : unwritten;
}

int families_note_shrunk(struct families *families, struct store *store)
{
    for (size_t i = 0; i < families->areas.count; i++)
        if (families->areas.items[i].is_dormant)
            families->areas.items[i].note->flags |= NOTE_SHRUNK;
    return notes_write(&families->notes, store);
}

const struct candidate *families_member(const struct families *families,
                                        const struct content *content)
{
    size_t position = families ? id_set_position(&families->keys, content->ref.key) : 0;
    const struct candidate *area = position ? families->areas.items + position - 1 : NULL;
    return area && area->newest && area->newest->older ? area : NULL;
}

size_t dormant_fast_ranges(const struct candidate *area,
                           struct byte_range ranges[BYTE_RANGES_MAX + 2])
{
    if (area->is_tracked)
        return 0;
    size_t count = area->note->menu.count;
    memcpy(ranges, area->note->menu.items, count * sizeof *ranges);
    uint64_t size = area->entry.content.size;
    bool has_many = area->newest->older >= FEW_SLOTS;
    if (size > SMALL_SLOT || has_many) {
        uint64_t head = greatest(size / HEAD_SHARE, has_many ? LARGE_BUFFER : HEAD_MIN);
        head = least(head, HEAD_MAX);
        uint64_t tail = least(head / 2, TAIL_MAX);
        if (has_many && size >= TAIL_SHARE * LARGE_BUFFER)
            tail = LARGE_BUFFER;
        ranges[count++] = (struct byte_range){0, head + -head % KERNEL_PAGE};
        ranges[count++] = (struct byte_range){size - least(tail, size), size};
    }
    for (size_t i = 0; i < count; i++)
        ranges[i].start -= ranges[i].start % KERNEL_PAGE;
    return count;
}
