/* Saves and their checkpoints, by name. A call that changes anything is durable when it returns,
 * and tells the store's observer what a kernel would have to forget. Times are wall-clock
 * nanoseconds. Whether the caller may do any of this is for the layer above to decide. */
#ifndef TRACTFS_SAVES_H
#define TRACTFS_SAVES_H

#include <sys/stat.h>

#include "core/base/progress.h"
#include "core/catalog/terms.h"
#include "core/store.h"

struct name {
    char text[NAME_MAX + 1];
};

/* One state of a save: next if `checkpoint` is NULL. `path` narrows it to an area or a directory
 * where a call says so; NULL or "" is the whole save. */
struct state {
    const char *save, *checkpoint, *path;
};

struct save_info {
    struct name name;
    struct name prev;     /* empty if there is none */
    int64_t time;         /* of the last change; of the removal if `removed` */
    uint64_t areas, size; /* the regular files, and the sum of their lengths */
    uint64_t checkpoints;
    uid_t uid;
    bool removed; /* a tombstone, which undelete can bring back */
};

struct checkpoint_info {
    struct name name;
    enum checkpoint_kind kind;
    int64_t sequence;   /* the same on every machine, and never 0 */
    int64_t time;       /* that the clock gave, right or wrong */
    int64_t dropped_at; /* 0 unless it was dropped */
    uint64_t areas, size;
    uint64_t mark; /* a hash, which changes with its name, kind, parent or properties */
    bool is_prev;
};

struct save_infos {
    struct save_info *items;
    size_t count;
};

struct checkpoint_infos {
    struct checkpoint_info *items;
    size_t count;
};

/* Appends each save and tombstone, by name. */
int saves_list(struct store *store, struct save_infos *infos, struct fault *fault);
/* Appends each checkpoint, oldest first. */
int checkpoints_list(struct store *store, const char *save, struct checkpoint_infos *infos,
                     struct fault *fault);
/* The same for those that were dropped and can be undeleted, in the order that they went. */
int checkpoints_list_dropped(struct store *store, const char *save, struct checkpoint_infos *infos,
                             struct fault *fault);
/* A hash that changes with the save's files, history or properties; for NULL, with the store's own
 * properties. `newest` gets the sequence of its newest checkpoint, or 0. */
int save_mark(struct store *store, const char *save, uint64_t *mark, int64_t *newest);
/* The newest checkpoint taken at or before the time. */
int checkpoint_at(struct store *store, const char *save, int64_t time, struct name *found,
                  struct fault *fault);

/* Checkpoints next, with no half-written area; see areas_await_writes. With a NULL name it makes
 * one up. A named checkpoint becomes prev. An automatic one does not, and with no name is left out
 * if a checkpoint already holds this state: `taken` names that one, or is empty for an empty save.
 */
int save_checkpoint(struct store *store, const char *save, const char *name,
                    enum checkpoint_kind kind, struct name *taken, struct fault *fault);

/* Takes a named checkpoint, and in the same step drops the one that has the name, if any does. */
int save_checkpoint_over(struct store *store, const char *save, const char *name,
                         struct fault *fault);

/* Gives the save a named checkpoint that holds next of the save `from`. Next and prev stay as they
 * are, and an undo loads it. With a NULL name it makes one up. */
int save_checkpoint_from(struct store *store, const char *save, const char *from, const char *name,
                         struct name *taken, struct fault *fault);

struct loaded {
    struct name checkpoint;
    struct name undo;     /* holds what next was; empty if prev did, or if it was discarded */
    uint64_t changed;     /* paths */
    uint64_t passed_over; /* with LOAD_IS_BARE: the automatic checkpoints after the one loaded */
};

enum {
    LOAD_DISCARDS = 1 << 0,    /* keeps no undo checkpoint */
    LOAD_UNDOES = 1 << 1,      /* takes back the last load, and removes a path that was not there */
    LOAD_IS_BARE = 1 << 2,     /* the user named no checkpoint, and may not know which prev is */
    LOAD_MAY_RESTART = 1 << 3, /* a game that was never saved goes back to how it began */
    LOAD_IS_DRY_RUN = 1 << 4 /* for box_patch: stores nothing, so the patch can only be previewed */
};

