/* Exporting a slot to one file, and importing it. docs/format.md has the bytes. */
#include <inttypes.h>

#include "core/check/verify.h"
#include "core/index/reown.h"
#include "core/library/savings.h"
#include "core/library/slot_info.h"
#include "core/library/slots.h"
#include "core/live/parts.h"
#include "core/os/plain_files.h"
#include "core/transfer/export.h"
#include "core/transfer/import.h"
#include "core/transfer/memory_disk.h"
#include "core/transfer/mirror.h"
#include "core/upkeep.h"

#define MAGIC "tractslo"
#define MAGIC_SIZE 8
#define FORMAT 1
#define FRAME_HEAD 4
#define FRAME_TAIL 8

/* The limits of a slot in a file, so that a small one cannot ask for endless work. */
#define SLOT_SIZE_MAX (UINT64_C(64) << 30)
#define SLOT_NAMES_MAX (UINT64_C(1) << 22)
#define FILE_ID_MAX (UINT64_C(1) << (FILE_ID_BITS - 1))

/* The first frame. */
struct description {
    char name[SLOT_NAME_SIZE];
    int64_t time;
    uint64_t next_file_id;
    struct entry root;
    uint32_t save; /* the tree of the game that exports it; not in the frame */
};

struct slot_file {
    FILE *stream;
    uint64_t checksum; /* of the last frame, which seeds the next one's */
};

static void slot_file_close(struct slot_file *file)
{
    if (file->stream)
        fclose(file->stream);
}

static int check_limits(const struct description *slot, const char *what)
{
    if (slot->root.content.size <= SLOT_SIZE_MAX && slot->root.descendants <= SLOT_NAMES_MAX &&
        slot->next_file_id <= FILE_ID_MAX)
        return 0;
    return refuse(-EFBIG, "'%.400s' is too large: a slot's file holds 64 GiB in %" PRIu64 " areas",
                  what, SLOT_NAMES_MAX);
}

static int write_frame(struct slot_file *file, struct view body)
{
    AUTO_BYTES struct bytes frame = {0};
    file->checksum = hash_short(body, file->checksum);
    bytes_put_fixed(&frame, body.size, FRAME_HEAD);
    bytes_put(&frame, body.data, body.size);
    bytes_put_fixed(&frame, file->checksum, FRAME_TAIL);
    TRY(bytes_status(&frame));
    return fwrite(frame.data, 1, frame.size, file->stream) == frame.size ? 0 : -errno;
}

/* Packs what the file lacks as a push would, and returns whether that was all. The driver's listing
 * stands for the file. */
static int write_round(struct store *store, struct slot_file *file, struct transfer_driver *driver,
                       const struct description *slot)
{
    struct entry root = slot->root;
    AUTO_IDS struct id_set trees = {0};
    TRY(id_set_add(&trees, slot->save));
    struct transfer transfer = {.exchange = driver->lent->path, .lent = driver->lent};
    const struct name_list *objects = &transfer.round.objects;
    AUTO(remote_close) struct remote remote;
    int is_all = remote_open(&remote, &transfer, NULL);
    if (!is_all)
        is_all = export_blobs(store, &remote, &transfer, &(struct entries){&root, 1}, 1, &trees);
    AUTO(round_free) struct round round = transfer.round;
    TRY(is_all);
    for (size_t i = 0; i < objects->count; i++) {
        AUTO_BYTES struct bytes data = {0};
        if (!name_has_suffix(objects->items[i].text, DATA_SUFFIX))
            continue;
        TRY(object_load(driver->lent, objects->items[i].text, &data));
        TRY(write_frame(file, bytes_view(&data)));
    }
    TRY(mirror_note_sent(driver, transfer.exchange, round.objects.items, round.objects.count,
                         NULL));
    return is_all;
}

static int write_slot(struct store *store, struct slot_file *file, const struct description *slot)
{
    AUTO_BYTES struct bytes first = {0};
    bytes_put_varint(&first, FORMAT);
    bytes_put_view(&first, view_of_string(slot->name));
    bytes_put_varint(&first, slot->time);
    bytes_put_varint(&first, slot->next_file_id);
    entry_encode(&first, &slot->root);
    TRY(bytes_status(&first));
    if (fputs(MAGIC, file->stream) < 0)
        return -errno;
    TRY(write_frame(file, bytes_view(&first)));

    LOCKED(store_job(store));
    MEMORY_DISK(exchange);
    struct transfer_driver driver = {.lent = &exchange.disk};
    int is_all = inventory_write(&driver.listing, driver.lent);
    while (!is_all)
        is_all = write_round(store, file, &driver, slot);
    inventory_free(&driver.listing);
    TRY(is_all);
    TRY(write_frame(file, view_of_string("")));
    return os_close_durably(TAKE(file->stream));
}

