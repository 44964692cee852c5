#include "core/disk/health.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "core/disk/disk.h"

#define FINDINGS_MAX 10000
#define FINDINGS_PER_FILE 8

void health_init(struct health *health, health_listener *warn, health_listener *inform,
                 void *context)
{
    *health = (struct health){.warn = warn, .inform = inform, .context = context};
    pthread_mutex_init(&health->lock, NULL);
}

void health_destroy(struct health *health)
{
    ARRAY_FREE(&health->findings);
    pthread_mutex_destroy(&health->lock);
}

void health_record_stop(struct health *health, const char *action, const char *file, int error)
{
    LOCKED(&health->lock);
    if (health->stopped)
        return;
    if (error == -EREMOVED)
        fault_describe(&health->why,
                       "the store has stopped writing because its files, or the one named 'lock', "
                       "were removed or replaced while it was mounted; copy what you need out of "
                       "the mount before you unmount it");
    else
        fault_describe(&health->why,
                       "the store has stopped writing because it could not %s %s: %s; reads still "
                       "work; mend the disk and mount it again",
                       action, file, strerror(-error));
    health->stopped = true;
    health->warn(health->context, health->why.text);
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

void health_tell(struct health *health, health_listener *listener, const char *format, ...)
{
    struct fault message;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message.text, sizeof message.text, format, arguments);
    va_end(arguments);
    listener(health->context, message.text);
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
    size_t count = health->findings.count, alike = 0;
    for (size_t i = 0; i < count; i++)
        alike += strcmp(health->findings.items[i].file, file) == 0;
    if (count >= FINDINGS_MAX || alike >= FINDINGS_PER_FILE)
        return;
    health->has_lost_finding |= ARRAY_ADD(&health->findings, &finding) < 0;
    health_warn(health, "%s: %s; run 'tractfs check'", file, finding.problem);
}

bool health_has_finding(struct health *health, const char *file)
{
    LOCKED(&health->lock);
    for (size_t i = 0; i < health->findings.count; i++)
        if (strcmp(health->findings.items[i].file, file) == 0)
            return true;
    /* Beyond those that are remembered, any file may be damaged. */
    return health->has_lost_finding || health->findings.count >= FINDINGS_MAX;
}

void health_note_once(struct health *health, const char *file, const char *problem)
{
    if (!health_has_finding(health, file))
        health_note(health, file, "%s", problem);
}
