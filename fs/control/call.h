/* One run of an operation, and the pieces that operations share.
 *
 * To add an operation, write a function that takes a call, declare it at the end of this file, and
 * give it a row in the table in operations.c. By the time that it runs, `target` has been parsed
 * from the request's "path" and "at", has the shape that the row asks for, and is the caller's. */
#ifndef TRACTFS_CALL_H
#define TRACTFS_CALL_H

#include "fs/control/operations.h"
#include "fs/control/protocol.h"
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

/* Parses the request's path under `key`, and checks its shape. */
int call_target(struct call *call, const char *key, unsigned shapes, struct target *target);
/* If the request has a time or {"id"} under `key`, points the target at that checkpoint. */
int call_time(struct call *call, const char *key, struct target *target);
/* Leaves the name empty if the request has none. */
int call_name(struct call *call, const char *key, struct name *name);
bool call_flag(const struct call *call, const char *key);
/* Lets the request's "name" choose the checkpoint, if its path and time have not. */
int call_choose_checkpoint(struct call *call);

/* Takes the result, which is NULL if building it ran out of memory. */
int call_answer(struct call *call, json_t *result);
/* Adds to an array in the same way. */
int call_append(struct call *call, json_t *array, json_t *item);

/* Takes the item, which is NULL if building it ran out of memory. With no stream it appends the
 * item to `array`, which is the one under `key`. */
int stream_item(struct item_stream *stream, const char *key, json_t *array, json_t *item);

/* -ENOENT if no save, or no removed save, has the name. */
int call_find_save(struct call *call, const char *name, bool removed, struct save_info *info);
/* Returns `error`. If that is -ENOENT because the target's save or checkpoint does not exist, the
 * fault then says so, and offers the nearest name. */
int call_explain_missing(struct call *call, const struct target *target, int error);

/* Brings into the store what programs have written to the save through mappings. */
void call_drain(struct call *call, const char *save);

/* Lets the closes that programs have already made reach the store. */
void call_await_closes(struct call *call);
/* close() returns before the daemon hears of it, so -EBUSY may already be untrue. */
bool call_may_retry(struct call *call, int error, unsigned attempt);

/* Stops tracking the target's save, which is tracked, and answers as `untrack` does. */
int call_untrack(struct call *call);

/* Puts the checkpoint's "note" and "machine" in the item. Each is null if there is none, and so is
 * the machine of a checkpoint that was taken here. */
int call_add_remarks(struct call *call, const char *save, int64_t sequence, json_t *item);

#define DESCENT_CHANGES 3

/* Puts in the item how the target's checkpoint with this sequence, or next for 0, came from its
 * "parent": so many "changes", their count "changed", and a "picture" among them. The count is null
 * if it is above `most`, or if the comparison fails, since a history with damage is still shown. */
int call_add_descent(struct call *call, int64_t sequence, size_t most, json_t *item);

/* False for a file manager's trash, and for the drafts of `adopt` and `track`. */
bool save_is_listed(const char *name);

/* Whether a file came, went, or got other bytes or another mode. */
bool difference_is_of_file(const struct difference *difference);
/* "added", "removed", "changed" or "attributes". */
const char *difference_kind(const struct difference *difference);

/* These give NULL if there is no memory. An empty name is null. */
json_t *json_name(const struct name *name);
/* A sequence has more digits than a number of JavaScript holds, so it is text. 0 is null. */
json_t *json_id(int64_t sequence);
json_t *json_checkpoint(const struct checkpoint_info *checkpoint);
/* Null for a path that does not exist. */
json_t *json_path_info(const struct path_info *info);
json_t *json_difference(const struct difference *difference, const struct state *after);

operation_function operation_save, operation_load, operation_forget, operation_fork,
    operation_remove, operation_undelete, operation_pin, operation_freeze, operation_thaw,
    operation_back, operation_earlier, operation_timeline, operation_marks, operation_cover,
    operation_files, operation_read, operation_undo, operation_list, operation_log,
    operation_status, operation_diff, operation_map, operation_reclaim, operation_config,
    operation_stats, operation_check, operation_usage, operation_extract, operation_round,
    operation_remote, operation_sync_status, operation_resolve, operation_idle_games,
    operation_games, operation_choose_save, operation_link, operation_keep_draft, operation_track,
    operation_untrack, operation_tracked, operation_write_out, operation_note,
    operation_import_target, operation_import_plan, operation_import;

#endif
