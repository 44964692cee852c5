#include "core/base/glob.h"

#include <stdio.h>
#include <string.h>

bool glob_matches_name(const char *glob, const char *name, unsigned flags)
{
    return os_glob_matches(glob, name, flags & MATCH_ANY_CASE);
}

const char *glob_take_part(const char *path, char part[GLOB_PART_SIZE])
{
    size_t length = strcspn(path, "/");
    snprintf(part, GLOB_PART_SIZE, "%.*s", (int)length, path);
    return path + length + strspn(path + length, "/");
}

/* As a * is matched within a name: after a mismatch, only the latest ** takes one name more. */
enum reach glob_reach(const char *glob, const char *path, unsigned flags)
{
    const char *retry_glob = NULL;
    const char *retry_path = NULL;
    while (*glob) {
        char pattern[GLOB_PART_SIZE];
        char name[GLOB_PART_SIZE];
        const char *glob_rest = glob_take_part(glob, pattern);
        if (flags & MATCH_ANY_DEPTH && strcmp(pattern, "**") == 0) {
            glob = retry_glob = glob_rest;
            retry_path = path;
            continue;
        }
        if (!*path)
            return REACH_ON_THE_WAY;
        const char *path_rest = glob_take_part(path, name);
        if (glob_matches_name(pattern, name, flags)) {
            glob = glob_rest;
            path = path_rest;
        } else if (retry_glob) {
            glob = retry_glob;
            path = retry_path = glob_take_part(retry_path, name);
        } else {
            return REACH_NONE;
        }
    }
    return REACH_INSIDE;
}
