/* Opening the log, and telling a torn tail from damage.
 *
 * A gap in the last pack is damage if it lies before something that proves that it was once synced:
 * the place that the catalog vouches for, or a commit that has another commit after it. Any other
 * gap is a write that the power cut short, and the log ends at the last commit before it.
 *
 * Bytes that the disk refuses to read are no torn tail: they may hold saves, and the refusal may
 * pass. So rather than cut them off, an open for writing gives -EAGAIN.
 *
 * Sound records that the pack's parity covers stay, even with no commit after them, as after a
 * cut in the middle of a seal. If they were written over, the parity would put them back. */
#include <inttypes.h>
#include <string.h>

#include "core/packs/pack_file.h"

/* A file that is of use only beside its pack. */
struct companion {
    struct pack_name name;
    uint32_t pack; /* 0 for a draft, which is of no use at all */
};

struct recovery {
    struct packs *packs;
    struct log_visitor *visitor;
    struct place durable;
    bool closed, read_only;
    uint32_t last_parity; /* the highest pack that has one */
    ARRAY(uint32_t) ids;  /* of the packs */
    ARRAY(struct companion) companions;
};

/* One pack that has to be read whole. */
struct scan {
    struct recovery *recovery;
    struct bytes items;
    uint32_t items_end;
    uint32_t proven;      /* up to here a gap is damage */
    uint32_t covered;     /* by its parity, if it is the last */
    uint32_t last_commit; /* where it ends */
    uint32_t end;         /* where the log ends */
    ARRAY(struct stretch) gaps;
};

static void recovery_free(struct recovery *recovery)
{
    ARRAY_FREE(&recovery->ids);
    ARRAY_FREE(&recovery->companions);
}

static void scan_free(struct scan *scan)
{
    bytes_free(&scan->items);
    ARRAY_FREE(&scan->gaps);
}

static int note_if_companion(struct recovery *recovery, const char *name, uint32_t id,
                             struct pack_name whole)
{
    if (!has_prefix(name, whole.text))
        return 0;
    const char *rest = name + strlen(whole.text);
    bool is_draft = strcmp(rest, DISK_DRAFT_SUFFIX) == 0;
    if (rest[0] && !is_draft)
        return 0;
    struct companion companion = {.pack = is_draft ? 0 : id};
    memcpy(companion.name.text, name, strlen(name));
    return ARRAY_ADD(&recovery->companions, &companion);
}

static int sort_name(void *context, const char *name)
{
    struct recovery *recovery = context;
    uint32_t id = strtoul(name, NULL, 10);
    if (!id)
        return 0;
    if (strcmp(name, pack_name(id).text) == 0)
        TRY(ARRAY_ADD(&recovery->ids, &id));
    if (strcmp(name, pack_parity_name(id).text) == 0)
        recovery->last_parity = greatest(recovery->last_parity, id);
    TRY(note_if_companion(recovery, name, id, pack_index_name(id)));
    TRY(note_if_companion(recovery, name, id, pack_parity_name(id)));
    if (has_prefix(name, pack_name(id).text) || has_prefix(name, pack_index_name(id).text))
        recovery->packs->last_id = greatest(recovery->packs->last_id, id);
    return 0;
}

static int replay_record(struct recovery *recovery, const struct index_item *item)
{
    struct place place = item->blob.place, end = {place.pack, place.offset + item->blob.length};
    struct place durable = recovery->durable;
    AUTO_BYTES struct bytes buffer = {0};
    struct record record;
    if (item->kind == INDEX_GROUP) {
        TRY(packs_read_head(recovery->packs, place, &buffer, &record));
        return pack_list_members(&record, place, recovery->visitor);
    }
    if (end.pack < durable.pack || (end.pack == durable.pack && end.offset <= durable.offset))
        return 0;
    if (!bytes_extend(&buffer, item->blob.length))
        return -ENOMEM;
    TRY(packs_read_record(recovery->packs, place, buffer.data, buffer.size, &record));
    if (!(record.type & RECORD_COMMIT))
        return -ECORRUPT;
    return recovery->visitor->commit(recovery->visitor, record.payload, end);
}

