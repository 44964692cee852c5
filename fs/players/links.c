#include "fs/players/links.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "fs/cli/terminal.h"
#include "fs/system/open_files.h"

/* Makes the path absolute without following its last name. */
static int locate(const char *given, char path[PATH_MAX], struct fault *fault)
{
    char copy[PATH_MAX], parent[PATH_MAX];
    size_t length = least(strlen(given), PATH_MAX - 1);
    while (length > 1 && given[length - 1] == '/')
        length--;
    snprintf(copy, sizeof copy, "%.*s", (int)length, given);
    struct stat status;
    if (lstat(copy, &status) < 0 || (!S_ISLNK(status.st_mode) && !realpath(copy, path)))
        return fail(fault, -ENOENT, "cannot use %s: %s", given, strerror(errno));
    if (!S_ISLNK(status.st_mode))
        return 0;
    const char *name = basename(copy);
    char above[PATH_MAX + 1];
    snprintf(above, sizeof above, "%.*s.", (int)(name - copy), copy);
    if (!realpath(above, parent) || snprintf(path, PATH_MAX, "%s/%s", parent, name) >= PATH_MAX)
        return fail(fault, -ENOENT, "cannot use %s: %s", given, strerror(errno));
    return 0;
}

int locate_last_link(const char *given, char link[PATH_MAX], struct fault *fault)
{
    TRY(locate(given, link, fault));
    for (unsigned followed = 0; followed < LINKS_MAX; followed++) {
        char target[PATH_MAX] = "", joined[2 * PATH_MAX], next[PATH_MAX];
        struct stat status;
        struct mount_entry mount;
        if (readlink(link, target, sizeof target - 1) < 0)
            break;
        snprintf(joined, sizeof joined, "%.*s%s",
                 target[0] == '/' ? 0 : (int)(basename(link) - link), link, target);
        if (locate(joined, next, NULL) < 0 || mount_table_find_holder(next, &mount) == 0 ||
            lstat(next, &status) < 0 || !S_ISLNK(status.st_mode))
            break;
        memcpy(link, next, PATH_MAX);
    }
    return 0;
}

int refuse_if_in_use(const char *directory, struct fault *fault)
{
    char users[512];
    if (processes_using(directory, false, users, sizeof users))
        return fail(fault, -EBUSY, "%s is in use by %s; quit the game first", directory, users);
    return 0;
}

/* A working directory stays where it was, and a game that saves by relative paths saves there. */
bool warn_of_stragglers(const char *old, const char *directory)
{
    char users[512];
    AUTO_FREE char *working = getcwd(NULL, 0);
    bool others = processes_using(old, true, users, sizeof users);
    bool any = others || (working && path_is_within(working, old));
    if (any)
        complain("%s is still the working directory of %s, and what is saved there stays there; "
                 "restart a game, or cd to %s again",
                 old, others ? users : "your shell", directory);
    return any;
}

int open_parent(const char *path)
{
    char parent[PATH_MAX];
    snprintf(parent, sizeof parent, "%.*s", (int)(basename(path) - path), path);
    return open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

int link_to_save(const char *link, const char *save, struct fault *fault)
{
    char parent[PATH_MAX];
    snprintf(parent, sizeof parent, "%.*s", (int)(basename(link) - link), link);
    TRY(make_directories(parent, fault));
    struct stat status;
    if (lstat(link, &status) == 0 && S_ISLNK(status.st_mode))
        unlink(link);
    if (symlink(save, link) < 0)
        return fail(fault, -EIO, "cannot make %s: %s", link, strerror(errno));
    AUTO_CLOSE int descriptor = open_parent(link);
    fsync(descriptor);
    return 0;
}

int exchange_names(const char *path, const char *other, struct fault *fault)
{
    char aside[LONG_PATH + 8];
    snprintf(aside, sizeof aside, "%s.swap", other);
    if (renameat2(AT_FDCWD, other, AT_FDCWD, path, RENAME_EXCHANGE) < 0 &&
        (errno != EINVAL || rename(path, aside) < 0 || rename(other, path) < 0 ||
         rename(aside, other) < 0))
        return fail(fault, -EIO, "cannot replace %s: %s", path, strerror(errno));
    AUTO_CLOSE int parent = open_parent(path);
    fsync(parent);
    return 0;
}

static int find_marker(const char *path, char directory[PATH_MAX], char marker[LONG_PATH])
{
    TRY(default_path("played", directory, NULL));
    snprintf(marker, LONG_PATH, "%s/%016llx", directory,
             (unsigned long long)hash_short(view_of_string(path), 0));
    return 0;
}

void played_path_remember(const char *path)
{
    char directory[PATH_MAX], marker[LONG_PATH];
    if (find_marker(path, directory, marker) == 0 && make_directories(directory, NULL) == 0)
        mknod(marker, S_IFREG | 0600, 0);
}

bool played_path_is_known(const char *path)
{
    char directory[PATH_MAX], marker[LONG_PATH];
    return find_marker(path, directory, marker) == 0 && access(marker, F_OK) == 0;
}
