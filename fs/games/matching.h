/* Finding the files that a glob names, in any letter case if need be.
 *
 * A manifest has tens of thousands of globs that start in the same few directories, so each
 * directory is listed once. */
#ifndef TRACTFS_MATCHING_H
#define TRACTFS_MATCHING_H

#include "fs/text/texts.h"

/* Zeroed is ready. */
struct listings {
    void *tree; /* a search tree, of directories, by path */
    /* Where a new name could change what a glob gave: each a plain directory, a slash, and the glob
     * of a name in it. */
    struct texts awaited;
};

void listings_free(struct listings *listings);

/* Sorted. What cannot be listed is empty. */
int listings_names(struct listings *listings, const char *directory, const struct texts **names);
/* Drops all but the first `count` of those that are awaited. */
void listings_keep_awaited(struct listings *listings, size_t count);

struct match {
    const char *path; /* of a file or directory that exists, or a link */
    /* If the glob's last name has wildcards, or it has a "**", `path` is a directory in which this
     * matches something, even where letter case counts. Else NULL. */
    const char *last;
};

typedef int match_visitor(void *context, const struct match *match);

/* The glob is absolute, and a backslash quotes. A name "**" stands for any number of directories.
 */
int listings_match(struct listings *listings, const char *glob, bool ignores_case,
                   match_visitor *visit, void *context);
int listings_have(struct listings *listings, const char *glob, bool ignores_case, bool *has);
/* Appends each path that a glob with no "**" names. */
int listings_expand_glob(struct listings *listings, const char *glob, bool ignores_case,
                         struct texts *paths);
/* The same for one that is relative to a plain directory. */
int listings_expand(struct listings *listings, const char *directory, const char *glob,
                    struct texts *paths);

#endif
