#include "core/transfer/mirror.h"

#include <string.h>

#include "core/transfer/fetch.h"

static void exchange_close(struct disk **disk)
{
    if (*disk)
        (*disk)->destroy(*disk);
}

#define AUTO_EXCHANGE AUTO(exchange_close)

static int explain_in(const char *exchange, int error, struct fault *fault)
{
    if (error >= 0)
        return error;
    return fail(fault, error, "cannot use %s: %s", exchange, strerror(-error));
}

static int add_object(void *listing, const char *name)
{
    return inventory_add(listing, name, 0, 0);
}

static void inventory_remove(struct inventory *listing, const char *name)
{
    const struct remote_object *object = inventory_find(listing, name);
    if (object)
        ARRAY_REMOVE(listing, object);
}

/* Deletes the indexes that the remote lacks, and names those that are not here whole. */
static int compare_indexes(struct disk *disk, const struct inventory *listing,
                           struct name_list *lacking)
{
    AUTO(inventory_free) struct inventory here = {0};
    TRY(disk->list(disk, add_object, &here));
    for (size_t i = 0; i < here.count; i++) {
        const char *name = here.items[i].name;
        if (!name_has_suffix(name, DATA_SUFFIX) && !inventory_find(listing, name))
            TRY(disk->unlink(disk, name));
    }
    for (size_t i = 0; i < listing->count; i++) {
        const struct remote_object *object = listing->items + i;
        uint64_t size;
        if (name_has_suffix(object->name, DATA_SUFFIX))
            continue;
        if (disk_file_size(disk, object->name, DISK_READ, &size) < 0 || size != object->size)
            TRY(name_list_add(lacking, object->name));
    }
    return 0;
}

static int differences(const struct inventory *before, const struct inventory *after)
{
    int flags = 0;
    for (size_t i = 0; i < before->count; i++)
        if (!inventory_find(after, before->items[i].name))
            flags |= REMOTE_CHANGED | REMOTE_PRUNED;
    for (size_t i = 0; i < after->count; i++) {
        const struct remote_object *object = after->items + i;
        const struct remote_object *known = inventory_find(before, object->name);
        if (!known || known->size != object->size)
            flags |= REMOTE_CHANGED;
        if (!known && name_has_suffix(object->name, NOTICE_SUFFIX))
            flags |= REMOTE_PRUNED;
    }
    return flags;
}

int mirror_peek(struct transfer_driver *driver, struct fault *fault)
{
    AUTO(inventory_free) struct inventory listing = {0};
    TRY(driver->list(driver, &listing, fault));
    inventory_sort(&listing);
    return differences(&driver->listing, &listing);
}

int mirror_refresh(struct transfer_driver *driver, const char *exchange, struct fault *fault)
{
    AUTO(inventory_free) struct inventory listing = {0};
    AUTO(name_list_free) struct name_list lacking = {0};
    AUTO_EXCHANGE struct disk *disk = NULL;
    TRY(driver->list(driver, &listing, fault));
    inventory_sort(&listing);
    TRY(exchange_disk_open(exchange, driver->lent, &disk, fault));
    TRY(explain_in(exchange, compare_indexes(disk, &listing, &lacking), fault));
    if (lacking.count)
        TRY(driver->move(driver, MOTION_DOWNLOAD, lacking.items, lacking.count, fault));

    int flags = differences(&driver->listing, &listing);
    /* What did not come was deleted since the listing. */
    for (size_t i = 0; i < lacking.count; i++) {
        if (disk_file_size(disk, lacking.items[i].text, DISK_READ, &(uint64_t){0}) != -ENOENT)
            continue;
        inventory_remove(&listing, lacking.items[i].text);
        flags |= REMOTE_CHANGED | REMOTE_PRUNED;
    }
    TRY(explain_in(exchange, inventory_write(&listing, disk), fault));
    inventory_free(&driver->listing);
    driver->listing = listing;
    listing = (struct inventory){0};
    return flags;
}

int transfer_mirror(struct transfer_driver *driver, const char *exchange, struct fault *fault)
{
    TRY(mirror_discard_data(driver, exchange, false, fault));
    TRY(mirror_refresh(driver, exchange, fault));
    return 0;
}

static int note_sent(struct transfer_driver *driver, struct disk *disk, const struct name *objects,
                     size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const char *name = objects[i].text;
        uint64_t size;
        TRY(disk_file_size(disk, name, DISK_READ, &size));
        driver->objects++;
        driver->bytes += size;
        inventory_remove(&driver->listing, name);
        TRY(inventory_add(&driver->listing, name, size, 0));
        inventory_sort(&driver->listing);
        if (name_has_suffix(name, DATA_SUFFIX))
            TRY(disk->unlink(disk, name));
    }
    return inventory_write(&driver->listing, disk);
}

