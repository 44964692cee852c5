#include "fs/tracking/spellings.h"

#include <fcntl.h>
#include <locale.h>
#include <string.h>
#include <wchar.h>

#include "fs/tracking/stamps.h"

static locale_t utf8;

static void open_utf8(void)
{
    utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

bool spellings_fold_together(const char *a, const char *b)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_utf8);
    if (strcasecmp(a, b) == 0)
        return true;
    if (!utf8)
        return false;
    wchar_t wide_a[PATH_MAX];
    wchar_t wide_b[PATH_MAX];
    locale_t before = uselocale(utf8);
    bool is_text =
        mbstowcs(wide_a, a, PATH_MAX) < PATH_MAX && mbstowcs(wide_b, b, PATH_MAX) < PATH_MAX;
    uselocale(before);
    return is_text && wcscasecmp_l(wide_a, wide_b, utf8) == 0;
}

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
        if (spellings_fold_together(name, listed->items[i]) &&
            is_same_file(directory, listed->items[i], &file, false))
            return listed->items[i];
    /* ext4 folds more than case: a letter and its accent may be one character or two. */
    for (size_t i = 0; i < listed->count; i++)
        if (is_same_file(directory, listed->items[i], &file, true))
            return listed->items[i];
    return NULL;
}

int spellings_refuse(const char *path, const char *other_name, struct fault *fault)
{
    return fail(fault, -ENOTUNIQ,
                "the save has both %s and %s beside it, which are one name on this disk, where "
                "letter case is folded; rename one on a machine that has both",
                path, other_name);
}
