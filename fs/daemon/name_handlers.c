/* Requests that look up, make, remove and move names. */

#include "fs/control/protection.h"
#include "fs/daemon/server.h"

static void on_lookup(fuse_req_t request, fuse_ino_t parent, const char *name)
{
    struct server *server = server_of(request);
    struct node *directory = node_of(request, parent);
    struct found found;
    int error = node_lookup(server->store, directory, name, &found);
    /* Games ask after thousands of files that do not exist, so the kernel remembers those too. */
    if (error == -ENOENT)
        fuse_reply_entry(request,
                         &(struct fuse_entry_param){.entry_timeout = name_timeout(directory)});
    else
        reply_found(request, directory, error, &found);
}

static void on_forget(fuse_req_t request, fuse_ino_t number, uint64_t count)
{
    if (number != FUSE_ROOT_ID)
        take_back_node(mount_of(request), node_of(request, number), count);
    fuse_reply_none(request);
}

static void on_forget_many(fuse_req_t request, size_t count, struct fuse_forget_data *forgets)
{
    for (size_t i = 0; i < count; i++)
        if (forgets[i].ino != FUSE_ROOT_ID)
            take_back_node(mount_of(request), node_of(request, forgets[i].ino), forgets[i].nlookup);
    fuse_reply_none(request);
}

static void make(fuse_req_t request, fuse_ino_t parent, const char *name,
                 const struct making *making)
{
    struct server *server = server_of(request);
    struct node *directory = node_of(request, parent);
    struct found found;
    PREPARE_ROOM(server->store, 0);
    reply_found(request, directory, node_make(server->store, directory, name, making, &found),
                &found);
}

static void on_mknod(fuse_req_t request, fuse_ino_t parent, const char *name, mode_t mode,
                     dev_t device)
{
    struct making making = making_for(request, mode);
    making.device = device;
    make(request, parent, name, &making);
}

/* Only the owner may change history, though the directory's mode lets the kernel admit others.
 * Answers the request if it is refused. */
static bool may_change_history(fuse_req_t request, struct node *checkpoints)
{
    struct caller caller = caller_of(request);
    struct operation_context context = context_for(server_of(request), &caller);
    struct stat status;
    node_stat(context.store, checkpoints, &status);
    if (context.privileged || status.st_uid == context.caller.uid)
        return true;
    reply_status(request, -EACCES);
    return false;
}

/* Answers the request if it is refused. */
static bool may_take_name(fuse_req_t request, fuse_ino_t parent, const char *name)
{
    struct server *server = server_of(request);
    struct node *directory = node_of(request, parent);
    if (node_kind(directory) == NODE_LIVE)
        return true;
    struct caller caller = caller_of(request);
    struct operation_context context = context_for(server, &caller);
    int error = protection_allow_name(&context, directory, name);
    if (error)
        reply_status(request, error);
    return !error;
}

static void on_mkdir(fuse_req_t request, fuse_ino_t parent, const char *name, mode_t mode)
{
    struct server *server = server_of(request);
    struct node *directory = node_of(request, parent);
    if (node_kind(directory) == NODE_CHECKPOINTS) {
        AUTO_FREE char *path = NULL;
        if (!may_change_history(request, directory))
            return;
        if (loop_step_aside() && node_path(server->store, directory, &path) == 0) {
            const char *save = strtok_r(path, "/", &(char *){NULL});
            AUTO_BYTES struct bytes unfinished = {0};
            areas_await_writes(server->store, save, fuse_req_ctx(request)->pid, &unfinished);
            mappings_drain(server, save);
        }
    }
    struct making making = making_for(request, mode | S_IFDIR);
    make(request, parent, name, &making);
}

static void on_symlink(fuse_req_t request, const char *target, fuse_ino_t parent, const char *name)
{
    struct making making = making_for(request, S_IFLNK | 0777);
    making.target = target;
    make(request, parent, name, &making);
}

static void on_link(fuse_req_t request, fuse_ino_t source, fuse_ino_t parent, const char *name)
{
    struct server *server = server_of(request);
    struct node *directory = node_of(request, parent);
    struct found found;
    PREPARE_ROOM(server->store, 0);
    reply_found(request, directory,
                node_link(server->store, node_of(request, source), directory, name, &found),
                &found);
}

static void on_unlink(fuse_req_t request, fuse_ino_t parent, const char *name)
{
    struct server *server = server_of(request);
    reply_status(request, node_unlink(server->store, node_of(request, parent), name,
                                      fuse_req_ctx(request)->pid));
}

static void on_rmdir(fuse_req_t request, fuse_ino_t parent, const char *name)
{
    struct server *server = server_of(request);
    struct node *directory = node_of(request, parent);
    if (!may_take_name(request, parent, name))
        return;
    if (node_kind(directory) == NODE_CHECKPOINTS) {
        if (!may_change_history(request, directory))
            return;
        loop_step_aside();
    }
    reply_status(request, node_rmdir(server->store, directory, name, fuse_req_ctx(request)->pid));
}

static void on_rename(fuse_req_t request, fuse_ino_t from, const char *name, fuse_ino_t to,
                      const char *new_name, unsigned flags)
{
    struct server *server = server_of(request);
    if (!may_take_name(request, from, name) || !may_take_name(request, to, new_name))
        return;
    PREPARE_ROOM(server->store, 0);
    reply_status(request, node_rename(server->store, node_of(request, from), name,
                                      node_of(request, to), new_name, flags));
}

void add_name_handlers(struct fuse_lowlevel_ops *handlers)
{
    handlers->lookup = on_lookup;
    handlers->forget = on_forget;
    handlers->forget_multi = on_forget_many;
    handlers->mknod = on_mknod;
    handlers->mkdir = on_mkdir;
    handlers->symlink = on_symlink;
    handlers->link = on_link;
    handlers->unlink = on_unlink;
    handlers->rmdir = on_rmdir;
    handlers->rename = on_rename;
}
