/* The steady clock stands still during a sleep, and the wall clock does not. The kernel treats that
 * as a setting of the wall clock, and cancels the timers that have asked for it. */
#include "fs/daemon/waking.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include "core/base/array.h"
#include "core/base/cleanup.h"

#define TEN_YEARS_IN_SECONDS (10L * 365 * 24 * 60 * 60)

struct waking {
    waking_function *has_woken;
    void *context;
    int timer, stop;
    pthread_t thread;
};

static void arm(int timer)
{
    struct itimerspec far_off = {.it_value.tv_sec = time(NULL) + TEN_YEARS_IN_SECONDS};
    timerfd_settime(timer, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, &far_off, NULL);
}

static void *listen_for_waking(void *context)
{
    struct waking *waking = context;
    struct pollfd sources[] = {{.fd = waking->stop, .events = POLLIN},
                               {.fd = waking->timer, .events = POLLIN}};
    while (TEMP_FAILURE_RETRY(poll(sources, COUNT_OF(sources), -1)) > 0 && !sources[0].revents) {
        /* Arming it again also takes back its cancellation. */
        arm(waking->timer);
        waking->has_woken(waking->context);
    }
    return NULL;
}

static void waking_free(struct waking *waking)
{
    cleanup_close(&waking->timer);
    cleanup_close(&waking->stop);
    free(waking);
}

int waking_start(waking_function *has_woken, void *context, struct waking **result)
{
    struct waking *waking = malloc(sizeof *waking);
    if (!waking)
        return -ENOMEM;
    *waking = (struct waking){.has_woken = has_woken,
                              .context = context,
                              .timer = timerfd_create(CLOCK_REALTIME, TFD_CLOEXEC),
                              .stop = eventfd(0, EFD_CLOEXEC)};
    int error = waking->timer < 0 || waking->stop < 0 ? -errno : 0;
    if (!error) {
        arm(waking->timer);
        error = -pthread_create(&waking->thread, NULL, listen_for_waking, waking);
    }
    if (error) {
        waking_free(waking);
        return error;
    }
    pthread_setname_np(waking->thread, "tractfs-wake");
    *result = waking;
    return 0;
}

void waking_stop(struct waking *waking)
{
    if (!waking)
        return;
    eventfd_write(waking->stop, 1);
    pthread_join(waking->thread, NULL);
    waking_free(waking);
}
