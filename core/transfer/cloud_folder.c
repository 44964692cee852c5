#include "core/transfer/cloud_folder.h"

#include <inttypes.h>
#include <stdio.h>

#include "core/catalog/journal.h"

/* The stage holds a push, and a prune's copy of it. This is for what is small beside a bundle. */
#define STAGE_SLACK (64 * MIB)

/* Each kind of object may need those before it. */
static const char *const suffixes[] = {DATA_SUFFIX, KEYS_SUFFIX, ROOT_SUFFIX, NOTICE_SUFFIX};

static struct cloud_folder *folder_of(struct transfer_driver *driver)
{
    return (struct cloud_folder *)driver;
}

static int explain_use(const struct cloud_folder *folder, int error, struct fault *fault)
{
    if (error >= 0)
        return error;
    return fail(fault, error, "cannot use the directory %s: %s", folder->directory->path,
                fault_reason(error));
}

/* What is in the directory. */
struct contents {
    struct disk *directory;
    struct inventory objects;
    struct footprint used;
};

static void contents_free(struct contents *contents)
{
    inventory_free(&contents->objects);
}

static int add_file(void *context, const char *name)
{
    struct contents *contents = context;
    uint64_t size;
    TRY(disk_measure_file(contents->directory, name, &size));
    contents->used.bytes += size;
    contents->used.files++;
    return inventory_add(&contents->objects, name, size, 0);
}

static int read_contents(const struct cloud_folder *folder, struct contents *contents)
{
    contents->directory = folder->directory;
    return folder->directory->list(folder->directory, add_file, contents);
}

static bool is_deleted(const struct cloud_folder *folder, const char *name)
{
    return id_set_has(&folder->deleted, object_id(name));
}

static bool is_staged(struct cloud_folder *folder, const char *name)
{
    return disk_file_size(&folder->stage.disk, name, DISK_READ, &(uint64_t){0}) == 0;
}

static int list_as_staged(struct cloud_folder *folder, struct inventory *listing)
{
    AUTO(contents_free) struct contents contents = {0};
    TRY(read_contents(folder, &contents));
    for (size_t i = 0; i < contents.objects.count; i++) {
        const struct remote_object *object = contents.objects.items + i;
        if (!is_deleted(folder, object->name) && !is_staged(folder, object->name))
            TRY(ARRAY_ADD(listing, object));
    }
    for (size_t i = 0; i < folder->staged.count; i++)
        if (!is_deleted(folder, folder->staged.items[i].name))
            TRY(ARRAY_ADD(listing, folder->staged.items + i));
    return 0;
}

static int list(struct transfer_driver *driver, struct inventory *listing, struct fault *fault)
{
    return explain_use(folder_of(driver), list_as_staged(folder_of(driver), listing), fault);
}

static int copy_file(struct disk *from, struct disk *to, const char *name, uint64_t *size)
{
    AUTO_BYTES struct bytes contents = {0};
    int error = disk_read_file(from, name, OBJECT_SIZE_MAX, &contents);
    /* What is too large or no regular file is no object, and as an empty one it fails its hash. */
    TRY(error == -EFBIG || error == -ECORRUPT ? 0 : error);
    *size = contents.size;
    return exchange_write(to, name, bytes_view(&contents));
}

static int move_one(struct cloud_folder *folder, enum motion motion, const char *name)
{
    uint64_t size;
    if (motion == MOTION_DELETE)
        return id_set_add(&folder->deleted, object_id(name));
    if (name_has_suffix(name, DATA_SUFFIX))
        TRY(id_set_add(&folder->moved, object_id(name)));
    if (motion == MOTION_DOWNLOAD) {
        struct disk *from = is_staged(folder, name) ? &folder->stage.disk : folder->directory;
        int error = copy_file(from, &folder->exchange.disk, name, &size);
        return error == -ENOENT ? 0 : error;
    }
    if (is_staged(folder, name))
        return 0;
    TRY(copy_file(&folder->exchange.disk, &folder->stage.disk, name, &size));
    return inventory_add(&folder->staged, name, size, 0);
}

static int move(struct transfer_driver *driver, enum motion motion, const struct name *objects,
                size_t count, struct fault *fault)
{
    struct cloud_folder *folder = folder_of(driver);
    for (size_t i = 0; i < count; i++)
        TRY(explain_use(folder, move_one(folder, motion, objects[i].text), fault));
    if (motion != MOTION_DOWNLOAD && folder->quota.bytes == NO_QUOTA &&
        folder->quota.files == NO_QUOTA)
        return cloud_folder_apply(folder, fault);
    uint64_t staged = inventory_size(&folder->staged);
    if (staged > STAGE_SLACK && (staged - STAGE_SLACK) / 3 > folder->quota.bytes)
        return fail(fault, -EMSGSIZE,
                    "the saves need more than %" PRIu64 " bytes in %s, and the quota is %" PRIu64,
                    staged / 2, folder->directory->path, folder->quota.bytes);
    return 0;
}

static int run_round(struct transfer_driver *driver, struct transfer *transfer, struct fault *fault)
{
    return transfer_round(folder_of(driver)->store, transfer, fault);
}

