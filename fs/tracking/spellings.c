#include "fs/tracking/spellings.h"

#include <fcntl.h>
#include <string.h>

#include "fs/text/letter_case.h"
#include "fs/tracking/stamps.h"

/* A FUSE filesystem may give each spelling an inode number of its own. */
static bool is_same_file(int directory, const char *name, const struct stat *file, bool by_inode)
{
    struct stat other;
    if (fstatat(directory, name, &other, AT_SYMLINK_NOFOLLOW | AT_STATX_FORCE_SYNC) < 0)
        return false;
    if (by_inode)
        return other.st_ino == file->st_ino && (S_ISDIR(other.st_mode) || other.st_nlink == 1);
    return other.st_mode == file->st_mode && other.st_size == file->st_size &&
           same_time(other.st_mtim, file->st_mtim);
}

const char *spellings_find_listed(int directory, const char *name, const struct texts *listed)
{
    struct stat file;
    if (!listed->count ||
        bsearch(&name, listed->items, listed->count, sizeof name, order_strings) ||
        fstatat(directory, name, &file, AT_SYMLINK_NOFOLLOW | AT_STATX_FORCE_SYNC) < 0)
        return NULL;
    for (size_t i = 0; i < listed->count; i++)
        if (equal_in_any_case(name, listed->items[i]) &&
            is_same_file(directory, listed->items[i], &file, false))
            return listed->items[i];
    /* ext4 folds more than case: a letter and its accent may be one character or two. */
    for (size_t i = 0; i < listed->count; i++)
        if (is_same_file(directory, listed->items[i], &file, true))
            return listed->items[i];
    return NULL;
}

void spellings_correct_path(char path[PATH_MAX])
{
    char corrected[PATH_MAX] = "/", longer[PATH_MAX];
    AUTO_FREE char *copy = strdup(path);
    bool has_changed = false;
    for (char *rest = copy, *name; (name = strsep(&rest, "/"));) {
        AUTO_TEXTS struct texts listed = {0};
        AUTO_CLOSE int directory = open(corrected, O_PATH | O_DIRECTORY | O_CLOEXEC);
        const char *found = NULL;
        if (name[0] && strcmp(name, ".") != 0 && texts_add_names(&listed, corrected) == 0) {
            texts_sort(&listed);
            found = spellings_find_listed(directory, name, &listed);
        }
        has_changed |= found != NULL;
        if (path_join(longer, corrected, found ? found : name) < 0)
            return;
        memcpy(corrected, longer, sizeof corrected);
    }
    if (has_changed)
        memcpy(path, corrected, sizeof corrected);
}

int spellings_refuse(const char *path, const char *other_name, struct fault *fault)
{
    return fail(fault, -ENOTUNIQ,
                "the save has both %s and %s beside it, which are one name on this disk, where "
                "letter case is folded; rename one on a machine that has both",
                path, other_name);
}
