/* The set of packs, and reading from them. */
#include "core/packs/packs.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "core/base/locks.h"
#include "core/packs/pack_file.h"

#define OPEN_FILES_MAX 256
#define LIKELY_HEAD 128

struct pack_name pack_name(uint32_t id)
{
    struct pack_name name;
    snprintf(name.text, sizeof name.text, "%08" PRIu32 ".pack", id);
    return name;
}

struct pack_name pack_index_name(uint32_t id)
{
    struct pack_name name;
    snprintf(name.text, sizeof name.text, "%08" PRIu32 ".idx", id);
    return name;
}

struct pack_name pack_parity_name(uint32_t id)
{
    struct pack_name name;
    snprintf(name.text, sizeof name.text, "%08" PRIu32 ".parity", id);
    return name;
}

void packs_init(struct packs *packs, struct disk *disk, struct health *health,
                struct reserve *reserve, size_t limit)
{
    *packs = (struct packs){.disk = disk, .health = health, .reserve = reserve, .limit = limit};
    pthread_mutex_init(&packs->append_lock, NULL);
    pthread_mutex_init(&packs->sync_lock, NULL);
    pthread_mutex_init(&packs->parity_lock, NULL);
    pthread_mutex_init(&packs->lock, NULL);
}

static void close_file(struct packs *packs, struct pack *pack)
{
    if (pack->file >= 0) {
        packs->disk->close(packs->disk, pack->file);
        pack->file = -1;
        packs->open_files--;
    }
}

static void pack_free(struct packs *packs, struct pack *pack)
{
    close_file(packs, pack);
    ARRAY_FREE(&pack->patches);
    free(pack);
}

void packs_destroy(struct packs *packs)
{
    for (size_t i = 0; i < packs->all.count; i++)
        pack_free(packs, packs->all.items[i]);
    ARRAY_FREE(&packs->all);
    bytes_free(&packs->buffer);
    bytes_free(&packs->index);
    pthread_mutex_destroy(&packs->append_lock);
    pthread_mutex_destroy(&packs->sync_lock);
    pthread_mutex_destroy(&packs->parity_lock);
    pthread_mutex_destroy(&packs->lock);
}

int packs_add(struct packs *packs, uint32_t id, uint32_t size, struct pack **added)
{
    LOCKED(&packs->lock);
    AUTO_FREE struct pack *pack = malloc(sizeof *pack);
    if (!pack)
        return -ENOMEM;
    *pack = (struct pack){.id = id, .size = size, .file = -1};
    TRY(ARRAY_ADD(&packs->all, &pack));
    *added = TAKE(pack);
    return 0;
}

static struct pack **find(const struct packs *packs, uint32_t id)
{
    size_t low = 0, high = packs->all.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        struct pack **pack = packs->all.items + middle;
        if ((*pack)->id == id)
            return pack;
        if ((*pack)->id < id)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}

static int use_file(struct packs *packs, struct pack *pack)
{
    if (pack->file < 0) {
        for (size_t i = 0; packs->open_files >= OPEN_FILES_MAX && i < packs->all.count; i++) {
            struct pack *other = packs->all.items[(pack->id + i) % packs->all.count];
            if (!other->users && other != packs->active)
                close_file(packs, other);
        }
        int file = packs->disk->open(packs->disk, pack_name(pack->id).text, DISK_READ);
        if (file < 0)
            return file == -ENOENT ? -ECORRUPT : file;
        pack->file = file;
        packs->open_files++;
    }
    pack->users++;
    return 0;
}

void packs_note_durable(struct packs *packs, struct pack *pack, uint32_t size)
{
    LOCKED(&packs->lock);
    pack->has_grown |= size > pack->durable;
    pack->durable = greatest(pack->durable, size);
}

int packs_hold(struct packs *packs, uint32_t id, struct pack **held)
{
    LOCKED(&packs->lock);
    struct pack **found = find(packs, id);
    if (!found)
        return -ENOENT;
    *held = *found;
    (*held)->users++;
    return 0;
}

void packs_release_file(struct packs *packs, struct pack *pack)
{
    LOCKED(&packs->lock);
    pack->users--;
    if (!pack->users && pack->removed)
        pack_free(packs, pack);
}

/* Gives the patch that holds the byte. If none does, cuts `size` short of the next one. */
static const struct patch *find_patch(const struct pack *pack, uint32_t offset, size_t *size)
{
    for (size_t i = 0; i < pack->patches.count; i++) {
        const struct patch *patch = pack->patches.items + i;
        if (patch->offset > offset)
            *size = least(*size, patch->offset - offset);
        else if (offset - patch->offset < patch->size)
            return patch;
    }
    return NULL;
}

/* Reads some of the bytes; none at the end of the pack. */
static ssize_t read_some(struct packs *packs, struct place place, void *buffer, size_t size)
{
    assert_no_store_lock();
    struct pack *pack;
    {
        LOCKED(&packs->lock);
        struct pack **found = find(packs, place.pack);
        if (!found)
            return -ENOENT;
        pack = *found;
        if (place.offset >= pack->size)
            return 0;
        size = least(size, pack->size - place.offset);
        const struct patch *patch = find_patch(pack, place.offset, &size);
        if (patch) {
            size_t skipped = place.offset - patch->offset;
            size = least(size, patch->size - skipped);
            memcpy(buffer, patch->bytes + skipped, size);
            return (ssize_t)size;
        }
        size_t written = pack->size - (pack == packs->active ? packs->buffer.size : 0);
        if (place.offset >= written) {
            memcpy(buffer, packs->buffer.data + (place.offset - written), size);
            return (ssize_t)size;
        }
        size = least(size, written - place.offset);
        TRY(use_file(packs, pack));
    }
    ssize_t got = packs->disk->read(packs->disk, pack->file, buffer, size, place.offset);
    packs_release_file(packs, pack);
    return got;
}

