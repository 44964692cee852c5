#include "fs/control/protection.h"

#include <string.h>

#include "core/saves.h"

int protection_allow(const struct operation_context *context, const char *save, const char *action,
                     struct fault *fault)
{
    if (context->privileged || !setting_get(context->store, save, SETTING_PROTECT))
        return 0;
    return fail(
        fault, -EPERM,
        "the save '%s' has 'protect' on, so only root and the user who runs the store may %s", save,
        action);
}

/* Removing or renaming a save leaves its history in a tombstone, which expires. */
int protection_allow_name(const struct operation_context *context, struct node *directory,
                          const char *name)
{
    enum node_kind kind = node_kind(directory);
    if (context->privileged || (kind != NODE_TOP && kind != NODE_CHECKPOINTS))
        return 0;
    if (kind == NODE_TOP) {
        uint64_t mark;
        int64_t newest;
        bool is_save = save_mark(context->store, name, &mark, &newest) != -ENOENT;
        return is_save ? protection_allow(context, name, "", NULL) : 0;
    }
    AUTO_FREE char *path = NULL;
    TRY(node_path(context->store, directory, &path));
    return protection_allow(context, strtok_r(path, "/", &(char *){NULL}), "", NULL);
}
