/* One served store: what the handlers and the daemon's own threads share. */
#ifndef TRACTFS_SERVER_H
#define TRACTFS_SERVER_H

#include "core/base/id_set.h"
#include "core/base/task.h"
#include "core/upkeep.h"
#include "fs/cache/area_cache.h"
#include "fs/control/operations.h"
#include "fs/control/protocol.h"
#include "fs/daemon/intervals.h"
#include "fs/daemon/log.h"
#include "fs/daemon/loop.h"
#include "fs/daemon/monitor.h"
#include "fs/daemon/options.h"
#include "fs/daemon/references.h"
#include "fs/daemon/rescans.h"
#include "fs/daemon/syncer.h"
#include "fs/daemon/watchdog.h"

/* Above the first the daemon asks the kernel to forget nodes; above the second it also stops
 * handing them out with listings. */
#define NODES_PLENTY 60000
#define NODES_TOO_MANY 80000

/* One FUSE session. No two of a server show the same save: a kernel hears nothing of what is
 * written through another, and would go on showing the old bytes. */
struct mount {
    struct list link; /* in the server's `mounts`, and then in its `last_mounts` */
    struct server *server;
    struct mount_options options;
    char directory[PATH_MAX];
    struct node *root;
    struct fuse_session *session;
    struct loop *loop;
    struct watchdog watchdog;
    bool can_expire; /* the kernel can expire a name without dropping all that is below it */
    int exit_pipe;   /* see struct daemon_identity */
    int asker;       /* the socket of the command that asked for a further mount; or negative */
    struct references nodes, handles;
    struct list directories;   /* those that are open; the server's lock */
    struct list control_files; /* likewise */
};

struct server {
    struct mount_options options; /* that it was started with */
    const char *store_path;
    struct store *store;
    struct tracker *tracker; /* NULL for any store but the default one */
    atomic_bool leaving;
    bool ends_with_session; /* a signal has ended it, as at a logout; for the main thread alone */
    atomic_int stopper;     /* the socket of the command that asked it to stop; or negative */

    pthread_mutex_t mounting_lock; /* held while a mount comes or goes; before mounts_lock */
    pthread_rwlock_t mounts_lock;  /* a reader may wait for the kernel, and may read again */
    struct list mounts;            /* changed under both; empty if the daemon has no mount */
    struct list last_mounts;       /* have ended with the daemon, and await its outcome */
    int endings;                   /* an epoll, readable when the kernel has ended a mount */

    struct observer observer;
    struct operation_host host;
    struct page_cache pages;
    struct area_cache cache;
    struct task notifier, prefetcher, mapper;
    struct syncer *syncer;             /* NULL until it has started, before the store's threads */
    struct rescans *rescans;           /* likewise */
    struct interval_keeper *intervals; /* likewise */
    struct monitor *_Atomic monitor;   /* NULL until it has started, before the watcher */
    atomic_bool mapper_armed, pruning;

    pthread_mutex_t delivery_lock; /* held while notices go to the kernel */
    pthread_mutex_t notices_lock;  /* a leaf */
    struct bytes notices;

    pthread_mutex_t lock;     /* a leaf, for what follows */
    struct bytes last_answer; /* of a control file, */
    ino_t answer_inode;       /* which one, */
    uid_t answer_uid;         /* and to whom */
    struct id_set inodes;     /* with inode32, each is shown as its position in this */
    uint32_t unlisted_inodes;
};

#define SERVER_OF(pointer, member) list_item(pointer, struct server, member)

static inline struct mount *mount_of(fuse_req_t request)
{
    return fuse_req_userdata(request);
}

static inline struct server *server_of(fuse_req_t request)
{
    return mount_of(request)->server;
}

/* The kernel names a node by its address, and a handle likewise. */
static inline void *pointer_of(uint64_t number)
{
    return (void *)(uintptr_t)number; /* NOLINT(performance-no-int-to-ptr) */
}

static inline struct node *node_of(fuse_req_t request, fuse_ino_t number)
{
    return number == FUSE_ROOT_ID ? mount_of(request)->root : pointer_of(number);
}

static inline fuse_ino_t number_of(const struct mount *mount, const struct node *node)
{
    return node == mount->root ? FUSE_ROOT_ID : (uintptr_t)node;
}

static inline void reply_status(fuse_req_t request, int error)
{
    fuse_reply_err(request, error == -ECORRUPT ? EIO : -error);
}

/* serve.c */

/* Blocks the signals that end a mount, and gives a descriptor that they make readable. */
int ending_signals_open(void);
/* Serves until the last mount ends or it is told to stop. Calls `ready` once it answers, with the
 * reason why it has no mount, or NULL if it has one. */
