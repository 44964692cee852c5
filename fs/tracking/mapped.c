#include "fs/tracking/mapped.h"

#include <string.h>

#include "core/file_roles.h"
#include "fs/system/open_files.h"

/* Of one save. These watches count against the same limit as those that tell of changes. */
#define OPEN_WATCHES_MAX 1000

void mapped_watch_opens(int opens, struct watched *watched)
{
    const struct watches *watches = &watched->watches;
    for (size_t i = 0; i < least(watches->count, OPEN_WATCHES_MAX); i++)
        if (watches->items[i].root)
            inotify_add_watch(opens, watches->items[i].plain_path, IN_OPEN | IN_ONLYDIR);
}

/* A game in a container has another path for the file, but below the root the names are the same.
 */
static int add_if_in(struct watched *watched, const struct watch *watch, ino_t inode,
                     const char *directory, const char *name)
{
    char plain_path[PATH_MAX];
    char path[PATH_MAX];
    struct stat status;
    if (!watch->root || (!watch->is_anchor && strcmp(basename(watch->plain_path), directory) != 0))
        return 0;
    if (path_join(plain_path, watch->plain_path, name) < 0 || lstat(plain_path, &status) < 0 ||
        status.st_ino != inode || path_join(path, watch->path, name) < 0 ||
        globs_reach(&watch->root->globs, path_below(path, watch->root->place)) != REACH_INSIDE)
        return 0;
    return texts_include(&watched->mapped, path);
}

static int visit_mapping(void *saves, ino_t inode, const char *path)
{
    char directory[PATH_MAX];
    const char *name = basename(path);
    /* SQLite maps its -shm, but never changes the database without a plain write. */
    if (noise_name_stays_open(name) || strstr(name, " (deleted)") ||
        path_join(directory, "", path) < 0 || !path_ascend(directory))
        return 0;
    list_for_each (link, (struct list *)saves) {
        struct watched *watched = list_item(link, struct watched, link);
        for (size_t i = 0; i < watched->watches.count; i++)
            TRY(add_if_in(watched, &watched->watches.items[i], inode, basename(directory), name));
    }
    return 0;
}

int mapped_find(struct list *saves)
{
    list_for_each (link, saves) {
        struct watched *watched = list_item(link, struct watched, link);
        watched->was_mapped = watched->mapped.count;
        texts_free(&watched->mapped);
    }
    int error = mappings_visit(0, visit_mapping, saves);
    /* The last write through a mapping may have come after the last poll. */
    list_for_each (link, saves) {
        struct watched *watched = list_item(link, struct watched, link);
        if (watched->mapped.count < watched->was_mapped)
            watched_note_change(watched);
    }
    return error;
}
