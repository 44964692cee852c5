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
        mounts_drop_pages(server, nodes.items[i]);
    if (nodes.count)
        mounts_settle(server);
}

void mappings_watch(struct server *server)
{
    if (!atomic_exchange(&server->mapper_armed, true))
        task_schedule(&server->mapper, steady_now() + WRITEBACK_INTERVAL);
}

/* After a lazy unmount, or under another mount, the path leads elsewhere. */
static bool is_reachable(const struct mount *mount)
{
    struct mount_entry entry;
    return mount_table_find_holder(mount->directory, &entry) == 0 &&
           strcmp(entry.store, mount->server->store_path) == 0;
}

/* syncfs writes the pages back without dropping them, as a drain does. Another process calls it: a
 * thread of the daemon that waited on its own mount could never be killed. A mount with no such
 * pages is left alone, since that process would keep it from being unmounted. */
static bool write_back(struct mount *mount, void *context)
{
    (void)context;
    const char *save = mount->options.save.text[0] ? mount->options.save.text : NULL;
    AUTO_ARRAY struct node_list nodes = {0};
    area_list_mappable(mount->server->store, save, &nodes);
    if (nodes.count &&
        (!is_reachable(mount) ||
         process_run((const char *[]){"sync", "-f", "--", mount->directory, NULL}, NULL) != 0))
        mappings_drain(mount->server, save);
    return false;
}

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
    mounts_visit(server, write_back, NULL);
    return began + WRITEBACK_INTERVAL;
}
