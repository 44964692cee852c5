/* The commands for remotes, and what other commands use of them. */
#ifndef TRACTFS_SYNCING_H
#define TRACTFS_SYNCING_H

#include "fs/commands/exchange.h"

typedef void line_printer(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* syncing.c */

/* The results of the two transfers. That of the pull also has the store's "conflicts". */
struct synced {
    json_t *pulled, *pushed;
};

void synced_free(struct synced *synced);

/* The remote that the store remembers, which the caller frees; NULL if there is none. */
int sync_find_remembered(struct exchange *exchange, char **remote, struct fault *fault);
/* Opens the exchange, and pushes. */
int sync_push(struct exchange *exchange, const char *remote, json_t **result, struct fault *fault);
/* Opens the exchange, pulls and pushes. A pull that fails is no reason to leave this machine's
 * progress unsent, so it pushes even then. */
int sync_both_ways(struct exchange *exchange, const char *remote, struct synced *synced,
                   struct fault *fault);
/* A line for each save that has moved, or has been held back. */
void sync_print_moved(const json_t *result, bool is_push, line_printer *print);

/* daemon_sync.c */

int sync_for_daemon(const char *store, bool pulls, struct fault *fault);

/* conflict_notices.c */

void conflicts_notify(const struct site *site, const json_t *conflicts);
/* After these, another conflict of the save raises another notification. The second is for the
 * result of a pull, with its "conflicts". */
void conflict_note_over(const struct site *site, const char *save);
void conflicts_note_ended(const struct site *site, const json_t *result);

/* pushing.c */

command_function command_forget_remote;

/* remote_commands.c */

/* Whether the operand leads to a store, a mount or a tracked save. */
bool names_store(const char *operand);
/* Whether the operand of `list` or `check` is a remote, and no store or mount. */
bool names_remote(const char *operand);
/* Whether it can be read as REMOTE/SAVE, and then the two. To rclone the whole is a remote too. */
bool may_name_remote_save(const char *operand, char remote[PATH_MAX], const char **save);
/* exchange_open, but -ENOENT if it has no objects. */
int open_used_remote(struct exchange *exchange, const char *remote, struct fault *fault);
void ignored_objects_print(const struct name_list *ignored);
command_function command_list_remote, command_check_remote;

/* sync_play.c */

/* From here until this process ends, no other pulls into a save that is given to the next call. */
void sync_begin_play(void);
/* Syncs the save at this path, before a game or after it. Does nothing unless `sync` has
 * remembered a remote for its store. It warns of any failure, and gives up on a remote that has
 * stalled for a few seconds; then it returns false. Call it with no thread running and no unmounted
 * store open. */
bool sync_around_play(const char *path, bool before);

/* sync_reports.c */

/* Adds the store's "conflicts" to the result of a pull. */
int sync_add_conflicts(struct site *site, json_t *result);

/* Of what remotes_status gives. Prints nothing for NULL or null. */
void sync_status_print(const json_t *sync);

void conflicts_print(const json_t *conflicts, line_printer *print);
/* A line for one save of a push's or a pull's result, and for each. */
void outcome_print(const json_t *save, bool pushed, line_printer *print);
void outcomes_print(const json_t *result, bool pushed);
/* A line if the pull changed any settings of that save. */
void pulled_settings_print(const json_t *save, line_printer *print);
/* Complains of what a pull had to leave out, and returns the exit status. */
int pull_status(const json_t *result);

#endif
