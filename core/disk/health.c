#include "core/disk/health.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define FINDINGS_MAX 1000

void health_init(struct health *health, void (*warn)(void *, const char *), void *context)
{
    *health = (struct health){.warn = warn, .context = context};
    pthread_mutex_init(&health->lock, NULL);
}

void health_destroy(struct health *health)
{
    bytes_free(&health->findings);
    pthread_mutex_destroy(&health->lock);
}

int health_stop(struct health *health, const char *action, const char *file, int error)
{
    LOCKED(&health->lock);
    if (!health->stopped) {
        fault_describe(&health->why,
                       "the store has stopped writing because it could not %s %s: %s; reads still "
                       "work; mend the disk and mount it again",
                       action, file, strerror(-error));
        health->stopped = true;
        health->warn(health->context, health->why.text);
    }
    return -EIO;
}

bool health_is_stopped(struct health *health, struct fault *why)
{
    if (!health->stopped)
        return false;
    LOCKED(&health->lock);
    if (why)
        *why = health->why;
    return true;
}

void health_note(struct health *health, const char *file, const char *format, ...)
{
    struct finding finding;
    snprintf(finding.file, sizeof finding.file, "%s", file);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(finding.problem, sizeof finding.problem, format, arguments);
    va_end(arguments);

    LOCKED(&health->lock);
    if (BYTES_COUNT(&health->findings, struct finding) >= FINDINGS_MAX)
        return;
    bytes_put(&health->findings, &finding, sizeof finding);
    struct fault message;
    fault_describe(&message, "%s: %s; run 'tractfs check'", file, finding.problem);
    health->warn(health->context, message.text);
}
