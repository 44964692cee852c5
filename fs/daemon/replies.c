/* Turning the store's answers into the kernel's terms, and the kernel's callers into the store's.
 */
#include "fs/daemon/server.h"

/* The daemon tells the kernel of every change that the kernel did not make itself. */
#define TRUSTED 86400.0

struct small_inode {
    uint64_t wide;
    uint32_t narrow;
};

double name_timeout(const struct node *directory)
{
    return node_kind(directory) == NODE_CHECKPOINTS ? 0 : TRUSTED;
}

double attribute_timeout(const struct node *node)
{
    return node_kind(node) == NODE_CHECKPOINTS || node_kind(node) == NODE_CONTROL ? 0 : TRUSTED;
}

static struct small_inode *probe(struct small_inode *table, size_t capacity, uint64_t wide)
{
    size_t at = (wide * UINT64_C(0x9e3779b97f4a7c15) >> 32) % capacity;
    while (table[at].narrow && table[at].wide != wide)
        at = (at + 1) % capacity;
    return table + at;
}

static void grow_inodes(struct server *server)
{
    size_t capacity = greatest(server->inode_capacity * 2, 1024);
    struct small_inode *table = calloc(capacity, sizeof *table);
    if (!table)
        return;
    for (size_t i = 0; i < server->inode_capacity; i++)
        if (server->inodes[i].narrow)
            *probe(table, capacity, server->inodes[i].wide) = server->inodes[i];
    free(server->inodes);
    server->inodes = table;
    server->inode_capacity = capacity;
}

void present_status(struct server *server, struct stat *status)
{
    if (!server->options.inode32)
        return;
    LOCKED(&server->lock);
    if (server->inode_count >= server->inode_capacity / 4 * 3)
        grow_inodes(server);
    /* Without memory a number is still unique, though not the same twice. */
    if (server->inode_count + 1 >= server->inode_capacity) {
        status->st_ino = ++server->inode_count;
        return;
    }
    struct small_inode *known = probe(server->inodes, server->inode_capacity, status->st_ino);
    if (!known->narrow)
        *known = (struct small_inode){status->st_ino, ++server->inode_count};
    status->st_ino = known->narrow;
}

struct fuse_entry_param describe_entry(struct server *server, const struct node *directory,
                                       const struct found *found)
{
    struct fuse_entry_param entry = {.attr = found->status,
                                     .entry_timeout = name_timeout(directory)};
    present_status(server, &entry.attr);
    if (found->node) {
        entry.ino = number_of(server, found->node);
        entry.attr_timeout = attribute_timeout(found->node);
        if (node_is_provisional(found->node))
            entry.entry_timeout = 0;
    }
    return entry;
}

void reply_found(fuse_req_t request, const struct node *directory, int error,
                 const struct found *found)
{
    struct server *server = server_of(request);
    if (error) {
        reply_status(request, error);
        return;
    }
    struct fuse_entry_param entry = describe_entry(server, directory, found);
    if (fuse_reply_entry(request, &entry) != 0)
        node_forget(server->store, found->node, 1);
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
    return (struct operation_context){
        .store = server->store,
        .host = server->session ? &server->host : NULL,
        .tracker = server->tracker,
        .caller = *caller,
        .privileged = caller->uid == 0 || caller->uid == geteuid(),
        .only_save = server->options.save.text[0] ? server->options.save.text : NULL};
}
