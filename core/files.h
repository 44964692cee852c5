/* The tree that a mount shows, as nodes and open handles.
 *
 * A node's address is its identity for as long as it is referenced. Each call that gives a node
 * adds one reference, as a FUSE lookup does. Modes are stored and not enforced: the kernel does
 * that. The calls marked slow wait for the disk to sync; the others do only when writes outrun it.
 *
 * In a save's root the name .checkpoints is a directory of the save's checkpoints, where making a
 * directory takes one and removing a directory drops one (both slow). It also holds two unlisted
 * names: .control, whose reads and writes the daemon serves itself, and .frozen (see saves.h). */
#ifndef TRACTFS_FILES_H
#define TRACTFS_FILES_H

#include <sys/stat.h>

#include "core/store.h"

#define CHECKPOINTS_NAME ".checkpoints"
#define CONTROL_NAME ".control"
#define FROZEN_NAME ".frozen"
#define VERSION_XATTR "user.tractfs.version"
/* Attributes under this prefix are never stored or listed. */
#define OWN_XATTR_PREFIX "user.tractfs."

struct handle;
struct listing;
struct readahead;

struct caller {
    uid_t uid;
    gid_t gid;
    pid_t pid;
};

enum node_kind {
    NODE_TOP,         /* the root of the mount */
    NODE_LIVE,        /* a save, anything in it, or a loose file */
    NODE_CHECKPOINTS, /* .checkpoints; its names come and go without notice, so do not cache them */
    NODE_SNAPSHOT,    /* a checkpoint or anything in it; never changes */
    NODE_CONTROL      /* .checkpoints/.control; has attributes only */
};

struct found {
    struct node *node;
    struct stat status;
};

/* The part of its inode number that a file has in every checkpoint of its save. */
uint64_t file_id_of(const struct stat *status);

#define LOAN_VIEWS 20

/* Bytes that were read and are still the store's, in order. */
struct loan {
    struct view views[LOAN_VIEWS];
    size_t count;
    struct readahead *lender; /* whose memory they are in, */
    uint8_t *buffer;          /* or else the loan's own */
    bool is_read_all_over;    /* the reader jumps about, and has had much of the area. Said once */
};

/* Needs no reference. */
struct node *node_top(struct store *store);
/* Constant, and takes no lock. */
enum node_kind node_kind(const struct node *node);
/* Whether an unlink of another name may put another node under this one's, so that it must not be
 * cached. Takes no lock. */
bool node_is_provisional(const struct node *node);

int node_lookup(struct store *store, struct node *directory, const char *name, struct found *found);
/* Looks up each name of a path such as "world/areas" from the top. Follows no symlink. */
int node_resolve(struct store *store, const char *path, struct found *found);
/* The same from a directory. */
int node_resolve_from(struct store *store, struct node *directory, const char *path,
                      struct found *found);
void node_retain(struct store *store, struct node *node);
void node_forget(struct store *store, struct node *node, uint64_t references);
int node_stat(struct store *store, struct node *node, struct stat *status);
/* The path from the top, "" for the top itself; the caller frees it. -ENOENT once removed. */
int node_path(struct store *store, struct node *node, char **path);
/* The caller frees the target. */
int node_readlink(struct store *store, struct node *node, char **target);

/* Offers up to `most` referenced nodes that are neither open, changed nor the parent of another,
 * oldest first, so that the daemon can ask the kernel to forget them. `offer` is called with the
 * store's lock held. */
void node_offer_idle(struct store *store, size_t most,
                     void (*offer)(void *context, struct node *directory, const char *name),
                     void *context);

enum {
    CHANGE_MODE = 1 << 0,
    CHANGE_UID = 1 << 1,
    CHANGE_GID = 1 << 2,
    CHANGE_SIZE = 1 << 3,
    CHANGE_ATIME = 1 << 4, /* a tv_nsec of UTIME_NOW means now */
    CHANGE_MTIME = 1 << 5
};

/* Sets the chosen fields from `wanted`, and gives the result. */
int node_change(struct store *store, struct node *node, unsigned fields, const struct stat *wanted,
                struct stat *status);

struct making {
    struct caller caller;
    mode_t mode; /* type and permissions, the umask applied */
    dev_t device;
    const char *target; /* of a symlink */
};

int node_make(struct store *store, struct node *directory, const char *name,
              const struct making *making, struct found *found);
/* Gives a new node that shares the source's blobs. -EPERM while the source is open for writing. */
int node_link(struct store *store, struct node *source, struct node *directory, const char *name,
              struct found *found);
int node_unlink(struct store *store, struct node *directory, const char *name, pid_t pid);
int node_rmdir(struct store *store, struct node *directory, const char *name, pid_t pid);
/* Takes RENAME_NOREPLACE and RENAME_EXCHANGE. */
int node_rename(struct store *store, struct node *from, const char *name, struct node *to,
                const char *new_name, unsigned flags);

/* These append to `value` and `names`; each name ends in a NUL. */
int node_get_xattr(struct store *store, struct node *node, const char *name, struct bytes *value);
int node_list_xattrs(struct store *store, struct node *node, struct bytes *names);
/* Takes XATTR_CREATE and XATTR_REPLACE. */
int node_set_xattr(struct store *store, struct node *node, const char *name, struct view value,
                   int flags);
int node_remove_xattr(struct store *store, struct node *node, const char *name);

