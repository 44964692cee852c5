#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "fs/control/hooks.h"
#include "fs/system/processes.h"

#define SHELL "/bin/sh"
#define LOOK_INTERVAL (5 * MILLISECOND)
/* Between asking a hook to end, and making it. */
#define ENDING_GRACE (2 * SECOND)
/* Of what a hook prints. */
#define TAIL_SIZE 200

int hook_add_variable(struct texts *variables, const char *name, const char *value)
{
    char entry[2 * PATH_MAX];
    snprintf(entry, sizeof entry, "%s=%s", name, value ? value : "");
    return texts_add(variables, entry);
}

/* This process's environment, in which the variables replace their namesakes. */
static int list_environment(const struct hook *hook, const struct texts *variables,
                            struct texts *all)
{
    TRY(hook_add_variable(all, HOOK_VARIABLE, hook->setting));
    TRY(hook_add_variable(all, "TRACTFS_STORE", hook->store));
    for (size_t i = 0; i < variables->count; i++)
        TRY(texts_add(all, variables->items[i]));
    size_t own = all->count;
    for (char **entry = environ; *entry; entry++) {
        bool is_replaced = false;
        for (size_t i = 0; i < own; i++)
            is_replaced |= strncmp(*entry, all->items[i], strcspn(all->items[i], "=") + 1) == 0;
        if (!is_replaced)
            TRY(texts_add(all, *entry));
    }
    return ARRAY_ADD(all, &(char *){NULL});
}

static int start_shell(const struct hook *hook, const struct texts *variables,
                       const char *const *arguments, const int streams[3], pid_t *pid)
{
    AUTO_TEXTS struct texts environment = {0};
    TRY(list_environment(hook, variables, &environment));
    /* If whoever started this process ignores it, no exit status could be had. */
    signal(SIGCHLD, SIG_DFL);
    return process_start(&(struct process_setup){.arguments = arguments,
                                                 .environment = environment.items,
                                                 .streams = streams,
                                                 .is_detached = true},
                         pid);
}

/* $1 is the command, and $2 a time limit. Each line is the process group of a hook that has
 * started, or is empty when that has ended. The input ends when the parent and its hook have gone.
 */
static const char guard_script[] = "timer=\n"
                                   "while read -r group; do\n"
                                   "    kill $timer\n"
                                   "    timer=\n"
                                   "    [ \"$group\" ] || continue\n"
                                   "    (sleep \"$2\" && kill -s KILL -- \"-$group\") &\n"
                                   "    timer=$!\n"
                                   "done\n"
                                   "kill $timer\n"
                                   "(sleep \"$2\" && kill -s KILL 0) &\n" SHELL " -c \"$1\"\n"
                                   "kill $!\n";

int hook_guard_start(struct hook_guard *guard, const struct hook *hook,
                     const struct texts *variables)
{
    char seconds[24];
    /* While the parent lives, its own limit must come first. */
    snprintf(seconds, sizeof seconds, "%lld",
             (long long)least(hook->time_limit / SECOND + 2 * ENDING_GRACE / SECOND, INT32_MAX));
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return -errno;
    /* The lifeline is a hook's standard input, where it must find nothing to wait for. */
    shutdown(ends[0], SHUT_WR);
    int error = start_shell(
        hook, variables,
        (const char *[]){SHELL, "-c", guard_script, SHELL, hook->command, seconds, NULL},
        (int[]){ends[0], NO_STREAM, NO_STREAM}, &guard->pid);
    close(ends[0]);
    guard->lifeline = ends[1];
    if (error) {
        close(ends[1]);
        guard->pid = 0;
    }
    return error;
}

void hook_guard_dismiss(struct hook_guard *guard)
{
    if (!guard->pid)
        return;
    kill(-guard->pid, SIGKILL);
    process_wait(guard->pid);
    close(guard->lifeline);
    guard->pid = 0;
}

static bool has_ended(pid_t pid)
{
    siginfo_t ended = {0};
    return waitid(P_PID, pid, &ended, WEXITED | WNOHANG | WNOWAIT) < 0 || ended.si_pid;
}

static bool ends_in_grace(pid_t pid)
{
    for (int64_t end = steady_now() + ENDING_GRACE; steady_now() < end; sleep_for(LOOK_INTERVAL))
        if (has_ended(pid))
            return true;
    return false;
}

/* Ends all that it started, too. A call on a dead network mount can outlast any signal. */
static void end_group(pid_t pid)
{
    kill(-pid, SIGTERM);
    ends_in_grace(pid);
    kill(-pid, SIGKILL);
    if (ends_in_grace(pid))
        process_wait(pid);
}

static off_t tail_start(int output)
{
    off_t size = lseek(output, 0, SEEK_END);
    return size > TAIL_SIZE ? size - TAIL_SIZE : 0;
}

/* Gives the exit status. */
static int await_hook(const struct hook *hook, pid_t pid, int output, struct progress *progress)
{
    int64_t began = steady_now();
    for (; !has_ended(pid); sleep_for(LOOK_INTERVAL)) {
        int error = progress_report(progress, hook->setting, 0, 0);
        if (!error && steady_now() - began >= hook->time_limit)
            error = -ETIMEDOUT;
        if (error) {
            end_group(pid);
            return error;
        }
        /* So that a hook which prints without end does not fill the memory. */
        fallocate(output, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, tail_start(output));
    }
    return process_wait(pid);
}

static const char *last_line(int output, char text[TAIL_SIZE + 1])
{
    ssize_t size = pread(output, text, TAIL_SIZE, tail_start(output));
    while (size > 0 && strchr(" \r\n", text[size - 1]))
        size--;
    text[size > 0 ? size : 0] = '\0';
    const char *line = strrchr(text, '\n');
    return line ? line + 1 : text;
}

/* The hook tells the guard of itself, since this process may die just after it has started one. The
 * subshell takes the SIGPIPE if the guard has gone. */
static const char guarded_script[] = "(echo $$ >&0) 2>/dev/null; exec " SHELL " -c \"$1\"";

int hook_run(const struct hook *hook, const struct texts *variables, const struct hook_guard *guard,
             struct progress *progress, struct fault *fault)
{
    pid_t pid = 0;
    int input = guard && guard->pid ? guard->lifeline : NO_STREAM;
    const char *alone[] = {SHELL, "-c", hook->command, NULL};
    const char *guarded[] = {SHELL, "-c", guarded_script, SHELL, hook->command, NULL};
    AUTO_CLOSE int output = memfd_create("a hook's output", MFD_CLOEXEC);
    int error = output < 0 ? -errno
                           : start_shell(hook, variables, input == NO_STREAM ? alone : guarded,
                                         (int[]){input, output, output}, &pid);
    if (error)
        return fail(fault, -ECOMM, "cannot start %s: %s", hook->setting, strerror(-error));
    int status = await_hook(hook, pid, output, progress);
    if (input != NO_STREAM)
        send(input, "\n", 1, MSG_NOSIGNAL);
    if (status == -ECANCELED)
        return fail(fault, status, "%s was cancelled", hook->setting);
    if (status == -ETIMEDOUT)
        return fail(fault, -ECOMM, "%s was ended at its time limit, a command-timeout of %lld s",
                    hook->setting, (long long)(hook->time_limit / SECOND));
    if (!status)
        return 0;
    char tail[TAIL_SIZE + 1];
    const char *line = last_line(output, tail);
    return fail(fault, -ECOMM, "%s failed with status %d%s%s", hook->setting, status,
                line[0] ? ": " : "", line);
}
