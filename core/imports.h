/* Turning old backups into checkpoints, each at its own place in a save's history.
 *
 * Invariants:
 *   1. Next and prev never change, and the save is claimed only for the moment of adding.
 *   2. Until then no save has any of it. What an import that ends early has stored are orphans.
 *   3. Under sound clocks, one backup gets the same sequence in every store. */
#ifndef TRACTFS_IMPORTS_H
#define TRACTFS_IMPORTS_H

#include "core/base/bytes.h"
#include "core/saves.h"

struct backup_facts {
    int64_t time;
    int64_t newest_file; /* its mtime, which orders the backups of one time */
    uint64_t digest;     /* of its paths and bytes */
    uint64_t stamp;      /* by which its archive is known again without being read; or 0 */
    uint64_t size;       /* of its regular files */
    bool is_dated;       /* else the time is only that of the newest file */
};

/* A backup's digest is the sum of this for its regular files and symlinks. `hash` is the XXH3 of a
 * file's bytes, or for a symlink what the second gives. */
uint64_t backup_digest_of_path(const char *path, uint64_t hash);
uint64_t backup_hash_of_link(struct view target);

/* Whether a store that has `held` has no need of `backup`. */
bool backup_is_same(const struct backup_facts *backup, const struct backup_facts *held);

struct stamps_held {
    uint64_t *items;
    size_t count;
};

/* Appends those of the save's checkpoints. A save that does not exist has none. */
int imports_list_stamps(struct store *store, const char *save, struct stamps_held *stamps);

struct planned_import {
    struct backup_facts facts;
    struct checkpoint_info holder; /* that has it already; else the sequence is 0 */
    bool is_thinned;               /* it would go again at the next thinning */
    bool is_futile;                /* and it was imported once already */
};

struct import_outlook {
    uint64_t displaced; /* checkpoints that the next thinning would take only after the import */
    uint64_t surplus;   /* others, old or new, that would go if the history passed its limit */
    uint64_t history_limit, save_cap, store_cap; /* bytes, or SETTING_UNLIMITED */
};

/* Fills in what would become of each, and changes nothing. */
int imports_foresee(struct store *store, const char *save, struct planned_import *imports,
                    size_t count, enum checkpoint_kind kind, struct progress *progress,
                    struct import_outlook *outlook);

/* A regular file, a directory or a symlink. It gets the owner of what next has at its path, or
 * nearest above. Directories on its way are made as needed, and a later file replaces an earlier.
 */
struct imported_file {
    const char *path; /* "" is the top, which takes only the xattrs */
    mode_t mode;
    struct timespec mtime;
    uint64_t size;
    const char *target; /* of a symlink */
    struct view xattrs; /* a view of each name, and one of its value */
    bool repeats;       /* it has the bytes of the regular file just before it */
};

struct import;

#define AUTO_IMPORT AUTO(import_free)

/* If the save does not exist, import_finish makes an empty one. That goes to the caller, but what
 * root makes goes to the owner of the store's top. */
int import_begin(struct store *store, const char *save, const struct backup_facts *facts, uid_t uid,
                 gid_t gid, struct import **import, struct fault *fault);
/* -EINVAL for a path that no save can have, or that is both a directory and something else. These
 * two give -ENOSPC while the disk still has some room for games. */
int import_add(struct import *import, const struct imported_file *file);
/* To the last file that was added, at rising offsets. What is not written is a hole. */
int import_write(struct import *import, struct view data, uint64_t offset);
/* Makes up a name if it is NULL, and adds a suffix if it is taken. Durable when it returns. */
int import_finish(struct import *import, enum checkpoint_kind kind, const char *name,
                  struct checkpoint_info *added, struct fault *fault);
void import_free(struct import **import);

#endif
