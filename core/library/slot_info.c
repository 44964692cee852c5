#include "core/library/slot_info.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define TITLE_MAX (64 * KIB)

/* A part is in the first of its files whose start fits, so that a picture opens by its name. */
static const struct info_file {
    enum info_part part;
    const char *path, *start;
} files[] = {{INFO_TITLE, INFO_FOLDER "/title", ""},
             {INFO_PLAY_TIME, INFO_FOLDER "/play-time", ""},
             {INFO_PICTURE, INFO_FOLDER "/picture.png", "\x89PNG"},
             {INFO_PICTURE, INFO_FOLDER "/picture.jpg", "\xff\xd8\xff"},
             {INFO_PICTURE, INFO_FOLDER "/picture", ""},
             {INFO_EXTRA, INFO_FOLDER "/extra", ""}};

int slot_info_copy(struct slot_info *copy, const tractfs_slot_info *given)
{
    if ((given->picture_size && !given->picture) || (given->extra_size && !given->extra))
        return refuse(-EINVAL, "the slot's picture or extra bytes have a size, but are NULL");
    struct view title = view_of_string(given->title ? given->title : "");
    if (title.size > TITLE_MAX)
        return refuse(-E2BIG, "a slot's title has at most 64 KiB");
    char seconds[24] = "";
    if (given->play_time)
        snprintf(seconds, sizeof seconds, "%" PRIu64 "\n", given->play_time);
    bytes_put(&copy->parts[INFO_TITLE], title.data, title.size);
    bytes_put(&copy->parts[INFO_PLAY_TIME], seconds, strlen(seconds));
    bytes_put(&copy->parts[INFO_PICTURE], given->picture, given->picture_size);
    bytes_put(&copy->parts[INFO_EXTRA], given->extra, given->extra_size);
    for (enum info_part part = 0; part < INFO_PARTS; part++)
        TRY(describe(NULL, bytes_status(&copy->parts[part]), "copy", "tractfs_slot_info"));
    return 0;
}

void slot_info_free(struct slot_info *info)
{
    for (enum info_part part = 0; part < INFO_PARTS; part++)
        bytes_free(&info->parts[part]);
}

static bool starts_with(struct view data, const char *start)
{
    return data.size && data.size >= strlen(start) && memcmp(data.data, start, strlen(start)) == 0;
}

int slot_info_put(struct store *store, struct save *save, const struct slot_info *info)
{
    bool is_put[INFO_PARTS] = {0};
    for (const struct info_file *file = files; file < files + COUNT_OF(files); file++) {
        struct view data = bytes_view(&info->parts[file->part]);
        if (!is_put[file->part] && starts_with(data, file->start)) {
            TRY(whole_area_put(store, save, file->path, data));
            is_put[file->part] = true;
            continue;
        }
        int error = whole_area_remove(store, save, file->path);
        if (error != -ENOENT)
            TRY(error);
    }
    return 0;
}

static int require_type(struct store *store, const struct entry *root, const char *path,
                        mode_t type)
{
    struct entry entry;
    int error = directory_resolve(store_blobs(store), root, path, &entry);
    if (error)
        return error == -ENOENT ? 0 : error;
    return (entry.mode & S_IFMT) == type ? 0 : -EINVAL;
}

int slot_info_check(struct store *store, const struct entry *root)
{
    TRY(require_type(store, root, INFO_FOLDER, S_IFDIR));
    for (const struct info_file *file = files; file < files + COUNT_OF(files); file++)
        TRY(require_type(store, root, file->path, S_IFREG));
    return 0;
}

/* Gives empty content if there is none. */
static int find_part(struct store *store, const struct entry *root, enum info_part part,
                     struct content *content)
{
    *content = (struct content){0};
    for (const struct info_file *file = files; file < files + COUNT_OF(files); file++) {
        struct entry entry;
        int error = file->part == part
                        ? directory_resolve(store_blobs(store), root, file->path, &entry)
                        : -ENOENT;
        if (!error && S_ISREG(entry.mode))
            *content = entry.content;
        if (error != -ENOENT)
            return error;
    }
    return 0;
}

static int read_part(struct store *store, const struct entry *root, enum info_part part,
                     uint64_t most, struct bytes *bytes)
{
    struct content content;
    TRY(find_part(store, root, part, &content));
    size_t size = least(content.size, most);
    uint8_t *room = bytes_room(bytes, size + 1);
    if (!room)
        return -ENOMEM;
    TRY(content_read(store_blobs(store), &content, 0, room, size));
    room[size] = '\0';
    bytes->size += size;
    return 0;
}

int slot_info_read(struct store *store, const struct entry *root, enum info_part part,
                   struct bytes *bytes)
{
    return read_part(store, root, part, SIZE_MAX / 2, bytes);
}

int slot_info_describe(struct store *store, const struct entry *root, tractfs_item *item,
                       struct bytes *title)
{
    struct entry folder;
    item->size = root->content.size;
    int error = directory_resolve(store_blobs(store), root, INFO_FOLDER, &folder);
    if (error)
        return error == -ENOENT ? 0 : error;
    item->size -= least(item->size, folder.content.size);

    AUTO_BYTES struct bytes seconds = {0};
    struct content picture;
    TRY(read_part(store, root, INFO_TITLE, TITLE_MAX, title));
    item->title = (const char *)title->data;
    TRY(read_part(store, root, INFO_PLAY_TIME, 24, &seconds));
    item->play_time = strtoull((const char *)seconds.data, NULL, 10);
    TRY(find_part(store, root, INFO_PICTURE, &picture));
    if (picture.size)
        item->flags |= TRACTFS_HAS_PICTURE;
    return 0;
}
