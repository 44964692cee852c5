/* The live tree: the nodes that are in use or changed, over the stored indexes.
 *
 * Invariants:
 *   1. A name stands for its node in memory if it has one, and else for its stored entry.
 *   2. A changed node, and every directory above it, stays in memory until a flush stores it.
 *   3. A flush of every save, with no change between, is one instant. A commit stores only that.
 *   4. A node that has lost its name is dead, and so is all below it. It takes no new names.
 *
 * Everything here needs the store's lock unless it says otherwise, and whatever changes a save or
 * reads its stored bytes needs its claim too (claims.h). Such a call may go outside the lock.
 * Locks, outermost first: the store's job, a claim, the store's lock, then those of the blobs.
 *
 * The files below are in layers: each calls only those that come before it. */
#ifndef TRACTFS_LIVE_H
#define TRACTFS_LIVE_H

#include "core/catalog/changes.h"
#include "core/catalog/settings.h"
#include "core/files.h"
#include "core/history/activity.h"
#include "core/index/directory.h"
#include "core/index/overlay.h"
#include "core/live/claims.h"
#include "core/live/parts.h"
#include "core/live/uses.h"

struct node {
    struct store *store;
    struct node *parent; /* NULL for the top, and once it has lost its name */
    char *name;
    struct node *next;  /* in its bucket */
    struct save *save;  /* if it is the root of one */
    struct area *area;  /* while it is open, or has bytes that are not chunked */
    struct list use;    /* among all nodes, oldest first */
    struct list change; /* in its parent's `changed`, or the store's if it is a root */
    struct list changed;
    uint64_t references;
    uint32_t children; /* in memory */
    uint32_t tree;
    uint32_t died_in; /* the store's epoch then, if its entry was whole; or 0 */
    uint8_t kind;
    bool dirty;
    bool stored;             /* its parent's stored index has this name */
    bool whiteout;           /* stands for the absence of that name */
    bool rolled_back;        /* a load killed it */
    bool head_given;         /* to the kernel, since that last knew nothing of the node */
    bool was_read;           /* by a program, likewise; so the kernel may have any of it */
    atomic_bool provisional; /* it is some area's `copy` */
    struct entry entry;
};

struct area {
    struct node *node;
    struct list link;    /* in the store's areas */
    struct list waiting; /* in the store's unchunked areas, oldest first */
    struct list handles;
    unsigned writers;
    struct overlay overlay;
    /* Of the overlay, as the store has counted them. Without the claim, use these: */
    size_t memory, written;
    uint64_t size;

    /* The node's entry has the settled version, which is that of these bytes: */
    struct content base;
    bool has_base;  /* else the path has no past, and the version is 1 */
    bool unsettled; /* it has been written since */
    bool anew;      /* from empty, so that the base is the best guide to deltas */

    bool mostly_shared; /* the store had most of the last bytes that were appended */

    /* See mid_write.c. */
    int64_t mid_write_ends; /* steady; 0 unless it is in mid-write */
    bool is_new; /* that began with its creation, so a crash brings back what is written */
    struct entry previous; /* what it was before; for a new one, a mode of 0 if nothing */
    int spoiled;           /* why the rewrite lacks a write, or 0 */
    unsigned rewriters;    /* handles */

    struct node *copy; /* referenced; it may turn out to be where this is moving. See moves.c */
};

struct handle {
    struct list link;
    struct list closed_link; /* in the store's `closed`, while its close waits for the save */
    uint32_t closed_in;      /* that save's tree, which the area may leave meanwhile */
    struct area *area;
    int access;
    bool appends; /* it was opened with O_APPEND */
    bool has_written;
    bool rewriter; /* it began the rewrite, or was opened for writing during it */
    pid_t pid;
    _Atomic pid_t last_thread; /* that opened it or wrote through it */
    uint64_t read_to;          /* where its last read ended */
    bool jumped;               /* its last read did not go on from the one before */
    unsigned jumps;            /* how many did not */
    bool was_all_over;         /* a loan has said that it reads all over the area */
    struct use use;            /* so far */
};

