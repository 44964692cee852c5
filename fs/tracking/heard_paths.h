/* The paths that a watcher has heard of since a save's last scan. While it has missed nothing, they
 * are all that a scan needs to look at, which spares a large save the walk of every file. */
#ifndef TRACTFS_TRACKING_HEARD_PATHS_H
#define TRACTFS_TRACKING_HEARD_PATHS_H

#include "fs/tracking/walk.h"

/* Zeroed has missed something. */
struct heard_paths {
    struct texts paths; /* in the save */
    bool is_complete;
    /* Reads the events that wait, which may add paths. */
    void (*catch_up)(void *context);
    void *context;
};

/* Beyond a few hundred it is no longer complete. */
void heard_paths_add(struct heard_paths *heard, const char *path);
void heard_paths_note_missed(struct heard_paths *heard);
/* Just before a walk of every file. */
void heard_paths_begin_anew(struct heard_paths *heard);

/* Whether looking at these paths alone tells all that has happened. It does not where a root has
 * come or lost its last file, or where the events may be of other names than those that changed: on
 * a network share, where letter case is folded, and for a file with several names. */
bool heard_paths_suffice(const struct heard_paths *heard, const struct walk *walk);

#endif
