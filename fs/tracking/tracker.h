/* The tracked saves of an open store. Only the default store has any.
 *
 * A tracker may be NULL. The calls that take a save's name do nothing, and succeed, for one that is
 * not tracked. All are safe from any thread, and none may be called with the store's lock. */
#ifndef TRACTFS_TRACKER_H
#define TRACTFS_TRACKER_H

#include "core/store.h"
#include "fs/text/texts.h"

struct tracker;

/* Gives NULL unless the path, which has its links followed, is the default store's. */
int tracker_new(struct store *store, const char *store_path, struct tracker **tracker);
void tracker_free(struct tracker *tracker);

bool tracker_has(struct tracker *tracker, const char *save);
int tracker_list(struct tracker *tracker, struct texts *saves);

/* Brings next up to date from the plain files. */
int tracker_catch_up(struct tracker *tracker, const char *save, struct fault *fault);

/* Gets what is wrong with a save after each of the watcher's scans, as problems.h has it. */
typedef void problems_listener(void *context, const char *save, const json_t *problems);
/* Only while no watcher runs. The listener may be NULL. */
void tracker_report_problems(struct tracker *tracker, problems_listener *listener, void *context);

#endif
