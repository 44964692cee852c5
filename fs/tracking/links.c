#include "fs/tracking/links.h"

#include <fcntl.h>
#include <string.h>

#include "fs/system/mount_table.h"
#include "fs/system/paths.h"
#include "fs/tracking/reach.h"

static bool link_reads(int directory, const char *name, const char *expected)
{
    char text[PATH_MAX] = "";
    return readlinkat(directory, name, text, sizeof text - 1) > 0 && strcmp(text, expected) == 0;
}

bool link_equals_node(int directory, const char *name, struct store *store, struct node *node)
{
    AUTO_FREE char *text = NULL;
    return node && node_readlink(store, node, &text) == 0 && link_reads(directory, name, text);
}

static bool overlap(const char *a, const char *b)
{
    return path_below(a, b) || path_below(b, a);
}

/* Nothing is tracked twice, which also rules out every loop. */
static bool is_outside(const struct walk *walk, const char *target)
{
    const struct connection *connection = walk->connection;
    for (size_t i = 0; i < connection->root_count; i++) {
        const struct root *root = &connection->roots[i];
        char base[PATH_MAX];
        if (!realpath(root->base, base))
            continue;
        const char *below = path_below(target, base);
        if (below ? root_reach(root, below) != REACH_NONE : overlap(base, target))
            return false;
    }
    for (size_t i = 0; i < connection->link_count; i++)
        if (overlap(connection->links[i].target, target))
            return false;
    return !overlap(walk->own_directory, target) &&
           mount_table_find_holder(target, &(struct mount_entry){0}) < 0;
}

bool link_is_trusted(int directory, const char *name, const struct stat *target)
{
    struct stat link;
    if (fstatat(directory, name, &link, AT_SYMLINK_NOFOLLOW) < 0)
        return false;
    return link.st_uid == target->st_uid || link.st_uid == geteuid() || link.st_uid == 0;
}

int links_decide(struct walk *walk, const struct walk_item *item, const struct followed_link **link)
{
    struct connection *connection = walk->connection;
    int parent = item->parent->directory;
    char text[PATH_MAX] = "";
    *link = NULL;
    if (readlinkat(parent, item->plain_name, text, sizeof text - 1) < 0)
        return 0;
    for (size_t i = 0; i < connection->link_count; i++) {
        const struct followed_link *known = &connection->links[i];
        if (strcmp(known->path, walk->plain_path) == 0 && strcmp(known->text, text) == 0) {
            *link = known;
            return 0;
        }
    }
    /* A link that the save has as a link may have been written out from a stranger's save. To
     * follow it would be to read, and later write, where the user never said. */
    if (!walk->follows_new_links ||
        link_equals_node(parent, item->plain_name, walk->store, item->node))
        return 0;
    char target[PATH_MAX];
    struct stat status;
    if (!realpath(walk->plain_path, target) || stat(target, &status) < 0 ||
        !S_ISDIR(status.st_mode) || !is_outside(walk, target) ||
        !link_is_trusted(parent, item->plain_name, &status))
        return 0;
    TRY(connection_add_link(connection, walk->plain_path, text, target));
    *link = &connection->links[connection->link_count - 1];
    return 0;
}

void links_prune(struct connection *connection)
{
    for (size_t i = connection->link_count; i--;) {
        const struct followed_link *link = &connection->links[i];
        if (!link_reads(AT_FDCWD, link->path, link->text) &&
            !drives_find_absent(&connection->drives, link->path))
            connection_drop_link(connection, i);
    }
}
