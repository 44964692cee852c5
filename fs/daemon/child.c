#include "fs/daemon/child.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

#include "fs/daemon/conversation.h"
#include "fs/system/processes.h"

#define LOOK_INTERVAL_MS 200

/* The daemon's environment and one more variable. The caller frees the array. */
static char **environment_with(char *variable)
{
    size_t count = 0;
    while (environ[count])
        count++;
    char **all = calloc(count + 2, sizeof *all);
    if (!all)
        return NULL;
    all[0] = variable;
    memcpy(all + 1, environ, count * sizeof *all);
    return all;
}

/* In a process group of its own, so that one signal ends its rclone too. */
static int start_child(const struct child_order *order, const char *store, int socket, pid_t *pid)
{
    char variable[NAME_MAX + PATH_MAX];
    snprintf(variable, sizeof variable, "%s=%s", order->variable, store);
    AUTO_FREE char **environment = environment_with(variable);
    if (!environment)
        return -ENOMEM;
    struct process_setup setup = {.program = "/proc/self/exe",
                                  .arguments = (const char *[]){"tractfs", order->command, NULL},
                                  .environment = environment,
                                  .streams = (int[]){socket, order->output, order->errors},
                                  .signals = SIGNALS_UNBLOCKED,
                                  .is_detached = true};
    return process_start(&setup, pid);
}

/* False if the daemon leaves first. */
static bool serve_child(struct server *server, int socket)
{
    struct caller caller = {geteuid(), getegid(), getpid()};
    AUTO(conversation_end) struct conversation conversation;
    conversation_init(&conversation, server);
    while (!server->leaving) {
        struct pollfd source = {.fd = socket, .events = POLLIN};
        if (poll(&source, 1, LOOK_INTERVAL_MS) > 0 &&
            !conversation_hear_socket(&conversation, &caller, socket))
            return true;
    }
    return false;
}

/* Takes the cause from the last line that the child printed. */
static int explain_failure(int output, struct fault *fault)
{
    char text[sizeof fault->text] = "";
    off_t size = lseek(output, 0, SEEK_END);
    off_t start = size - (off_t)least(size, sizeof text - 1);
    if (size > 1 && pread(output, text, size - start - 1, start) < 0)
        text[0] = '\0';
    const char *line = strrchr(text, '\n');
    line = line ? line + 1 : text;
    return fail(fault, -ECOMM, "%s", has_prefix(line, "tractfs: ") ? strchr(line, ' ') + 1 : line);
}

int child_run(struct server *server, const struct child_order *order, struct fault *fault)
{
    int ends[2];
    pid_t child;
    if (order->output < 0 || order->errors < 0 ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return fail(fault, -EMFILE, "%s", strerror(errno));
    int error = start_child(order, server->store_path, ends[1], &child);
    close(ends[1]);
    bool has_ended = !error && serve_child(server, ends[0]);
    close(ends[0]);
    if (error)
        return fail(fault, error, "%s", strerror(-error));
    if (has_ended)
        return process_wait(child) == 0 ? 0 : explain_failure(order->errors, fault);
    kill(-child, SIGKILL);
    return -ECANCELED;
}
