#include "fs/daemon/monitor.h"

#include <string.h>

#include "fs/control/announcing.h"
#include "fs/daemon/server.h"
#include "fs/text/json_text.h"

/* A busy store wakes it all the time. */
#define LOOK_GAP SECOND
/* Nothing tells of a disk that others fill, or of a world that is not watched. */
#define LOOK_INTERVAL (15 * SECOND)
#define RETRY_DELAY (5 * MINUTE)

struct monitor {
    struct task task;
    struct progress progress;
    struct server *server;
    int64_t rests_until;   /* for the task alone */
    int64_t retry_at;      /* likewise, while the hook in */
    char failed[PATH_MAX]; /* this file has failed */
    pthread_mutex_t lock;
    json_t *files; /* lock: by save, null or a problem with the steady time "due" */
};

static bool goes_on(struct progress *progress, const char *phase, uint64_t done, uint64_t total)
{
    (void)phase;
    (void)done;
    (void)total;
    return !list_item(progress, struct monitor, progress)->task.stopping;
}

static int64_t due_of(const json_t *problem)
{
    return json_integer_value(json_object_get(problem, "due"));
}

void monitor_note_files(struct monitor *monitor, const char *save, const json_t *problem,
                        int64_t grace)
{
    if (!monitor)
        return;
    LOCKED(&monitor->lock);
    const json_t *old = json_object_get(monitor->files, save);
    if (json_is_null(old) && !problem)
        return;
    int64_t due = json_is_object(old) ? due_of(old) : steady_now() + grace;
    json_t *new = json_null();
    if (problem)
        new = json_pack("{ss ss so sb sI}", "kind",
                        json_string_value(json_object_get(problem, "kind")), "message",
                        json_string_value(json_object_get(problem, "message")), "save",
                        json_text(save), "of_files", true, "due", (json_int_t)due);
    json_object_set_new_nocheck(monitor->files, save, new);
    task_wake(&monitor->task);
}

/* Leaves out the saves whose problem may yet pass, and brings `next` forward for those. */
static json_t *settled_files(struct monitor *monitor, int64_t *next)
{
    json_t *settled = json_object();
    const char *save;
    json_t *problem;
    LOCKED(&monitor->lock);
    json_object_foreach (monitor->files, save, problem) {
        if (due_of(problem) <= steady_now())
            json_object_set_new_nocheck(settled, save, json_deep_copy(problem));
        else if (due_of(problem) < *next)
            *next = due_of(problem);
    }
    return settled;
}

static int64_t work(void *argument)
{
    struct monitor *monitor = argument;
    struct server *server = monitor->server;
    if (steady_now() < monitor->rests_until)
        return monitor->rests_until;
    struct operation_context context =
        context_for(server, &(struct caller){geteuid(), getegid(), 0});
    int64_t next = steady_now() + LOOK_INTERVAL;
    AUTO_JSON json_t *files = settled_files(monitor, &next);
    AUTO_ANNOUNCEMENT struct announcement announcement = {0};
    struct fault fault = {"cannot look for problems"};
    int error = announcement_gather(&context, files, &announcement);
    if (announcement.hook.state != HOOK_READY)
        return NEVER;
    monitor->rests_until = steady_now() + LOOK_GAP;
    if (steady_now() < monitor->retry_at && strcmp(monitor->failed, announcement.hook.path) == 0)
        return monitor->retry_at;
    if (!error)
        error = announcement_make(&announcement, &monitor->progress, &fault);
    if (!error || error == -ECANCELED)
        return next;
    log_message(LOG_ERR, "%s: %s; it is tried again later", server->store_path, fault.text);
    memcpy(monitor->failed, announcement.hook.path, sizeof monitor->failed);
    monitor->retry_at = steady_now() + RETRY_DELAY;
    return monitor->retry_at;
}

int monitor_start(struct server *server)
{
    AUTO_FREE struct monitor *made = malloc(sizeof *made);
    AUTO_JSON json_t *files = json_object();
    if (!made || !files)
        return -ENOMEM;
    *made = (struct monitor){
        .progress = {goes_on}, .server = server, .lock = PTHREAD_MUTEX_INITIALIZER, .files = files};
    task_init(&made->task, work, made);
    task_wake(&made->task);
    TRY(task_start(&made->task, "tractfs-monitor"));
    TAKE(files);
    server->monitor = TAKE(made);
    return 0;
}

void monitor_wake(struct monitor *monitor)
{
    if (monitor)
        task_wake(&monitor->task);
}

void monitor_stop(struct monitor *monitor)
{
    if (monitor)
        task_stop(&monitor->task);
}

void monitor_free(struct monitor *monitor)
{
    if (!monitor)
        return;
    json_decref(monitor->files);
    free(monitor);
}
