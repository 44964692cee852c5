/* Other programs: running them, and finding those that use a directory. */
#ifndef TRACTFS_PROCESSES_H
#define TRACTFS_PROCESSES_H

#include <linux/limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "core/base/fault.h"

/* Starts a program from PATH, never through a shell, with default signal handling. If `errors` is
 * not negative it takes the program's output, and its input is empty. */
int process_start(const char *const *arguments, int errors, pid_t *pid);
/* The exit status, or 128 and the signal that ended it. */
int process_wait(pid_t pid);
/* Gives the exit status, and leaves the last line that the program printed in the fault. */
int process_run(const char *const *arguments, struct fault *fault);

/* The absolute path of the file that this program runs from. */
int own_program(char path[PATH_MAX], struct fault *fault);
/* Whether that file has been deleted since, as an upgrade does. */
bool own_program_was_replaced(void);

/* Empty if the process has gone. */
struct process_name {
    char text[32];
};
struct process_name process_name(long pid);

/* Describes, as "name (pid), ...", the processes that have something under the directory open, or,
 * with `working_too`, as their working directory. Returns whether there are any. */
bool processes_using(const char *directory, bool working_too, char *text, size_t size);

#endif
