/* The -o list of a mount. A backslash makes the next character, such as a comma, literal. */
#ifndef TRACTFS_OPTIONS_H
#define TRACTFS_OPTIONS_H

#include "core/cache_policy.h"
#include "core/saves.h"

struct mount_options {
    bool allow_other, inode32, debug;
    bool fuse_optional; /* run with no mount where FUSE is absent or refused */
    bool take_over;     /* from a daemon that has the store, once no game needs that one */
    bool on_demand;     /* a command has started the daemon, and is about to use the store */
    bool no_exec, synchronous, synchronous_directories; /* flags that the kernel acts on */
    struct name save;                                   /* empty to mount them all */

    /* From here on they hold for all the mounts of a store. */
    bool read_only, show_checkpoints, prefetch;
    size_t cache;
    int64_t quiet; /* 0 takes no automatic checkpoints */
    struct juice_constants juice;
};

/* `text` may be NULL. -EINVAL for an option that is unknown or has a bad value. */
int mount_options_parse(const char *text, struct mount_options *options, struct fault *fault);
/* For a mount beside the first, from which it takes what holds for the whole store. -EINVAL also if
 * it gives any of that another value. */
int mount_options_parse_further(const char *text, const struct mount_options *first,
                                struct mount_options *options, struct fault *fault);

#endif
