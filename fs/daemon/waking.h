/* Learning that the machine has woken from sleep, with no polling. */
#ifndef TRACTFS_WAKING_H
#define TRACTFS_WAKING_H

struct waking;

/* Called on a thread of its own: after each sleep, and when someone sets the clock. */
typedef void waking_function(void *context);

int waking_start(waking_function *has_woken, void *context, struct waking **waking);
/* It may be NULL. */
void waking_stop(struct waking *waking);

#endif
