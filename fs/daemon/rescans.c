#include "fs/daemon/rescans.h"

#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>

#include "fs/daemon/awaited.h"
#include "fs/daemon/child.h"
#include "fs/daemon/server.h"
#include "fs/games/scan_record.h"
#include "fs/system/paths.h"

/* An install makes many names, and a first save needs a moment to be written. */
#define FIRST_DELAY (2 * SECOND)
/* A scan costs a second or two of processor time. After a burst of them they are spaced out. */
#define BURST 20
#define SPACING MINUTE
#define LONGEST_WAIT (60 * MINUTE)

struct rescans {
    struct task task;
    struct server *server;
    int bell;
    atomic_bool is_on; /* whether scans are wanted, as that was last seen */
    /* For the task alone: */
    struct awaited awaited;
    int64_t due;
    int64_t paid_until; /* when the scans so far would have ended, had they been spaced out */
};

static bool are_wanted(const struct server *server)
{
    return setting_get(server->store, NULL, SETTING_AUTO_TRACK) && scan_record_exists();
}

static void schedule_soon(struct rescans *rescans)
{
    int64_t allowed = rescans->paid_until - BURST * SPACING;
    int64_t soon = steady_now() + FIRST_DELAY;
    rescans->due = (int64_t)least(rescans->due, allowed > soon ? allowed : soon);
}

static void log_lines(const struct server *server, FILE *printed)
{
    static const char heading[] = "tractfs: ";
    rewind(printed);
    for (char line[1024]; fgets(line, sizeof line, printed);) {
        const char *text = line + (has_prefix(line, heading) ? strlen(heading) : 0);
        log_message(LOG_INFO, "%s: %.*s", server->store_path, (int)strcspn(text, "\n"), text);
    }
}

static FILE *open_in_memory(const char *name)
{
    AUTO_CLOSE int descriptor = memfd_create(name, MFD_CLOEXEC);
    FILE *file = descriptor >= 0 ? fdopen(descriptor, "r") : NULL;
    if (file)
        take_descriptor(&descriptor);
    return file;
}

static void close_file(FILE **file)
{
    if (*file)
        fclose(*file);
}

static void scan(struct rescans *rescans, int output)
{
    struct fault fault = {""};
    AUTO(close_file) FILE *errors = open_in_memory("a scan's messages");
    struct child_order order = {"scan", RESCAN_VARIABLE, output, errors ? fileno(errors) : -1};
    int error = child_run(rescans->server, &order, &fault);
    rescans->paid_until = (int64_t)greatest(rescans->paid_until, steady_now()) + SPACING;
    if (!error && errors)
        log_lines(rescans->server, errors);
    else if (error != -ECANCELED)
        log_message(LOG_WARNING, "%s: a scan for new games failed: %s", rescans->server->store_path,
                    fault.text);
}

/* Returns whether a directory is watched now that was not before. */
static int scan_and_await(struct rescans *rescans, bool is_wanted)
{
    char record[PATH_MAX];
    AUTO(close_file) FILE *awaited = open_in_memory("what a scan awaits");
    if (!awaited)
        return -ENOMEM;
    TRY(default_path(SCAN_RECORD_NAME, record, NULL));
    if (is_wanted) {
        dprintf(fileno(awaited), "%s%c", record, '\0');
        scan(rescans, fileno(awaited));
    }
    return awaited_set(&rescans->awaited, awaited);
}

static void refresh(struct rescans *rescans)
{
    bool is_wanted = are_wanted(rescans->server);
    int has_new_watch = scan_and_await(rescans, is_wanted);
    rescans->due = is_wanted ? steady_now() + LONGEST_WAIT : NEVER;
    if (has_new_watch < 0)
        log_message(LOG_WARNING, "%s: cannot watch for new games: %s", rescans->server->store_path,
                    strerror(-has_new_watch));
    /* A name may have appeared between the look and the watch. */
    if (has_new_watch > 0)
        schedule_soon(rescans);
}

static int64_t work(void *context)
{
    struct rescans *rescans = context;
    if (rescans->server->leaving)
        return NEVER;
    int64_t wait = rescans->due - steady_now();
    if (wait <= 0) {
        refresh(rescans);
        return 0;
    }
    struct pollfd sources[] = {{.fd = rescans->bell, .events = POLLIN},
                               {.fd = rescans->awaited.descriptor, .events = POLLIN}};
    poll(sources, COUNT_OF(sources), rescans->due == NEVER ? -1 : (int)(wait / MILLISECOND) + 1);
    if (eventfd_read(rescans->bell, &(eventfd_t){0}) == 0 || awaited_has_come(&rescans->awaited))
        schedule_soon(rescans);
    return 0;
}

int rescans_start(struct server *server, struct rescans **rescans)
{
    *rescans = NULL;
    if (!server->tracker || store_is_read_only(server->store))
        return 0;
    AUTO_FREE struct rescans *made = malloc(sizeof *made);
    if (!made)
        return -ENOMEM;
    AUTO_CLOSE int bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (bell < 0)
        return -errno;
    *made = (struct rescans){.server = server,
                             .bell = bell,
                             .is_on = are_wanted(server),
                             .awaited.descriptor = -1,
                             .due = are_wanted(server) ? steady_now() + FIRST_DELAY : NEVER};
    task_init(&made->task, work, made);
    task_wake(&made->task);
    TRY(task_start(&made->task, "tractfs-scan"));
    take_descriptor(&bell);
    *rescans = TAKE(made);
    return 0;
}

void rescans_wake(struct rescans *rescans)
{
    if (!rescans)
        return;
    bool is_on = are_wanted(rescans->server);
    if (atomic_exchange(&rescans->is_on, is_on) != is_on)
        eventfd_write(rescans->bell, 1);
}

void rescans_stop(struct rescans *rescans)
{
    if (!rescans)
        return;
    rescans->server->leaving = true;
    eventfd_write(rescans->bell, 1);
    task_stop(&rescans->task);
    awaited_free(&rescans->awaited);
    close(rescans->bell);
    free(rescans);
}
