#include "fs/daemon/stopping.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "core/transfer.h"
#include "fs/control/remotes.h"
#include "fs/daemon/daemon.h"
#include "fs/daemon/log.h"
#include "fs/system/processes.h"

#define SYSTEMD_PAUSE (200 * MILLISECOND)

char *stopping_find_owed_remote(struct store *store)
{
    AUTO_FREE char *remote = store_is_read_only(store) ? NULL : remotes_default(store);
    AUTO(name_list_free) struct name_list unsent = {0};
    if (!remote || (transfer_unsent(store, remote, &unsent) == 0 && !unsent.count))
        return NULL;
    return TAKE(remote);
}

void stopping_push(const char *store, const char *remote)
{
    struct process_setup setup = {
        .program = "/proc/self/exe",
        .arguments = (const char *[]){"tractfs", "push", "--", store, remote, NULL},
        .streams = (int[]){NO_STREAM, NO_STREAM, NO_STREAM},
        .is_detached = true};
    int status = process_run_until(&setup, steady_now() + LAST_PUSH_LIMIT);
    if (status)
        log_message(LOG_WARNING, "%s: the last push %s, and is left for the next start", store,
                    status == -ETIMEDOUT ? "took too long" : "failed");
}

static bool other_units_are_stopping(int64_t deadline)
{
    AUTO_CLOSE int output = memfd_create("units that are stopping", MFD_CLOEXEC);
    struct process_setup setup = {
        .arguments = (const char *[]){"systemctl", "--user", "list-units", "--plain", "--no-legend",
                                      "--type=scope,service", "--state=deactivating", NULL},
        .streams = (int[]){NO_STREAM, output, NO_STREAM},
        .is_detached = true};
    char text[4 * KIB] = "";
    if (output < 0 || process_run_until(&setup, deadline) != 0 ||
        pread(output, text, sizeof text - 1, 0) < 0)
        return false;
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
        if (line[0] && !has_prefix(line, UNIT_NAME " "))
            return true;
    return false;
}

void stopping_await_other_units(void)
{
    int64_t deadline = steady_now() + GAMES_ENDING_LIMIT;
    while (steady_now() < deadline && other_units_are_stopping(deadline))
        sleep_for(SYSTEMD_PAUSE);
}