static int write_whole(struct store *store, const struct description *slot, const char *path)
{
    /* Beside the file, under a short name, since the file's own may be as long as any can be. */
    size_t folder = strlen(path);
    while (folder && !strchr(OS_SEPARATORS, path[folder - 1]))
        folder--;
    uint64_t unique = os_steady_time() ^ os_thread_id();
    os_random(&unique);
    size_t size = folder + 32;
    AUTO_FREE char *draft = malloc(size);
    if (!draft)
        return -ENOMEM;
    snprintf(draft, size, "%.*s.export-%016" PRIx64, (int)folder, path, unique);
    struct slot_file file = {0};
    TRY(os_create_file(draft, &file.stream));
    store_lift_ration(store, true);
    int error = write_slot(store, &file, slot);
    store_lift_ration(store, false);
    slot_file_close(&file);
    if (!error)
        error = os_rename_file(draft, path);
    if (error)
        os_remove_file(draft);
    return error;
}

static int hold_and_describe(tractfs_game *game, const char *name, struct held_state *held,
                             struct description *slot)
{
    savings_finish(game);
    STORE_LOCKED(game->store);
    struct checkpoint *checkpoint;
    struct save *save = catalog_find(live_catalog(game->store), game->name, false);
    TRY(slot_find(game, save, name, &checkpoint));
    root_hold(held, game->store, &checkpoint->root);
    *slot = (struct description){.time = checkpoint->time,
                                 .next_file_id = live_next_id(game->store),
                                 .root = checkpoint->root,
                                 .save = save->tree};
    slot_name_of(checkpoint, slot->name);
    return check_limits(slot, name);
}

static int export_slot(tractfs_game *game, const char *slot, const char *path)
{
    REQUIRE(game);
    REQUIRE(path);
    if (!path[0])
        return refuse(-EINVAL, "the file's path is empty");
    AUTO_HELD struct held_state held = {0};
    struct description description = {0};
    TRY(hold_and_describe(game, slot, &held, &description));
    return describe(game->store, write_whole(game->store, &description, path), "export to", path);
}

int tractfs_export(tractfs_game *game, const char *slot, const char *path)
{
    return finish(export_slot(game, slot, path));
}

/* Appends that many bytes, and asks for memory only as they come. -ENODATA if the file ends. */
static int read_exactly(struct slot_file *file, size_t size, struct bytes *bytes)
{
    while (size) {
        size_t step = least(size, MIB);
        void *room = bytes_extend(bytes, step);
        if (!room)
            return -ENOMEM;
        if (fread(room, 1, step, file->stream) != step)
            return ferror(file->stream) ? -EIO : -ENODATA;
        size -= step;
    }
    return 0;
}

/* The body lasts as long as the frame is left alone. */
static int read_frame(struct slot_file *file, struct bytes *frame, struct view *body)
{
    bytes_rewind(frame, 0);
    TRY(read_exactly(file, FRAME_HEAD, frame));
    struct reader reader = reader_of(bytes_view(frame));
    uint64_t size = reader_fixed(&reader, FRAME_HEAD);
    if (size > OBJECT_SIZE_MAX)
        return -ECORRUPT;
    bytes_rewind(frame, 0);
    TRY(read_exactly(file, size + FRAME_TAIL, frame));
    reader = reader_of(bytes_view(frame));
    *body = reader_take(&reader, size);
    file->checksum = hash_short(*body, file->checksum);
    return reader_fixed(&reader, FRAME_TAIL) == file->checksum ? 0 : -ECORRUPT;
}

/* From the start of the file. -EMEDIUMTYPE if it is of another kind. */
static int read_description(struct slot_file *file, struct description *slot)
{
    AUTO_BYTES struct bytes frame = {0};
    struct view body;
    file->checksum = 0;
    if (fseek(file->stream, 0, SEEK_SET) != 0)
        return -EIO;
    int error = read_exactly(file, MAGIC_SIZE, &frame);
    if (error == -ENODATA || (!error && memcmp(frame.data, MAGIC, MAGIC_SIZE) != 0))
        return -EMEDIUMTYPE;
    TRY(error);
    TRY(read_frame(file, &frame, &body));
    struct reader reader = reader_of(body);
    if (reader_varint(&reader, UINT64_MAX) > FORMAT)
        return -EPROTONOSUPPORT;
    *slot = (struct description){0};
    struct view name = reader_view(&reader, SLOT_NAME_SIZE - 1);
    if (name.size && reader_require(&reader, !memchr(name.data, 0, name.size)))
        memcpy(slot->name, name.data, name.size);
    slot->time = (int64_t)reader_varint(&reader, CATALOG_TIME_MAX);
    slot->next_file_id = reader_varint(&reader, UINT64_MAX);
    root_decode(&reader, &slot->root);
    return reader_finish(&reader);
}

/* Takes what the records unpack to from `allowance`. */
static int measure_records(struct view data, uint64_t *allowance)
{
    for (struct reader rest = reader_of(data); rest.rest.size;) {
        struct record record;
        TRY(record_decode(rest.rest, (struct place){0, data.size - rest.rest.size}, &record));
        if (record.data_size > *allowance)
            return -ECORRUPT;
        *allowance -= record.data_size;
        reader_take(&rest, record.length);
    }
    return 0;
}

