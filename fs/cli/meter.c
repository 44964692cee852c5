#include "fs/cli/meter.h"

#include <signal.h>
#include <stdio.h>

#include "core/base/bytes.h"
#include "core/base/cleanup.h"
#include "core/base/clock.h"
#include "fs/cli/terminal.h"
#include "fs/text/json_text.h"

#define QUIET_START (300 * MILLISECOND)
#define TERMINAL_INTERVAL (100 * MILLISECOND)
#define LOG_INTERVAL (5 * SECOND)

static volatile sig_atomic_t interrupted;
static struct {
    struct progress progress;
    int64_t next;
    bool on_terminal, is_json, shown, spares_logs;
    struct sigaction on_interrupt, on_terminate; /* what they did before */
} meter;

static void interrupt(int signal)
{
    (void)signal;
    interrupted = true;
}

static void print_as_json(const char *phase, uint64_t done, uint64_t total)
{
    AUTO_JSON json_t *report = json_pack("{ss sI sI}", "phase", phase, "done", (json_int_t)done,
                                         "total", (json_int_t)total);
    print_json_line(stderr, report);
}

static void print_as_text(const char *phase, uint64_t done, uint64_t total)
{
    char share[16] = "...";
    if (total)
        snprintf(share, sizeof share, ": %d%%",
                 (int)(100.0 * (double)least(done, total) / (double)total));
    fprintf(stderr, meter.on_terminal ? "\r%s%s\033[K" : "%s%s\n", phase, share);
    meter.shown = meter.on_terminal;
}

/* Whether someone may be looking on, rather than a log. */
static bool is_watched(void)
{
    return meter.on_terminal || meter.is_json;
}

static bool show_progress(struct progress *progress, const char *phase, uint64_t done,
                          uint64_t total)
{
    (void)progress;
    int64_t now = steady_now();
    if (now >= meter.next && (is_watched() || !meter.spares_logs)) {
        meter.next = now + (is_watched() ? TERMINAL_INTERVAL : LOG_INTERVAL);
        if (meter.is_json)
            print_as_json(phase, done, total);
        else
            print_as_text(phase, done, total);
    }
    return !interrupted;
}

void progress_use_json(void)
{
    meter.is_json = true;
}

void progress_keep_out_of_logs(void)
{
    meter.spares_logs = true;
}

struct progress *progress_begin(void)
{
    if (!meter.progress.report) {
        /* A second signal ends the program at once, which loses nothing either. */
        struct sigaction action = {.sa_handler = interrupt, .sa_flags = SA_RESTART | SA_RESETHAND};
        sigaction(SIGINT, &action, &meter.on_interrupt);
        sigaction(SIGTERM, &action, &meter.on_terminate);
        meter.progress.report = show_progress;
        meter.on_terminal = isatty(STDERR_FILENO);
        meter.next = steady_now() + (is_watched() ? QUIET_START : SECOND);
    }
    return &meter.progress;
}

void progress_restore_signals(void)
{
    if (!meter.progress.report)
        return;
    sigaction(SIGINT, &meter.on_interrupt, NULL);
    sigaction(SIGTERM, &meter.on_terminate, NULL);
    meter.progress.report = NULL;
}

void progress_end(void)
{
    if (meter.shown)
        fputs("\r\033[K", stderr);
    meter.shown = false;
}