static int replay(struct recovery *recovery, struct pack *pack, struct view items)
{
    uint32_t id = pack->id;
    struct reader reader = reader_of(items);
    struct index_item item = {.blob.place.pack = id};
    while (pack_index_next(&reader, &item)) {
        pack->commit_bytes += item.kind == INDEX_COMMIT ? item.blob.length : 0;
        int error = item.kind == INDEX_BLOB ? recovery->visitor->blob(recovery->visitor, &item.blob)
                                            : replay_record(recovery, &item);
        if (is_damage(error))
            health_note(recovery->packs->health, pack_name(id).text,
                        "the record at byte %" PRIu32 " is damaged", item.blob.place.offset);
        else if (error)
            return error;
    }
    return 0;
}

static int note_stretch(void *context, const struct stretch *stretch)
{
    struct scan *scan = context;
    if (!stretch->record)
        return ARRAY_ADD(&scan->gaps, stretch);
    pack_index_add(&scan->items, &scan->items_end, stretch->place.offset, stretch->record);
    if (!scan->gaps.count && stretch->place.offset + stretch->length == scan->covered)
        scan->proven = greatest(scan->proven, scan->covered);
    if (stretch->record->type & RECORD_COMMIT) {
        scan->proven = greatest(scan->proven, scan->last_commit);
        scan->last_commit = stretch->place.offset + stretch->length;
    }
    return bytes_status(&scan->items);
}

/* Decides where the pack ends, and drops the items beyond. Returns whether it has damage. */
static bool judge(struct scan *scan, uint32_t id)
{
    bool damaged = false, torn_commit = false;
    const struct stretch *gaps = scan->gaps.items;
    for (size_t i = 0; i < scan->gaps.count; i++) {
        if (gaps[i].place.offset < scan->proven) {
            damaged = true;
            health_note(scan->recovery->packs->health, pack_name(id).text,
                        "%" PRIu32 " bytes from byte %" PRIu32 " are damaged", gaps[i].length,
                        gaps[i].place.offset);
        } else if (gaps[i].place.offset < scan->last_commit) {
            torn_commit = true;
        }
    }
    scan->end = torn_commit ? scan->proven : greatest(scan->proven, scan->last_commit);
    pack_index_truncate(&scan->items, scan->end);
    return damaged;
}

/* Makes the last pack the active one, without its torn tail. */
static int resume(struct recovery *recovery, struct pack *pack, struct scan *scan)
{
    struct packs *packs = recovery->packs;
    struct disk *disk = packs->disk;
    int file = disk->open(disk, pack_name(pack->id).text, DISK_UPDATE);
    TRY(file);
    if (pack->file >= 0)
        disk->close(disk, pack->file);
    else
        packs->open_files++;
    pack->file = file;
    bool torn = scan->end < pack->size;
    pack->size = least(pack->size, scan->end);
    uint64_t length;
    TRY(disk->size(disk, file, &length));
    /* The file is the shorter if it was cut, and parity has given its end back. */
    if (torn || length < pack->size)
        TRY(disk->truncate(disk, file, pack->size));
    /* A killed daemon's last writes are readable without being durable. */
    if (torn || !recovery->closed || recovery->durable.pack != pack->id ||
        recovery->durable.offset != scan->end)
        TRY(disk->sync(disk, file, SYNC_RECOVERY));
    return 0;
}

/* 0 if it has no parity that can be read. */
static uint32_t covered_by_parity(struct disk *disk, uint32_t id)
{
    int file = disk->open(disk, pack_parity_name(id).text, DISK_READ);
    if (file < 0)
        return 0;
    uint8_t head[PARITY_HEAD_SIZE];
    ssize_t size = disk->read(disk, file, head, sizeof head, 0);
    disk->close(disk, file);
    return size < 0 ? 0 : parity_covered((struct view){head, size}, id);
}

