#include "fs/tracking/watches.h"

#include <stdio.h>
#include <string.h>
#include <sys/inotify.h>

#include "core/base/array.h"
#include "core/base/list.h"
#include "fs/tracking/walk.h"

#define GOING (IN_DELETE_SELF | IN_MOVE_SELF)
#define COMING (IN_CREATE | IN_MOVED_TO)
#define CHANGING (IN_MODIFY | IN_CLOSE_WRITE | IN_ATTRIB | IN_DELETE | IN_MOVED_FROM)

struct adding {
    struct walk walk;
    struct watches *watches;
    int inotify;
};

static int order_by_descriptor(const void *descriptor, const void *watch)
{
    return order_of(*(const int *)descriptor, ((const struct watch *)watch)->descriptor);
}

size_t watches_find(const struct watches *watches, int descriptor)
{
    return array_lower_bound(&descriptor, watches->items, watches->count, sizeof *watches->items,
                             order_by_descriptor);
}

bool watches_have(const struct watches *watches, int descriptor)
{
    size_t at = watches_find(watches, descriptor);
    return at < watches->count && watches->items[at].descriptor == descriptor;
}

static bool includes(const struct watches *watches, const struct watch *watch)
{
    for (size_t at = watches_find(watches, watch->descriptor);
         at < watches->count && watches->items[at].descriptor == watch->descriptor; at++) {
        const struct watch *other = &watches->items[at];
        if (!other->root == !watch->root && strcmp(other->path, watch->path) == 0)
            return true;
    }
    return false;
}

static bool includes_all(const struct watches *watches, const struct watches *others)
{
    for (size_t i = 0; i < others->count; i++)
        if (others->items[i].root && !includes(watches, &others->items[i]))
            return false;
    return true;
}

bool watches_equal(const struct watches *a, const struct watches *b)
{
    return includes_all(a, b) && includes_all(b, a);
}

static int insert(struct watches *watches, struct watch watch)
{
    AUTO_FREE char *plain_path = strdup(watch.plain_path);
    AUTO_FREE char *path = strdup(watch.path);
    if (!plain_path || !path)
        return -ENOMEM;
    size_t at = watches_find(watches, watch.descriptor);
    TRY(ARRAY_ADD(watches, &watch));
    memmove(watches->items + at + 1, watches->items + at, (watches->count - 1 - at) * sizeof watch);
    watch.plain_path = TAKE(plain_path);
    watch.path = TAKE(path);
    watches->items[at] = watch;
    return 0;
}

static int add(struct adding *adding, struct watch watch, uint32_t events)
{
    struct watches *watches = adding->watches;
    /* Another save may want other events of the same directory. */
    uint32_t mask = events | IN_MASK_ADD | IN_ONLYDIR | IN_EXCL_UNLINK;
    watch.descriptor = inotify_add_watch(adding->inotify, watch.plain_path, mask);
    if (watch.descriptor < 0) {
        watches->is_incomplete |= errno == ENOSPC || errno == ENOMEM || errno == EBADF;
        return 0;
    }
    return includes(watches, &watch) ? 0 : insert(watches, watch);
}

/* Names come and go all the time in directories such as /tmp, so only the nearest one is asked for
 * those. It is asked even while the path exists, since a deleted directory that a program still has
 * open says nothing itself. */
static int add_above(struct adding *adding, const char *path)
{
    for (const char *slash = path; slash && slash[1]; slash = strchr(slash + 1, '/')) {
        char above[PATH_MAX];
        char name[NAME_MAX + 1];
        char next[PATH_MAX];
        snprintf(above, sizeof above, "%.*s", (int)greatest(slash - path, 1), path);
        snprintf(name, sizeof name, "%.*s", (int)strcspn(slash + 1, "/"), slash + 1);
        TRY(path_join(next, above, name));
        bool is_nearest = strcmp(next, path) == 0 || access(next, F_OK) < 0;
        struct watch watch = {.plain_path = above, .path = name, .is_anchor = true};
        TRY(add(adding, watch, is_nearest ? GOING | COMING : GOING));
    }
    return 0;
}

/* The watch comes before the listing, so no new directory falls between them. */
static int visit(struct walk *walk, struct walk_item *item)
{
    struct adding *adding = list_item(walk, struct adding, walk);
    if (!S_ISDIR(item->plain.st_mode) || adding->watches->is_incomplete)
        return 0;
    struct watch watch = {.root = walk->root,
                          .plain_path = walk->plain_path,
                          .path = walk->path,
                          .is_anchor = !item->parent || item->is_followed};
    TRY(add(adding, watch, GOING | COMING | CHANGING));
    return walk_below(walk, item);
}

static uint64_t hash_identity(uint64_t hash, const char *path)
{
    struct stat status = {0};
    stat(path, &status);
    uint64_t identity[] = {status.st_dev, status.st_ino};
    return hash_short((struct view){(const uint8_t *)identity, sizeof identity}, hash);
}

static uint64_t whereabouts_of(const struct connection *connection)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < connection->root_count; i++)
        hash = hash_identity(hash, connection->roots[i].base);
    for (size_t i = 0; i < connection->link_count; i++)
        hash = hash_identity(hash, connection->links[i].target);
    for (size_t i = 0; i < connection->drives.count; i++)
        hash = hash_identity(hash, connection->drives.items[i]);
    return hash;
}

bool watches_are_misplaced(const struct watches *watches, const struct connection *connection)
{
    return watches->whereabouts != whereabouts_of(connection);
}

int watches_add(struct watches *watches, int inotify, struct connection *connection,
                const char *path)
{
    struct adding adding = {.walk = {.connection = connection, .only = path, .visit = visit},
                            .watches = watches,
                            .inotify = inotify};
    if (!path)
        watches->whereabouts = whereabouts_of(connection);
    for (size_t i = 0; !path && i < connection->root_count; i++)
        TRY(add_above(&adding, connection->roots[i].base));
    for (size_t i = 0; !path && i < connection->link_count; i++)
        TRY(add_above(&adding, connection->links[i].target));
    return walk_roots(&adding.walk);
}

void watches_free(struct watches *watches)
{
    for (size_t i = 0; i < watches->count; i++) {
        free(watches->items[i].plain_path);
        free(watches->items[i].path);
    }
    free(watches->items);
    *watches = (struct watches){0};
}
