/* Getting at pages that programs have dirtied through a mapping, which the kernel would otherwise
 * keep for half a minute. */
#include <string.h>

#include "fs/daemon/server.h"
#include "fs/system/mount_table.h"
#include "fs/system/processes.h"

/* With the store's own delay this keeps within the five seconds that a commit is promised in. */
#define WRITEBACK_INTERVAL (1500 * MILLISECOND)

void mappings_drain(struct server *server, const char *save)
{
    AUTO_ARRAY struct node_list nodes = {0};
    area_list_mappable(server->store, save, &nodes);
    for (size_t i = 0; i < nodes.count; i++)
        fuse_lowlevel_notify_inval_inode(server->session, number_of(server, nodes.items[i]), 0, 0);
    if (nodes.count)
        loop_settle(server->loop);
}

void mappings_watch(struct server *server)
{
    if (!atomic_exchange(&server->mapper_armed, true))
        task_schedule(&server->mapper, steady_now() + WRITEBACK_INTERVAL);
}

/* After a lazy unmount, or under another mount, the path leads elsewhere. */
static bool is_reachable(const struct server *server)
{
    struct mount_entry mount;
    return mount_table_find_holder(server->directory, &mount) == 0 &&
           strcmp(mount.store, server->store_path) == 0;
}

/* syncfs writes the pages back without dropping them, as a drain does. Another process calls it: a
 * thread of the daemon that waited on its own mount could never be killed. */
int64_t mappings_work(void *context)
{
    struct server *server = context;
    AUTO_ARRAY struct node_list nodes = {0};
    server->mapper_armed = false;
    area_list_mappable(server->store, NULL, &nodes);
    if (!nodes.count)
        return NEVER;
    int64_t began = steady_now();
    server->mapper_armed = true;
    if (!is_reachable(server) ||
        process_run((const char *[]){"sync", "-f", "--", server->directory, NULL}, NULL) != 0)
        mappings_drain(server, NULL);
    return began + WRITEBACK_INTERVAL;
}
