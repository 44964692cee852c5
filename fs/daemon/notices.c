/* Telling the kernel to forget names, attributes and pages.
 *
 * The store reports changes with its lock held, and the kernel may need a reply from a handler
 * before it can act on a notice. So notices queue, and a thread that holds nothing delivers them.
 * One that names a node which has since gone does no harm, and so each goes to every mount. */
#include <string.h>

#include "fs/daemon/server.h"

#define PRUNE_STEP 2000

enum notice_kind {
    NOTICE_NODE,
    NOTICE_NAME,
    NOTICE_SAVE_NAME
};

static void queue(struct server *server, enum notice_kind kind, const struct node *node,
                  const char *name)
{
    if (!server->host.has_mount)
        return;
    LOCKED(&server->notices_lock);
    size_t before = server->notices.size;
    bytes_put_fixed(&server->notices, kind, 1);
    bytes_put_fixed(&server->notices, (uintptr_t)node, 8);
    bytes_put_view(&server->notices, (struct view){(const uint8_t *)name, strlen(name) + 1});
    if (server->notices.failed) {
        bytes_rewind(&server->notices, before);
        log_message(LOG_ERR,
                    "out of memory; the mount may show old files until it is mounted again");
    }
    if (!before)
        task_wake(&server->notifier);
}

static void name_changed(struct observer *observer, struct node *directory, const char *name)
{
    queue(SERVER_OF(observer, observer),
          node_kind(directory) == NODE_TOP ? NOTICE_SAVE_NAME : NOTICE_NAME, directory, name);
}

static void node_changed(struct observer *observer, struct node *node)
{
    queue(SERVER_OF(observer, observer), NOTICE_NODE, node, "");
}

void notices_init(struct server *server)
{
    server->observer.name_changed = name_changed;
    server->observer.node_changed = node_changed;
}

/* Dropping a save's name walks every name that the kernel has cached below it; expiring it does
 * not. */
static int expire(struct mount *mount, fuse_ino_t directory, const char *name)
{
    if (!mount->can_expire)
        return -ENOSYS;
#if FUSE_VERSION >= FUSE_MAKE_VERSION(3, 16)
    return fuse_lowlevel_notify_expire_entry(mount->session, directory, name, strlen(name));
#else
    return fuse_lowlevel_notify_expire_entry(mount->session, directory, name, strlen(name),
                                             FUSE_LL_EXPIRE_ONLY);
#endif
}

static bool deliver_to(struct mount *mount, void *notices)
{
    for (struct reader reader = reader_of(bytes_view(notices)); reader.rest.size;) {
        enum notice_kind kind = reader_fixed(&reader, 1);
        fuse_ino_t number = number_of(mount, pointer_of(reader_fixed(&reader, 8)));
        const char *name = (const char *)reader_view(&reader, NAME_MAX + 1).data;
        if (kind == NOTICE_NODE)
            fuse_lowlevel_notify_inval_inode(mount->session, number, 0, 0);
        else if (kind == NOTICE_NAME || expire(mount, number, name) != 0)
            fuse_lowlevel_notify_inval_entry(mount->session, number, name, strlen(name));
    }
    return false;
}

void notices_deliver(struct server *server)
{
    LOCKED(&server->delivery_lock);
    AUTO_BYTES struct bytes notices = {0};
    {
        LOCKED(&server->notices_lock);
        notices = server->notices;
        server->notices = (struct bytes){0};
    }
    if (notices.size)
        mounts_visit(server, deliver_to, &notices);
}

static void offer(void *server, struct node *directory, const char *name)
{
    queue(server, NOTICE_NAME, directory, name);
}

int64_t notices_work(void *context)
{
    struct server *server = context;
    size_t before = store_node_count(server->store);
    if (before > NODES_PLENTY)
        node_offer_idle(server->store, least(before - NODES_PLENTY + PRUNE_STEP, 4 * PRUNE_STEP),
                        offer, server);
    notices_deliver(server);
    server->pruning = false;
    return NEVER;
}

void notices_watch_nodes(struct server *server)
{
    if (store_node_count(server->store) > NODES_PLENTY && !atomic_exchange(&server->pruning, true))
        task_wake(&server->notifier);
}
