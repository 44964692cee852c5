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
#include "fs/system/plain_files.h"

/* An install makes many names, and a first save needs a moment to be written. */
#define FIRST_DELAY (2 * SECOND)
/* A scan costs about a second of processor time. After a burst of them they are spaced out. */
#define BURST 20
#define SPACING MINUTE
#define LONGEST_WAIT (60 * MINUTE)
#define OUTPUT_MAX (16 * MIB)

struct rescans {
    struct task task;
    struct server *server;
    int bell;
    atomic_bool is_on; /* the setting, as it was last seen */
    /* For the task alone: */
    struct awaited awaited;
    int64_t due;
    int64_t paid_until; /* when the scans so far would have ended, had they been spaced out */
};

static void schedule_soon(struct rescans *rescans)
{
    int64_t allowed = rescans->paid_until - BURST * SPACING;
    int64_t soon = steady_now() + FIRST_DELAY;
    rescans->due = (int64_t)least(rescans->due, allowed > soon ? allowed : soon);
}

static int read_printed(int file, struct bytes *printed)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    return plain_read(path, OUTPUT_MAX, printed);
}

static void log_lines(const struct server *server, int file, int priority)
{
    AUTO_BYTES struct bytes printed = {0};
    read_printed(file, &printed);
    bytes_put_fixed(&printed, 0, 1);
    char *rest = printed.failed ? NULL : (char *)printed.data;
    for (const char *line; (line = strsep(&rest, "\n"));)
        if (line[0])
            log_message(priority, "%s: %s", server->store_path,
                        line + (has_prefix(line, "tractfs: ") ? strlen("tractfs: ") : 0));
}

static void scan(struct rescans *rescans, struct bytes *awaited)
{
    struct fault fault = {""};
    AUTO_CLOSE int output = memfd_create("what a scan awaits", MFD_CLOEXEC);
    AUTO_CLOSE int errors = memfd_create("a scan's messages", MFD_CLOEXEC);
    struct child_order order = {"scan", RESCAN_VARIABLE, output, errors};
    int error = child_run(rescans->server, &order, &fault);
    rescans->paid_until = (int64_t)greatest(rescans->paid_until, steady_now()) + SPACING;
    if (!error) {
        log_lines(rescans->server, errors, LOG_INFO);
        read_printed(output, awaited);
    } else if (error != -ECANCELED) {
        log_message(LOG_WARNING, "%s: a scan for new games failed: %s", rescans->server->store_path,
                    fault.text);
    }
}

static void refresh(struct rescans *rescans)
{
    AUTO_BYTES struct bytes awaited = {0};
    char record[PATH_MAX];
    if (default_path(SCAN_RECORD_NAME, record, NULL) == 0)
        bytes_put(&awaited, record, strlen(record) + 1);
    bool is_wanted = rescans->is_on && scan_record_exists();
    if (is_wanted)
        scan(rescans, &awaited);
    rescans->due = is_wanted ? steady_now() + LONGEST_WAIT : NEVER;
    int has_new_watch = awaited_set(&rescans->awaited, bytes_view(&awaited));
    if (has_new_watch < 0)
        log_message(LOG_WARNING, "%s: cannot watch for new games: %s", rescans->server->store_path,
                    strerror(-has_new_watch));
    /* A name may have appeared between the look and the watch. */
    if (has_new_watch > 0 && rescans->is_on && scan_record_exists())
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
                             .is_on = setting_get(server->store, NULL, SETTING_AUTO_TRACK) != 0,
                             .awaited.descriptor = -1,
                             .due = scan_record_exists() ? steady_now() + FIRST_DELAY : 0};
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
    bool is_on = setting_get(rescans->server->store, NULL, SETTING_AUTO_TRACK);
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
