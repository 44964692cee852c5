#include "fs/daemon/intervals.h"

#include <stdio.h>
#include <string.h>

#include "core/intervals.h"
#include "fs/control/call.h"
#include "fs/daemon/server.h"

/* At a boot the server starts after the daemon, and could not answer a hook sooner. */
#define SETTLING_TIME MINUTE

struct interval_keeper {
    struct task task;
    struct progress progress;
    struct server *server;
    json_t *starts; /* for the task alone: by save, the steady time at which its interval began */
};

static bool goes_on(struct progress *progress, const char *phase, uint64_t done, uint64_t total)
{
    (void)phase;
    (void)done;
    (void)total;
    return !list_item(progress, struct interval_keeper, progress)->server->leaving;
}

static void take_checkpoint(struct interval_keeper *keeper, const char *save)
{
    struct server *server = keeper->server;
    struct operation_context context =
        context_for(server, &(struct caller){geteuid(), getegid(), 0});
    struct fault fault = {""};
    char path[1 + sizeof(struct name)];
    context.progress = &keeper->progress;
    snprintf(path, sizeof path, "/%s", save);
    AUTO_JSON json_t *result = NULL;
    AUTO_JSON json_t *request =
        json_pack("{ss so sb sb sb sb}", "op", "save", "path", json_text(path), "automatic", true,
                  "exact", true, "hooks", true, "unattended", true);
    int error = operation_run(&context, request, &result, &fault);
    notices_deliver(server);
    if (!error)
        json_text_copy(json_object_get(result, "failure"), fault.text, sizeof fault.text);
    if (fault.text[0] && error != -ECANCELED)
        log_message(LOG_ERR, "%s: at the interval of '%s': %s", server->store_path, save,
                    fault.text);
}

/* It runs from the last checkpoint, or a daemon that restarts often might never reach its end. */
static int64_t first_start(const struct interval_keeper *keeper, const struct interval *interval)
{
    int64_t age = store_wall_time(keeper->server->store) - interval->last_checkpoint;
    int64_t most = interval->length - (int64_t)least(interval->length, SETTLING_TIME);
    return steady_now() - (age < 0 ? 0 : (int64_t)least(age, most));
}

static int64_t work(void *context)
{
    struct interval_keeper *keeper = context;
    AUTO_ARRAY struct intervals intervals = {0};
    AUTO_JSON json_t *known = TAKE(keeper->starts);
    int64_t next = NEVER;
    keeper->starts = json_object();
    if (intervals_list(keeper->server->store, &intervals) < 0)
        next = steady_now() + MINUTE;
    for (size_t i = 0; i < intervals.count && !keeper->server->leaving; i++) {
        const struct interval *interval = &intervals.items[i];
        const char *save = interval->save.text;
        if (!save_is_listed(save))
            continue;
        const json_t *noted = json_object_get(known, save);
        int64_t start = noted ? json_integer_value(noted) : first_start(keeper, interval);
        if (start + interval->length <= steady_now()) {
            take_checkpoint(keeper, save);
            /* From the end, so that slow hooks leave the server time to run. */
            start = steady_now();
        }
        json_object_set_new_nocheck(keeper->starts, save, json_integer(start));
        if (start + interval->length < next)
            next = start + interval->length;
    }
    return next;
}

int intervals_start(struct server *server, struct interval_keeper **keeper)
{
    *keeper = NULL;
    if (store_is_read_only(server->store))
        return 0;
    AUTO_FREE struct interval_keeper *made = malloc(sizeof *made);
    if (!made)
        return -ENOMEM;
    *made = (struct interval_keeper){.progress = {goes_on}, .server = server};
    task_init(&made->task, work, made);
    task_wake(&made->task);
    TRY(task_start(&made->task, "tractfs-every"));
    *keeper = TAKE(made);
    return 0;
}

void intervals_wake(struct interval_keeper *keeper)
{
    if (keeper)
        task_wake(&keeper->task);
}

void intervals_stop(struct interval_keeper *keeper)
{
    if (!keeper)
        return;
    task_stop(&keeper->task);
    json_decref(keeper->starts);
    free(keeper);
}
