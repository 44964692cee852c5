/* One run of an operation, and the pieces that operations share.
 *
 * To add an operation, write a function that takes a call, declare it at the end of this file, and
 * give it a row in the table in operations.c. By the time that it runs, `target` has been parsed
 * from the request's "path" and "at", has the shape that the row asks for, and is the caller's. */
#ifndef TRACTFS_CALL_H
#define TRACTFS_CALL_H

#include "fs/control/operations.h"
#include "fs/control/target.h"
#include "fs/text/json_text.h"

struct call {
    struct operation_context *context;
    struct store *store;
    json_t *request;
    struct target target;
    json_t *result;
    struct tracking *tracking; /* while it saves or loads a tracked save; else NULL */
    bool needs_difference;     /* then a load that would change no plain file gives -EALREADY */
    struct fault *fault;
};

/* What a target may be; these combine. */
enum {
    TARGET_TOP = 1 << 0,
    TARGET_SAVE = 1 << 1,
    TARGET_CHECKPOINT = 1 << 2,
    TARGET_CHECKPOINTS_DIRECTORY = 1 << 3,
    TARGET_INSIDE = 1 << 4, /* a path in the save or checkpoint */
    TARGET_ANY = (1 << 5) - 1
};

enum audience {
    PRIVILEGED, /* root, and the user who runs the daemon */
    SAVE_OWNER, /* also the owner of the target's save; the operation guards the top itself */
    ANYONE      /* the operation makes its own checks */
};

enum length {
    BRIEF,
    LONG_IF_TRACKED, /* it copies plain files, if the request says that the store has tracked saves
                      */
    LONG             /* it reports progress, and can be cancelled */
};

struct operation {
    const char *name;
    int (*run)(struct call *call);
    unsigned shapes; /* TARGET_ flags */
    enum audience audience;
    enum length length;
};

/* Families of operations that have tables of their own. Each ends in a zeroed item. */
extern const struct operation transfer_operations[];

/* Parses the request's path under `key`, and checks its shape. */
int call_target(struct call *call, const char *key, unsigned shapes, struct target *target);
/* If the request has a time under `key`, points the target at the checkpoint of that time. */
int call_time(struct call *call, const char *key, struct target *target);
/* Leaves the name empty if the request has none. */
int call_name(struct call *call, const char *key, struct name *name);
bool call_flag(const struct call *call, const char *key);

/* Takes the result, which is NULL if building it ran out of memory. */
int call_answer(struct call *call, json_t *result);
/* Adds to an array in the same way. */
int call_append(struct call *call, json_t *array, json_t *item);

/* -ENOENT if no save, or no removed save, has the name. */
int call_find_save(struct call *call, const char *name, bool removed, struct save_info *info);
/* Returns `error`. If that is -ENOENT because the target's save or checkpoint does not exist, the
 * fault then says so, and offers the nearest name. */
int call_explain_missing(struct call *call, const struct target *target, int error);

/* Brings into the store what programs have written to the save through mappings. */
void call_drain(struct call *call, const char *save);

/* Lets the closes that programs have already made reach the store. */
void call_await_closes(struct call *call);
/* Loads with these LOAD_ flags, and answers as the operation `load` does. */
int call_load(struct call *call, const struct state *state, unsigned flags);

/* Stops tracking the target's save, which is tracked, and answers as `untrack` does. */
int call_untrack(struct call *call);

/* These give NULL if there is no memory. An empty name is null. */
json_t *json_name(const struct name *name);
json_t *json_checkpoint(const struct checkpoint_info *checkpoint);
/* Null for a path that does not exist. */
json_t *json_path_info(const struct path_info *info);
json_t *json_difference(const struct difference *difference, const struct state *after);

int operation_save(struct call *call);
int operation_load(struct call *call);
int operation_back(struct call *call);
int operation_timeline(struct call *call);
int operation_undo(struct call *call);
int operation_forget(struct call *call);
int operation_fork(struct call *call);
int operation_remove(struct call *call);
int operation_undelete(struct call *call);
int operation_pin(struct call *call);
int operation_freeze(struct call *call);
int operation_thaw(struct call *call);
int operation_list(struct call *call);
int operation_log(struct call *call);
int operation_status(struct call *call);
int operation_diff(struct call *call);
int operation_reclaim(struct call *call);
int operation_config(struct call *call);
int operation_stats(struct call *call);
int operation_check(struct call *call);
int operation_usage(struct call *call);
int operation_extract(struct call *call);
int operation_map(struct call *call);

#endif
