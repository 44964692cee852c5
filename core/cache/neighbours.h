/* The areas next to one, by its user.neighbours attribute or else by its name. Looks up a bounded
 * number of names, and never scans the world. */
#ifndef TRACTFS_NEIGHBOURS_H
#define TRACTFS_NEIGHBOURS_H

#include "core/cache_policy.h"

#define NEIGHBOURS_XATTR "user.neighbours"
#define NEIGHBOURS_MAX 64

/* Zeroed is empty. */
struct neighbours {
    struct area_record **items;
    size_t count;
    int error; /* the last failure, for which some may be left out */
};

/* These two append. The first returns whether the area has the attribute. */
bool neighbours_listed(struct cache_policy *policy, const char *path, struct neighbours *found);
void neighbours_on_grid(struct cache_policy *policy, const char *path, struct neighbours *found);

/* Takes the next line that is not empty off a list. False at its end. */
bool neighbours_next_line(const char **list, struct view *line);
/* Joins a line of an area's list to its directory. False unless it leads into the save. */
bool neighbours_join(const char *area, struct view line, char joined[PATH_MAX]);

#endif
