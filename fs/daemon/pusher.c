#include "fs/daemon/pusher.h"

#include <sys/mman.h>

#include "fs/control/remotes.h"
#include "fs/daemon/child.h"
#include "fs/daemon/server.h"

/* Play is over when nothing has changed for so long. */
#define REST_AFTER_PLAY (30 * SECOND)
#define FIRST_RETRY MINUTE
#define LATEST_RETRY (30 * MINUTE)

struct pusher {
    struct task task;
    struct server *server;
    /* Steady times, for the task alone: */
    int64_t started, last_push, retry_at;
    int64_t retry_delay;
    int64_t pushed_change; /* the store's last change when it was found to have nothing unsent */
};

static int push(struct pusher *pusher, struct fault *fault)
{
    AUTO_CLOSE int output = memfd_create("a push's messages", MFD_CLOEXEC);
    struct child_order order = {"sync", PUSHER_VARIABLE, output, output};
    int error = child_run(pusher->server, &order, fault);
    /* An interrupted push leaves the remote valid. */
    return error == -ECANCELED ? 0 : error;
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
