#include "fs/tracking/heard_paths.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/vfs.h>

#include "fs/tracking/places.h"
#include "fs/tracking/reach.h"
#include "fs/tracking/stamps.h"

#define HEARD_PATHS_MAX 500

void heard_paths_note_missed(struct heard_paths *heard)
{
    heard->is_complete = false;
    texts_free(&heard->paths);
}

void heard_paths_add(struct heard_paths *heard, const char *path)
{
    if (heard->is_complete &&
        (texts_include(&heard->paths, path) < 0 || heard->paths.count > HEARD_PATHS_MAX))
        heard_paths_note_missed(heard);
}

void heard_paths_begin_anew(struct heard_paths *heard)
{
    texts_free(&heard->paths);
    heard->is_complete = true;
}

static bool is_local(const struct statfs *system)
{
    static const unsigned long types[] = {EXT4_SUPER_MAGIC, BTRFS_SUPER_MAGIC,     XFS_SUPER_MAGIC,
                                          F2FS_SUPER_MAGIC, OVERLAYFS_SUPER_MAGIC, TMPFS_MAGIC};
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if ((unsigned long)system->f_type == types[i])
            return true;
    return false;
}

/* Of the nearest directory that is there. */
static bool tells_true_names(char *path)
{
    struct statfs system;
    int flags = 0;
    while (access(path, F_OK) < 0 && path_ascend(path))
        continue;
    AUTO_CLOSE int directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0 || fstatfs(directory, &system) < 0 || !is_local(&system))
        return false;
    return ioctl(directory, FS_IOC_GETFLAGS, &flags) < 0 || !(flags & FS_CASEFOLD_FL);
}

static bool path_suffices(const struct root *root, const char *path)
{
    char plain_path[PATH_MAX];
    struct stat status;
    if (path_join(plain_path, root->base, path_below(path, root->place)) < 0)
        return false;
    if (lstat(plain_path, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink > 1)
        return false;
    return path_ascend(plain_path) && tells_true_names(plain_path);
}

static bool root_suffices(const struct heard_paths *heard, const struct walk *walk,
                          const struct root *root)
{
    char base[PATH_MAX];
    bool is_heard = false;
    for (size_t i = 0; i < heard->paths.count; i++) {
        const char *path = heard->paths.items[i];
        if (!root_meets(walk->connection, root, path))
            continue;
        if (!path_suffices(root, path))
            return false;
        is_heard = true;
    }
    if (!status_in_save(walk->store, walk->save, root->place).st_mode)
        return !is_heard;
    return path_join(base, "", root->base) == 0 && tells_true_names(base) &&
           (!is_heard || root_has_files(root));
}

bool heard_paths_suffice(const struct heard_paths *heard, const struct walk *walk)
{
    for (size_t i = 0; heard->is_complete && i < walk->connection->root_count; i++)
        if (!root_suffices(heard, walk, &walk->connection->roots[i]))
            return false;
    return heard->is_complete;
}
