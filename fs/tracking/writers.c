#include "fs/tracking/writers.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <sys/vfs.h>

#include "core/base/list.h"
#include "fs/system/contents.h"
#include "fs/system/processes.h"

struct search {
    struct walk walk;
    struct open_files writers;
};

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

int writers_refuse_file(const struct open_files *writers, int directory, const char *name,
                        const struct stat *status, const char *shown, struct fault *fault)
{
    const struct open_file *writer = open_files_find(writers, status);
    if (writer)
        return fail(fault, -EBUSY,
                    "%s is open for writing by process %ld (%s); quit the game first", shown,
                    writer->pid, process_name(writer->pid).text);
    if (file_has_writer(directory, name))
        return fail(fault, -EBUSY, "%s is open for writing; quit the game first", shown);
    return 0;
}

static int visit(struct walk *walk, struct walk_item *item)
{
    if (S_ISDIR(item->plain.st_mode))
        return walk_below(walk, item);
    if (!S_ISREG(item->plain.st_mode))
        return 0;
    return writers_refuse_file(&list_item(walk, struct search, walk)->writers,
                               item->parent->directory, item->plain_name, &item->plain,
                               walk->plain_path, walk->fault);
}

int writers_refuse(const struct walk *model)
{
    AUTO_JSON json_t *problems = json_array();
    struct search search = {.walk = *model};
    search.walk.visit = visit;
    search.walk.skips_stored_files = true;
    search.walk.problems = problems;
    int error = problems ? open_files_list(&search.writers) : -ENOMEM;
    if (!error)
        error = walk_roots(&search.walk);
    free(search.writers.items);
    const char *absent = problems_find(problems, PROBLEM_UNPLUGGED);
    if (!error && absent)
        return fail(model->fault, -ENODEV, "%s; plug it in first", absent);
    return error;
}