/* The last names of a save that were deleted, or renamed to a backup; see mid_write.c. */
#define VACATED_NAMES 8

struct vacated_name {
    uint32_t path;  /* its hash */
    uint32_t epoch; /* the store's; after a reclaim the entry's blobs may be gone */
    int64_t time;   /* steady */
    struct entry entry;
};

/* What the live tree knows of a save, and does not store. It lives in the save's `extra`. */
struct live_save {
    struct node *node;    /* its root, while that is in memory */
    int64_t spared_until; /* steady; a game may be about to take this tombstone's name again */
    struct removals {
        int64_t began, time; /* of the first and the last in the run; wall */
        pid_t pid, maker;    /* of the last removal, and of the last new name */
        uint64_t last_made;  /* its file id */
        bool doubtful;       /* it may be a game's own work, so only that thread continues it */
    } removals;
    struct refused_link {
        uint64_t source; /* its file id, or 0 */
        uint32_t path;   /* the hash of the name that it was to have */
    } refused_link;
    struct vacated_name vacated[VACATED_NAMES];
    int lost_write; /* why a mapped page was not stored, until a named checkpoint reports it */
    int stuck;      /* why its changes could not be stored, or 0 */
    bool covered;   /* a checkpoint is known to hold it, but for what `activity` has seen since */
    int64_t compared_to; /* the sequence up to which thinning has looked for deleted files */
    struct activity activity;
    bool tracked;          /* see core/tracking.h */
    const char *load_mark; /* see tracked_mark_next_load */
    struct node *draft;    /* the root of that, referenced, or NULL; see draft.c */
    pid_t drafter;         /* the thread that makes that, and so may change a tracked save; or 0 */
};

static inline struct live_save *live_save(const struct save *save)
{
    return (struct live_save *)(void *)save->extra;
}

/* Whether the save is tracked, and so read-only to the calling thread. It may be NULL. */
static inline bool save_is_read_only(const struct save *save)
{
    return save && live_save(save)->tracked && live_save(save)->drafter != os_thread_id();
}

/* The properties of a save that the live tree keeps. */
#define NOISE_PROPERTY "logs"

/* A hold keeps a tree's blobs from reclaim while the tree is read without the lock, or is
 * frozen. */
struct hold {
    struct list link;
    struct entry root;
    uint32_t frozen_save; /* its tree, or 0 */
    uint64_t token;
    char view[NAME_MAX + 1]; /* at the top level, if it is frozen */
};

struct catalog *live_catalog(struct store *store);

#define NAME_SIZE (NAME_MAX + 1)

/* area_memory.c: an area's life in memory. */

int area_of(struct node *node, struct area **area);
/* Counts the overlay's memory anew, and frees the area if it has no more use. */
void area_update(struct area *area);
/* The same, and never frees it. */
void area_recount(struct area *area);
/* Forgets what is unwritten, if no handle can read it. */
void area_abandon(struct area *area);
/* The second if its node is dead. */
void area_update_or_abandon(struct area *area);

/* holds.c: trees that are kept though no save holds them. */

/* Gives it its token. To let go, take it out of its list. */
void hold_add(struct store *store, struct hold *hold);
/* NULL unless a frozen save shows under this name at the top level. */
struct hold *frozen_view(const struct store *store, const char *name);
struct hold *frozen_hold(const struct store *store, const struct save *save);
struct hold *frozen_with_token(const struct store *store, uint64_t token);

/* nodes.c: the nodes in memory. */

#define AUTO_NODE AUTO(node_put)