int mirror_note_sent(struct transfer_driver *driver, const char *exchange,
                     const struct name *objects, size_t count, struct fault *fault)
{
    AUTO_EXCHANGE struct disk *disk = NULL;
    TRY(exchange_disk_open(exchange, driver->lent, &disk, fault));
    return explain_in(exchange, note_sent(driver, disk, objects, count), fault);
}

/* Returns whether it was damaged. */
static int discard_if_damaged(struct disk *disk, const char *name)
{
    AUTO_BYTES struct bytes contents = {0};
    int error = object_load(disk, name, &contents);
    if (!is_damage(error))
        return error;
    TRY(disk->unlink(disk, name));
    return 1;
}

static int note_fetched(struct transfer_driver *driver, struct disk *disk,
                        const struct name *objects, size_t count, struct name_list *damaged)
{
    int missing = 0;
    for (size_t i = 0; i < count; i++) {
        const char *name = objects[i].text;
        uint64_t size;
        int error = disk_file_size(disk, name, DISK_READ, &size);
        if (error == -ENOENT) {
            missing++;
            continue;
        }
        TRY(error);
        driver->objects++;
        driver->bytes += size;
        int is_damaged = damaged ? discard_if_damaged(disk, name) : 0;
        TRY(is_damaged);
        if (!is_damaged)
            continue;
        TRY(name_list_add(damaged, name));
        inventory_remove(&driver->listing, name);
        TRY(inventory_write(&driver->listing, disk));
    }
    return missing;
}

int mirror_note_fetched(struct transfer_driver *driver, const char *exchange,
                        const struct name *objects, size_t count, struct name_list *damaged,
                        struct fault *fault)
{
    AUTO_EXCHANGE struct disk *disk = NULL;
    TRY(exchange_disk_open(exchange, driver->lent, &disk, fault));
    return explain_in(exchange, note_fetched(driver, disk, objects, count, damaged), fault);
}

int mirror_read_back(struct transfer_driver *driver, const char *exchange,
                     const struct name *objects, size_t count, struct fault *fault)
{
    AUTO_EXCHANGE struct disk *disk = NULL;
    TRY(exchange_disk_open(exchange, driver->lent, &disk, fault));
    for (size_t i = 0; i < count; i++) {
        int error = disk->unlink(disk, objects[i].text);
        TRY(explain_in(exchange, error == -ENOENT ? 0 : error, fault));
    }
    TRY(driver->move(driver, MOTION_DOWNLOAD, objects, count, fault));
    for (size_t i = 0; i < count; i++) {
        const char *name = objects[i].text;
        int found = discard_if_damaged(disk, name);
        if (found > 0 || found == -ENOENT)
            return fail(fault, found > 0 ? -ECORRUPT : found,
                        "nothing was deleted, because the remote's object %s cannot be read back "
                        "whole; delete it there, and prune again",
                        name);
        TRY(explain_in(exchange, found, fault));
        if (name_has_suffix(name, DATA_SUFFIX))
            TRY(explain_in(exchange, disk->unlink(disk, name), fault));
    }
    return 0;
}

int mirror_room_for(const struct transfer_driver *driver, const char *exchange,
                    const struct name_list *objects, struct fault *fault)
{
    AUTO_EXCHANGE struct disk *disk = NULL;
    uint64_t spare;
    TRY(exchange_disk_open(exchange, driver->lent, &disk, fault));
    TRY(explain_in(exchange, room_to_spare(disk, &spare), fault));
    uint64_t size = 0;
    int count = 0;
    for (; (size_t)count < objects->count; count++) {
        const struct remote_object *object =
            inventory_find(&driver->listing, objects->items[count].text);
        size += object ? object->size : 0;
        /* The store may be on the same disk, and needs room to unpack them into. */
        uint64_t most = count ? spare / 4 : spare;
        if (size > most)
            break;
    }
    return count;
}

static int discard_data(struct disk *disk, bool whole_too)
{
    AUTO(inventory_free) struct inventory here = {0};
    TRY(disk->list(disk, add_object, &here));
    for (size_t i = 0; i < here.count; i++) {
        const char *name = here.items[i].name;
        if (!name_has_suffix(name, DATA_SUFFIX))
            continue;
        if (whole_too)
            TRY(disk->unlink(disk, name));
        else
            TRY(discard_if_damaged(disk, name));
    }
    return 0;
}

int mirror_discard_data(const struct transfer_driver *driver, const char *exchange, bool whole_too,
                        struct fault *fault)
{
    AUTO_EXCHANGE struct disk *disk = NULL;
    TRY(exchange_disk_open(exchange, driver->lent, &disk, fault));
    return explain_in(exchange, discard_data(disk, whole_too), fault);
}