/* Gives fewer than `size` bytes only where the pack ends. */
static ssize_t read_up_to(struct packs *packs, struct place place, uint8_t *buffer, size_t size)
{
    size_t done = 0;
    while (done < size) {
        struct place at = {place.pack, place.offset + done};
        ssize_t got = read_some(packs, at, buffer + done, size - done);
        if (got < 0)
            return got;
        if (got == 0)
            break;
        done += got;
    }
    return (ssize_t)done;
}

int packs_read(struct packs *packs, struct place place, void *buffer, size_t size)
{
    ssize_t got = read_up_to(packs, place, buffer, size);
    if (got < 0)
        return (int)got;
    return (size_t)got == size ? 0 : -ECORRUPT;
}

/* Gives 0 if a read that failed so is worth another try, and else what it should return. */
static int try_healing(struct packs *packs, uint32_t id, int error)
{
    if (!is_damage(error))
        return error;
    int healed = pack_heal(packs, id);
    TRY(healed);
    return healed ? 0 : error;
}

static int read_record(struct packs *packs, struct place place, uint8_t *buffer, size_t length,
                       struct record *record)
{
    TRY(packs_read(packs, place, buffer, length));
    return record_decode((struct view){buffer, length}, place, record);
}

int packs_read_record(struct packs *packs, struct place place, uint8_t *buffer, size_t length,
                      struct record *record)
{
    int error = read_record(packs, place, buffer, length, record);
    if (!error)
        return 0;
    TRY(try_healing(packs, place.pack, error));
    return read_record(packs, place, buffer, length, record);
}

static int read_head(struct packs *packs, struct place place, struct bytes *buffer,
                     struct record *record)
{
    for (size_t size = LIKELY_HEAD;; size *= 16) {
        bytes_rewind(buffer, 0);
        uint8_t *room = bytes_room(buffer, size);
        if (!room)
            return -ENOMEM;
        ssize_t got = read_up_to(packs, place, room, size);
        if (got < 0)
            return (int)got;
        int error = record_decode_head((struct view){room, got}, place, record);
        if (error != -EAGAIN)
            return error;
        if ((size_t)got < size)
            return -ECORRUPT;
    }
}

int packs_read_head(struct packs *packs, struct place place, struct bytes *buffer,
                    struct record *record)
{
    int error = read_head(packs, place, buffer, record);
    if (!error)
        return 0;
    TRY(try_healing(packs, place.pack, error));
    return read_head(packs, place, buffer, record);
}

static enum pack_protection protection_of(const struct pack *pack)
{
    if (pack->covered >= pack->durable)
        return PACK_COVERED;
    return pack->has_grown ? PACK_HAS_GROWN : PACK_UNKNOWN;
}

int packs_list(struct packs *packs, struct pack_summaries *summaries)
{
    LOCKED(&packs->lock);
    for (size_t i = 0; i < packs->all.count; i++) {
        const struct pack *pack = packs->all.items[i];
        struct pack_summary summary = {.id = pack->id,
                                       .size = pack->size,
                                       .commit_bytes = pack->commit_bytes,
                                       .sealed = pack != packs->active,
                                       .healed = pack->patches.count > 0,
                                       .protection = protection_of(pack)};
        TRY(ARRAY_ADD(summaries, &summary));
    }
    return 0;
}

void packs_total(struct packs *packs, uint64_t *count, uint64_t *bytes)
{
    LOCKED(&packs->lock);
    *count = packs->all.count;
    *bytes = 0;
    for (size_t i = 0; i < *count; i++)
        *bytes += packs->all.items[i]->size;
}

uint64_t packs_bytes(struct packs *packs)
{
    uint64_t count;
    uint64_t bytes;
    packs_total(packs, &count, &bytes);
    return bytes;
}

static void forget(struct packs *packs, uint32_t id)
{
    struct pack *pack;
    {
        LOCKED(&packs->lock);
        struct pack **found = find(packs, id);
        if (!found)
            return;
        pack = *found;
        ARRAY_REMOVE(&packs->all, found);
        pack->removed = true;
        pack->users++;
    }
    packs_release_file(packs, pack);
}

int packs_remove(struct packs *packs, uint32_t id, const char *keep_suffix)
{
    struct disk *disk = packs->disk;
    if (packs->health->stopped)
        return -EIO;
    /* Or its parity could be written after this has removed it. */
    LOCKED(&packs->parity_lock);
    forget(packs, id);
    char kept[64];
    snprintf(kept, sizeof kept, "%s%s", pack_name(id).text, keep_suffix ? keep_suffix : "");
    int error = keep_suffix ? disk->rename(disk, pack_name(id).text, kept)
                            : disk->unlink(disk, pack_name(id).text);
    if (!error || error == -ENOENT)
        error = disk->unlink(disk, pack_index_name(id).text);
    if (!error || error == -ENOENT)
        error = disk->unlink(disk, pack_parity_name(id).text);
    return error == -ENOENT ? 0 : error;
}

bool packs_end_at(struct packs *packs, struct place place)
{
    LOCKED(&packs->lock);
    if (!packs->all.count)
        return true;
    const struct pack *last = packs->all.items[packs->all.count - 1];
    return last->id < place.pack || !last->size ||
           (last->id == place.pack && last->size <= place.offset);
}
