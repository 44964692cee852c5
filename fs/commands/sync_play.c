/* The syncs that `run` asks for, before and after a game. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "fs/cli/terminal.h"
#include "fs/commands/syncing.h"
#include "fs/control/remotes.h"
#include "fs/system/processes.h"

/* How long a game waits for a remote that says nothing, and for one round in the store. */
#define REMOTE_TIMEOUT_MS 6000
#define ROUND_TIMEOUT_MS 60000
/* And then for the sync to stop, so that it cannot change the save under the game. */
#define STOPPING_TIMEOUT_MS 1500

/* The file of fs/system/processes.h. Children lock it through this descriptor, which outlasts them.
 */
static int playing = -1;

void sync_begin_play(void)
{
    char path[PATH_MAX];
    if (cache_path("", path, NULL) == 0 && make_directories(path, NULL) == 0 &&
        cache_path(PLAYING_NAME, path, NULL) == 0)
        playing = open(path, O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
}

/* Leaves the conflicts of this save. */
static void keep_conflicts_of(json_t *conflicts, const json_t *saves)
{
    const json_t *name = json_object_get(json_array_get(saves, 0), "local");
    for (size_t i = json_array_size(conflicts); i--;)
        if (!json_equal(json_object_get(json_array_get(conflicts, i), "save"), name))
            json_array_remove(conflicts, i);
}

static int sync_one_game(const char *path, int pulse, struct fault *fault)
{
    SITE(site);
    EXCHANGE(exchange, &site);
    AUTO_FREE char *remote = NULL;
    AUTO(synced_free) struct synced synced = {0};
    AUTO_JSON json_t *request = json_pack("{ss}", "op", "remote");
    AUTO_JSON json_t *known = NULL;
    exchange.pulse = pulse;
    /* `run` says so if the path leads to no save, or to another user's. */
    if (site_find(&site, path, fault) < 0 || site_open(&site, SITE_WRITES, fault) < 0 ||
        exchange_ask(&exchange, request, &known, fault) < 0)
        return 0;
    playing_mark(playing, site.store_path, text_of(known, "save"));
    remote = json_text_bytes(json_object_get(known, "default"));
    if (!remote)
        return 0;
    TRY(sync_both_ways(&exchange, remote, &synced, fault));
    json_t *conflicts = json_object_get(synced.pulled, "conflicts");
    keep_conflicts_of(conflicts, json_object_get(synced.pushed, "saves"));
    pull_status(synced.pulled);
    sync_print_moved(synced.pulled, false, complain);
    conflicts_print(conflicts, complain);
    conflicts_notify(&site, conflicts);
    return site_close(&site, fault);
}

/* A launch option has no terminal, so the desktop is told too. */
static void warn_unsynced(bool before, const char *cause)
{
    if (before)
        complain("the game starts with the save that is here, because it could not be synced: %s",
                 cause);
    else
        complain("the save is safe here, and is pushed later, because it could not be synced: %s",
                 cause);
    remotes_notify_failure(cause);
}

/* False if the pulse stops before the pipe ends. */
static bool follow(int pulse, int timeout)
{
    for (;;) {
        struct pollfd source = {.fd = pulse, .events = POLLIN};
        char beats[64];
        int ready = poll(&source, 1, timeout);
        if (ready == 0)
            return false;
        ssize_t count = ready > 0 ? read(pulse, beats, sizeof beats) : -1;
        if (count == 0)
            return true;
        if (count > 0 && timeout != STOPPING_TIMEOUT_MS)
            timeout = beats[count - 1] == PULSE_ROUND ? ROUND_TIMEOUT_MS : REMOTE_TIMEOUT_MS;
    }
}

/* In a process of its own, since a call on a dead network mount never returns. */
bool sync_around_play(const char *path, bool before)
{
    int ends[2];
    fflush(NULL);
    if (pipe2(ends, O_CLOEXEC) < 0) {
        warn_unsynced(before, strerror(errno));
        return false;
    }
    AUTO_CLOSE int pulse = ends[0];
    pid_t child = fork();
    if (child == 0) {
        struct fault fault = {""};
        sigset_t none;
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, NULL);
        signal(SIGTTOU, SIG_IGN);
        setpgid(0, 0);
        close(ends[0]);
        /* Steam's libraries are for the game, and not for rclone. */
        unsetenv("LD_PRELOAD");
        unsetenv("LD_LIBRARY_PATH");
        int error = sync_one_game(path, ends[1], &fault);
        if (error && error != -ECANCELED)
            warn_unsynced(before, fault.text);
        _exit(EXIT_SUCCESS);
    }
    close(ends[1]);
    if (child < 0) {
        warn_unsynced(before, strerror(errno));
        return false;
    }
    bool is_in_time = follow(pulse, REMOTE_TIMEOUT_MS);
    bool has_ended = is_in_time;
    if (!is_in_time) {
        warn_unsynced(before, "the remote does not answer");
        kill(child, SIGTERM);
        has_ended = follow(pulse, STOPPING_TIMEOUT_MS);
        kill(-child, SIGKILL);
    }
    waitpid(child, NULL, has_ended ? 0 : WNOHANG);
    return is_in_time;
}