static int recover_by_scan(struct recovery *recovery, struct pack *pack, bool open_ended)
{
    struct packs *packs = recovery->packs;
    /* Before any gap is judged. This may also lengthen a pack that was cut short. */
    TRY(pack_heal(packs, pack->id));
    pack->heal_after = 0;
    AUTO(scan_free) struct scan scan = {.recovery = recovery, .proven = pack->size};
    if (open_ended) {
        scan.proven = recovery->durable.pack == pack->id ? recovery->durable.offset : 0;
        scan.covered = covered_by_parity(packs->disk, pack->id);
    }
    bool damaged = scan.proven > pack->size;
    if (damaged)
        health_note(packs->health, pack_name(pack->id).text,
                    "it has been cut short, from %" PRIu32 " bytes to %" PRIu32, scan.proven,
                    pack->size);
    int unread_end = pack_scan(packs, pack->id, pack->size, note_stretch, &scan);
    TRY(unread_end);
    damaged |= judge(&scan, pack->id);
    if (open_ended && (uint32_t)unread_end > scan.end) {
        health_note(packs->health, pack_name(pack->id).text, "its end cannot be read");
        if (!recovery->read_only)
            return -EAGAIN;
    }
    if (open_ended && !recovery->read_only)
        TRY(resume(recovery, pack, &scan));
    pack->size = least(pack->size, scan.end);
    pack->durable = pack->size;
    TRY(replay(recovery, pack, bytes_view(&scan.items)));
    if (recovery->read_only)
        return 0;
    if (open_ended && !damaged) {
        packs->active = pack;
        packs->index = scan.items;
        packs->index_end = scan.end;
        scan.items = (struct bytes){0};
    } else if (!damaged) {
        /* Without it the next open scans again, which is only slower. */
        pack_index_write(packs, pack->id, pack->size, bytes_view(&scan.items));
    }
    return 0;
}

static int recover_pack(struct recovery *recovery, uint32_t id)
{
    struct packs *packs = recovery->packs;
    AUTO_BYTES struct bytes contents = {0};
    struct view items;
    uint32_t sealed_size;
    int error = pack_index_read(packs, id, &contents, &items, &sealed_size);
    uint64_t size;
    TRY(disk_file_size(packs->disk, pack_name(id).text,
                       error == -ENOENT ? DISK_READ_AFRESH : DISK_READ, &size));
    struct pack *pack;
    TRY(packs_add(packs, id, least(size, PACK_SIZE_MAX), &pack));
    if (error == -ENOENT)
        return recover_by_scan(recovery, pack, id == packs->last_id);
    if (is_damage(error)) {
        health_note(packs->health, pack_index_name(id).text, "it is damaged");
        return recover_by_scan(recovery, pack, false);
    }
    TRY(error);
    if (size < sealed_size) {
        TRY(pack_heal(packs, id));
        size = pack->size;
    }
    pack->durable = least(pack->size, sealed_size);
    if (size != sealed_size)
        health_note(packs->health, pack_name(id).text, "it has %" PRIu64 " bytes, not %" PRIu32,
                    size, sealed_size);
    return replay(recovery, pack, items);
}

/* What an interrupted seal or removal left behind. Failing to remove it does no harm. */
static void remove_leftovers(const struct recovery *recovery)
{
    struct disk *disk = recovery->packs->disk;
    size_t packs = recovery->ids.count;
    for (size_t i = 0; i < recovery->companions.count; i++) {
        const struct companion *file = recovery->companions.items + i;
        bool lacks_pack = packs && !bsearch(&file->pack, recovery->ids.items, packs,
                                            sizeof file->pack, order_uint32);
        if (!file->pack || lacks_pack)
            disk->unlink(disk, file->name.text);
    }
}

/* A writer that died left its last packs without their parity, which is now as urgent as if this
 * one had written them. */
static void inherit_growth(const struct recovery *recovery)
{
    struct packs *packs = recovery->packs;
    LOCKED(&packs->lock);
    for (size_t i = 0; i < packs->all.count; i++) {
        struct pack *pack = packs->all.items[i];
        pack->has_grown = pack->id >= recovery->last_parity;
    }
}

int packs_recover(struct packs *packs, struct place durable, bool closed, bool read_only,
                  struct log_visitor *visitor)
{
    AUTO(recovery_free)
    struct recovery recovery = {.packs = packs,
                                .visitor = visitor,
                                .durable = durable,
                                .closed = closed,
                                .read_only = read_only};
    packs->last_id = durable.pack;
    TRY(packs->disk->list(packs->disk, sort_name, &recovery));
    ARRAY_SORT(&recovery.ids, order_uint32);
    bool found_durable = !durable.pack;
    for (size_t i = 0; i < recovery.ids.count; i++) {
        uint32_t id = recovery.ids.items[i];
        TRY(recover_pack(&recovery, id));
        found_durable |= id >= durable.pack;
    }
    if (!found_durable)
        health_note(packs->health, pack_name(durable.pack).text, "it is missing");
    if (read_only)
        return 0;
    remove_leftovers(&recovery);
    if (!closed || !packs_end_at(packs, durable))
        inherit_growth(&recovery);
    bool grew = packs->last_id != durable.pack;
    return grew ? packs->disk->sync_names(packs->disk, SYNC_RECOVERY) : 0;
}
