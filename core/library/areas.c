#include "core/library/areas.h"

#include <string.h>

#include "core/index/compare.h"
#include "core/library/lists.h"
#include "core/library/savings.h"
#include "core/library/slot_info.h"
#include "core/upkeep.h"

/* Whether the path is that name, or lies below it. */
static bool starts_at(const char *path, const char *name)
{
    size_t length = strlen(name);
    return strncmp(path, name, length) == 0 && (!path[length] || path[length] == '/');
}

int area_check_name(const char *area)
{
    REQUIRE(area);
    if (strlen(area) > AREA_NAME_MAX)
        return refuse(-ENAMETOOLONG, "an area's name has at most %d bytes", AREA_NAME_MAX);
    if (starts_at(area, INFO_FOLDER) || starts_at(area, CHECKPOINTS_NAME))
        return refuse(-EINVAL, "'%.400s' cannot name an area: its first part is reserved", area);
    for (const char *part = area;;) {
        size_t length = strcspn(part, "/");
        if (!name_is_legal((struct view){(const uint8_t *)part, length}))
            return refuse(-EINVAL,
                          "'%.400s' cannot name an area: each part between slashes has 1 to 255 "
                          "bytes, and is not '.' or '..'",
                          area);
        if (!part[length])
            return 0;
        part += length + 1;
    }
}

int area_describe(const tractfs_game *game, int error, const char *action, const char *area)
{
    if (error == -ENOENT)
        return refuse(error, "the game '%s' has no area '%.400s'", game->name, area);
    if (error == -EISDIR)
        return refuse(error, "cannot %s '%.400s': a folder has that name", action, area);
    if (error == -ENOTDIR)
        return refuse(error, "cannot %s '%.400s': one of its folders is an area", action, area);
    return describe(game->store, error, action, area);
}

int area_require_epoch(const tractfs_game *game, uint64_t epoch, const char *area)
{
    if (game->epoch == epoch)
        return 0;
    return refuse(-ESTALE, "'%.400s' was left as it is: the game has been loaded since", area);
}

static int store_area(tractfs_game *game, uint64_t epoch, const char *area, struct view data)
{
    PREPARE_ROOM(game->store, data.size);
    CLAIM(claim, game->store);
    struct save *save;
    /* First so as not to make a game anew that has been deleted. */
    TRY(area_require_epoch(game, epoch, area));
    int error = game_claim_or_make(&claim, game, &save);
    TRY(area_require_epoch(game, epoch, area));
    if (!error)
        error = area_describe(game, whole_area_put(game->store, save, area, data), "put", area);
    if (error != -EISDIR && error != -ENOTDIR)
        savings_note_put(game, area, error);
    return error;
}

static int put(tractfs_game *game, uint64_t epoch, const char *area, const void *data, size_t size)
{
    REQUIRE(game);
    TRY(area_check_name(area));
    if (size)
        REQUIRE(data);
    if (size > AREA_SIZE_MAX)
        return refuse(-EFBIG, "cannot put '%.400s': an area has at most 16 TiB", area);
    TRY(store_area(game, epoch, area, (struct view){data, size}));
    streaming_note_size(game, area, size);
    return 0;
}

int tractfs_put_in(tractfs_game *game, uint64_t epoch, const char *area, const void *data,
                   size_t size)
{
    return finish(put(game, epoch, area, data, size));
}

int tractfs_put(tractfs_game *game, const char *area, const void *data, size_t size)
{
    return tractfs_put_in(game, tractfs_epoch(game), area, data, size);
}

static int remove_area(tractfs_game *game, uint64_t epoch, const char *area)
{
    REQUIRE(game);
    TRY(area_check_name(area));
    CLAIM(claim, game->store);
    struct save *save;
    int error = game_claim(&claim, game, &save);
    TRY(area_require_epoch(game, epoch, area));
    if (!error)
        error = whole_area_remove(game->store, save, area);
    if (!error)
        savings_note_put(game, area, 0);
    return area_describe(game, error, "remove", area);
}

int tractfs_remove(tractfs_game *game, const char *area)
{
    int error = remove_area(game, tractfs_epoch(game), area);
    if (!error)
        streaming_note_size(game, area, 0);
    return finish(error);
}

/* One read of an area. */
struct request {
    uint64_t offset;
    size_t size;     /* that is wanted, and afterwards that was read */
    uint8_t *buffer; /* or NULL, with `allocates` */
    bool allocates;  /* a buffer for the whole area, which the caller frees even after a failure */
    struct entry entry;
};

static int read_entry(struct store *store, struct request *request)
{
    const struct content *content = &request->entry.content;
    if (request->allocates) {
        free(request->buffer);
        request->buffer = content->size < SIZE_MAX ? malloc(content->size + 1) : NULL;
        if (!request->buffer)
            return -ENOMEM;
        request->buffer[content->size] = '\0';
    }
    uint64_t left = content->size - least(content->size, request->offset);
    size_t size = least(request->size, left);
    TRY(content_read(store_blobs(store), content, request->offset, request->buffer, size));
    request->size = size;
    return 0;
}

