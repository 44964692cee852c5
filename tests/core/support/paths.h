/* The store's files by path, as a test wants them. Paths are from the top. */
#ifndef TRACTFS_PATHS_H
#define TRACTFS_PATHS_H

#include "core/files.h"
#include "core/upkeep.h"

/* The directory that holds a path, and its last name. */
struct parent {
    struct store *store;
    struct node *node;
    const char *name;
};

#define PARENT(variable) AUTO(parent_release) struct parent variable = {0}
int parent_find(struct parent *parent, struct store *store, const char *path);
void parent_release(struct parent *parent);

int path_make(struct store *store, const char *path, mode_t mode, const char *target);
int path_remove(struct store *store, const char *path, bool directory);
int path_rename(struct store *store, const char *from, const char *to, unsigned flags);
int path_link(struct store *store, const char *from, const char *to);
/* Takes O_CREAT. */
int path_open(struct store *store, const char *path, int flags, struct handle **handle);
int path_write(struct store *store, const char *path, struct view data);
int path_read(struct store *store, const char *path, struct bytes *data);
int path_truncate(struct store *store, const char *path, uint64_t size);
int path_stat(struct store *store, const char *path, struct stat *status);
/* Appends each name but the dots, with a NUL. */
int path_list(struct store *store, const char *path, struct bytes *names);

/* How many things a check reports, harmless ones too. */
int count_damage(struct store *store, bool repair);
int ignore_damage(void *context, const struct damage *damage);

/* Only the size counts, so blobs collide all the time and a test can choose their names. */
struct ref weak_hash(struct view data, uint64_t salt);

struct fake_clock {
    struct clock clock;
    int64_t now;
};

struct fake_clock fake_clock(void);

#endif
