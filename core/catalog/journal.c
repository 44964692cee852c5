/* Writing commits and mirrors. */
#include "core/catalog/journal.h"

/* A mirror is rewritten once its commits outweigh its snapshot by this much. */
#define MIRROR_SLACK (64 * KIB)

const char *const mirror_names[MIRRORS] = {"catalog.0", "catalog.1"};

void journal_destroy(struct journal *journal)
{
    bytes_free(&journal->unwritten);
}

/* `start` is where in the mirror the bytes go. */
static void put_frame(const struct journal *journal, struct bytes *bytes, uint64_t start,
                      enum frame_kind kind, struct view operations)
{
    size_t at = bytes->size;
    bytes_put_fixed(bytes, kind, 1);
    bytes_put_varint(bytes, journal->sequence);
    bytes_put_varint(bytes, journal->end.pack);
    bytes_put_varint(bytes, journal->end.offset);
    bytes_put_view(bytes, operations);
    if (!bytes->failed)
        bytes_put_fixed(bytes,
                        checksum((struct view){bytes->data + at, bytes->size - at}, start + at), 4);
}

static void add_frame(struct journal *journal, enum frame_kind kind, struct view operations)
{
    if (!journal->stale)
        put_frame(journal, &journal->unwritten, journal->size, kind, operations);
    journal->stale |= journal->unwritten.failed;
    journal->closed = kind == FRAME_CLOSED;
}

int journal_commit(struct journal *journal, struct view operations)
{
    AUTO_BYTES struct bytes payload = {0};
    bytes_put_varint(&payload, journal->sequence + 1);
    bytes_put(&payload, operations.data, operations.size);
    TRY(bytes_status(&payload));
    struct place end;
    TRY(packs_commit(journal->packs, bytes_view(&payload), &end));
    journal->sequence++;
    journal->end = end;
    add_frame(journal, FRAME_COMMIT, operations);
    return 0;
}

bool journal_wants_snapshot(const struct journal *journal)
{
    return journal->stale ||
           journal->size + journal->unwritten.size > 2 * journal->snapshot_size + MIRROR_SLACK;
}

static int give_up(struct journal *journal, const char *action, const char *file, int error)
{
    journal->stale = true;
    if (error == -ENOSPC || error == -ENOMEM)
        return error;
    return health_stop(journal->packs->health, action, file, error);
}

int journal_rewrite(struct journal *journal, struct view snapshot)
{
    struct disk *disk = journal->packs->disk;
    if (journal->packs->health->stopped)
        return -EIO;
    AUTO_BYTES struct bytes contents = {0};
    bytes_put(&contents, MIRROR_MAGIC, MIRROR_MAGIC_SIZE);
    bytes_put_fixed(&contents, STORE_FORMAT, 4);
    bytes_put_fixed(&contents, checksum(bytes_view(&contents), 0), 4);
    put_frame(journal, &contents, 0, FRAME_SNAPSHOT, snapshot);
    TRY(bytes_status(&contents));
    int error;
    for (size_t i = 0; i < MIRRORS; i++) {
        WITH_RESERVE(journal->packs->reserve, contents.size, error,
                     disk_replace_file(disk, mirror_names[i], bytes_view(&contents), SYNC_CATALOG));
        if (error)
            return give_up(journal, "write", mirror_names[i], error);
    }
    if ((error = disk->sync_names(disk, SYNC_CATALOG_NAME)))
        return give_up(journal, "sync the name of", mirror_names[0], error);
    journal->size = journal->snapshot_size = contents.size;
    journal->stale = journal->closed = false;
    bytes_free(&journal->unwritten);
    return 0;
}

static int lengthen(struct journal *journal, const char *name, bool sync)
{
    struct disk *disk = journal->packs->disk;
    int file = disk->open(disk, name, DISK_UPDATE), error;
    if (file == -ENOENT)
        journal->stale = true;
    if (file < 0)
        return file == -ENOENT ? 0 : give_up(journal, "open", name, file);
    WITH_RESERVE(journal->packs->reserve, journal->unwritten.size, error,
                 disk->write(disk, file, bytes_view(&journal->unwritten), journal->size));
    if (!error && sync)
        error = disk->sync(disk, file, SYNC_CATALOG_CLOSE);
    disk->close(disk, file);
    return error ? give_up(journal, "write", name, error) : 0;
}

static int write_frames(struct journal *journal, bool sync)
{
    if (journal->stale || (!journal->unwritten.size && !sync))
        return 0;
    if (journal->packs->health->stopped)
        return -EIO;
    for (size_t i = 0; i < MIRRORS; i++)
        TRY(lengthen(journal, mirror_names[i], sync));
    journal->size += journal->unwritten.size;
    journal->unwritten.size = 0;
    return 0;
}

int journal_mirror(struct journal *journal)
{
    return write_frames(journal, false);
}

int journal_close(struct journal *journal)
{
    if (journal->closed)
        return 0;
    TRY(write_frames(journal, true));
    add_frame(journal, FRAME_CLOSED, (struct view){0});
    return write_frames(journal, false);
}
