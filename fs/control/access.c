#include "fs/control/access.h"

#include <stdio.h>
#include <string.h>

enum membership {
    OUTSIDER,
    MEMBER,
    UNKNOWN
};

/* A FUSE request carries only the primary group. */
static enum membership membership_of(const struct caller *caller, gid_t group)
{
    if (caller->gid == group)
        return MEMBER;
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/status", (int)caller->pid);
    FILE *status = fopen(path, "re");
    if (!status)
        return UNKNOWN;

    enum membership found = UNKNOWN;
    bool same_user = false;
    AUTO_FREE char *line = NULL;
    size_t capacity = 0;
    while (found == UNKNOWN && getline(&line, &capacity, status) > 0) {
        const char *last_field = strrchr(line, '\t');
        if (strncmp(line, "Uid:", 4) == 0 && last_field)
            same_user = strtoul(last_field, NULL, 10) == caller->uid;
        if (strncmp(line, "Groups:", 7) != 0 || !same_user)
            continue;
        found = OUTSIDER;
        for (char *rest = line + 7, *end = NULL;; rest = end) {
            unsigned long id = strtoul(rest, &end, 10);
            if (end == rest)
                break;
            if (id == group)
                found = MEMBER;
        }
    }
    fclose(status);
    return found;
}

/* An owner passes, since an owner can change the mode. */
static bool permits(const struct caller *caller, const struct stat *status, int wanted)
{
    bool to_group = (int)(status->st_mode >> 3 & wanted) == wanted;
    bool to_others = (int)(status->st_mode & wanted) == wanted;
    if (status->st_uid == caller->uid)
        return true;
    if (to_group == to_others)
        return to_group;
    return membership_of(caller, status->st_gid) == (to_group ? MEMBER : OUTSIDER);
}

bool access_owns(const struct call *call, uid_t owner)
{
    return call->context->privileged || call->context->caller.uid == owner;
}

int access_require_privilege(struct call *call, const char *operation)
{
    if (call->context->privileged)
        return 0;
    return fail(call->fault, -EACCES,
                "permission denied: only root and the user who mounted the store may run '%s'",
                operation);
}

int access_require_top(struct call *call, int wanted)
{
    struct stat top;
    if (call->context->privileged)
        return 0;
    if (call->context->only_save)
        return fail(call->fault, -EACCES, "permission denied: this mount shows only one save");
    TRY(node_stat(call->store, node_top(call->store), &top));
    if (permits(&call->context->caller, &top, wanted))
        return 0;
    return fail(call->fault, -EACCES,
                "permission denied: you may not %s the top directory of the mount",
                wanted & W_OK ? "write to" : "read");
}

int access_require_owner(struct call *call, const char *save)
{
    const char *only_save = call->context->only_save;
    if (call->context->privileged)
        return 0;
    if (!only_save || strcmp(only_save, save) != 0)
        TRY(access_require_top(call, X_OK));
    struct found found;
    TRY(node_lookup(call->store, node_top(call->store), save, &found));
    node_forget(call->store, found.node, 1);
    if (access_owns(call, found.status.st_uid))
        return 0;
    return fail(call->fault, -EACCES, "permission denied: the save '%s' belongs to another user",
                save);
}

/* The end of a path, as far as it exists. */
struct path_end {
    struct stat parent, last;
    bool exists; /* else `last` is the nearest ancestor that does */
};

/* Fails unless the caller can list each directory that the path passes through. */
static int walk(struct call *call, const struct state *state, const char *below,
                struct path_end *end)
{
    AUTO_FREE char *path = NULL;
    if (asprintf(&path, "%s/%s/%s/%s", state->checkpoint ? CHECKPOINTS_NAME : "",
                 state->checkpoint ? state->checkpoint : "", state->path ? state->path : "",
                 below) < 0) {
        path = NULL;
        return -ENOMEM;
    }
    struct found here;
    TRY(node_lookup(call->store, node_top(call->store), state->save, &here));
    end->parent = here.status;

    int error = 0;
    char *rest = NULL;
    for (char *name = strtok_r(path, "/", &rest); name; name = strtok_r(NULL, "/", &rest)) {
        struct found next;
        if (!S_ISDIR(here.status.st_mode))
            error = -ENOENT;
        else if (!permits(&call->context->caller, &here.status, R_OK | X_OK))
            error = -EACCES;
        else
            error = node_lookup(call->store, here.node, name, &next);
        if (error < 0)
            break;
        node_forget(call->store, here.node, 1);
        end->parent = here.status;
        here = next;
    }
    node_forget(call->store, here.node, 1);
    end->last = here.status;
    end->exists = error == 0;
    return error == -ENOENT ? 0 : error;
}

bool access_may_read(struct call *call, const struct state *state, const char *below)
{
    struct path_end end;
    if (call->context->privileged)
        return true;
    if (walk(call, state, below, &end) < 0)
        return false;
    return !end.exists || permits(&call->context->caller, &end.last,
                                  S_ISDIR(end.last.st_mode) ? R_OK | X_OK : R_OK);
}

int access_require_read(struct call *call, const struct state *state)
{
    if (access_may_read(call, state, ""))
        return 0;
    return fail(call->fault, -EACCES, "permission denied: you may not read '%s' in %s '%s'",
                state->path ? state->path : ".", state->checkpoint ? "the checkpoint" : "the save",
                state->checkpoint ? state->checkpoint : state->save);
}

static bool may_rearrange(const struct caller *caller, const struct stat *directory)
{
    return directory->st_uid == caller->uid ||
           (!(directory->st_mode & S_ISVTX) && permits(caller, directory, W_OK | X_OK));
}

struct load_check {
    struct call *call;
    struct state next;
};

static int check_change(void *context, const struct difference *difference)
{
    struct load_check *check = context;
    const struct caller *caller = &check->call->context->caller;
    struct path_end end;
    TRY(walk(check->call, &check->next, difference->path, &end));
    bool is_directory = S_ISDIR(end.last.st_mode);
    if (is_directory && !may_rearrange(caller, &end.last))
        return -EACCES;
    return (is_directory && !end.exists) || may_rearrange(caller, &end.parent) ? 0 : -EACCES;
}

int access_require_load(struct call *call, const struct load *load)
{
    if (call->context->privileged)
        return 0;
    for (size_t i = 0; i < greatest(load->paths.count, 1); i++) {
        const char *path = load->paths.count ? load->paths.items[i] : NULL;
        TRY(access_require_read(call, &(struct state){load->save, load->checkpoint, path}));
        TRY(access_require_read(call, &(struct state){load->save, NULL, path}));
    }
    struct load_check check = {call, {load->save, NULL, NULL}};
    int error = save_preview_load(call->store, load, check_change, &check, &(struct loaded){0},
                                  NULL, call->fault);
    if (error == -EACCES)
        return fail(call->fault, error,
                    "permission denied: that would change another user's directory in the save "
                    "'%s'; load your own files one by one",
                    load->save);
    return error;
}
