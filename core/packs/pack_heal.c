/* Keeping each pack's parity up to date, and reading through damage with it.
 *
 * Invariants:
 *   1. Parity covers only durable bytes, which never change, so an old one is still right.
 *   2. A sector that parity gives back is used only if more of the pack's records are sound with it
 *      than without. So no parity, however wrong, can harm a pack.
 *   3. A pack is never written here. What is restored stays in memory, until upkeep has copied the
 *      pack's records out. */
#include <string.h>

#include "core/base/clock.h"
#include "core/packs/pack_file.h"
#include "core/packs/pack_parity.h"

/* After a look at a pack that restored nothing, reads of it do not look again for this long. */
#define HEALING_PAUSE SECOND

/* A pack in memory. The parity lock is held while there is one. */
struct examination {
    struct packs *packs;
    struct pack *pack;
    struct bytes parity;   /* as the disk has it; empty if it has none */
    struct bytes contents; /* with what could be restored */
    uint32_t covered;
};

static void examination_free(struct examination *exam)
{
    if (exam->pack)
        packs_release_file(exam->packs, exam->pack);
    bytes_free(&exam->parity);
    bytes_free(&exam->contents);
}

#define AUTO_EXAMINATION AUTO(examination_free)

static int begin(struct examination *exam, struct packs *packs, uint32_t id)
{
    exam->packs = packs;
    TRY(packs_hold(packs, id, &exam->pack));
    int error = disk_read_file(packs->disk, pack_parity_name(id).text, parity_size(PACK_SIZE_MAX),
                               &exam->parity);
    if (error == -ENOMEM)
        return error;
    exam->covered = parity_covered(bytes_view(&exam->parity), id);
    return 0;
}

static uint32_t durable_size(const struct examination *exam)
{
    LOCKED(&exam->packs->lock);
    return exam->pack->durable;
}

static int add_gap(void *context, const struct stretch *stretch)
{
    if (!stretch->record)
        *(size_t *)context += stretch->length;
    return 0;
}

/* Counts the damaged bytes among the first `size`, which must end where a record does. */
static size_t damaged_bytes(const struct examination *exam, uint32_t size)
{
    size_t damaged = 0;
    pack_scan_bytes(exam->pack->id, (struct view){exam->contents.data, size}, add_gap, &damaged);
    return damaged;
}

static int keep_patches(const struct examination *exam, const struct restored_sectors *restored)
{
    struct pack *pack = exam->pack;
    LOCKED(&exam->packs->lock);
    TRY(ARRAY_EXTEND(&pack->patches, restored->count));
    struct patch *patches = pack->patches.items + pack->patches.count - restored->count;
    for (unsigned i = 0; i < restored->count; i++) {
        patches[i].offset = restored->offsets[i];
        patches[i].size = least(PARITY_SECTOR, exam->covered - patches[i].offset);
        memcpy(patches[i].bytes, exam->contents.data + patches[i].offset, patches[i].size);
        /* The pack may have been cut short. */
        pack->size = greatest(pack->size, patches[i].offset + patches[i].size);
    }
    return 0;
}

static int read_contents(struct examination *exam, uint32_t size)
{
    bytes_rewind(&exam->contents, 0);
    if (!bytes_extend(&exam->contents, greatest(size, exam->covered) + 1))
        return -ENOMEM;
    exam->contents.size--;
    TRY(pack_read_leniently(exam->packs, exam->pack->id, exam->contents.data, exam->contents.size));
    return 0;
}

/* Reads at least `size` bytes, and all that the parity covers. Returns whether it restored any. */
static int read_and_restore(struct examination *exam, uint32_t size)
{
    uint32_t id = exam->pack->id;
    struct view parity = bytes_view(&exam->parity);
    TRY(read_contents(exam, size));
    if (!parity_disagrees(parity, id, exam->contents.data))
        return 0;
    size_t damaged_before = damaged_bytes(exam, exam->covered);
    struct restored_sectors restored;
    parity_restore(parity, id, exam->contents.data, &restored);
    if (!restored.count)
        return 0;
    if (damaged_bytes(exam, exam->covered) >= damaged_before)
        return read_contents(exam, size);
    TRY(keep_patches(exam, &restored));
    health_warn(exam->packs->health, "%s: restored %u damaged sector%s from its parity",
                pack_name(id).text, restored.count, restored.count == 1 ? "" : "s");
    return 1;
}

