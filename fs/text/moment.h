/* Times as people type them. */
#ifndef TRACTFS_MOMENT_H
#define TRACTFS_MOMENT_H

#include "core/base/clock.h"
#include "core/base/fault.h"
#include "fs/text/amounts.h"

/* A duration with "ago" or without, "now", "yesterday", "@" and seconds since 1970, or a day, a
 * time of day or both, as calendar.c spells them. -EINVAL, with the cause, for anything else.
 *
 * 1. Without a zone the time is local.
 * 2. What is left out is the last that has passed: "14:30", "friday", "Dec 25". A day alone is its
 *    first second.
 * 3. A time in whole seconds means the end of that second, so that the time which a listing shows
 *    for a checkpoint finds it.
 * 4. A time that the clocks skipped is the instant before they jumped. One that they have shown
 *    twice on a given day is refused, unless it has a zone. */
int moment_parse(const char *text, int64_t now, int64_t *moment, struct fault *fault);

#endif
