#include "fs/control/target.h"

#include <stdio.h>
#include <string.h>

#include "core/files.h"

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
    TRY(path_descend(joined, at, fault));
    TRY(path_descend(joined, path, fault));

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