typedef void serving_ready(void *context, const char *why_no_mount);
int serve(const char *store, const char *directory, const struct mount_options *options,
          serving_ready *ready, void *context, struct fault *fault);

/* mounts.c */

/* -ENODEV if this process cannot use FUSE. */
int fuse_require(struct fault *fault);
void mounts_init(struct server *server);
/* Mounts, and starts serving. The mount keeps a copy of `asker`, unless that is negative.
 * -ENODEV or -EPERM if FUSE cannot be used, and -ESHUTDOWN if the daemon is leaving. */
int mounts_add(struct server *server, const char *directory, const struct mount_options *options,
               int asker, struct fault *fault);
/* Clears away a mount that the kernel has ended. If that is the last, it sets `leaving` instead. */
void mounts_hear_ending(struct server *server);
/* At the daemon's end: stops those that are left, and then frees them. */
void mounts_stop(struct server *server);
void mounts_free(struct server *server);
/* Writes to the exit pipes of those. */
void mounts_report(struct server *server, const void *words, size_t size);

/* Visits each mount until the visitor returns true, and returns whether it did. */
typedef bool mount_visitor(struct mount *mount, void *context);
bool mounts_visit(struct server *server, mount_visitor *visit, void *context);
/* loop_settle for each. */
void mounts_settle(struct server *server);
/* Has the kernel that knows the node write its pages back, and drop them. */
void mounts_drop_pages(struct server *server, struct node *node);
/* Whether the save is the root of a mount. */
bool mounts_show_save(struct server *server, const char *save);

/* host.c */

/* Before any thread starts. */
void memory_prepare(void);
/* Fills in the server's callbacks and tasks; it starts nothing. */
void host_init(struct server *server);
int host_start(struct server *server);
/* Call it while the loops still run, since the tasks wait for the kernel. */
void host_stop(struct server *server);

/* replies.c */

/* How long the kernel may trust a name in the directory, and a node's attributes. */
double name_timeout(const struct node *directory);
double attribute_timeout(const struct node *node);
/* Makes the status fit to show, as inode32 asks. */
void present_status(fuse_req_t request, struct stat *status);
struct fuse_entry_param describe_entry(fuse_req_t request, const struct node *directory,
                                       const struct found *found);
/* Takes back references that the kernel was given, or was about to be. */
void take_back_node(struct mount *mount, struct node *node, uint64_t count);
/* Passes the found node's reference to the kernel. */
void reply_found(fuse_req_t request, const struct node *directory, int error,
                 const struct found *found);
struct caller caller_of(fuse_req_t request);
struct making making_for(fuse_req_t request, mode_t mode);
struct operation_context context_for(struct server *server, const struct caller *caller);
/* The same, for a caller who has come through this mount. */
struct operation_context context_in(struct mount *mount, const struct caller *caller);

/* notices.c: telling the kernel what it must forget. */

void notices_init(struct server *server);
/* Returns once every notice so far has reached the kernel. Not for the leader. */
void notices_deliver(struct server *server);
int64_t notices_work(void *server);
/* Call after giving the kernel a node. */
void notices_watch_nodes(struct server *server);

/* mappings.c: pages that programs have dirtied through mmap. */

/* Not for the leader. A NULL save is all of them. */
void mappings_drain(struct server *server, const char *save);
/* Call after opening an area for reading and writing. */
void mappings_watch(struct server *server);
int64_t mappings_work(void *server);

/* The handlers. */

void add_name_handlers(struct fuse_lowlevel_ops *handlers);
void add_attribute_handlers(struct fuse_lowlevel_ops *handlers);
void add_area_handlers(struct fuse_lowlevel_ops *handlers);
void add_directory_handlers(struct fuse_lowlevel_ops *handlers);
/* Waits for a prefetch that could overwrite what is about to be written. */
void order_after_prefetch(struct server *server, const struct node *node);
/* Closes what is left open once the loop has stopped. */
void directories_close(struct mount *mount);

/* control_file.c */

void control_file_open(fuse_req_t request, struct node *node, struct fuse_file_info *file);
/* Gives it the size of what a reader would get, for programs that read just that much. */
void control_file_measure(fuse_req_t request, struct stat *status);
void control_file_read(fuse_req_t request, size_t size, off_t offset, struct fuse_file_info *file);
void control_file_write(fuse_req_t request, struct node *node, struct view data,
                        struct fuse_file_info *file);
void control_file_release(struct server *server, struct fuse_file_info *file);
void control_files_close(struct mount *mount);

#endif
