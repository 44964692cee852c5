#include "fs/daemon/pusher.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "fs/control/remotes.h"
#include "fs/daemon/conversation.h"
#include "fs/system/processes.h"

/* Play is over when nothing has changed for so long. */
#define REST_AFTER_PLAY (30 * SECOND)
#define FIRST_RETRY MINUTE
#define LATEST_RETRY (30 * MINUTE)
#define LOOK_INTERVAL_MS 200

struct pusher {
    struct task task;
    struct server *server;
    /* Steady times, for the task alone: */
    int64_t started, last_push, retry_at;
    int64_t retry_delay;
    int64_t pushed_change; /* the store's last change when it was found to have nothing unsent */
};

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
static int start_child(const char *store, int socket, int output, pid_t *pid)
{
    char variable[sizeof PUSHER_VARIABLE + PATH_MAX];
    snprintf(variable, sizeof variable, PUSHER_VARIABLE "=%s", store);
    AUTO_FREE char **environment = environment_with(variable);
    if (!environment)
        return -ENOMEM;
    struct process_setup setup = {.program = "/proc/self/exe",
                                  .arguments = (const char *[]){"tractfs", "sync", NULL},
                                  .environment = environment,
                                  .streams = (int[]){socket, output, output},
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
    return fail(fault, -ECOMM, "%s", line ? line + 1 : text);
}

static int push(struct pusher *pusher, struct fault *fault)
{
    int ends[2];
    pid_t child;
    AUTO_CLOSE int output = memfd_create("a push's messages", MFD_CLOEXEC);
    if (output < 0 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return fail(fault, -EMFILE, "%s", strerror(errno));
    int error = start_child(pusher->server->store_path, ends[1], output, &child);
    close(ends[1]);
    bool has_ended = !error && serve_child(pusher->server, ends[0]);
    close(ends[0]);
    if (error)
        return fail(fault, error, "%s", strerror(-error));
    if (has_ended)
        return process_wait(child) == 0 ? 0 : explain_failure(output, fault);
    /* An interrupted push leaves the remote valid. */
    kill(-child, SIGKILL);
    return 0;
}

static int64_t push_due(const struct pusher *pusher, int64_t last_change)
{
    uint64_t interval = setting_get(pusher->server->store, NULL, SETTING_PUSH_INTERVAL);
    int64_t due = (int64_t)greatest(last_change, pusher->started) + REST_AFTER_PLAY;
    if (interval < (uint64_t)(NEVER / 2 / SECOND))
        due = (int64_t)least(due, pusher->last_push + greatest(interval, 1) * SECOND);
    return (int64_t)greatest(due, pusher->retry_at);
}

static int64_t work(void *context)
{
    struct pusher *pusher = context;
    struct store *store = pusher->server->store;
    int64_t last_change = store_last_change(store);
    if (last_change == pusher->pushed_change || pusher->server->leaving)
        return NEVER;
    AUTO_FREE char *remote = remotes_default(store);
    if (!remote)
        return NEVER;
    int64_t due = push_due(pusher, last_change);
    if (due > steady_now())
        return due;

    AUTO(name_list_free) struct name_list unsent = {0};
    if (transfer_unsent(store, remote, &unsent) == 0 && !unsent.count) {
        pusher->pushed_change = last_change;
        return NEVER;
    }
    struct fault fault = {""};
    int error = push(pusher, &fault);
    pusher->last_push = steady_now();
    pusher->retry_at = 0;
    if (!error) {
        pusher->retry_delay = FIRST_RETRY;
        pusher->pushed_change = last_change;
        return 0;
    }
    log_message(LOG_WARNING, "%s: a push failed, and is tried again later: %s",
                pusher->server->store_path, fault.text);
    pusher->retry_at = pusher->last_push + pusher->retry_delay;
    pusher->retry_delay = (int64_t)least(2 * pusher->retry_delay, LATEST_RETRY);
    return pusher->retry_at;
}

int pusher_start(struct server *server, struct pusher **pusher)
{
    *pusher = NULL;
    if (store_is_read_only(server->store))
        return 0;
    AUTO_FREE struct pusher *made = malloc(sizeof *made);
    if (!made)
        return -ENOMEM;
    *made = (struct pusher){.server = server,
                            .started = steady_now(),
                            .last_push = steady_now(),
                            .retry_delay = FIRST_RETRY,
                            .pushed_change = -1};
    task_init(&made->task, work, made);
    task_wake(&made->task);
    TRY(task_start(&made->task, "tractfs-push"));
    *pusher = TAKE(made);
    return 0;
}

void pusher_wake(struct pusher *pusher)
{
    if (pusher)
        task_wake(&pusher->task);
}

void pusher_stop(struct pusher *pusher)
{
    if (pusher)
        task_stop(&pusher->task);
    free(pusher);
}
