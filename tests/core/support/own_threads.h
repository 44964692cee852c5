/* For tests in which the store's own threads do its work, as they do in the daemon.
 *
 * Those threads go by the system's clock, and wait for seconds before most of their work. So in a
 * program that uses this, rules.mk replaces that clock with one that only the test moves, and the
 * timed waits with ones that follow it. */
#ifndef TRACTFS_OWN_THREADS_H
#define TRACTFS_OWN_THREADS_H

#include "core/base/clock.h"

void system_clock_advance(int64_t time);
/* Advances it by a second, and gives the store's threads a moment to act on that. */
void let_a_second_pass(void);

#endif
