/* How long work reports on itself and learns that it should stop. Any progress may be NULL. */
#ifndef TRACTFS_PROGRESS_H
#define TRACTFS_PROGRESS_H

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>

struct progress {
    /* Called often and with no lock of the store held, so it must be cheap. A total of 0 is
     * unknown. Returns false to cancel the work. */
    bool (*report)(struct progress *progress, const char *phase, uint64_t done, uint64_t total);
};

static inline int progress_report(struct progress *progress, const char *phase, uint64_t done,
                                  uint64_t total)
{
    if (progress && !progress->report(progress, phase, done, total))
        return -ECANCELED;
    return 0;
}

#endif
