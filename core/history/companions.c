#include "core/file_roles.h"

#include <stdio.h>
#include <string.h>

#include "core/base/bytes.h"

static const char *const suffixes[] = {"", "-journal", "-wal", "-shm"};

/* The length of the path without a companion's suffix. A name that is only a suffix has none. */
static size_t database_length(const char *path)
{
    const char *dash = strrchr(path, '-');
    if (dash && dash > path && dash[-1] != '/')
        for (size_t i = 0; i < COUNT_OF(suffixes); i++)
            if (strcmp(dash, suffixes[i]) == 0)
                return (size_t)(dash - path);
    return strlen(path);
}

bool path_goes_with(const char *path, const char *other)
{
    size_t length = database_length(path);
    return length == database_length(other) && memcmp(path, other, length) == 0;
}

bool path_is_journal(const char *path)
{
    return path[database_length(path)] != '\0';
}

bool path_next_companion(const char *path, size_t *next, char companion[PATH_MAX])
{
    size_t length = database_length(path);
    while (length && *next < COUNT_OF(suffixes)) {
        int size = snprintf(companion, PATH_MAX, "%.*s%s", (int)length, path, suffixes[(*next)++]);
        const char *slash = strrchr(companion, '/');
        bool is_legal = size < PATH_MAX && strlen(slash ? slash + 1 : companion) <= NAME_MAX;
        if (is_legal && strcmp(companion, path) != 0)
            return true;
    }
    return false;
}
