#include "fs/daemon/alerts.h"

#include <stdio.h>
#include <string.h>

#include "fs/control/store_socket.h"
#include "fs/daemon/server.h"
#include "fs/games/registry.h"
#include "fs/system/notifications.h"
#include "fs/tracking/problems.h"
#include "fs/tracking/tracker.h"
#include "fs/tracking/tracking.h"

#define TROUBLE "unprotected"
/* A trouble must last so long, since a game may empty its directory in the course of saving. */
#define GRACE (3 * SECOND)
/* Troubles that come due this close together, as when a card is pulled out, are told as one. */
#define TOGETHER SECOND
/* At login the desktop may not be listening yet. The wait doubles until it is this long. */
#define FIRST_RETRY (5 * SECOND)
#define LAST_RETRY (10 * MINUTE)
/* Nothing tells of a link that goes. A command that starts the daemon may be about to make one. */
#define LINKS_INTERVAL HOUR
#define LINKS_DELAY_ON_DEMAND MINUTE

static const struct {
    enum problem kind;
    int64_t grace;
} losses[] = {{PROBLEM_FAILED, GRACE},   {PROBLEM_UNFINISHED, GRACE}, {PROBLEM_UNPLUGGED, GRACE},
              {PROBLEM_MISSING, GRACE},  {PROBLEM_EMPTIED, GRACE},    {PROBLEM_UNREADABLE, GRACE},
              {PROBLEM_CHANGING, MINUTE}};

/* A trouble that has yet to be told. */
struct alert {
    struct name save;
    struct fault message;
    int64_t due, retry_delay;
    bool is_of_link;
};

struct alert_list {
    struct alert *items;
    size_t count;
};

struct alerts {
    struct task task;
    struct server *server;
    int64_t links_due; /* for the task alone */
    pthread_mutex_t lock;
    struct alert_list waiting; /* lock */
    struct texts troubled;     /* lock: the tracked saves that are not protected */
};

static struct alert *find_waiting(const struct alerts *alerts, const char *save)
{
    for (size_t i = 0; i < alerts->waiting.count; i++)
        if (strcmp(alerts->waiting.items[i].save.text, save) == 0)
            return &alerts->waiting.items[i];
    return NULL;
}

static void add_alert(struct alerts *alerts, const struct alert *alert)
{
    LOCKED(&alerts->lock);
    if (!find_waiting(alerts, alert->save.text) && ARRAY_ADD(&alerts->waiting, alert) == 0)
        task_schedule(&alerts->task, alert->due);
}

static void end_trouble(struct alerts *alerts, const char *save)
{
    trouble_clear(TROUBLE, save);
    LOCKED(&alerts->lock);
    const struct alert *alert = find_waiting(alerts, save);
    if (alert)
        ARRAY_REMOVE(&alerts->waiting, alert);
}

static struct alert alert_for(const char *save, int64_t grace)
{
    struct alert alert = {.due = steady_now() + grace, .retry_delay = FIRST_RETRY};
    snprintf(alert.save.text, sizeof alert.save.text, "%s", save);
    return alert;
}

static void note_state(struct alerts *alerts, const char *save, bool is_troubled)
{
    LOCKED(&alerts->lock);
    if (texts_have(&alerts->troubled, save) == is_troubled)
        return;
    if (is_troubled)
        texts_add(&alerts->troubled, save);
    else
        texts_remove(&alerts->troubled, save);
    alerts->server->tracker->trouble_changes++;
    store_announce(alerts->server->store_path);
}

static void hear_problems(void *context, const char *save, const json_t *problems)
{
    struct alerts *alerts = context;
    for (size_t i = 0; i < COUNT_OF(losses); i++) {
        const char *message = problems_find(problems, losses[i].kind);
        if (!message)
            continue;
        struct alert alert = alert_for(save, losses[i].grace);
        fault_describe(&alert.message, "%s; %s", message, problem_remedy(losses[i].kind));
        add_alert(alerts, &alert);
        note_state(alerts, save, true);
        json_for_each (problem, problems)
            if (json_string_value(json_object_get(problem, "message")) == message)
                monitor_note_files(alerts->server->monitor, save, problem, losses[i].grace);
        return;
    }
    monitor_note_files(alerts->server->monitor, save, NULL, 0);
    end_trouble(alerts, save);
    note_state(alerts, save, false);
}

