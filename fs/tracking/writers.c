/* Files are compared by device and inode, since a game in a container has other paths for them. */
#include "fs/tracking/writers.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include "core/base/list.h"
#include "fs/system/processes.h"
#include "fs/tracking/contents.h"

struct writer {
    dev_t device;
    ino_t inode;
    long pid;
};

struct search {
    struct walk walk;
    struct writers writers;
};

static int order_writers(const void *left, const void *right)
{
    const struct writer *a = left;
    const struct writer *b = right;
    return a->inode != b->inode ? order_of(a->inode, b->inode) : order_of(a->device, b->device);
}

static void add_descriptors(struct bytes *writers, long pid)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%ld/fd", pid);
    DIR *listing = opendir(path);
    if (!listing)
        return;
    for (const struct dirent *item; (item = readdir(listing));) {
        struct stat link;
        struct statx file;
        /* The link's mode is that in which the file was opened. */
        if (fstatat(dirfd(listing), item->d_name, &link, AT_SYMLINK_NOFOLLOW) < 0 ||
            !S_ISLNK(link.st_mode) || !(link.st_mode & S_IWUSR) ||
            statx(dirfd(listing), item->d_name, AT_STATX_DONT_SYNC, STATX_INO, &file) < 0)
            continue;
        struct writer writer = {makedev(file.stx_dev_major, file.stx_dev_minor), file.stx_ino, pid};
        bytes_put(writers, &writer, sizeof writer);
    }
    closedir(listing);
}

int writers_find(struct writers *found)
{
    struct bytes *writers = &found->items;
    DIR *listing = opendir("/proc");
    if (!listing)
        return 0;
    for (const struct dirent *item; (item = readdir(listing));) {
        long pid = strtol(item->d_name, NULL, 10);
        if (pid > 0 && pid != getpid())
            add_descriptors(writers, pid);
    }
    closedir(listing);
    bytes_sort(writers, sizeof(struct writer), order_writers);
    return bytes_status(writers);
}

void writers_free(struct writers *writers)
{
    bytes_free(&writers->items);
}

/* A network filesystem refuses leases for reasons of its own. */
static bool has_true_leases(int file)
{
    static const unsigned long local[] = {
        EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC,   BTRFS_SUPER_MAGIC, F2FS_SUPER_MAGIC,
        TMPFS_MAGIC,      MSDOS_SUPER_MAGIC, EXFAT_SUPER_MAGIC, OVERLAYFS_SUPER_MAGIC};
    struct statfs system;
    if (fstatfs(file, &system) < 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(local); i++)
        if ((unsigned long)system.f_type == local[i])
            return true;
    return false;
}

/* /proc does not show a set-gid game's descriptors, nor a mapping whose descriptor was closed. But
 * the kernel grants no read lease on a file that anyone can write. Closing it ends the lease. */
bool file_has_writer(int directory, const char *name)
{
    AUTO_CLOSE int file = contents_open(directory, name);
    /* The usual signal for a broken lease would end this process, and this one is ignored. */
    if (file < 0 || fcntl(file, F_SETSIG, SIGURG) < 0)
        return false;
    return fcntl(file, F_SETLEASE, F_RDLCK) < 0 && errno == EAGAIN && has_true_leases(file);
}

int writers_refuse_file(const struct writers *writers, int directory, const char *name,
                        const struct stat *status, const char *shown, struct fault *fault)
{
    struct writer wanted = {status->st_dev, status->st_ino, 0};
    size_t count = BYTES_COUNT(&writers->items, struct writer);
    const struct writer *writer =
        count ? bsearch(&wanted, writers->items.data, count, sizeof wanted, order_writers) : NULL;
    if (writer)
        return fail(fault, -EBUSY,
                    "%s is open for writing by process %ld (%s); quit the game first", shown,
                    writer->pid, process_name(writer->pid).text);
    if (file_has_writer(directory, name))
        return fail(fault, -EBUSY, "%s is open for writing; quit the game first", shown);
    return 0;
}

static int visit(struct walk *walk, struct spot *spot)
{
    if (S_ISDIR(spot->plain.st_mode))
        return walk_below(walk, spot);
    if (!S_ISREG(spot->plain.st_mode))
        return 0;
    return writers_refuse_file(&list_item(walk, struct search, walk)->writers,
                               spot->parent->directory, spot->plain_name, &spot->plain,
                               walk->plain_path, walk->fault);
}

int writers_refuse(const struct walk *model)
{
    AUTO_JSON json_t *problems = json_array();
    struct search search = {.walk = *model};
    search.walk.visit = visit;
    search.walk.problems = problems;
    int error = problems ? writers_find(&search.writers) : -ENOMEM;
    if (!error)
        error = walk_roots(&search.walk);
    writers_free(&search.writers);
    const char *absent = problems_find(problems, PROBLEM_UNPLUGGED);
    if (!error && absent)
        return fail(model->fault, -ENODEV, "%s; plug it in first", absent);
    return error;
}
