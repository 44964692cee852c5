#include "fs/text/globs.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "core/base/bytes.h"

enum reach globs_reach(const struct texts *globs, const char *path, unsigned flags)
{
    enum reach best = globs->count ? REACH_NONE : REACH_INSIDE;
    for (size_t i = 0; i < globs->count && best != REACH_INSIDE; i++)
        best = (enum reach)greatest(best, glob_reach(globs->items[i], path, flags));
    return best;
}

bool globs_match(const struct texts *globs, const char *path, unsigned flags)
{
    return globs->count && globs_reach(globs, path, flags) == REACH_INSIDE;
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

/* Gives the plain name that one part of a glob stands for. Returns false if it is a wildcard. */
typedef bool part_reader(const char *directory, const char *part, char name[PATH_MAX]);

static bool read_quoted(const char *directory, const char *part, char name[PATH_MAX])
{
    (void)directory;
    return glob_unquote(part, name);
}

static bool read_typed(const char *directory, const char *part, char name[PATH_MAX])
{
    char path[PATH_MAX];
    struct stat status;
    bool exists =
        directory[0] == '/' && path_join(path, directory, part) == 0 && lstat(path, &status) == 0;
    if (!exists && glob_unquote(part, name))
        return true;
    snprintf(name, PATH_MAX, "%s", part);
    return exists || !strpbrk(part, "*?");
}

static int split(const char *whole, part_reader *is_plain, char start[PATH_MAX],
                 char rest[PATH_MAX])
{
    snprintf(start, PATH_MAX, "%s", whole[0] == '/' ? "/" : "");
    const char *left = whole + strspn(whole, "/");
    while (*left) {
        char part[GLOB_PART_SIZE];
        char name[PATH_MAX];
        char longer[PATH_MAX];
        const char *after = glob_take_part(left, part);
        if (strcspn(left, "/") >= GLOB_PART_SIZE)
            return -ENAMETOOLONG;
        if (!is_plain(start, part, name))
            break;
        TRY(path_join(longer, start, name));
        memcpy(start, longer, PATH_MAX);
        left = after;
    }
    return path_join(rest, "", left);
}

int glob_split(const char *glob, char start[PATH_MAX], char rest[PATH_MAX])
{
    return split(glob, read_quoted, start, rest);
}

int glob_split_typed(const char *typed, char start[PATH_MAX], char rest[PATH_MAX])
{
    return split(typed, read_typed, start, rest);
}

int glob_join(char glob[PATH_MAX], const char *start, const char *rest)
{
    char quoted[PATH_MAX];
    TRY(glob_quote(start, quoted));
    return path_join(glob, quoted, rest);
}

bool glob_climbs(const char *glob)
{
    for (char name[GLOB_PART_SIZE]; *glob;) {
        glob = glob_take_part(glob, name);
        if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
            return true;
    }
    return false;
}

bool glob_below(const char *glob, const char *directory, unsigned flags, char rest[PATH_MAX])
{
    while (*glob && *directory) {
        char pattern[GLOB_PART_SIZE];
        char name[GLOB_PART_SIZE];
        const char *glob_rest = glob_take_part(glob, pattern);
        if (strcmp(pattern, "**") == 0)
            break;
        directory = glob_take_part(directory, name);
        if (!glob_matches_name(pattern, name, flags))
            return false;
        glob = glob_rest;
    }
    return path_join(rest, "", glob) == 0;
}
