/* init, mount and unmount. */
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "core/store.h"
#include "fs/cli/default_store.h"
#include "fs/cli/terminal.h"
#include "fs/daemon/daemon.h"

int command_init(struct invocation *invocation)
{
    const char *store = invocation->operands[0];
    char path[PATH_MAX];
    size_t existing;
    bool is_resolved = path_resolve(store, path, &existing) == 0;
    /* The store makes its own directory, but none above it. */
    if (is_resolved && path[existing] && strchr(path + existing + 1, '/'))
        TRY(make_directories(path, &invocation->fault));
    TRY(store_create(store, &invocation->fault));
    if (invocation->flags[FLAG_JSON]) {
        AUTO_JSON json_t *result =
            json_pack("{so si}", "store", json_text(path), "format", STORE_FORMAT);
        print_json(result);
    } else {
        say("Made an empty store in %s", store);
    }
    return 0;
}

/* mount(8) hands this to its helper. The kernel's flag alone would not stop the daemon. */
static bool asks_to_remount(const char *options)
{
    return options && fnmatch("?(*,)remount?(,*)", options, FNM_EXTMATCH) == 0;
}

int command_mount(struct invocation *invocation)
{
    if (asks_to_remount(invocation->options))
        return fail(&invocation->fault, -ENOTSUP,
                    "a mount's options cannot change while it is up; run 'tractfs unmount %s', "
                    "and mount it again with the new options, such as -o ro",
                    invocation->operands[1]);
    /* What is given now comes last, and so wins. */
    char kept[KEPT_OPTIONS_MAX] = "";
    AUTO_FREE char *options = NULL;
    if (is_default_store(invocation->operands[0]))
        TRY(kept_options_read(kept, &invocation->fault));
    if (asprintf(&options, "%s,%s", kept, invocation->options ? invocation->options : "") < 0)
        out_of_memory();
    int error = daemon_mount(invocation->operands[0], invocation->operands[1], options,
                             invocation->flags[FLAG_FOREGROUND], &invocation->fault);
    return error == -EINVAL ? -EUSAGE : error;
}

int command_unmount(struct invocation *invocation)
{
    if (invocation->flags[FLAG_WAIT])
        return daemon_unmount_after_games(invocation->operands[0], &invocation->fault);
    return daemon_unmount(invocation->operands[0], &invocation->fault);
}