static void look_at_link(struct alerts *alerts, const char *save)
{
    char link[PATH_MAX], target[PATH_MAX] = "";
    if (tracker_has(alerts->server->tracker, save) ||
        registry_read_link(alerts->server->store, save, false, link) < 0 || !link[0])
        return;
    if (readlink(link, target, sizeof target - 1) > 0 && strcmp(basename(target), save) == 0) {
        end_trouble(alerts, save);
        return;
    }
    struct alert alert = alert_for(save, 0);
    alert.is_of_link = true;
    fault_describe(&alert.message,
                   "the link %s is gone or was replaced; 'tractfs adopt' with that path mends it",
                   link);
    add_alert(alerts, &alert);
}

static void look_at_links(struct alerts *alerts)
{
    AUTO_ARRAY struct save_infos saves = {0};
    saves_list(alerts->server->store, &saves, NULL);
    for (size_t i = 0; i < saves.count; i++)
        if (!saves.items[i].removed)
            look_at_link(alerts, saves.items[i].name.text);
}

/* Returns when the first of the others is due. */
static int64_t take_due(struct alerts *alerts, struct alert_list *due)
{
    int64_t first = NEVER;
    LOCKED(&alerts->lock);
    for (size_t i = alerts->waiting.count; i--;) {
        const struct alert *alert = &alerts->waiting.items[i];
        if (alert->due <= steady_now() + TOGETHER && ARRAY_ADD(due, alert) == 0)
            ARRAY_REMOVE(&alerts->waiting, alert);
        else
            first = (int64_t)least(first, alert->due);
    }
    return first;
}

static bool send_one_for_all(const struct alert_list *news)
{
    char body[sizeof(struct alert) + 128], others[96] = "";
    if (news->count > 1)
        snprintf(others, sizeof others, ". 'tractfs status' shows %zu more", news->count - 1);
    snprintf(body, sizeof body, "%s: %s%s.", news->items[0].save.text, news->items[0].message.text,
             others);
    return notification_send(news->count > 1 ? "Some games are no longer protected"
                                             : "A game is no longer protected",
                             body);
}

static void tell(struct alerts *alerts, struct alert_list *due)
{
    for (size_t i = due->count; i--;) {
        const struct alert *alert = &due->items[i];
        bool still_holds =
            alert->is_of_link || tracker_has(alerts->server->tracker, alert->save.text);
        if (!still_holds || !trouble_claim(TROUBLE, alert->save.text))
            ARRAY_REMOVE(due, alert);
    }
    if (!due->count || send_one_for_all(due))
        return;
    for (size_t i = 0; i < due->count; i++) {
        struct alert *alert = &due->items[i];
        trouble_clear(TROUBLE, alert->save.text);
        alert->due = steady_now() + alert->retry_delay;
        alert->retry_delay *= 2;
        if (alert->retry_delay <= LAST_RETRY)
            add_alert(alerts, alert);
    }
}

static int64_t work(void *context)
{
    struct alerts *alerts = context;
    AUTO_ARRAY struct alert_list due = {0};
    if (alerts->links_due <= steady_now()) {
        look_at_links(alerts);
        alerts->links_due = steady_now() + LINKS_INTERVAL;
    }
    int64_t first = take_due(alerts, &due);
    tell(alerts, &due);
    return (int64_t)least(first, alerts->links_due);
}

int alerts_start(struct server *server, struct alerts **alerts)
{
    *alerts = NULL;
    if (!server->tracker)
        return 0;
    AUTO_FREE struct alerts *made = malloc(sizeof *made);
    if (!made)
        return -ENOMEM;
    int64_t delay = server->options.on_demand ? LINKS_DELAY_ON_DEMAND : GRACE;
    *made = (struct alerts){
        .server = server, .links_due = steady_now() + delay, .lock = PTHREAD_MUTEX_INITIALIZER};
    task_init(&made->task, work, made);
    task_schedule(&made->task, made->links_due);
    TRY(task_start(&made->task, "tractfs-alert"));
    tracker_report_problems(server->tracker, hear_problems, made);
    *alerts = TAKE(made);
    return 0;
}

void alerts_stop(struct alerts *alerts)
{
    if (!alerts)
        return;
    tracker_report_problems(alerts->server->tracker, NULL, NULL);
    task_stop(&alerts->task);
    free(alerts->waiting.items);
    texts_free(&alerts->troubled);
    free(alerts);
}