/* The lock is held. */
static int find_and_read(struct store *store, const struct save *save, const char *area,
                         struct request *request)
{
    TRY(whole_area_find(store, save, area, &request->entry));
    if (!S_ISREG(request->entry.mode))
        return -ENOENT;
    return OUTSIDE_LOCK(store, read_entry(store, request));
}

/* A read waits for no put or save, unless one has taken its bytes away meanwhile. */
static int read_area(tractfs_game *game, const char *area, struct request *request)
{
    REQUIRE(game);
    TRY(area_check_name(area));
    store_note_read(game->store);
    CLAIM(claim, game->store);
    struct save *save = catalog_find(live_catalog(game->store), game->name, false);
    int error = save ? find_and_read(game->store, save, area, request) : -ENOENT;
    if (is_damage(error)) {
        error = game_claim(&claim, game, &save);
        if (!error)
            error = find_and_read(game->store, save, area, request);
    }
    return area_describe(game, error, "read", area);
}

int area_get(tractfs_game *game, const char *area, void **data, size_t *size)
{
    REQUIRE(data);
    struct request request = {.size = SIZE_MAX, .allocates = true};
    int error = read_area(game, area, &request);
    if (error)
        free(request.buffer);
    *data = error ? NULL : request.buffer;
    if (size)
        *size = error ? 0 : request.size;
    return error;
}

int tractfs_get(tractfs_game *game, const char *area, void **data, size_t *size)
{
    return finish(area_get(game, area, data, size));
}

int tractfs_read(tractfs_game *game, const char *area, uint64_t offset, void *buffer, size_t size,
                 size_t *got)
{
    struct request request = {.offset = offset, .size = size, .buffer = buffer};
    int error =
        size && !buffer ? refuse(-EINVAL, "'buffer' is NULL") : read_area(game, area, &request);
    if (got)
        *got = error ? 0 : request.size;
    return finish(error);
}

int area_size(tractfs_game *game, const char *area, uint64_t *size)
{
    struct request request = {0};
    int error = read_area(game, area, &request);
    *size = error ? 0 : request.entry.content.size;
    return error;
}

int tractfs_stat(tractfs_game *game, const char *area, uint64_t *size, uint64_t *version)
{
    struct request request = {0};
    int error = read_area(game, area, &request);
    if (size)
        *size = error ? 0 : request.entry.content.size;
    if (version)
        *version = error ? 0 : request.entry.version;
    return finish(error);
}

struct area_listing {
    struct list_draft *draft;
    const char *prefix;
    struct bytes *name; /* starts with the folder that is walked */
    size_t folder_size;
};

static int add_area(void *context, struct view path, const struct entry *none,
                    const struct entry *entry)
{
    (void)none;
    const struct area_listing *listing = context;
    bytes_rewind(listing->name, listing->folder_size);
    bytes_put(listing->name, path.data, path.size + 1);
    TRY(bytes_status(listing->name));
    const char *name = (const char *)listing->name->data;
    if (!S_ISREG(entry->mode) || !has_prefix(name, listing->prefix) || starts_at(name, INFO_FOLDER))
        return 0;
    return list_draft_add(listing->draft, (tractfs_item){.name = name,
                                                         .size = entry->content.size,
                                                         .version = entry->version,
                                                         .time = entry->mtime.tv_sec});
}

/* Walks only the folder that the prefix names. */
static int add_areas(struct blobs *blobs, const struct entry *root, const char *prefix,
                     struct list_draft *draft)
{
    AUTO_BYTES struct bytes name = {0};
    const char *slash = strrchr(prefix, '/');
    struct area_listing listing = {draft, prefix, &name, slash ? slash + 1 - prefix : 0};
    bytes_put(&name, prefix, listing.folder_size);
    bytes_put(&name, "", 1);
    TRY(bytes_status(&name));
    struct entry folder;
    int error = directory_resolve(blobs, root, (const char *)name.data, &folder);
    if (error == -ENOENT || (!error && !S_ISDIR(folder.mode)))
        return 0;
    TRY(error);
    return entries_compare(blobs, NULL, &folder, add_area, &listing);
}

static int hold_next(tractfs_game *game, struct held_state *held)
{
    CLAIM(claim, game->store);
    struct save *save;
    if (game_claim(&claim, game, &save) < 0)
        return 0;
    TRY(live_flush(game->store, save));
    root_hold(held, game->store, &save->root);
    return 0;
}

static int list_areas(tractfs_game *game, const char *prefix, tractfs_list **areas)
{
    REQUIRE(areas);
    *areas = NULL;
    REQUIRE(game);
    AUTO_DRAFT struct list_draft draft = {0};
    AUTO_HELD struct held_state next = {0};
    int error = hold_next(game, &next);
    if (!error && next.store)
        error = add_areas(store_blobs(game->store), &next.hold.root, prefix, &draft);
    if (!error)
        error = list_draft_finish(&draft, areas);
    TRY(describe(game->store, error, "list the areas of", game->name));
    list_sort_by_name(*areas);
    return 0;
}

int tractfs_list_areas(tractfs_game *game, const char *prefix, tractfs_list **areas)
{
    return finish(list_areas(game, prefix ? prefix : "", areas));
}
