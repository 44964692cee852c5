#include "fs/cli/meter.h"

#include <signal.h>
#include <stdio.h>

#include "core/base/bytes.h"
#include "core/base/cleanup.h"
#include "core/base/clock.h"

#define QUIET_START (300 * MILLISECOND)
#define TERMINAL_INTERVAL (100 * MILLISECOND)
#define LOG_INTERVAL (5 * SECOND)

static volatile sig_atomic_t interrupted;
static struct {
    struct progress progress;
    int64_t next;
    bool on_terminal, shown;
    struct sigaction on_interrupt, on_terminate; /* what they did before */
} meter;

static void interrupt(int signal)
{
    (void)signal;
    interrupted = true;
}

static bool show_progress(struct progress *progress, const char *phase, uint64_t done,
                          uint64_t total)
{
    (void)progress;
    int64_t now = steady_now();
    if (now >= meter.next) {
        meter.next = now + (meter.on_terminal ? TERMINAL_INTERVAL : LOG_INTERVAL);
        char share[16] = "...";
        if (total)
            snprintf(share, sizeof share, ": %d%%",
                     (int)(100.0 * (double)least(done, total) / (double)total));
        fprintf(stderr, meter.on_terminal ? "\r%s%s\033[K" : "%s%s\n", phase, share);
        meter.shown = meter.on_terminal;
    }
    return !interrupted;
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
        meter.next = steady_now() + (meter.on_terminal ? QUIET_START : SECOND);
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