struct path_list {
    char **items;
    size_t count;
};

/* See core/boxes.h. */
struct patched_state;

#define AUTO_PATCH AUTO(patch_free)
void patch_free(struct patched_state **patch);

struct load {
    const char *save, *checkpoint;     /* NULL means prev here */
    struct path_list paths;            /* none for the whole save; none of them lies in another */
    const struct patched_state *patch; /* if it is not NULL, the paths come from this */
    unsigned flags;
};

/* Makes next, or the path in it, equal the checkpoint; NULL means prev here. Loading a path does
 * not move prev. -EBUSY, naming the area and the process, if one is open for writing. */
int save_load(struct store *store, const struct state *state, unsigned flags, struct loaded *loaded,
              struct fault *fault);
/* The same for any paths, as one step with one undo. A patch is refused while any area of the save
 * is open for writing, as a server's lock is. */
int save_load_parts(struct store *store, const struct load *load, struct loaded *loaded,
                    struct fault *fault);

/* What to load with LOAD_UNDOES, to take back the last load that has not been taken back. `path` is
 * that load's if it had just one; save_peek_undo gives the scope of any. */
int save_find_undo(struct store *store, const char *save, struct name *checkpoint,
                   char path[PATH_MAX], struct fault *fault);

/* What a load took. Zeroed is the whole save. */
struct load_scope {
    struct path_list paths;      /* with a box: the dimension's directory, unless that is the top */
    const char *box, *dimension; /* NULL unless it took a box */
    char *text;                  /* holds all of those */
};

void load_scope_free(struct load_scope *scope);
/* Changes nothing. Gives that checkpoint's sequence, or 0 if there is none. */
int64_t save_peek_undo(struct store *store, const char *save, struct load_scope *scope);

/* Checkpoints, newest first. Zeroed is empty. */
struct timeline {
    struct checkpoint_info *states;
    size_t count;
};

/* Up to `most` of the states that next, or the path in it, came from. Each holds the path, and
 * differs from the one after it in more than noise. Free the timeline even after a failure. */
int save_timeline(struct store *store, const struct state *state, size_t most,
                  struct progress *progress, struct timeline *timeline, struct fault *fault);
void timeline_free(struct timeline *timeline);

struct entry;

/* Stands around each step in which a pull or a merge replaces the files of a save. The calls come
 * in this order, from one thread, and without the store's lock. */
struct update_guard {
    /* Before the step is planned, so that the plan sees whatever this brings into the store. */
    int (*prepare)(struct update_guard *guard, const char *save, struct fault *fault);
    /* At most once, before the store changes, with the root that the save is about to take. All its
     * blobs are in the store. It is left out if the plan no longer replaces the files. */
    int (*begin)(struct update_guard *guard, const char *save, const struct entry *root,
                 struct fault *fault);
    /* Follows every `prepare` that succeeded. `committed` says that the save has taken that root
     * durably. `fault` is NULL if the step has failed already. */
    int (*end)(struct update_guard *guard, const char *save, bool committed, struct fault *fault);
};

int save_fork(struct store *store, const struct state *from, const char *name, struct fault *fault);
/* Drops the checkpoint, or the save if that is NULL. Either can be undeleted. */
int save_remove(struct store *store, const struct state *state, struct fault *fault);
/* `as` may be NULL, to take the old name. */
int save_undelete(struct store *store, const char *name, const char *as, struct fault *fault);
int checkpoint_undelete(struct store *store, const struct state *state, const char *as,
                        struct fault *fault);
/* It takes `name`; if that is empty, its old one, with a suffix if need be, which `name` gets. */
int checkpoint_undelete_by_id(struct store *store, const char *save, int64_t sequence,
                              struct name *name, struct fault *fault);
/* Makes a named checkpoint an automatic one, under the same name. */
int checkpoint_unpin(struct store *store, const struct state *state, struct fault *fault);
/* Makes a checkpoint a named one; `name` may be NULL, to keep the name that it has. */
int checkpoint_pin(struct store *store, const struct state *state, const char *name,
                   struct fault *fault);

