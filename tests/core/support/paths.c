#include "tests/core/support/paths.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

/* Longer areas are read only this far, which keeps a fuzzer quick. */
#define READ_MAX (8 * MIB)

int parent_find(struct parent *parent, struct store *store, const char *path)
{
    const char *name = basename(path);
    char above[2 * PATH_MAX];
    snprintf(above, sizeof above, "%.*s", (int)(name - path), path);
    struct found found;
    TRY(node_resolve(store, above, &found));
    *parent = (struct parent){store, found.node, name};
    return 0;
}

void parent_release(struct parent *parent)
{
    if (parent->node)
        node_forget(parent->store, parent->node, 1);
}

static int find_itself(struct parent *held, struct store *store, const char *path,
                       struct stat *status)
{
    struct found found;
    TRY(node_resolve(store, path, &found));
    *held = (struct parent){store, found.node, NULL};
    if (status)
        *status = found.status;
    return 0;
}

int path_make(struct store *store, const char *path, mode_t mode, const char *target)
{
    PARENT(parent);
    struct found found;
    TRY(parent_find(&parent, store, path));
    TRY(node_make(store, parent.node, parent.name,
                  &(struct making){.mode = mode, .device = 259, .target = target}, &found));
    node_forget(store, found.node, 1);
    return 0;
}

int path_remove(struct store *store, const char *path, bool directory)
{
    PARENT(parent);
    TRY(parent_find(&parent, store, path));
    return (directory ? node_rmdir : node_unlink)(store, parent.node, parent.name, 0);
}

int path_rename(struct store *store, const char *from, const char *to, unsigned flags)
{
    PARENT(source);
    PARENT(target);
    TRY(parent_find(&source, store, from));
    TRY(parent_find(&target, store, to));
    return node_rename(store, source.node, source.name, target.node, target.name, flags);
}

int path_link(struct store *store, const char *from, const char *to)
{
    PARENT(source);
    PARENT(target);
    struct found found;
    TRY(find_itself(&source, store, from, NULL));
    TRY(parent_find(&target, store, to));
    TRY(node_link(store, source.node, target.node, target.name, &found));
    node_forget(store, found.node, 1);
    return 0;
}

int path_open(struct store *store, const char *path, int flags, struct handle **handle)
{
    PARENT(parent);
    struct found found;
    TRY(parent_find(&parent, store, path));
    int error = node_lookup(store, parent.node, parent.name, &found);
    if (error == -ENOENT && flags & O_CREAT) {
        TRY(area_create(store, parent.node, parent.name, &(struct making){.mode = S_IFREG | 0644},
                        flags, &found, handle));
        error = 0;
    } else {
        TRY(error);
        error = area_open(store, found.node, flags, 0, handle);
    }
    node_forget(store, found.node, 1);
    return error;
}

int path_write(struct store *store, const char *path, struct view data)
{
    struct handle *handle;
    TRY(path_open(store, path, O_WRONLY | O_CREAT | O_TRUNC, &handle));
    int error = area_write(store, handle, data, 0);
    area_release(store, handle);
    return error < 0 ? error : 0;
}

int path_read(struct store *store, const char *path, struct bytes *data)
{
    struct stat status;
    struct handle *handle;
    TRY(path_stat(store, path, &status));
    TRY(path_open(store, path, O_RDONLY, &handle));
    size_t size = least(status.st_size + 1, READ_MAX);
    bytes_rewind(data, 0);
    ssize_t got = bytes_room(data, size) ? area_read(store, handle, data->data, size, 0) : -ENOMEM;
    area_release(store, handle);
    data->size = got < 0 ? 0 : got;
    return got < 0 ? (int)got : 0;
}

int path_truncate(struct store *store, const char *path, uint64_t size)
{
    PARENT(held);
    struct stat status;
    TRY(find_itself(&held, store, path, NULL));
    return node_change(store, held.node, CHANGE_SIZE, &(struct stat){.st_size = (off_t)size},
                       &status);
}

int path_stat(struct store *store, const char *path, struct stat *status)
{
    PARENT(held);
    return find_itself(&held, store, path, status);
}

static bool collect_name(void *names, const struct listed *listed)
{
    if (listed->next > 2)
        bytes_put(names, listed->name, strlen(listed->name) + 1);
    return ((struct bytes *)names)->size < READ_MAX;
}

int path_list(struct store *store, const char *path, struct bytes *names)
{
    PARENT(held);
    struct listing *listing;
    TRY(find_itself(&held, store, path, NULL));
    TRY(listing_open(store, held.node, &listing));
    int error = listing_read(store, listing, 0, false, collect_name, names);
    listing_close(store, listing);
    return error ? error : bytes_status(names);
}

int ignore_damage(void *context, const struct damage *damage)
{
    (void)damage;
    if (context)
        ++*(int *)context;
    return 0;
}

int count_damage(struct store *store, bool repair)
{
    int count = 0;
    struct checked checked;
    TRY(store_check(store, repair, NULL, ignore_damage, &count, &checked, NULL));
    return count;
}

struct ref weak_hash(struct view data, uint64_t salt)
{
    return (struct ref){data.size << 8 | salt, 0};
}

static int64_t fake_now(const struct clock *clock)
{
    return ((const struct fake_clock *)clock)->now;
}

struct fake_clock fake_clock(void)
{
    return (struct fake_clock){{fake_now, fake_now}, 20000 * DAY};
}
