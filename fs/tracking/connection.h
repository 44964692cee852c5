/* Which plain files a save stands for on this machine.
 *
 * A connection has two halves. The paths are in tracking/SAVE/connection, beside the default store
 * and not in it. The save has only a property with the same random id. So a store that was copied,
 * or came from a stranger, names no path and is connected to nothing. */
#ifndef TRACTFS_CONNECTION_H
#define TRACTFS_CONNECTION_H

#include "core/saves.h"
#include "fs/text/globs.h"

#define CONNECTION_ID_SIZE 33
/* A file that is kept with a connection: the hash of the rule that it was last given. */
#define RULE_HASH_NAME "rule"
#define ROOTS_MAX 64
/* Of directories below a root. Each level of a walk holds a descriptor. */
#define WALK_DEPTH_MAX 100

/* A plain directory, or the part of it that some globs choose. One file is a glob in its parent. */
struct root {
    char *base;  /* absolute, and free of links when it was connected */
    char *place; /* a directory at the top of the save, or "" for the top; NULL until it has one */
    /* What every machine knows it by: the portable path that it had on the first. NULL if the save
     * has it under no key. */
    char *key;
    struct texts globs;
    struct texts excluded; /* globs too */
    bool any_case;         /* of both */
    bool is_awaited;       /* it is from a rule, so the game may not have made it yet */

    bool has_moved; /* since the connection was read */

    /* These follow from the rest of the connection; see reach.h. */
    struct texts nested;
    const char *exclude;
};

/* For these two, a whole root has the one glob "". */
static inline size_t root_glob_count(const struct root *root)
{
    return root->globs.count ? root->globs.count : 1;
}

static inline const char *root_glob(const struct root *root, size_t index)
{
    return root->globs.count ? root->globs.items[index] : "";
}

/* Its key, or else the portable form of its base. */
int root_portable(const struct root *root, char key[PATH_MAX]);

/* In a set of a connection's roots. */
static inline uint64_t root_bit(size_t index)
{
    return UINT64_C(1) << index;
}

/* A link to a directory outside its root, which is stored as that directory. A write goes through
 * no other link. */
struct followed_link {
    char *path;   /* of the link itself */
    char *text;   /* as readlink gives it */
    char *target; /* where that led */
};

/* Zeroed is empty. */
struct connection {
    struct name save;
    char id[CONNECTION_ID_SIZE];
    struct root roots[ROOTS_MAX];
    size_t root_count;
    struct followed_link *links;
    size_t link_count;
    struct texts drives; /* see fs/system/mount_table.h */
    char *exclude;       /* the setting's lines as of the last scan; or NULL */
    bool owes_exclusion; /* they have changed, and next may still have files that they name */
    bool needs_fitting;  /* next may have another layout, after a write-out that was cut short */
    bool changed;        /* since it was read */
};

#define AUTO_CONNECTION AUTO(connection_free)

void connection_free(struct connection *connection);
/* `copy` is empty. */
int connection_copy(struct connection *copy, const struct connection *connection);
void connection_swap(struct connection *a, struct connection *b);
/* In all that is stored. Each root must have its place, as for a copy. */
bool connections_equal(const struct connection *a, const struct connection *b);
/* Has the root with that base take the glob too, or with "" all of itself. If there is none, it
 * adds one with the key, which may be NULL, and no place. -E2BIG if there are too many. */
int connection_take(struct connection *connection, const char *base, const char *key,
                    const char *glob, struct root **root);
/* NULL if there is none. */
const struct root *connection_root_at(const struct connection *connection, const char *base);
int connection_add_link(struct connection *connection, const char *path, const char *text,
                        const char *target);
void connection_drop_link(struct connection *connection, size_t index);
/* Adds each of its paths as `track` would take it. */
int root_list_paths(const struct root *root, struct texts *paths);

/* The saves that have a connection's file, in order. */
int connections_list(struct texts *saves);
/* -ENOENT if there is none. */
int connection_read(const char *save, struct connection *connection);
/* Atomic and durable. */
int connection_write(struct connection *connection, struct fault *fault);
void connection_remove(const char *save);
/* Of another file that is kept for the connection, and is removed with it. */
int connection_file_path(const char *save, const char *name, char path[PATH_MAX]);
/* These two are atomic and durable. It is no failure to remove a file that is not there. */
int connection_file_write(const char *save, const char *name, struct view contents,
                          struct fault *fault);
int connection_file_remove(const char *save, const char *name, struct fault *fault);
/* Appends. */
int connection_file_read(const char *save, const char *name, struct bytes *contents);

/* What a plain path stands for. */
struct tracked_path {
    struct name save;
    char path[PATH_MAX]; /* in the save */
    bool is_whole;       /* it is one of the paths that were given to `track` */
    bool is_file;        /* and that one is a single file, */
    bool is_only_file;   /* which is all that the save has */
};

/* Opens no store. The path is absolute, with its links followed. -ENOENT if it is not tracked. */
int connection_find(const char *path, struct tracked_path *tracked);

#endif
