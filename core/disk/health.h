/* What has gone wrong in a store's files, shared by every layer that touches them.
 *
 * After a failed sync nobody can say which bytes reached the disk, and a second try may succeed
 * without writing them. So the first failed write or sync stops all writing until the store is
 * opened again. A full disk is the exception: it is retried. */
#ifndef TRACTFS_HEALTH_H
#define TRACTFS_HEALTH_H

#include <stdatomic.h>

#include "core/base/bytes.h"
#include "core/base/fault.h"

typedef void health_listener(void *context, const char *message);

/* Damage that the store has come upon since it was opened. */
struct finding {
    char file[24];
    char problem[160];
};

struct health {
    health_listener *warn, *inform;
    void *context;
    atomic_bool stopped;
    pthread_mutex_t lock;           /* innermost */
    struct fault why;               /* lock */
    ARRAY(struct finding) findings; /* lock */
    bool has_lost_finding;          /* lock; for want of memory */
};

void health_init(struct health *health, health_listener *warn, health_listener *inform,
                 void *context);
void health_destroy(struct health *health);

void health_record_stop(struct health *health, const char *action, const char *file, int error);

static inline int health_stop(struct health *health, const char *action, const char *file,
                              int error)
{
    health_record_stop(health, action, file, error);
    return -EIO;
}

/* Whether writing has stopped, and if so why. */
bool health_is_stopped(struct health *health, struct fault *why);

void health_tell(struct health *health, health_listener *listener, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* These tell whoever listens, of a fault or of something that is none, and remember nothing. */
#define health_warn(health, ...) health_tell(health, (health)->warn, __VA_ARGS__)
#define health_inform(health, ...) health_tell(health, (health)->inform, __VA_ARGS__)

/* Warns, and remembers a finding. */
void health_note(struct health *health, const char *file, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Unless the file has a finding already. */
void health_note_once(struct health *health, const char *file, const char *problem);
bool health_has_finding(struct health *health, const char *file);

#endif
