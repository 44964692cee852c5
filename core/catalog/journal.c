/* Writing commits and mirrors. */
#include "core/catalog/journal.h"

/* A mirror is rewritten once its commits outweigh its snapshot by this much. */
#define MIRROR_SLACK (64 * KIB)

const char *const mirror_names[MIRRORS] = {"catalog.0", "catalog.1"};

void journal_destroy(struct journal *journal)
{
    bytes_free(&journal->unwritten);
}

static void put_operations(struct bytes *bytes, uint64_t features, struct view operations)
{
    if (features) {
        bytes_put_fixed(bytes, FORMAT_MARK, 1);
        features_encode(bytes, features, STORE_FORMAT);
    }
    bytes_put(bytes, operations.data, operations.size);
}

/* `start` is where in the mirror the bytes go. */
static void put_frame(const struct journal *journal, struct bytes *bytes, uint64_t start,
                      enum frame_kind kind, struct view operations)
{
    AUTO_BYTES struct bytes marked = {0};
    put_operations(&marked, journal->features, operations);
    bytes->failed |= marked.failed;
    size_t at = bytes->size;
    bytes_put_fixed(bytes, kind, 1);
    bytes_put_varint(bytes, journal->sequence);
    bytes_put_varint(bytes, journal->end.pack);
    bytes_put_varint(bytes, journal->end.offset);
    bytes_put_view(bytes, bytes_view(&marked));
    if (bytes->failed)
        return;
    /* Its offset is the seed, so that a frame is sound nowhere else. */
    struct view frame = {bytes->data + at, bytes->size - at};
    bytes_put_fixed(bytes, checksum(frame, start + at), 4);
}

static void add_frame(struct journal *journal, enum frame_kind kind, struct view operations)
{
    if (!journal->stale)
        put_frame(journal, &journal->unwritten, journal->size, kind, operations);
    journal->stale |= journal->unwritten.failed;
    journal->closed = kind == FRAME_CLOSED;
}

int journal_commit(struct journal *journal, uint64_t features, struct view operations)
{
    AUTO_BYTES struct bytes payload = {0};
    bytes_put_varint(&payload, journal->sequence + 1);
    put_operations(&payload, features, operations);
    TRY(bytes_status(&payload));
    struct place end;
    TRY(packs_commit(journal->packs, bytes_view(&payload), &end));
    journal->sequence++;
    journal->end = end;
    journal->features = features;
    add_frame(journal, FRAME_COMMIT, operations);
    return 0;
}

bool journal_wants_snapshot(const struct journal *journal)
{
    return journal->stale ||
           journal->size + journal->unwritten.size > 2 * journal->snapshot_size + MIRROR_SLACK;
}

/* A lack of room or memory leaves the mirrors for a later rewrite. Anything else stops the store.
 */
static int give_up(struct journal *journal, const char *action, const char *file, int error)
{
    journal->stale = true;
    if (error == -ENOSPC || error == -ENOMEM)
        return error;
    return health_stop(journal->packs->health, action, file, error);
}

static void put_header(const struct journal *journal, struct bytes *contents)
{
    bytes_put(contents, MIRROR_MAGIC, MIRROR_MAGIC_SIZE);
    bytes_put_fixed(contents, format_with(journal->features, STORE_FORMAT), 4);
    bytes_put_fixed(contents, checksum(bytes_view(contents), 0), 4);
}

static int replace_mirror(struct journal *journal, const char *name, const struct bytes *contents)
{
    int error;
    WITH_RESERVE(journal->packs->reserve, contents->size, error,
                 disk_replace_file(journal->packs->disk, name, bytes_view(contents), SYNC_CATALOG));
    return error ? give_up(journal, "write", name, error) : 0;
}

static int sync_mirror_names(struct journal *journal)
{
    struct disk *disk = journal->packs->disk;
    int error = disk->sync_names(disk, SYNC_CATALOG_NAME);
    if (error)
        return give_up(journal, "sync the name of", mirror_names[0], error);
    journal->mirror_format = format_with(journal->features, STORE_FORMAT);
    return 0;
}

int journal_rewrite(struct journal *journal, struct view snapshot)
{
    if (journal->packs->health->stopped)
        return -EIO;
    AUTO_BYTES struct bytes contents = {0};
    put_header(journal, &contents);
    put_frame(journal, &contents, 0, FRAME_SNAPSHOT, snapshot);
    TRY(bytes_status(&contents));
    for (size_t i = 0; i < MIRRORS; i++)
        TRY(replace_mirror(journal, mirror_names[i], &contents));
    TRY(sync_mirror_names(journal));
    journal->size = contents.size;
    journal->snapshot_size = contents.size;
    journal->stale = false;
    journal->closed = false;
    bytes_free(&journal->unwritten);
    return 0;
}

/* An older release trusts every frame of a mirror whose header it knows. So the header changes
 * before the first frame that needs the new format. */
static int move_format_on(struct journal *journal)
{
    for (size_t i = 0; i < MIRRORS; i++) {
        AUTO_BYTES struct bytes old = {0}, contents = {0};
        int error = disk_read_file(journal->packs->disk, mirror_names[i], journal->size, &old);
        put_header(journal, &contents);
        if (!error && old.size == journal->size)
            bytes_put(&contents, old.data + MIRROR_HEADER_SIZE, old.size - MIRROR_HEADER_SIZE);
        if (contents.size != journal->size) {
            journal->stale = true;
            return 0;
        }
        TRY(replace_mirror(journal, mirror_names[i], &contents));
    }
    return sync_mirror_names(journal);
}

static int lengthen(struct journal *journal, const char *name, bool sync)
{
    struct disk *disk = journal->packs->disk;
    int file = disk->open(disk, name, DISK_UPDATE);
    if (file == -ENOENT) {
        journal->stale = true;
        return 0;
    }
    if (file < 0)
        return give_up(journal, "open", name, file);
    int error;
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
    if (journal->mirror_format != format_with(journal->features, STORE_FORMAT))
        TRY(move_format_on(journal));
    for (size_t i = 0; i < MIRRORS && !journal->stale; i++)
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