int nodes_init(struct store *store);
void nodes_destroy(struct store *store);
/* Gives a referenced node that has no parent yet. */
int node_new(struct store *store, const char *name, struct node **node);
/* Drops the reference in the variable, if it holds one. */
void node_put(struct node **node);
/* Frees the node, and then its parent, unless something needs it. */
void node_collect(struct node *node);
/* Whiteouts too; not referenced. */
struct node *node_cached(struct node *directory, const char *name);
void node_attach(struct node *node, struct node *directory);
/* Takes a referenced node out of its directory, with whatever changes lie below it. */
void node_unhook(struct node *node);
/* Takes the name away and forgets the changes below. This may free the node. */
void node_kill(struct node *node);
void node_mark_dirty(struct node *node);
/* The caller collects the node. */
void node_mark_clean(struct node *node);
/* The save that it is in, or under the checkpoints of; NULL if it is dead. */
struct save *node_save(const struct node *node);
/* How long ago it last changed. */
int64_t node_rest(const struct node *node);
/* The root of that save, or of its draft. */
const struct node *node_save_root(const struct node *node);
/* A dead node's blobs last while it is open, and otherwise until a reclaim may have begun. */
bool node_has_blobs(const struct node *node);
/* -ESTALE if a load killed the node or a directory above it. The kernel may still know it by its
 * name, and a change that it took would be lost; this error makes the kernel look again. */
int node_require_current(const struct node *node);
unsigned node_depth(const struct node *node);
/* Appends the names from below `ancestor` down to the node, and a NUL. */
int node_path_below(const struct node *node, const struct node *ancestor, struct bytes *path);
/* The tree whose claim covers the node. A dead one stays with the save that it was in. */
uint32_t node_claimed_tree(const struct node *node);
/* Claims the saves that the nodes are in. `other` may be NULL. */
void claim_nodes(struct claim *claim, const struct node *node, const struct node *other);
/* The same for directories, and for any saves that the names in them stand for. */
void claim_names(struct claim *claim, const struct node *directory, const char *name,
                 const struct node *other, const char *other_name);

/* closes.c: closes that came while their saves were busy. */

/* Finishes those of the saves that this thread has. May let go of the lock. */
void closes_finish(struct store *store);
/* Whether one is of a handle that could write, and if so in which tree. */
bool closes_include_writer(const struct store *store, uint32_t *tree);

/* changes.c: whether the store takes changes, and the commit that each is owed. */

/* Whether all is durable, and no call is under way. */
bool live_is_at_rest(const struct store *store);
/* -ENOSPC unless the disk has room for everything unwritten and this much more. */
int live_admit(struct store *store, size_t size);
/* Gives back what was held for writes, if they are over. */
void live_rest_reserve(struct store *store);
/* Whether the disk has no room beyond the reserve. Needs no lock. */
bool live_is_full(struct store *store);
/* Call after. Sets the ctime, and the mtime too if `modified`. */
void live_changed(struct node *node, bool modified);
/* Owes the node a commit. */
void live_dirty(struct node *node);
void live_schedule(struct store *store, int64_t time);
void live_schedule_thinning(struct store *store, int64_t time);
void live_settings_changed(struct store *store);
/* For the catalog's `changed`: owes that a commit. */
void live_catalog_changed(struct catalog *catalog);
/* The ids that have been given out go before any root that uses them. */
int live_record_ids(struct store *store);
int live_record_root(struct store *store, struct save *save, const struct entry *root);
int live_new_id(struct store *store, uint64_t *id);
/* Above every file id in the store. */
uint64_t live_next_id(const struct store *store);
/* Gives out no id below this one from now on, since a pulled tree keeps the ids that it has. */
int live_raise_ids(struct store *store, uint64_t next_id);
void live_tell_name(struct node *directory, const char *name);
void live_tell_node(struct node *node);

/* expiry.c: when what was removed or is old may go. What is due is a steady time. */