int pack_heal(struct packs *packs, uint32_t id)
{
    LOCKED(&packs->parity_lock);
    AUTO_EXAMINATION struct examination exam = {0};
    TRY(begin(&exam, packs, id));
    if (exam.covered && steady_now() >= exam.pack->heal_after) {
        int restored = read_and_restore(&exam, 0);
        TRY(restored);
        exam.pack->heal_after = restored ? 0 : steady_now() + HEALING_PAUSE;
    }
    /* Another thread may have done it while this one waited. */
    LOCKED(&packs->lock);
    return exam.pack->patches.count > 0;
}

static int note_covered(const struct examination *exam, uint32_t size)
{
    LOCKED(&exam->packs->lock);
    exam->pack->covered = size;
    return 0;
}

static int write_parity(const struct examination *exam, uint32_t size)
{
    struct disk *disk = exam->packs->disk;
    struct pack_name name = pack_parity_name(exam->pack->id);
    AUTO_BYTES struct bytes parity = {0};
    TRY(parity_encode(&parity, (struct view){exam->contents.data, size}, exam->pack->id));
    if (exam->packs->health->stopped)
        return -EIO;
    if (view_compare(bytes_view(&parity), bytes_view(&exam->parity)) != 0)
        TRY(disk_replace_file(disk, name.text, bytes_view(&parity), SYNC_SPARE));
    return note_covered(exam, size);
}

/* A pack with damage keeps its old parity, if that covers it all. The damage may be a read error
 * that passes, and parity made from the damaged bytes could restore nothing. */
static int renew_parity(const struct examination *exam, uint32_t size)
{
    if (exam->covered < size || !damaged_bytes(exam, size))
        return write_parity(exam, size);
    return note_covered(exam, size);
}

int packs_protect(struct packs *packs, uint32_t id)
{
    LOCKED(&packs->parity_lock);
    AUTO_EXAMINATION struct examination exam = {0};
    TRY(begin(&exam, packs, id));
    uint32_t size = durable_size(&exam);
    if (!size || (exam.covered == size && exam.parity.size == parity_size(size)))
        return note_covered(&exam, size);
    TRY(read_and_restore(&exam, size));
    return renew_parity(&exam, size);
}

int packs_protect_new(struct packs *packs)
{
    AUTO_ARRAY struct pack_summaries summaries = {0};
    TRY(packs_list(packs, &summaries));
    for (size_t i = 0; i < summaries.count; i++) {
        const struct pack_summary *pack = summaries.items + i;
        int error = pack->protection == PACK_HAS_GROWN ? packs_protect(packs, pack->id) : 0;
        if (error != -ENOENT)
            TRY(error);
    }
    return 0;
}

int packs_verify(struct packs *packs, uint32_t id, bool renew, struct pack_verdict *verdict)
{
    LOCKED(&packs->parity_lock);
    AUTO_EXAMINATION struct examination exam = {0};
    bool missing = disk_evict_file(packs->disk, pack_name(id).text) == -ENOENT;
    *verdict = (struct pack_verdict){.missing = missing};
    disk_evict_file(packs->disk, pack_parity_name(id).text);
    TRY(begin(&exam, packs, id));
    uint32_t size = durable_size(&exam);
    TRY(read_and_restore(&exam, size));
    verdict->damaged = damaged_bytes(&exam, size) > 0;
    {
        LOCKED(&packs->lock);
        verdict->restored = exam.pack->patches.count;
    }
    int error = renew && size && !verdict->missing ? renew_parity(&exam, size) : 0;
    return error == -ENOSPC ? 0 : error;
}
