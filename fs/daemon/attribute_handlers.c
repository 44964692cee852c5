/* Requests about attributes, extended attributes and free space. */
#include <stdio.h>
#include <string.h>

#include "fs/control/target.h"
#include "fs/daemon/server.h"

static void reply_attributes(fuse_req_t request, const struct node *node, int error,
                             struct stat *status)
{
    if (error) {
        reply_status(request, error);
        return;
    }
    if (node_kind(node) == NODE_CONTROL)
        control_file_measure(request, status);
    present_status(request, status);
    fuse_reply_attr(request, status, attribute_timeout(node));
}

static void on_getattr(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *file)
{
    (void)file;
    struct server *server = server_of(request);
    struct node *node = node_of(request, number);
    struct stat status;
    reply_attributes(request, node, node_stat(server->store, node, &status), &status);
}

static void on_setattr(fuse_req_t request, fuse_ino_t number, struct stat *wanted, int which,
                       struct fuse_file_info *file)
{
    static const struct {
        int flag;
        unsigned field;
    } meanings[] = {{FUSE_SET_ATTR_MODE, CHANGE_MODE},   {FUSE_SET_ATTR_UID, CHANGE_UID},
                    {FUSE_SET_ATTR_GID, CHANGE_GID},     {FUSE_SET_ATTR_SIZE, CHANGE_SIZE},
                    {FUSE_SET_ATTR_ATIME, CHANGE_ATIME}, {FUSE_SET_ATTR_MTIME, CHANGE_MTIME}};
    struct server *server = server_of(request);
    struct node *node = node_of(request, number);
    unsigned fields = 0;
    for (size_t i = 0; i < COUNT_OF(meanings); i++)
        if (which & meanings[i].flag)
            fields |= meanings[i].field;
    if (node_kind(node) == NODE_CONTROL && fields & CHANGE_SIZE) {
        on_getattr(request, number, file);
        return;
    }
    if (which & FUSE_SET_ATTR_ATIME_NOW)
        wanted->st_atim.tv_nsec = UTIME_NOW;
    if (which & FUSE_SET_ATTR_MTIME_NOW)
        wanted->st_mtim.tv_nsec = UTIME_NOW;
    struct stat status;
    PREPARE_ROOM(server->store, 0);
    bool empties = file && fields & CHANGE_SIZE && !wanted->st_size;
    int error = empties ? area_empty_unwritten(server->store, pointer_of(file->fh)) : 0;
    if (!error)
        error = node_change(server->store, node, fields, wanted, &status);
    if (fields & CHANGE_SIZE)
        order_after_prefetch(server, node);
    reply_attributes(request, node, error, &status);
}

static void on_readlink(fuse_req_t request, fuse_ino_t number)
{
    struct server *server = server_of(request);
    AUTO_FREE char *target = NULL;
    int error = node_readlink(server->store, node_of(request, number), &target);
    if (error)
        reply_status(request, error);
    else
        fuse_reply_readlink(request, target);
}

static void on_statfs(fuse_req_t request, fuse_ino_t number)
{
    (void)number;
    struct statvfs space;
    int error = store_space(server_of(request)->store, &space);
    if (error)
        reply_status(request, error);
    else
        fuse_reply_statfs(request, &space);
}

static void reply_value(fuse_req_t request, int error, const struct bytes *value, size_t room)
{
    if (error)
        reply_status(request, error);
    else if (room && value->size > room)
        reply_status(request, -ERANGE);
    else if (!room)
        fuse_reply_xattr(request, value->size);
    else
        fuse_reply_buf(request, (const char *)value->data, value->size);
}