void expiry_start(struct store *store);
int64_t expiry_resumes(struct store *store);
bool expiry_is_paused(struct store *store);
/* Call before a commit. */
void expiry_record(struct store *store, bool closing);
/* For something of the save that went at this wall time. */
int64_t expiry_due(struct store *store, const struct save *save, int64_t went);
/* Whether something seems to have gone long before it was made, or in the future. */
bool expiry_time_is_wrong(int64_t went, int64_t made, int64_t now);
bool tombstone_time_is_wrong(const struct store *store, const struct save *save);
int64_t tombstone_due(struct store *store, const struct save *save);
bool tombstone_has_expired(struct store *store, const struct save *save);

/* events.c: what happens to files, and the automatic checkpoints that follow from it. */

/* How long the save's files must rest before a checkpoint; 0 if that brings none. */
int64_t live_quiet(const struct store *store, const struct save *save);
/* Between the checkpoints that the host takes, or NEVER; 0 if it leaves the save to the store. */
int64_t live_host_interval(const struct store *store, const struct save *save);
/* As checkpoint_due, for a tracked save too. */
int64_t live_activity_due(const struct store *store, const struct save *save);
bool has_automatic_checkpoints(const struct store *store, const struct save *save);
/* As noise_path_hash, for a node that is in a save. */
uint32_t node_path_hash(const struct node *node);
uint32_t name_path_hash(const struct node *directory, const char *name);
/* Call after the change; for a removal, before it. */
void live_note(struct node *node, enum file_event_kind kind);
void live_note_append(struct node *node, struct view data, bool opened_to_append);
/* For a change that is no one file's. */
void live_owe_checkpoint(struct store *store, struct save *save);
/* A checkpoint holds the save as it is now. */
void live_note_checkpoint(struct store *store, struct save *save);
/* The steady time at which the save is owed an automatic checkpoint, or NEVER. */
int64_t checkpoint_due(const struct store *store, const struct save *save);
/* Whether the user ignores the node, or it is known to be a log. */
bool node_is_noise(const struct node *node);
/* The files of the save that are known to be logs, and those that the user says are noise. */
void save_noise(const struct save *save, struct noise_set *noise);
struct view save_ignored_globs(const struct store *store, const struct save *save);

/* lookup.c: from names to nodes. Each gives a reference. */

int node_child(struct node *directory, const char *name, struct node **child);
/* For a name that has no node, and whose stored entry the caller has read. */
int node_from_entry(struct node *directory, const char *name, const struct entry *entry,
                    struct node **child);
int node_of_save(struct store *store, struct save *save, struct node **root);
void node_describe(const struct node *node, struct stat *status);

/* area.c: the state of an area that is open or unchunked. */

int area_chunk(struct area *area);
/* Leaves an unfinished last chunk, for more to be appended. */
int area_chunk_appended(struct area *area);
int area_chunk_against(struct area *area, const struct content *past);
int area_settle(struct area *area);
/* A closed area's version settles before anything else changes it. */
int area_settle_if_closed(struct area *area);
int area_truncate(struct area *area, uint64_t size);
/* Empties it. */
int area_begin_rewrite(struct area *area);
/* For an area that has just been created, before its handle is added. */
void area_begin_first_write(struct area *area, int flags);
/* Whether a crash would bring back other bytes than it has. */
bool area_keeps_previous(const struct area *area);
/* Makes the rewrite last until this handle is closed. */
void area_join_rewrite(struct handle *handle);
void area_end_rewrite(struct area *area);
/* The same, for a writer that has said that the area is whole. */
void area_finish_write(struct area *area);
/* The node's entry with the bytes that the rewrite replaces. */
struct entry area_before_rewrite(const struct area *area);
/* The handle is the caller's allocation, and area_close_handle frees it. */
void area_add_handle(struct area *area, struct handle *handle, int access, pid_t pid);
void area_forget_copy(struct area *area);
void area_close_handle(struct handle *handle);
/* As content_equal, outside the lock. */
int live_same_bytes(struct store *store, struct content a, struct content b);
/* The node's entry as a reader would find it now, with its bytes chunked and its version counted.
 */