/* Takes the access mode and O_TRUNC from `flags`. -ESTALE if the node has lost its name and a
 * reclaim may have its bytes, or if a load replaced it and this is for writing. A handle references
 * its node. */
int area_open(struct store *store, struct node *node, int flags, pid_t pid, struct handle **handle);
/* node_make and area_open in one step. */
int area_create(struct store *store, struct node *directory, const char *name,
                const struct making *making, int flags, struct found *found,
                struct handle **handle);
/* Call before an ftruncate to 0. If nothing has been written through the handle yet, this does what
 * O_TRUNC would have done: .NET opens a file, locks it, and only then empties it. */
int area_empty_unwritten(struct store *store, struct handle *handle);
/* Says which thread is about to write through the handle. Takes no lock. */
void area_note_thread(struct handle *handle, pid_t thread);
/* Whether bytes may be at stake if the handle's writer dies. Call it just after the open. */
bool area_may_replace_bytes(struct store *store, struct handle *handle);
/* Whether the handle takes part in a write that is not finished. Never waits for a busy save. */
bool area_is_rewriter(struct store *store, struct handle *handle);
/* Call before the release. What it was replacing gets a checkpoint, unless it has one. */
void area_note_dying_writer(struct store *store, struct handle *handle);
void area_release(struct store *store, struct handle *handle);
/* Decodes outside the store's lock, so reads run side by side. */
ssize_t area_read(struct store *store, struct handle *handle, void *buffer, size_t size,
                  uint64_t offset);
/* The same without a copy, where the store has the bytes decoded already. The loan starts zeroed,
 * and must be returned soon, since other readers decode for themselves meanwhile. */
ssize_t area_borrow(struct store *store, struct handle *handle, size_t size, uint64_t offset,
                    struct loan *loan);
void loan_return(struct loan *loan);
/* Asks the store to decode ahead of this read, and returns whether it will. Running the reader's
 * next one beside it would then decode the same bytes twice. */
bool area_join_stream(struct store *store, struct handle *handle, size_t size, uint64_t offset);
/* For a handle that has just been opened: how much of an older slot's start the kernel should be
 * given at once, or 0. A menu then finds that cached, and the kernel reads nothing ahead of it. */
size_t area_claim_menu_head(struct store *store, struct handle *handle);
/* Decodes the range into the store's cache. */
int area_preload(struct store *store, struct handle *handle, uint64_t offset, size_t size);
/* Whether any handle of this one's area can write. */
bool area_has_writers(struct store *store, struct handle *handle);
/* Returns 1 if area_spill has work, else 0. */
int area_write(struct store *store, struct handle *handle, struct view data, uint64_t offset);
/* Splits written data into chunks wherever enough has gathered. A daemon calls it after replying to
 * the write, so that the writer does not wait; area_write does it when nobody else has. */
void area_spill(struct store *store);
/* For a failed write that the kernel made for a mapping, and that no program has heard of. The next
 * named checkpoint of the save fails with this error. */
void area_note_lost_write(struct store *store, struct handle *handle, int error);
/* Commits, and fails if that left out the changes to the save that the node is in. Slow. */
int node_sync(struct store *store, struct node *node);
/* Ends a mid-write, settles the version and commits. Slow. */
int area_sync(struct store *store, struct handle *handle);
/* As fallocate: 0, KEEP_SIZE, PUNCH_HOLE and ZERO_RANGE. */
int area_allocate(struct store *store, struct handle *handle, int mode, uint64_t offset,
                  uint64_t length);
/* As lseek with SEEK_DATA or SEEK_HOLE. */
int64_t area_seek(struct store *store, struct handle *handle, uint64_t offset, int whence);
/* As copy_file_range, by sharing. */
ssize_t area_copy(struct store *store, struct handle *from, uint64_t from_offset, struct handle *to,
                  uint64_t to_offset, size_t length);

/* Call before taking a state of the named save for `thread`, which may be 0. What that thread has
 * in mid-write counts as finished, as after an fsync. It waits a moment for the other areas in
 * mid-write, without holding up their writers. It gives the path of each that is still unfinished,
 * with a NUL, and logs the first. It neither waits for noise nor lists it. Slow. */
int areas_await_writes(struct store *store, const char *save, pid_t thread,
                       struct bytes *unfinished);

struct node_list {
    struct node **items;
    size_t count;
};

/* Appends each area that is open for both reading and writing, and so may
 * have dirty mapped pages: those in the named save, or all if it is NULL. They are not referenced.
 */
int area_list_mappable(struct store *store, const char *save, struct node_list *nodes);

struct listed {
    const char *name;
    struct found found; /* the node is NULL unless asked for, and for "." and ".." */
    uint64_t next;      /* the offset that follows this name */
};

/* Returns false to refuse the name and stop; the node's reference is then dropped again. Called
 * with the store's lock held. */
typedef bool listing_visitor(void *context, const struct listed *listed);

/* A listing references its directory. Its offsets stay valid while names come and go. */
int listing_open(struct store *store, struct node *directory, struct listing **listing);
/* On failure the names already taken keep their references: reply with those, and the next call
 * gives the error again. */
int listing_read(struct store *store, struct listing *listing, uint64_t offset, bool with_nodes,
                 listing_visitor *visit, void *context);
void listing_close(struct store *store, struct listing *listing);

#endif