int cloud_folder_open(struct cloud_folder *folder, struct store *store, const struct cloud *cloud,
                      struct fault *fault)
{
    *folder = (struct cloud_folder){
        .driver = {.list = list, .move = move, .round = run_round, .lent = &folder->exchange.disk},
        .store = store,
        .quota = cloud->quota};
    memory_disk_init(&folder->exchange);
    memory_disk_init(&folder->stage);
    /* The commands clear away old drafts that are named so. */
    snprintf(folder->draft, sizeof folder->draft, "draft-%06x",
             (unsigned)(hash_short(view_of_string(cloud->machine), 0) & 0xffffff));
    if (disk_directory_has(cloud->directory, journal_is_store_file))
        return fail(fault, -EINVAL, "cannot sync with %s: it is a store; name another directory",
                    cloud->directory);
    TRY(disk_make_directory(cloud->directory, fault));
    int error = disk_open_directory(cloud->directory, false, &folder->directory, NULL);
    if (error)
        return fail(fault, error, "cannot open the directory %s: %s", cloud->directory,
                    error == -EBUSY ? "another sync is using it" : fault_reason(error));
    folder->directory->unlink(folder->directory, folder->draft);
    return 0;
}

void cloud_folder_close(struct cloud_folder *folder)
{
    if (folder->directory)
        folder->directory->destroy(folder->directory);
    memory_disk_free(&folder->exchange);
    memory_disk_free(&folder->stage);
    inventory_free(&folder->driver.listing);
    inventory_free(&folder->staged);
    id_set_free(&folder->deleted);
    id_set_free(&folder->moved);
}

int cloud_folder_measure(struct cloud_folder *folder, struct folder_usage *usage,
                         struct fault *fault)
{
    AUTO(contents_free) struct contents contents = {0};
    TRY(explain_use(folder, read_contents(folder, &contents), fault));
    usage->now = usage->peak = contents.used;
    for (size_t i = 0; i < folder->staged.count; i++) {
        if (is_deleted(folder, folder->staged.items[i].name))
            continue;
        usage->peak.bytes += folder->staged.items[i].size;
        usage->peak.files++;
    }
    usage->final = usage->peak;
    for (size_t i = 0; i < contents.objects.count; i++) {
        if (!is_deleted(folder, contents.objects.items[i].name))
            continue;
        usage->final.bytes -= contents.objects.items[i].size;
        usage->final.files--;
    }
    return 0;
}

void cloud_folder_unstage(struct cloud_folder *folder, size_t uploads)
{
    struct disk *stage = &folder->stage.disk;
    while (folder->staged.count > uploads)
        stage->unlink(stage, folder->staged.items[--folder->staged.count].name);
    id_set_free(&folder->deleted);
}

static int write_object(struct cloud_folder *folder, const char *name)
{
    struct disk *directory = folder->directory;
    AUTO_BYTES struct bytes contents = {0};
    TRY(disk_read_file(&folder->stage.disk, name, OBJECT_SIZE_MAX, &contents));
    return disk_replace_file_by(directory, folder->draft, name, bytes_view(&contents), SYNC_SPARE);
}

/* Roots go first and notices last. It takes each off `contents`, so a second call does nothing. */
static int delete_objects(struct cloud_folder *folder, struct contents *contents)
{
    static const char *const order[] = {ROOT_SUFFIX, KEYS_SUFFIX, DATA_SUFFIX, NOTICE_SUFFIX};
    struct disk *directory = folder->directory;
    for (size_t kind = 0; kind < COUNT_OF(order); kind++) {
        size_t before = contents->objects.count;
        for (size_t i = before; i--;) {
            struct remote_object *object = contents->objects.items + i;
            if (!is_deleted(folder, object->name) || !name_has_suffix(object->name, order[kind]))
                continue;
            int error = directory->unlink(directory, object->name);
            TRY(error == -ENOENT ? 0 : error);
            contents->used.bytes -= object->size;
            contents->used.files--;
            ARRAY_REMOVE(&contents->objects, object);
        }
        if (contents->objects.count < before)
            TRY(directory->sync_names(directory, SYNC_SPARE));
    }
    return 0;
}

static int write_kind(struct cloud_folder *folder, struct contents *contents, const char *suffix)
{
    bool has_written = false;
    for (size_t i = 0; i < folder->staged.count; i++) {
        const struct remote_object *object = folder->staged.items + i;
        if (is_deleted(folder, object->name) || !name_has_suffix(object->name, suffix))
            continue;
        contents->used.bytes += object->size;
        contents->used.files++;
        if (!fits_in(contents->used, folder->quota))
            TRY(delete_objects(folder, contents));
        /* The cloud has brought more since it was measured. */
        if (!fits_in(contents->used, folder->quota))
            return -EAGAIN;
        TRY(write_object(folder, object->name));
        has_written = true;
    }
    return has_written ? folder->directory->sync_names(folder->directory, SYNC_SPARE) : 0;
}

static int apply(struct cloud_folder *folder)
{
    AUTO(contents_free) struct contents contents = {0};
    TRY(read_contents(folder, &contents));
    for (size_t kind = 0; kind < COUNT_OF(suffixes); kind++)
        TRY(write_kind(folder, &contents, suffixes[kind]));
    return delete_objects(folder, &contents);
}

int cloud_folder_apply(struct cloud_folder *folder, struct fault *fault)
{
    int error = apply(folder);
    cloud_folder_unstage(folder, 0);
    return explain_use(folder, error, fault);
}
