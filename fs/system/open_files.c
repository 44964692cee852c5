#include "fs/system/open_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/sysmacros.h>

#include "core/base/array.h"
#include "core/base/bytes.h"
#include "fs/system/processes.h"
#include "fs/text/texts.h"

/* Stops at the first result other than 0. */
static int visit_other_processes(int (*visit)(void *context, long pid), void *context)
{
    AUTO_ARRAY struct process_ids ids = {0};
    /* Where /proc cannot be read, no process is known. */
    if (process_ids_list(&ids) == -ENOMEM)
        return -ENOMEM;
    int result = 0;
    for (size_t i = 0; i < ids.count && !result; i++)
        result = visit(context, ids.items[i]);
    return result;
}

static int order_files(const void *left, const void *right)
{
    const struct open_file *a = left;
    const struct open_file *b = right;
    return a->inode != b->inode ? order_of(a->inode, b->inode) : order_of(a->device, b->device);
}

static int add_descriptors(void *context, long pid)
{
    struct open_files *files = context;
    char path[PROC_PATH_SIZE];
    snprintf(path, sizeof path, "/proc/%ld/fd", pid);
    DIR *listing = opendir(path);
    if (!listing)
        return 0;
    int error = 0;
    for (const struct dirent *item; !error && (item = readdir(listing));) {
        struct stat link;
        struct statx status;
        /* The link's mode is that in which the file was opened. */
        if (fstatat(dirfd(listing), item->d_name, &link, AT_SYMLINK_NOFOLLOW) < 0 ||
            !S_ISLNK(link.st_mode) || !(link.st_mode & S_IWUSR) ||
            statx(dirfd(listing), item->d_name, AT_STATX_DONT_SYNC, STATX_INO, &status) < 0)
            continue;
        struct open_file file = {.device = makedev(status.stx_dev_major, status.stx_dev_minor),
                                 .inode = status.stx_ino,
                                 .pid = pid,
                                 .descriptor = (int)strtol(item->d_name, NULL, 10)};
        error = ARRAY_ADD(files, &file);
    }
    closedir(listing);
    return error;
}

int open_files_list(struct open_files *files)
{
    TRY(visit_other_processes(add_descriptors, files));
    ARRAY_SORT(files, order_files);
    return 0;
}

const struct open_file *open_files_find(const struct open_files *files, const struct stat *file)
{
    struct open_file wanted = {.device = file->st_dev, .inode = file->st_ino};
    if (!files->count)
        return NULL;
    return bsearch(&wanted, files->items, files->count, sizeof wanted, order_files);
}

bool open_file_position(const struct open_file *file, uint64_t *position, int *flags)
{
    char name[PROC_PATH_SIZE];
    char text[128];
    snprintf(name, sizeof name, "fdinfo/%d", file->descriptor);
    if (!process_read(file->pid, name, text, sizeof text))
        return false;
    /* It starts "pos: DECIMAL", and then "flags: OCTAL". */
    const char *second = strstr(text, "flags:");
    if (!has_prefix(text, "pos:") || !second)
        return false;
    *position = strtoull(text + strlen("pos:"), NULL, 10);
    *flags = (int)strtoul(second + strlen("flags:"), NULL, 8);
    return true;
}

struct mapping_visit {
    mapping_visitor *visit;
    void *context;
};

/* A line is "ADDRESSES rw-s OFFSET DEVICE INODE PATH". */
static int visit_line(const struct mapping_visit *visit, char *line)
{
    char *fields[5];
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        fields[i] = strsep(&line, " ");
    if (!line || strlen(fields[1]) != 4 || fields[1][1] != 'w' || fields[1][3] != 's')
        return 0;
    line += strspn(line, " ");
    line[strcspn(line, "\n")] = '\0';
    if (line[0] != '/')
        return 0;
    return visit->visit(visit->context, strtoull(fields[4], NULL, 10), line);
}

static int visit_mappings_of(void *context, long pid)
{
    char path[PROC_PATH_SIZE];
    snprintf(path, sizeof path, "/proc/%ld/maps", pid);
    FILE *maps = fopen(path, "re");
    if (!maps)
        return 0;
    AUTO_FREE char *line = NULL;
    size_t size = 0;
    int result = 0;
    while (!result && getline(&line, &size, maps) > 0)
        result = visit_line(context, line);
    fclose(maps);
    return result;
}

int mappings_visit(long pid, mapping_visitor *visit, void *context)
{
    struct mapping_visit both = {visit, context};
    return pid ? visit_mappings_of(&both, pid) : visit_other_processes(visit_mappings_of, &both);
}

struct user_search {
    const char *directory;
    bool working_too;
    char *text;
    size_t size;
};

static bool link_leads_into(long pid, const char *below, const char *name, const char *directory)
{
    char path[PROC_PATH_SIZE];
    char target[PATH_MAX] = "";
    snprintf(path, sizeof path, "/proc/%ld/%s%s", pid, below, name);
    return readlink(path, target, sizeof target - 1) > 0 && path_is_within(target, directory);
}

static int add_if_user(void *context, long pid)
{
    struct user_search *search = context;
    char path[PROC_PATH_SIZE];
    AUTO_TEXTS struct texts descriptors = {0};
    snprintf(path, sizeof path, "/proc/%ld/fd", pid);
    texts_add_names(&descriptors, path);
    bool is_user = search->working_too && link_leads_into(pid, "", "cwd", search->directory);
    for (size_t i = 0; i < descriptors.count && !is_user; i++)
        is_user = link_leads_into(pid, "fd/", descriptors.items[i], search->directory);
    size_t used = strlen(search->text);
    if (is_user)
        snprintf(search->text + used, search->size - used, "%s%s (%ld)", used ? ", " : "",
                 process_name(pid).text, pid);
    return 0;
}

bool processes_using(const char *directory, bool working_too, char *text, size_t size)
{
    text[0] = '\0';
    visit_other_processes(add_if_user, &(struct user_search){directory, working_too, text, size});
    return text[0];
}