int node_current(struct node *node, struct entry *entry);

/* spill.c: keeping written bytes within their share of the memory. */

/* Chunks areas of the node's own save while the store holds too much. */
int areas_make_room(struct node *node);
bool areas_want_spill(const struct store *store);
/* Chunks every area, since one may hold the bytes that a damaged blob had. False if none was
 * unchunked. Without the lock or a claim. */
bool areas_chunk_all(struct store *store);

/* flush.c: from nodes to indexes. */

/* Stores the save's changes, and makes them its root in the catalog. */
int live_flush(struct store *store, struct save *save);
/* The same for one save after another. One that is damaged is left stuck, and the others go on.
 * Without a claim. */
int live_flush_each(struct store *store);
/* Likewise, and on return all are flushed at once, until the lock is next let go. */
int live_flush_all(struct store *store);

/* mid_write.c: the states of a save that has half-written areas. Each flushes it. */

/* As a reader sees it, with all that has been written so far. */
int live_reader_root(struct store *store, struct save *save, struct entry *root);
/* For an area that is about to be deleted, or with `new_name` to be renamed. */
void area_note_vacating(struct node *node, const char *new_name);
/* What a new area takes the place of; a mode of 0 if nothing. */
struct entry area_predecessor(const struct node *node);
/* Whether an area in mid-write is taking the place of other bytes. */
bool save_is_rewriting(const struct store *store, const struct save *save);
/* Call before ending a write that may not be finished. It looks at all that are in mid-write, since
 * a later checkpoint would have this one's half. A failure is logged. The save may be NULL. */
void save_keep_previous(struct store *store, struct save *save);
/* With no half-written area: what a checkpoint, a fork, a freeze or a push takes. */
int live_whole_root(struct store *store, struct save *save, struct entry *root);

/* draft.c: changes to a save that take effect together. After a failure there is no draft. */

int draft_begin(struct store *store, struct save *save);
int draft_publish(struct store *store, struct save *save);
void draft_discard(struct save *save);

/* commit.c: making one instant of every save durable. */

enum commit_mode {
    COMMIT_LOG, /* leaves the mirrors for later */
    COMMIT_MIRROR,
    COMMIT_SNAPSHOT /* of the whole catalog, so that no earlier commit is needed */
};

/* Without the lock or a claim. */
int live_commit(struct store *store, enum commit_mode mode);

/* checkpoints.c: taking and dropping checkpoints. */

/* 0 if there is none. A dropped checkpoint counts, since it may come back. */
int64_t checkpoint_highest_sequence(const struct save *save);
/* For a named checkpoint that another of its name is about to replace, as at each quicksave. No
 * automatic checkpoint was taken of its state, so this adds a copy that is one, with the sequence
 * just before its own. The copy of one with a note is a named one, and has the note. */
int checkpoint_keep_replaced(struct store *store, struct save *save, uint32_t tree);
bool checkpoint_name_is_legal(const char *name);
/* The checkpoint that next came from, if that holds this state; else NULL. */
int checkpoint_holding(struct store *store, const struct save *save, const struct entry *root,
                       struct checkpoint **holder);
/* Makes up a name if it is NULL. A checkpoint that has the name is dropped in the same step.
 * `taken` may be NULL; see save_checkpoint. */
int checkpoint_take(struct store *store, struct save *save, const char *name,
                    enum checkpoint_kind kind, struct checkpoint **taken);
/* The step of that which adds one, as the newest. Next and prev stay as they are. */
int checkpoint_add(struct store *store, struct save *save, const char *name,
                   enum checkpoint_kind kind, const struct entry *root,
                   const struct parentage *parentage);
/* A named checkpoint of a root that the save never had, which does not become prev. */
int checkpoint_add_foreign(struct store *store, struct save *save, const char *name,
                           const struct entry *root);
