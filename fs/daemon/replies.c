/* Turning the store's answers into the kernel's terms, and the kernel's callers into the store's.
 */
#include "fs/daemon/server.h"

/* The daemon tells the kernel of every change that the kernel did not make itself. */
#define TRUSTED 86400.0

double name_timeout(const struct node *directory)
{
    return node_kind(directory) == NODE_CHECKPOINTS ? 0 : TRUSTED;
}

double attribute_timeout(const struct node *node)
{
    return node_kind(node) == NODE_CHECKPOINTS || node_kind(node) == NODE_CONTROL ? 0 : TRUSTED;
}

void present_status(fuse_req_t request, struct stat *status)
{
    struct server *server = server_of(request);
    if (!mount_of(request)->options.inode32)
        return;
    LOCKED(&server->lock);
    /* Without memory a number is still unique, though not the same twice. */
    if (id_set_add(&server->inodes, status->st_ino) < 0)
        status->st_ino = UINT32_MAX - server->unlisted_inodes++;
    else
        status->st_ino = id_set_position(&server->inodes, status->st_ino);
}

struct fuse_entry_param describe_entry(fuse_req_t request, const struct node *directory,
                                       const struct found *found)
{
    struct fuse_entry_param entry = {.attr = found->status,
                                     .entry_timeout = name_timeout(directory)};
    present_status(request, &entry.attr);
    if (found->node) {
        entry.ino = number_of(mount_of(request), found->node);
        entry.attr_timeout = attribute_timeout(found->node);
        if (node_is_provisional(found->node))
            entry.entry_timeout = 0;
    }
    return entry;
}

void take_back_node(struct mount *mount, struct node *node, uint64_t count)
{
    references_drop(&mount->nodes, node, count);
    node_forget(mount->server->store, node, count);
}

void reply_found(fuse_req_t request, const struct node *directory, int error,
                 const struct found *found)
{
    struct server *server = server_of(request);
    if (error) {
        reply_status(request, error);
        return;
    }
    struct fuse_entry_param entry = describe_entry(request, directory, found);
    struct mount *mount = mount_of(request);
    references_add(&mount->nodes, found->node);
    if (fuse_reply_entry(request, &entry) != 0)
        take_back_node(mount, found->node, 1);
    notices_watch_nodes(server);
}

struct caller caller_of(fuse_req_t request)
{
    const struct fuse_ctx *caller = fuse_req_ctx(request);
    return (struct caller){caller->uid, caller->gid, caller->pid};
}

struct making making_for(fuse_req_t request, mode_t mode)
{
    return (struct making){.caller = caller_of(request), .mode = mode};
}

struct operation_context context_for(struct server *server, const struct caller *caller)
{
    return (struct operation_context){.store = server->store,
                                      .store_path = server->store_path,
                                      .host = &server->host,
                                      .tracker = server->tracker,
                                      .caller = *caller,
                                      .privileged = caller->uid == 0 || caller->uid == geteuid()};
}

struct operation_context context_in(struct mount *mount, const struct caller *caller)
{
    struct operation_context context = context_for(mount->server, caller);
    context.only_save = mount->options.save.text[0] ? mount->options.save.text : NULL;
    return context;
}
