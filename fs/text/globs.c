#include "fs/text/globs.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "core/base/bytes.h"

enum reach globs_reach(const struct texts *globs, const char *path)
{
    enum reach best = globs->count ? REACH_NONE : REACH_INSIDE;
    for (size_t i = 0; i < globs->count && best != REACH_INSIDE; i++)
        best = (enum reach)greatest(best, glob_reach(globs->items[i], path, MATCH_ANY_DEPTH));
    return best;
}

int glob_quote(const char *path, char glob[PATH_MAX])
{
    size_t used = 0;
    for (; *path; path++) {
        if (used + 3 > PATH_MAX)
            return -ENAMETOOLONG;
        if (strchr("*?[\\", *path))
            glob[used++] = '\\';
        glob[used++] = *path;
    }
    glob[used] = '\0';
    return 0;
}

bool glob_unquote(const char *glob, char path[PATH_MAX])
{
    size_t used = 0;
    for (; *glob && used + 1 < PATH_MAX; glob++) {
        if (*glob == '*' || *glob == '?' || (*glob == '[' && strchr(glob, ']')))
            return false;
        if (*glob == '\\' && glob[1])
            glob++;
        path[used++] = *glob;
    }
    path[used] = '\0';
    return true;
}

int glob_split(const char *whole, char base[PATH_MAX], char glob[PATH_MAX])
{
    snprintf(base, PATH_MAX, "/");
    const char *rest = whole + strspn(whole, "/");
    while (*rest) {
        char part[GLOB_PART_SIZE];
        char name[PATH_MAX];
        char longer[PATH_MAX];
        struct stat status;
        const char *after = glob_take_part(rest, part);
        if (strcspn(rest, "/") >= GLOB_PART_SIZE)
            return -ENAMETOOLONG;
        TRY(path_join(longer, base, part));
        if (lstat(longer, &status) < 0) {
            if (!glob_unquote(part, name))
                break;
            TRY(path_join(longer, base, name));
        }
        memcpy(base, longer, PATH_MAX);
        rest = after;
    }
    return path_join(glob, "", rest);
}
