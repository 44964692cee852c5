#include "fs/daemon/syncer.h"

#include <sys/mman.h>

#include "fs/control/idle_games.h"
#include "fs/control/remotes.h"
#include "fs/daemon/child.h"
#include "fs/daemon/server.h"
#include "fs/daemon/waking.h"

/* Play is over when nothing has changed for so long. */
#define REST_AFTER_PLAY (30 * SECOND)
#define FIRST_RETRY MINUTE
#define LATEST_RETRY (30 * MINUTE)
/* After a login or a sleep the network takes a while. So a pull is soon tried again, and the user
 * is told only once it has failed several times. */
#define PULL_DELAY SECOND
#define FIRST_PULL_RETRY (5 * SECOND)
#define PULL_FAILURES_TOLD 3
/* The command that has started the daemon goes first, since it may be a sync itself. */
#define PULL_DELAY_ON_DEMAND MINUTE

struct syncer {
    struct task task;
    struct server *server;
    struct waking *waking; /* NULL for any store but the default one */
    atomic_bool has_woken;
    /* Steady times, for the task alone: */
    int64_t started, last_push, retry_at;
    int64_t retry_delay;
    int64_t pushed_change; /* the store's last change when it was found to have nothing unsent */
    int64_t last_pull;
    int64_t pull_at;        /* whatever the interval is; or NEVER */
    unsigned pull_failures; /* in a row */
};

static int run_child(struct syncer *syncer, const char *variable, struct fault *fault)
{
    AUTO_CLOSE int output = memfd_create("a transfer's messages", MFD_CLOEXEC);
    struct child_order order = {"sync", variable, output, output};
    int error = child_run(syncer->server, &order, fault);
    /* An interrupted transfer leaves the remote and the saves valid. */
    return error == -ECANCELED ? 0 : error;
}

/* When the interval that the setting gives has passed; NEVER if there is none. */
static int64_t interval_end(const struct syncer *syncer, enum setting setting, int64_t start)
{
    uint64_t interval = setting_get(syncer->server->store, NULL, setting);
    if (interval >= (uint64_t)(NEVER / 2 / SECOND))
        return NEVER;
    return start + (int64_t)greatest(interval, 1) * SECOND;
}

static int64_t push_due(const struct syncer *syncer, int64_t last_change)
{
    int64_t at_rest = (int64_t)greatest(last_change, syncer->started) + REST_AFTER_PLAY;
    int64_t due =
        (int64_t)least(at_rest, interval_end(syncer, SETTING_PUSH_INTERVAL, syncer->last_push));
    return (int64_t)greatest(due, syncer->retry_at);
}

/* Returns when to call again. */
static int64_t push_if_due(struct syncer *syncer)
{
    struct store *store = syncer->server->store;
    int64_t last_change = store_last_change(store);
    if (last_change == syncer->pushed_change || syncer->server->leaving)
        return NEVER;
    AUTO_FREE char *remote = remotes_default(store);
    if (!remote)
        return NEVER;
    int64_t due = push_due(syncer, last_change);
    if (due > steady_now())
        return due;

    AUTO(name_list_free) struct name_list unsent = {0};
    if (transfer_unsent(store, remote, &unsent) == 0 && !unsent.count) {
        syncer->pushed_change = last_change;
        return NEVER;
    }
    struct fault fault = {""};
    int error = run_child(syncer, PUSHER_VARIABLE, &fault);
    syncer->last_push = steady_now();
    syncer->retry_at = 0;
    if (!error) {
        syncer->retry_delay = FIRST_RETRY;
        syncer->pushed_change = last_change;
        return 0;
    }
    log_message(LOG_WARNING, "%s: a push failed, and is tried again later: %s",
                syncer->server->store_path, fault.text);
    remotes_notify_failure(fault.text);
    syncer->retry_at = syncer->last_push + syncer->retry_delay;
    syncer->retry_delay = (int64_t)least(2 * syncer->retry_delay, LATEST_RETRY);
    return syncer->retry_at;
}

static int64_t pull_due(struct syncer *syncer)
{
    if (atomic_exchange(&syncer->has_woken, false)) {
        syncer->pull_at = steady_now() + PULL_DELAY;
        syncer->pull_failures = 0;
    }
    return (int64_t)least(syncer->pull_at,
                          interval_end(syncer, SETTING_PULL_INTERVAL, syncer->last_pull));
}

static void note_pull_failure(struct syncer *syncer, const char *cause)
{
    int64_t delay = FIRST_PULL_RETRY << least(syncer->pull_failures, 16);
    syncer->pull_at = steady_now() + (int64_t)least(delay, LATEST_RETRY);
    if (++syncer->pull_failures == 1)
        log_message(LOG_WARNING, "%s: a pull failed, and is tried again later: %s",
                    syncer->server->store_path, cause);
    if (syncer->pull_failures >= PULL_FAILURES_TOLD)
        remotes_notify_failure(cause);
}

/* Returns when to call again. */
static int64_t pull_if_due(struct syncer *syncer)
{
    struct server *server = syncer->server;
    struct operation_context context =
        context_for(server, &(struct caller){geteuid(), getegid(), 0});
    AUTO_FREE char *remote = daemon_may_pull(&context) ? remotes_default(server->store) : NULL;
    int64_t due = pull_due(syncer);
    if (server->leaving)
        return NEVER;
    if (due > steady_now())
        return remote ? due : NEVER;

    AUTO_TEXTS struct texts idle = {0};
    struct fault fault = {""};
    int error = remote ? idle_games_list(&context, &idle) : 0;
    if (error)
        fault_describe(&fault, "cannot tell which games are running: %s", fault_reason(error));
    else if (idle.count)
        error = run_child(syncer, PULLER_VARIABLE, &fault);
    syncer->last_pull = steady_now();
    syncer->pull_at = NEVER;
    if (error)
        note_pull_failure(syncer, fault.text);
    else
        syncer->pull_failures = 0;
    return 0;
}

static int64_t work(void *syncer)
{
    int64_t pull = pull_if_due(syncer);
    int64_t push = push_if_due(syncer);
    return (int64_t)least(pull, push);
}

static void note_waking(void *context)
{
    struct syncer *syncer = context;
    syncer->has_woken = true;
    task_wake(&syncer->task);
}

int syncer_start(struct server *server, struct syncer **syncer)
{
    *syncer = NULL;
    if (store_is_read_only(server->store))
        return 0;
    AUTO_FREE struct syncer *made = malloc(sizeof *made);
    if (!made)
        return -ENOMEM;
    *made = (struct syncer){
        .server = server,
        .started = steady_now(),
        .last_push = steady_now(),
        .retry_delay = FIRST_RETRY,
        .pushed_change = -1,
        .last_pull = steady_now(),
        .pull_at = steady_now() + (server->options.on_demand ? PULL_DELAY_ON_DEMAND : PULL_DELAY)};
    task_init(&made->task, work, made);
    task_wake(&made->task);
    TRY(task_start(&made->task, "tractfs-sync"));
    *syncer = TAKE(made);
    return server->tracker ? waking_start(note_waking, *syncer, &(*syncer)->waking) : 0;
}

void syncer_wake(struct syncer *syncer)
{
    if (syncer)
        task_wake(&syncer->task);
}

void syncer_stop(struct syncer *syncer)
{
    if (!syncer)
        return;
    waking_stop(syncer->waking);
    task_stop(&syncer->task);
    free(syncer);
}
