#include "core/base/path.h"

#include <stdio.h>
#include <string.h>

#include "core/base/bytes.h"

static int join_name(char *joined, const char *name, size_t length)
{
    size_t used = strlen(joined);
    if (length == 0 || (length == 1 && name[0] == '.'))
        return 0;
    if (length == 2 && name[0] == '.' && name[1] == '.') {
        char *slash = strrchr(joined, '/');
        char *end = slash ? slash : joined;
        *end = '\0';
        return used ? 0 : -EXDEV;
    }
    if (length > NAME_MAX || used + length + 2 > PATH_MAX)
        return -ENAMETOOLONG;
    snprintf(joined + used, PATH_MAX - used, "%s%.*s", used ? "/" : "", (int)length, name);
    return 0;
}

int path_descend(char *joined, const char *path, struct fault *fault)
{
    if (path[0] == '/')
        joined[0] = '\0';
    for (const char *rest = path; *rest; rest += strspn(rest, "/")) {
        size_t length = strcspn(rest, "/");
        int error = join_name(joined, rest, length);
        if (error == -EXDEV)
            return fail(fault, error, "'%s' leads out of the store", path);
        if (error < 0)
            return fail(fault, error, "'%.300s' is too long; a name has at most %d bytes", path,
                        NAME_MAX);
        rest += length;
    }
    return 0;
}
