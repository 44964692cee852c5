/* Other programs: running them, and knowing what runs. */
#ifndef TRACTFS_PROCESSES_H
#define TRACTFS_PROCESSES_H

#include <linux/limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "core/base/fault.h"

/* Exit statuses, as the shells give them. */
#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127
#define EXIT_BY_SIGNAL 128 /* and the signal's number */

/* In place of a descriptor: /dev/null. */
#define NO_STREAM (-1)

/* What a program's signals start as. */
enum start_signals {
    SIGNALS_RESET,     /* none is blocked, and SIGPIPE is not ignored */
    SIGNALS_UNBLOCKED, /* none is blocked */
    SIGNALS_INHERITED
};

/* All but the arguments may be left zero. */
struct process_setup {
    const char *const *arguments;
    const char *program; /* if it is not the first argument */
    char **environment;  /* if it is not this process's */
    const int *streams;  /* its input, output and errors, if they are not this process's */
    enum start_signals signals;
    bool is_detached; /* it gets a process group of its own, and no descriptor but those three */
};

/* Starts a program from PATH, never through a shell. */
int process_start(const struct process_setup *setup, pid_t *pid);
/* The exit status, or 128 and the signal that ended it. */
int process_wait(pid_t pid);
/* The same, from a status that waitpid gave. */
int exit_status_of(int wait_status);
/* Gives the exit status, and leaves the last line that the program printed in the fault. */
int process_run(const char *const *arguments, struct fault *fault);
/* Gives the exit status of a detached program. At the steady time `deadline` it kills the program's
 * group, and gives -ETIMEDOUT. */
int process_run_until(const struct process_setup *setup, int64_t deadline);

/* The absolute path of the file that this program runs from. */
int own_program(char path[PATH_MAX], struct fault *fault);
/* Whether that file has been deleted since, as an upgrade does. */
bool own_program_was_replaced(void);

#define PROC_PATH_SIZE 64

struct process_ids {
    pid_t *items;
    size_t count;
};

/* Lists every process but this one. Returns whether /proc could be listed. */
int process_ids_list(struct process_ids *ids);
/* Whether it runs from the same file as this one. */
bool process_runs_own_program(long pid);

/* Gives the start of the file /proc/PID/NAME. False, and "", if it cannot be read. */
bool process_read(long pid, const char *name, char *text, size_t size);

/* The fields of /proc/PID/stat, as proc(5) numbers them. */
enum stat_field {
    STAT_NAME = 2,
    STAT_PARENT = 4,
    STAT_SESSION = 6,
    STAT_FLAGS = 9,
    STAT_CHILDREN_USER_TICKS = 16,
    STAT_CHILDREN_SYSTEM_TICKS = 17,
    STAT_THREADS = 20,
    STAT_EXIT_CODE = 52
};

/* A number in the text of that file, or 0 if it has no such field. */
long long process_stat_field(const char *text, enum stat_field number);

/* Whether the thread is closing its files because a signal or a failure has ended its process. It
 * is safe to ask while the thread waits for this process. */
bool thread_is_dying(long thread);

/* Empty if the process has gone. */
struct process_name {
    char text[32];
};
struct process_name process_name(long pid);

/* Which saves have a game running under `tractfs run`. Most games hold no file open between saves,
 * and would write over what a pull brought.
 *
 * Each `run` keeps a lock on one byte of a file of the user's, chosen by the store and the save.
 * The kernel ends the lock however `run` ends. */

/* The name of that file, in the user's cache. */
#define PLAYING_NAME "playing"

/* It lasts until the last descriptor of that open file is closed. */
void playing_mark(int file, const char *store, const char *save);
bool playing_is_marked(const char *path, const char *store, const char *save);

/* The same for whether any game of the store is running. The first gives the descriptor that keeps
 * the mark, or a negative number. */
int playing_mark_store(const char *store);
bool playing_store_is_marked(const char *store);

#endif
