#include "core/shrink/dormant/notes.h"

#include "core/live/parts.h"

#define NOTES_NAME "areas"
#define NOTES_MAGIC "tractare"
#define NOTES_SIZE_MAX (8 * MIB)
/* In the file only: the note has more than its key and its flags. */
#define HAS_DETAILS 0x80

void notes_free(struct notes *notes)
{
    free(notes->items);
    bytes_free(&notes->stored);
    *notes = (struct notes){0};
}

struct note *notes_find(const struct notes *notes, uint64_t key)
{
    if (!notes->count)
        return NULL;
    return bsearch(&key, notes->items, notes->count, sizeof *notes->items, order_uint64);
}

static struct note decode_note(struct reader *reader)
{
    struct note note = {.key = reader_fixed(reader, 8)};
    uint8_t flags = reader_fixed(reader, 1);
    note.flags = flags & ~HAS_DETAILS;
    for (size_t i = 0; flags & NOTE_PACKED && i < FINGERPRINT_BINS; i++)
        note.fingerprint.bins[i] = reader_fixed(reader, 1);
    if (!(flags & HAS_DETAILS))
        return note;
    note.used_at = (int64_t)reader_varint(reader, INT64_MAX / SECOND);
    note.shared_family = reader_varint(reader, UINT64_MAX);
    note.menu.count = reader_varint(reader, BYTE_RANGES_MAX);
    for (size_t i = 0; i < note.menu.count; i++) {
        note.menu.items[i].start = reader_varint(reader, INT64_MAX);
        note.menu.items[i].end = reader_varint(reader, INT64_MAX);
    }
    return note;
}

static void encode_note(struct bytes *out, const struct note *note)
{
    bool has_details = note->used_at || note->shared_family || note->menu.count;
    bytes_put_fixed(out, note->key, 8);
    bytes_put_fixed(out, note->flags | (has_details ? HAS_DETAILS : 0), 1);
    if (note->flags & NOTE_PACKED)
        bytes_put(out, note->fingerprint.bins, FINGERPRINT_BINS);
    if (!has_details)
        return;
    bytes_put_varint(out, note->used_at);
    bytes_put_varint(out, note->shared_family);
    bytes_put_varint(out, note->menu.count);
    for (size_t i = 0; i < note->menu.count; i++) {
        bytes_put_varint(out, note->menu.items[i].start);
        bytes_put_varint(out, note->menu.items[i].end);
    }
}

int notes_read(struct notes *notes, struct store *store)
{
    int error = disk_read_file(store_disk(store), NOTES_NAME, NOTES_SIZE_MAX, &notes->stored);
    if (error)
        return error == -ENOMEM ? error : 0;
    struct reader reader = reader_of(bytes_view(&notes->stored));
    struct view magic = reader_take(&reader, strlen(NOTES_MAGIC));
    uint32_t check = reader_fixed(&reader, 4);
    if (view_compare(magic, view_of_string(NOTES_MAGIC)) != 0 || check != checksum(reader.rest, 0))
        return 0;
    while (reader.rest.size && notes->count < 2 * NOTES_MAX) {
        struct note note = decode_note(&reader);
        if (!reader.failed)
            TRY(ARRAY_ADD(notes, &note));
    }
    ARRAY_SORT(notes, order_uint64);
    return 0;
}

int notes_write(struct notes *notes, struct store *store)
{
    if ((!notes->count && !notes->stored.size) || store_require_writable(store, NULL) < 0)
        return 0;
    AUTO_BYTES struct bytes body = {0}, file = {0};
    for (size_t i = 0; i < notes->count; i++)
        encode_note(&body, notes->items + i);
    TRY(bytes_status(&body));
    bytes_put(&file, NOTES_MAGIC, strlen(NOTES_MAGIC));
    bytes_put_fixed(&file, checksum(bytes_view(&body), 0), 4);
    bytes_put(&file, body.data, body.size);
    TRY(bytes_status(&file));
    if (view_compare(bytes_view(&file), bytes_view(&notes->stored)) == 0)
        return 0;
    int error = disk_replace_file(store_disk(store), NOTES_NAME, bytes_view(&file), SYNC_SPARE);
    if (!error)
        bytes_swap(&file, &notes->stored);
    return error == -ENOSPC || error == -EDQUOT ? 0 : error;
}

static void apply_use(struct note *note, const struct use *use)
{
    if (note->flags & NOTE_INSPECTED && !(note->flags & NOTE_PACKED))
        return;
    if (use->kind != USE_PEEK)
        note->used_at = (int64_t)greatest(note->used_at, use->closed / SECOND);
    for (size_t i = 0; use->kind == USE_PEEK && i < use->ranges.count; i++)
        byte_ranges_add(&note->menu, use->ranges.items[i]);
}

static int apply_uses(struct notes *notes, struct use_list *uses)
{
    /* So that a new note comes once, and lookups need not see it. */
    ARRAY_SORT(uses, order_uint64);
    size_t sorted = notes->count;
    struct note *note = NULL;
    for (size_t i = 0; i < uses->count; i++) {
        const struct use *use = uses->items + i;
        if (use->kind == USE_SWEPT)
            continue;
        if (!note || note->key != use->key)
            note = notes_find(&(struct notes){.items = notes->items, .count = sorted}, use->key);
        if (!note) {
            TRY(ARRAY_ADD(notes, &(struct note){.key = use->key}));
            note = notes->items + notes->count - 1;
        }
        apply_use(note, use);
    }
    ARRAY_SORT(notes, order_uint64);
    return 0;
}

int notes_take_uses(struct notes *notes, struct store *store)
{
    AUTO_ARRAY struct use_list uses = {0};
    uses_take(store, &uses);
    return apply_uses(notes, &uses);
}

void notes_recall_dormant(struct store *store)
{
    AUTO(notes_free) struct notes notes = {0};
    AUTO_IDS struct id_set watched = {0}, dormant = {0};
    int error = notes_read(&notes, store);
    for (size_t i = 0; error >= 0 && i < notes.count; i++)
        if (notes.items[i].flags & NOTE_SHRUNK)
            error = id_set_add(&dormant, notes.items[i].key);
    uses_watch(store, &watched, &dormant, 0);
}

int notes_keep_uses(struct store *store)
{
    AUTO_ARRAY struct use_list uses = {0};
    AUTO(notes_free) struct notes notes = {0};
    uses_take(store, &uses);
    if (!uses.count)
        return 0;
    TRY(notes_read(&notes, store));
    TRY(apply_uses(&notes, &uses));
    return notes.count <= NOTES_MAX ? notes_write(&notes, store) : 0;
}
