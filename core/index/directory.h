/* Stored directories: finding, listing, changing and comparing their entries. Each takes the
 * directory's own entry. */
#ifndef TRACTFS_DIRECTORY_H
#define TRACTFS_DIRECTORY_H

#include "core/index/entry.h"

/* Decodes an item at level 0. A directory must have fewer descendants than the one that holds it,
 * which rules out cycles. */
int directory_decode(const struct entry *directory, const struct item *item, struct entry *entry);

int directory_find(struct blobs *blobs, const struct entry *directory, struct view name,
                   struct entry *entry);
/* Follows a path such as "a/b", and no symlink. "" is the directory itself. */
int directory_resolve(struct blobs *blobs, const struct entry *directory, const char *path,
                      struct entry *entry);

/* Opens the cursor, for directory_seek. */
int directory_open(struct cursor *cursor, struct blobs *blobs, const struct entry *directory);
/* Goes on to the first entry whose name is at least this one. Returns 0 if there is none. */
int directory_seek(struct cursor *cursor, struct view name);

/* A NULL entry removes the name. */
struct change {
    struct view name;
    const struct entry *entry;
};

/* Applies changes that are in the order of their names. Updates the directory's content and its
 * totals at any depth, but not its counts of names; after a failure, nothing. */
int directory_apply(struct blobs *blobs, struct entry *directory, const struct change *changes,
                    size_t count);
/* Replaces the entry at a path, in which every directory exists, with another of its type. */
int directory_replace(struct blobs *blobs, struct entry *directory, const char *path,
                      const struct entry *entry);

/* Either entry may be NULL. Any result but 0 ends the comparison, which returns it. */
typedef int pair_visitor(void *context, struct view name, const struct entry *before,
                         const struct entry *after);

/* Visits each name whose entries are not identical, without reading what the two share. A NULL
 * directory is an empty one. */
int directory_compare(struct blobs *blobs, const struct entry *before, const struct entry *after,
                      pair_visitor *visit, void *context);

/* 1 if the two are the same at every depth but for ids, ctimes and atimes, else 0. Damage counts as
 * a difference. */
int entry_equivalent(struct blobs *blobs, const struct entry *a, const struct entry *b);

/* Splits the first name off a path; false when none is left. */
bool path_next(const char **path, struct view *name);

#endif