/* Reads the frames after the description. With no store it only checks them. */
static int read_blobs(struct slot_file *file, const struct description *slot, struct store *store)
{
    /* A compressed area may come with its plain bytes, and a short one with a whole chunk. */
    uint64_t allowance = 64 * slot->root.content.size + (slot->root.descendants + 8) * BLOB_MAX;
    allowance = least(allowance, 2 * SLOT_SIZE_MAX);
    AUTO_BYTES struct bytes frame = {0};
    for (;;) {
        struct view body;
        TRY(read_frame(file, &frame, &body));
        if (!body.size)
            return fgetc(file->stream) == EOF ? 0 : -ECORRUPT;
        TRY(measure_records(body, &allowance));
        if (store)
            TRY(import_records(store, body));
    }
}

static int describe_file(struct store *store, int error, const char *path)
{
    switch (-error) {
    case EMEDIUMTYPE:
    case EINVAL:
        return refuse(-EINVAL, "cannot import '%.400s': it is not an exported slot", path);
    case ENODATA:
        return refuse(-ECORRUPT, "cannot import '%.400s': the file is cut short", path);
    case ECORRUPT:
    case EEXIST:
        return refuse(-ECORRUPT, "cannot import '%.400s': the file is damaged", path);
    case EPROTONOSUPPORT:
        return refuse(error, "cannot import '%.400s': a later version of tractfs wrote it", path);
    default:
        return describe(store, error, "import", path);
    }
}

/* The lock is held. */
static int require_free(tractfs_game *game, const char *name)
{
    const struct save *save = catalog_find(live_catalog(game->store), game->name, false);
    if (save && slot_named(save, name))
        return refuse(-EEXIST, "the game '%s' already has a slot '%.400s'", game->name, name);
    return describe(game->store, store_require_writable(game->store, NULL), "import", name);
}

/* Stores the blobs, reads the whole tree back, and makes it this user's. */
static int take_tree(struct store *store, struct slot_file *file, struct description *slot)
{
    struct blobs *blobs = store_blobs(store);
    struct description again;
    TRY(read_description(file, &again));
    TRY(read_blobs(file, slot, store));
    TRY(live_commit(store, COMMIT_LOG));
    AUTO(verifier_free) struct verifier verifier;
    TRY(verifier_init(&verifier, blobs, NULL));
    verifier.walker.hurt = NULL;
    TRY(walk_entry(&verifier.walker, &slot->root));
    TRY(slot_info_check(store, &slot->root));
    struct reowner reowner = {.blobs = blobs, .uid = os_user(), .gid = os_group()};
    return reowner.uid ? reown_tree(&reowner, &slot->root, &slot->root) : 0;
}

static int add_slot(struct store *store, struct save *save, const struct description *slot,
                    const char *name)
{
    TRY(live_raise_ids(store, slot->next_file_id));
    TRY(slot_add(store, save, name, NULL, &slot->root, &(struct parentage){0}));
    const struct checkpoint *added = checkpoint_newest(save);
    /* If this fails the slot stands, with the time of the import. */
    if (slot->time < added->time)
        catalog_set_times(live_catalog(store), save, added->tree, slot->time, 0);
    return 0;
}

/* The store's job keeps a reclaim from the blobs until the slot has them. */
static int take_slot(tractfs_game *game, struct slot_file *file, struct description *slot,
                     const char *name, const char *path)
{
    LOCKED(store_job(game->store));
    TRY(describe_file(game->store, take_tree(game->store, file, slot), path));
    CLAIM(claim, game->store);
    struct save *save;
    TRY(game_claim_or_make(&claim, game, &save));
    TRY(require_free(game, name));
    return describe(game->store, add_slot(game->store, save, slot, name), "import", path);
}

static int import_slot(tractfs_game *game, const char *path, const char *slot)
{
    REQUIRE(game);
    REQUIRE(path);
    if (slot)
        TRY(slot_check_name(slot));
    AUTO(slot_file_close) struct slot_file file = {0};
    struct description description = {0};
    TRY(describe_file(NULL, os_open_file(path, &file.stream), path));
    TRY(describe_file(NULL, read_description(&file, &description), path));
    TRY(check_limits(&description, path));
    TRY(describe_file(NULL, read_blobs(&file, &description, NULL), path));
    const char *name = slot ? slot : description.name;
    savings_finish(game);
    {
        STORE_LOCKED(game->store);
        TRY(require_free(game, name));
    }
    store_lift_ration(game->store, true);
    int error = take_slot(game, &file, &description, name, path);
    store_lift_ration(game->store, false);
    TRY(error);
    return game_commit(game);
}

int tractfs_import(tractfs_game *game, const char *path, const char *slot)
{
    return finish(import_slot(game, path, slot));
}