/* Shows this instant of the save, with the previous bytes of any area that is in mid-rewrite, until
 * save_thaw: under the unlisted name `view` at the top level, which outlasts the save's directory,
 * and for a mount of the save alone at SAVE/.checkpoints/.frozen. An area has the same inode number
 * there each time. -EBUSY if it is frozen already. Nothing of it is stored. */
int save_freeze(struct store *store, const char *save, uint64_t *token, struct name *view,
                struct fault *fault);
void save_thaw(struct store *store, uint64_t token);

/* What a path is in one state. */
struct path_info {
    mode_t mode; /* 0 if it does not exist */
    uint64_t version, size;
    struct timespec mtime, ctime;
};

struct difference {
    const char *path;
    struct path_info before, after;
    bool content; /* it came or went, or its type or bytes differ; else only its attributes do */
};

/* Called with no lock held. A failure ends the diff. */
typedef int difference_visitor(void *context, const struct difference *difference);

/* Visits each path that differs, directories too, in time proportional to the difference. Paths
 * are relative to each state's `path`. A NULL `before` is an empty save. */
int save_diff(struct store *store, const struct state *before, const struct state *after,
              difference_visitor *visit, void *context, struct fault *fault);

/* The same from the checkpoint that a state came from, to that state: the checkpoint with this
 * sequence, or next for 0. `parent` gets the first one's sequence, or 0 if there is none. */
int save_diff_from_parent(struct store *store, const char *save, int64_t sequence,
                          difference_visitor *visit, void *context, int64_t *parent);

/* Visits what the load would change, by paths from the top of the save, and changes nothing. It
 * fails where the load would, but only describes in `obstacle` an area that is open for writing. */
int save_preview_load(struct store *store, const struct load *load, difference_visitor *visit,
                      void *context, struct loaded *loaded, struct fault *obstacle,
                      struct fault *fault);

struct history_item {
    struct checkpoint_info checkpoint; /* the name is empty for next */
    struct path_info info;
    bool changed; /* from the item before: in type, version or bytes, or in anything below */
    bool damaged; /* the path could not be looked up here */
};

struct history_items {
    struct history_item *items;
    size_t count;
};

/* Appends an item for the state's path in each checkpoint of its save, oldest first,
 * and then in next. */
int save_versions(struct store *store, const struct state *state, struct progress *progress,
                  struct history_items *history, struct fault *fault);

/* In all of these a NULL save is the store. */

/* A save with no value of its own has the store's. */
uint64_t setting_get(struct store *store, const char *save, enum setting setting);
bool setting_is_set(struct store *store, const char *save, enum setting setting);
int setting_set(struct store *store, const char *save, enum setting setting, uint64_t value,
                struct fault *fault);
int setting_unset(struct store *store, const char *save, enum setting setting, struct fault *fault);

/* Zeroed is no change. */
struct setting_change {
    bool is_set, is_unset;
    uint64_t value;
};

/* Counts the checkpoints that the schedule would thin now if the settings were changed so. It may
 * count some that are spared for a deleted file, and leaves out what a size cap would take. */
int thinning_foresee(struct store *store, const char *save,
                     const struct setting_change changes[SETTINGS], uint64_t *count,
                     struct fault *fault);

/* A property is a small value under a key. A save's follow its name, as its checkpoints do. This
 * appends the value, which is empty if there is none. */
int property_get(struct store *store, const char *save, const char *key, struct bytes *value);
/* An empty value removes it. */
int property_set(struct store *store, const char *save, const char *key, struct view value,
                 struct fault *fault);

/* A step of an old store's migration, done once: gives this user the saves that were pulled with
 * the uid of another machine's user, checkpoints and all. Does nothing for root, or in another
 * user's store. For a store that has just been opened. */
int saves_mend_owners(struct store *store, uid_t uid, gid_t gid, struct fault *fault);

/* How many settings travel with a save when it is pushed, and the name of each, from 0. */
#define SHARED_SETTINGS 7
const char *shared_setting_name(unsigned number);

#endif
