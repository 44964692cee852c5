/* Hooks: the settings that are shell commands, and running them.
 *
 * A store can come from anyone, so it holds only a random id for each. The command is in a file of
 * the user who runs the store, with the store's path. So no other user, machine or copy of the
 * store has it. */
#ifndef TRACTFS_HOOKS_H
#define TRACTFS_HOOKS_H

#include "core/saves.h"
#include "fs/control/operations.h"
#include "fs/text/texts.h"

#define HOOK_SIZE_MAX 4000
/* A hook finds the name of its setting here. */
#define HOOK_VARIABLE "TRACTFS_HOOK"

#define HOOK_IS_FOREIGN                                                                            \
    "it was set by another user, on another machine or for another copy of the store"

/* After the name of a hook's file, for one in which its user remembers something. */
#define HOOK_STATE_SUFFIX ".state"

enum hook_state {
    HOOK_NONE,
    HOOK_READY,
    HOOK_FOREIGN /* the store has an id for it, and this user no command */
};

struct hook {
    enum hook_state state;
    const char *setting;
    char command[HOOK_SIZE_MAX + 1];
    char path[PATH_MAX]; /* of its file */
    char store[PATH_MAX];
    int64_t time_limit; /* or NEVER */
};

/* The save's own, or else the store's. A NULL save is the store. */
void hook_find(const struct operation_context *context, const char *save, const char *setting,
               struct hook *hook);
/* A NULL command unsets it. "" gives a save none, whatever the store has. */
int hook_set(const struct operation_context *context, const char *save, const char *setting,
             const char *command, struct fault *fault);

/* hook_running.c */

/* Appends NAME=VALUE. A NULL value is "". */
int hook_add_variable(struct texts *variables, const char *name, const char *value);

/* Starts a process that runs the hook if this one dies, once every holder of `lifeline` has ended.
 * Zeroed has not been started. */
struct hook_guard {
    pid_t pid;
    int lifeline;
};

int hook_guard_start(struct hook_guard *guard, const struct hook *hook,
                     const struct texts *variables);
void hook_guard_dismiss(struct hook_guard *guard);

/* Runs it with /bin/sh, and waits. If it fails or passes its time limit that is -ECOMM, and the
 * fault ends with the last line that it printed. It holds the guard's lifeline; the guard and the
 * progress may be NULL. */
int hook_run(const struct hook *hook, const struct texts *variables, const struct hook_guard *guard,
             struct progress *progress, struct fault *fault);

#endif
