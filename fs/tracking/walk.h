/* Walking the plain files and the save side by side. The walk decides what is tracked: it leaves
 * out what the root does not reach, what cannot be read or is on an absent drive, sockets and the
 * like, and tractfs's own files. What it leaves out is never changed, on either side. */
#ifndef TRACTFS_TRACKING_WALK_H
#define TRACTFS_TRACKING_WALK_H

#include "core/tracking.h"
#include "fs/tracking/connection.h"
#include "fs/tracking/problems.h"

/* One path, on both sides. A mode of 0 means that the side lacks it. */
struct walk_item {
    struct walk_item *parent; /* NULL for a root */
    const char *name;
    const char *plain_name; /* the same, unless the walk pairs spellings */
    /* It counts as gone from the disk: that has it only in another spelling, which is an item of
     * its own, or it is left out. */
    bool is_unlisted;
    enum reach reach;
    struct stat plain; /* of the directory, for a link that is followed */
    bool is_followed;
    int directory; /* open, if the plain side is one */
    struct stat stored;
    struct node *node; /* referenced; a visitor may replace it */
};

struct walk {
    struct store *store; /* NULL to see only the plain directories */
    const char *save;
    struct node *top; /* a state to walk in place of next; or NULL */
    struct connection *connection;
    const char *only; /* a path in the save, to see only that and the way to it; or NULL */
    /* Likewise for several, with the other files of their databases; or NULL. */
    const struct texts *scope;
    const char *hidden;      /* starts the names of a write-out that is under way; or NULL */
    uint64_t skipped_roots;  /* a bit for each */
    bool skips_common_names; /* to see only what one side of a directory lacks */
    bool skips_stored_files; /* for speed, a regular plain file comes with no stored side */
    bool follows_new_links;  /* and learns drives; else the connection stays as it is */
    /* These show stored files that are left out, as gone from the disk: those whose directory is,
     * and those that the `exclude` setting names. */
    bool shows_orphans, shows_excluded;
    /* Where case is folded, a stored name and its other spelling on the disk are one item. Without
     * this they are two, and the stored name is one that the disk lacks. */
    bool pairs_spellings;
    int (*visit)(struct walk *walk, struct walk_item *item);
    /* Hears of each plain file that is in reach and is left out. May be NULL. */
    int (*pass_over)(struct walk *walk, struct walk_item *item);
    struct progress *progress;
    json_t *problems;
    struct fault *fault;

    /* Of the item that is being visited: */
    const struct root *root;
    char plain_path[PATH_MAX], path[PATH_MAX];
    unsigned depth;

    char own_directory[PATH_MAX];
    uint64_t visited;
};

/* Visits each root. A visitor goes further by calling walk_below. */
int walk_roots(struct walk *walk);
/* Visits each name that either side has in the item, in order. */
int walk_below(struct walk *walk, struct walk_item *item);
/* Whether the path is at or under `only` or one of `scope`, and not just on the way there. */
bool walk_is_in_scope(const struct walk *walk);
/* Whether any of what is to be seen lies in the root. */
bool walk_meets_root(const struct walk *walk, const struct root *root);
/* Drops the stored side. */
void walk_forget_node(struct walk *walk, struct walk_item *item);
/* Describes a failure at the current path, unless one is described already. */
int walk_fail(struct walk *walk, int error, const char *action);

#endif