/* The attributes that the area cache keeps. */
static int get_own_xattr(struct server *server, struct node *node, const char *name,
                         struct bytes *value)
{
    AUTO_FREE char *path = NULL;
    struct stat status;
    node_stat(server->store, node, &status);
    if (node_kind(node) != NODE_LIVE || node_path(server->store, node, &path) < 0)
        return -ENODATA;
    if (strcmp(name, PLAYER_XATTR) == 0)
        return strchr(path, '/') ? -ENODATA : area_cache_player(&server->cache, path, value);
    struct interest interest = area_cache_interest(&server->cache, path, &(bool){false});
    const char *key = name + strlen(OWN_XATTR_PREFIX);
    const double *figure = NULL;
    if (strcmp(key, "juice") == 0)
        figure = &interest.juice;
    else if (strcmp(key, "engagement") == 0)
        figure = &interest.engagement;
    else if (strcmp(key, "recency") == 0)
        figure = &interest.recency;
    if (!figure || !S_ISREG(status.st_mode))
        return -ENODATA;
    char text[64];
    bytes_put(value, text, snprintf(text, sizeof text, "%.6f", *figure));
    return bytes_status(value);
}

static void on_getxattr(fuse_req_t request, fuse_ino_t number, const char *name, size_t room)
{
    struct server *server = server_of(request);
    struct node *node = node_of(request, number);
    AUTO_BYTES struct bytes value = {0};
    bool own = has_prefix(name, OWN_XATTR_PREFIX) && strcmp(name, VERSION_XATTR) != 0;
    int error = own ? get_own_xattr(server, node, name, &value)
                    : node_get_xattr(server->store, node, name, &value);
    reply_value(request, error, &value, room);
    if (own)
        task_wake(&server->prefetcher);
}

static void on_listxattr(fuse_req_t request, fuse_ino_t number, size_t room)
{
    struct server *server = server_of(request);
    AUTO_BYTES struct bytes names = {0};
    reply_value(request, node_list_xattrs(server->store, node_of(request, number), &names), &names,
                room);
}

/* An empty value, like a removal, lets the player follow opens again. */
static int name_player(struct server *server, struct node *node, const char *value, size_t size)
{
    AUTO_FREE char *save = NULL;
    TRY(node_path(server->store, node, &save));
    if (node_kind(node) != NODE_LIVE || strchr(save, '/'))
        return -EPERM;
    if (size && value[size - 1] == '\n')
        size--;
    AUTO_FREE char *within = strndup(size ? value : "", size);
    char area[PATH_MAX] = "";
    TRY(within ? path_descend(area, save, NULL) : -ENOMEM);
    if (path_descend(area, within, NULL) < 0)
        return -ENOENT;
    TRY(area_cache_name_player(&server->cache, save, within[0] ? area : NULL));
    task_wake(&server->prefetcher);
    return 0;
}

static void on_setxattr(fuse_req_t request, fuse_ino_t number, const char *name, const char *value,
                        size_t size, int flags)
{
    struct server *server = server_of(request);
    struct node *node = node_of(request, number);
    if (strcmp(name, PLAYER_XATTR) == 0) {
        int error = name_player(server, node, value, size);
        reply_status(request, error == -ENODATA ? 0 : error);
        return;
    }
    PREPARE_ROOM(server->store, size);
    reply_status(request, node_set_xattr(server->store, node, name,
                                         (struct view){(const uint8_t *)value, size}, flags));
}

static void on_removexattr(fuse_req_t request, fuse_ino_t number, const char *name)
{
    struct server *server = server_of(request);
    struct node *node = node_of(request, number);
    reply_status(request, strcmp(name, PLAYER_XATTR) == 0
                              ? name_player(server, node, NULL, 0)
                              : node_remove_xattr(server->store, node, name));
}

void add_attribute_handlers(struct fuse_lowlevel_ops *handlers)
{
    handlers->getattr = on_getattr;
    handlers->setattr = on_setattr;
    handlers->readlink = on_readlink;
    handlers->statfs = on_statfs;
    handlers->getxattr = on_getxattr;
    handlers->listxattr = on_listxattr;
    handlers->setxattr = on_setxattr;
    handlers->removexattr = on_removexattr;
}
