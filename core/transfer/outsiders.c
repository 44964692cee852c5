#include "core/transfer/outsiders.h"

#include "core/blobs/records.h"
#include "core/blobs/relocate.h"
#include "core/index/walk.h"
#include "core/live/parts.h"
#include "core/live/roots.h"
#include "core/shrink/dormant/notes.h"

enum owner_mark {
    INSIDE = 1,
    OUTSIDE = 2,
    KIN = 4 /* in a live area whose family has a member that only outsiders have */
};

/* A node of a union-find. */
struct web {
    uint32_t joined; /* another record of the web, or itself if it stands for the web */
    bool has_outsider;
};

struct marker {
    struct walker walker;
    struct marks *marks;
    enum owner_mark mark;
    const struct id_set *areas; /* the keys of the only ones to mark, or NULL */
};

void outsiders_free(struct outsiders *outsiders)
{
    marks_free(&outsiders->marks);
    id_set_free(&outsiders->records);
    free(TAKE(outsiders->webs));
}

static int mark_node(struct walker *walker, struct ref ref)
{
    struct marker *marker = (struct marker *)walker;
    const struct entry *entry = walker->entry;
    if (marker->areas && !S_ISDIR(entry->mode) &&
        !id_set_has(marker->areas, entry->content.ref.key))
        return 0;
    int before = marks_add(marker->marks, ref.key, marker->mark);
    return before < 0 ? before : !(before & marker->mark);
}

static int mark_leaf(struct walker *walker, struct ref ref, size_t needed)
{
    (void)needed;
    TRY(mark_node(walker, ref));
    return 0;
}

static int mark_roots(struct outsiders *outsiders, const struct roots *roots, enum owner_mark mark,
                      const struct id_set *areas)
{
    struct marker marker = {
        {.blobs = outsiders->marks.blobs, .enter = mark_node, .leaf = mark_leaf},
        &outsiders->marks,
        mark,
        areas};
    for (size_t i = 0; i < roots_count(roots); i++) {
        const struct root *root = roots_at(roots, i);
        if (root->kind != ROOT_OPEN &&
            id_set_has(outsiders->insiders, root->save) == (mark != OUTSIDE))
            TRY(walk_entry(&marker.walker, &root->entry));
    }
    return 0;
}

static bool is_outside(const struct outsiders *outsiders, uint64_t key)
{
    unsigned marks = marks_get(&outsiders->marks, key);
    return marks & KIN || (marks == OUTSIDE && !remote_holds(outsiders->remote, key));
}

/* A slot that is kept fast has no derived chunks to show which plain blobs are its own. */
static int mark_kin(struct outsiders *outsiders, const struct roots *roots)
{
    AUTO(notes_free) struct notes notes = {0};
    AUTO_IDS struct id_set families = {0}, kin = {0};
    TRY(notes_read(&notes, outsiders->store));
    for (size_t i = 0; i < notes.count; i++)
        if (notes.items[i].shared_family && is_outside(outsiders, notes.items[i].key))
            TRY(id_set_add(&families, notes.items[i].shared_family));
    for (size_t i = 0; i < notes.count; i++)
        if (id_set_has(&families, notes.items[i].shared_family))
            TRY(id_set_add(&kin, notes.items[i].key));
    return kin.count ? mark_roots(outsiders, roots, KIN, &kin) : 0;
}

static uint64_t id_of(struct place place)
{
    return (uint64_t)place.pack << 32 | place.offset;
}

/* NULL unless the record is inflated. Halves the way as it goes. */
static struct web *web_at(const struct outsiders *outsiders, struct place place)
{
    size_t position = id_set_position(&outsiders->records, id_of(place));
    if (!position)
        return NULL;
    struct web *webs = outsiders->webs, *web = webs + position - 1;
    while (webs + web->joined != web) {
        web->joined = webs[web->joined].joined;
        web = webs + web->joined;
    }
    return web;
}

static void join_record(struct outsiders *outsiders, struct place place,
                        const struct record *record)
{
    struct web *web = web_at(outsiders, place);
    for (struct reader members = reader_of(record->members); members.rest.size;)
        web->has_outsider |= is_outside(outsiders, member_decode(&members, record->type).key);
    for (struct reader keys = reader_of(record->bases); keys.rest.size;) {
        struct slot base;
        if (!blobs_find(outsiders->marks.blobs, reader_fixed(&keys, 8), &base))
            continue;
        web->has_outsider |= is_outside(outsiders, base.key);
        struct web *other = base.flags & SLOT_PENDING ? NULL : web_at(outsiders, base.place);
        if (other) {
            web->has_outsider |= other->has_outsider;
            other->joined = web->joined;
        }
    }
}

static int find_webs(struct outsiders *outsiders)
{
    struct blobs *blobs = outsiders->marks.blobs;
    AUTO_ARRAY struct stored_records list = {0};
    for (uint32_t number = 1, end = blobs_slot_end(blobs); number < end; number++) {
        struct slot slot;
        if (blobs_slot(blobs, number, &slot) && (slot_is_derived(&slot) || slot_is_plain(&slot)))
            note_record(&list, &slot);
    }
    TRY(drop_repeated_records(&list));
    outsiders->webs = calloc(list.count + 1, sizeof *outsiders->webs);
    if (!outsiders->webs)
        return -ENOMEM;
    for (uint32_t i = 0; i < list.count; i++) {
        outsiders->webs[i].joined = i;
        TRY(id_set_add(&outsiders->records, id_of(list.items[i].place)));
    }
    AUTO_BYTES struct bytes head = {0};
    for (size_t i = 0; i < list.count; i++) {
        struct record record;
        TRY(packs_read_head(blobs->packs, list.items[i].place, &head, &record));
        join_record(outsiders, list.items[i].place, &record);
    }
    return 0;
}

static int find(struct outsiders *outsiders)
{
    AUTO_ROOTS struct roots roots = {0};
    outsiders->marks.blobs = store_blobs(outsiders->store);
    TRY(roots_take(outsiders->store, &roots));
    TRY(mark_roots(outsiders, &roots, INSIDE, NULL));
    TRY(mark_roots(outsiders, &roots, OUTSIDE, NULL));
    TRY(mark_kin(outsiders, &roots));
    return find_webs(outsiders);
}

int outsiders_touch(struct outsiders *outsiders, const struct slot *chunk)
{
    if (!outsiders->is_found) {
        int error = find(outsiders);
        /* Any damage that matters is for the sending to report. */
        TRY(unless_damage(error));
        outsiders->is_unsure = error < 0;
        outsiders->is_found = true;
    }
    const struct web *web = outsiders->is_unsure ? NULL : web_at(outsiders, chunk->place);
    return !web || web->has_outsider;
}