/* Kills the node that shows this name among the save's checkpoints. */
void checkpoint_hide(struct save *save, const char *name);
/* A dropped checkpoint can be undeleted, and a deleted one cannot. */
int checkpoint_drop(struct store *store, struct save *save, const struct checkpoint *checkpoint);
/* Those that go at one time can come back together. */
int checkpoint_drop_at(struct store *store, struct save *save, const struct checkpoint *checkpoint,
                       int64_t time);
int checkpoint_delete(struct store *store, struct save *save, const struct checkpoint *checkpoint);
/* Keeps it from any schedule for undelete-days from this wall time. */
int checkpoint_spare(struct store *store, struct save *save, const struct checkpoint *checkpoint,
                     int64_t since);
/* The name, or the first of NAME~1, NAME~2... that neither save has. `other` may be NULL. */
void checkpoint_free_name(const struct save *save, const struct save *other, const char *name,
                          char free_name[NAME_SIZE]);
/* Whether a schedule is set for it, or it has too many checkpoints. */
bool save_may_be_thinned(const struct store *store, const struct save *save);
/* Gives an area that is open for writing, and by whom; else 0. It is at or below the path, or is
 * of the same database. */
int save_find_writer(struct store *store, const struct save *save, const char *below,
                     struct bytes *path, pid_t *pid);

/* removals.c: what a tombstone brings back. */

/* Call before the thread removes the node's name. */
int removals_note(struct node *node, pid_t pid);
/* Whether another thread is in the middle of removing names, as `rm -r` is while a game still logs.
 * This write then does not end the run of removals. */
bool removals_outlast_write(struct node *node, pid_t writer);
/* The wall time from which the checkpoints that were dropped went as part of the run. */
int64_t removals_reach(const struct store *store, const struct save *save);
/* Ends the doubtful runs, since the threads that could continue them go with the mount. */
void removals_close(struct store *store);

/* admission.c: what comes before every change. */

enum change_kind {
    CHANGE_ADDS,    /* needs room on the disk, and ends a run of removals */
    CHANGE_EMPTIES, /* ends a run of removals */
    CHANGE_LABELS,  /* as of attributes: needs room, and ends no run */
    CHANGE_REMOVES  /* needs no room, and ends no run */
};

/* Call before changing the node. It may flush, so hold references to the nodes in hand. */
int live_begin(struct node *node, enum change_kind kind, size_t size);
/* Call before deleting or emptying a file, so that its last version is in a checkpoint. */
int live_protect_last_version(struct node *node, bool deleting);
/* Call before a name is made or replaced, as live_begin sees only its directory. */
int live_protect_name(struct node *directory, const char *name);
/* Takes one of its save as it is, if automatic ones are on. */
int live_protect_now(struct node *node);

/* top.c: saves come, go and change their names, and history follows the name. These need the
 * claim of the top level too. */

/* -EEXIST if a save or a loose file has the name. */
int top_require_free(struct store *store, const char *name);
int top_add(struct store *store, const char *name, const struct entry *root, struct save **save);
/* `by_names` says that this ends an rm -r, which may have dropped checkpoints too. */
int top_remove(struct store *store, struct save *save, bool by_names);
/* Gives the name to a save or a tombstone, after top_require_free. It stays inside the lock, where
 * no reclaim can drop the tombstone. */
int top_rename(struct store *store, struct save *save, const char *name);
/* Renames a tombstone, which gets copies of the checkpoints that a later save took from it. */
int top_revive(struct store *store, struct save *save, const char *name);
int top_exchange(struct store *store, struct save *a, struct save *b);

/* timers.c: what time makes due. */

int64_t live_thinning_due(struct store *store);
/* False unless it is due. Otherwise it is not due again until something schedules it. */
bool live_begin_thinning(struct store *store);
/* For a store that is closing: releases every handle, and takes each checkpoint that is owed. Takes
 * the lock. */
void timers_finish(struct store *store);

#endif
