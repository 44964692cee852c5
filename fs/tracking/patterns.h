/* One path or glob of a game, and where a root that a save knows by its key would lie for it.
 *
 * One pattern can be written as several roots: q/save is that directory, or the glob "save" in q.
 * Machines choose by what they find on their disks, so each must be able to follow the other. */
#ifndef TRACTFS_TRACKING_PATTERNS_H
#define TRACTFS_TRACKING_PATTERNS_H

#include "fs/tracking/connection.h"

struct pattern {
    char start[PATH_MAX];    /* a plain path, up to the first name with a wildcard */
    char resolved[PATH_MAX]; /* the same with its links followed */
    char key[PATH_MAX];      /* the same in portable form */
    char rest[PATH_MAX];     /* a glob; or empty */
    bool any_case;
};

struct patterns {
    struct pattern *items;
    size_t count;
};

/* From a start that is set, and a rest. */
int pattern_complete(struct pattern *pattern);
/* From an absolute glob. With `any_case`, its start gets the spelling that the disk has. */
int pattern_of_glob(const char *glob, bool any_case, struct pattern *pattern);
int pattern_of_root(const struct root *root, size_t glob_index, struct pattern *pattern);

/* A directory, and what a pattern takes in it. */
struct location {
    char base[PATH_MAX];
    char glob[PATH_MAX]; /* empty for all of it */
};

enum meeting {
    MEETS_NOT,
    MEETS_ABOVE, /* the directory holds all that the pattern can match */
    MEETS_BELOW  /* it is one of those that a wildcard stands for */
};

/* The key may come from a remote, but the location is always within what the pattern matches. */
enum meeting pattern_meet(const struct pattern *pattern, const char *key,
                          struct location *location);
/* Whether the root lies where any of them looks. */
bool patterns_touch(const struct patterns *patterns, const struct root *root);

/* Whether two keys are one directory of a game on two systems, or in two installations. Those in
 * Steam's userdata have the same key everywhere, so two of them are two accounts'. */
bool keys_are_namesakes(const char *a, const char *b);

/* Gives each name of an absolute path the letter case that it has on the disk, if it is there. */
void path_respell(char *path);
/* Whether the path has no link in it. It need not exist. */
bool path_is_direct(const char *path);

#endif
