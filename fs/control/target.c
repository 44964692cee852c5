#include "fs/control/target.h"

#include <stdio.h>
#include <string.h>

#include "core/files.h"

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

int target_join(char *joined, const char *path, struct fault *fault)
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

/* Moves the first name of a joined path into `name`, and returns the remainder. */
static const char *take_name(const char *path, struct name *name)
{
    size_t length = strcspn(path, "/");
    snprintf(name->text, sizeof name->text, "%.*s", (int)length, path);
    return path[length] == '/' ? path + length + 1 : path + length;
}

int target_parse(const char *at, const char *path, struct target *target, struct fault *fault)
{
    char joined[PATH_MAX] = "";
    TRY(target_join(joined, at, fault));
    TRY(target_join(joined, path, fault));

    *target = (struct target){0};
    const char *rest = take_name(joined, &target->save);
    struct name second;
    const char *after_second = take_name(rest, &second);
    if (strcmp(second.text, CHECKPOINTS_NAME) == 0) {
        rest = take_name(after_second, &target->checkpoint);
        target->checkpoints_directory = !target->checkpoint.text[0];
    }
    snprintf(target->path, sizeof target->path, "%s", rest);
    return 0;
}

struct state target_state(const struct target *target)
{
    return (struct state){target->save.text, name_or_null(&target->checkpoint),
                          target->path[0] ? target->path : NULL};
}

int name_set(struct name *name, const char *text, struct fault *fault)
{
    if (!text[0])
        return fail(fault, -EINVAL, "a name cannot be empty");
    if (strlen(text) > NAME_MAX)
        return fail(fault, -ENAMETOOLONG, "'%.40s...' is too long; a name has at most %d bytes",
                    text, NAME_MAX);
    snprintf(name->text, sizeof name->text, "%s", text);
    return 0;
}
