/* The mounts of a daemon, which come and go while it serves. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include "fs/daemon/server.h"
#include "fs/system/mount_table.h"

/* libfuse makes this the limit of reads too. Larger requests make a first read quicker, but the
 * disk has to wait longer for the first bytes of a save. */
#define LARGEST_WRITE (512 * KIB)
#define BACKGROUND_REQUESTS 64

static void negotiate(void *context, struct fuse_conn_info *connection)
{
    struct mount *mount = context;
    unsigned wanted = FUSE_CAP_ASYNC_READ | FUSE_CAP_ATOMIC_O_TRUNC | FUSE_CAP_IOCTL_DIR |
                      FUSE_CAP_READDIRPLUS | FUSE_CAP_PARALLEL_DIROPS | FUSE_CAP_ASYNC_DIO |
                      FUSE_CAP_CACHE_SYMLINKS;
    connection->want = wanted & connection->capable;
    connection->max_write = LARGEST_WRITE;
    connection->max_background = BACKGROUND_REQUESTS;
    connection->congestion_threshold = BACKGROUND_REQUESTS * 3 / 4;
    mount->can_expire = connection->capable & FUSE_CAP_EXPIRE_ONLY;
}

static int check_mount_point(const char *store, const char *directory, bool has_others,
                             struct fault *fault)
{
    struct statvfs space;
    struct mount_entry mount;
    bool is_in_mount = mount_table_find_holder(directory, &mount) == 0;
    bool is_mount = is_in_mount && strcmp(mount.directory, directory) == 0;
    /* The daemon must never wait for a mount of its own. */
    bool is_own = is_in_mount && has_others && strcmp(mount.store, store) == 0;
    if (is_own && !is_mount)
        return fail(fault, -ELOOP,
                    "%s is in a mount of the same store; choose a directory outside it", directory);
    if (!is_own && statvfs(directory, &space) < 0 && (errno == ENOTCONN || errno == ECONNABORTED))
        return fail(fault, -ENOTCONN,
                    "%s is a stale mount whose daemon has died; clear it with 'tractfs unmount "
                    "%s', and mount again",
                    directory, directory);
    if (is_mount)
        return fail(
            fault, -EBUSY,
            "the store %s is already mounted on %s; unmount it, or choose another directory",
            mount.store, directory);
    if (path_is_within(directory, store))
        return fail(fault, -ELOOP, "%s is in the store itself; choose a directory outside it",
                    directory);
    AUTO_TEXTS struct texts names = {0};
    int error = access(directory, F_OK) < 0 ? -errno : texts_add_names(&names, directory);
    if (error)
        return fail(fault, error, "cannot mount on %s: %s%s", directory, strerror(-error),
                    error == -ENOENT ? "; make the directory first" : "");
    if (names.count)
        return fail(
            fault, -ENOTEMPTY,
            "%s is not empty, and a mount would hide what is in it; choose an empty directory",
            directory);
    return 0;
}

int fuse_require(struct fault *fault)
{
    if (access("/dev/fuse", R_OK | W_OK) < 0)
        return fail(fault, -ENODEV, "cannot use /dev/fuse: %s; %s", strerror(errno),
                    errno == ENOENT
                        ? "load the module with 'modprobe fuse', or give the container that device"
                        : "its mode is usually 0666");
    return 0;
}

static int find_root(struct mount *mount, struct fault *fault)
{
    struct server *server = mount->server;
    const char *save = mount->options.save.text;
    struct found found = {.node = node_top(server->store)};
    if (save[0] && (node_lookup(server->store, found.node, save, &found) < 0 ||
                    !S_ISDIR(found.status.st_mode)))
        return fail(fault, -ENOENT,
                    "the store has no save named '%s'; 'tractfs list %s' shows its saves", save,
                    server->store_path);
    mount->root = found.node;
    return 0;
}

/* libfuse does not pass the cause on. */
static const char *why_mount_fails(const struct mount_options *options)
{
    if (options->allow_other && geteuid() != 0)
        return "allow_other needs the line user_allow_other in /etc/fuse.conf";
    return "that needs fusermount3, from the package fuse3, and a directory that you can write to. "
           "Where AppArmor confines fusermount3, as on Ubuntu, the directory must also be in your "
           "home, /mnt, /media or /tmp, or be allowed in /etc/apparmor.d/local/fusermount3";
}

static int start_session(struct mount *mount, struct fault *fault)
{
    const struct mount_options *options = &mount->options;
    struct fuse_lowlevel_ops handlers = {.init = negotiate};
    add_name_handlers(&handlers);
    add_attribute_handlers(&handlers);
    add_area_handlers(&handlers);
    add_directory_handlers(&handlers);
    char flags[256], source[PATH_MAX + 8];
    snprintf(flags, sizeof flags,
             "subtype=" MOUNT_SUBTYPE ",nosuid,nodev,default_permissions%s%s%s%s%s%s",
             options->allow_other ? ",allow_other" : "", options->read_only ? ",ro" : "",
             options->no_exec ? ",noexec" : "", options->synchronous ? ",sync" : "",
             options->synchronous_directories ? ",dirsync" : "", options->debug ? ",debug" : "");
    snprintf(source, sizeof source, "fsname=%s", mount->server->store_path);
    AUTO_FREE char *list = NULL;
    if (fuse_opt_add_opt(&list, flags) == 0 && fuse_opt_add_opt_escaped(&list, source) == 0) {
        char *words[] = {"tractfs", "-o", list};
        struct fuse_args arguments = FUSE_ARGS_INIT(COUNT_OF(words), words);
        mount->session = fuse_session_new(&arguments, &handlers, sizeof handlers, mount);
        fuse_opt_free_args(&arguments);
    }
    if (!mount->session)
        return fail(fault, -ENOMEM, "cannot start a FUSE session");
    if (fuse_session_mount(mount->session, mount->directory) == 0)
        return 0;
    fuse_session_destroy(TAKE(mount->session));
    return fail(fault, -EPERM, "cannot mount on %s; %s", mount->directory,
                why_mount_fails(options));
}

static struct mount *mount_at(struct list *link)
{
    return list_item(link, struct mount, link);
}

void mounts_init(struct server *server)
{
    pthread_mutex_init(&server->mounting_lock, NULL);
    pthread_rwlock_init(&server->mounts_lock, NULL);
    list_init(&server->mounts);
    list_init(&server->last_mounts);
    server->endings = epoll_create1(EPOLL_CLOEXEC);
}

bool mounts_visit(struct server *server, mount_visitor *visit, void *context)
{
    bool is_done = false;
    pthread_rwlock_rdlock(&server->mounts_lock);
    list_for_each (link, &server->mounts)
        is_done = is_done || visit(mount_at(link), context);
    pthread_rwlock_unlock(&server->mounts_lock);
    return is_done;
}

static bool settle(struct mount *mount, void *context)
{
    (void)context;
    loop_settle(mount->loop);
    return false;
}

void mounts_settle(struct server *server)
{
    mounts_visit(server, settle, NULL);
}

static bool drops_pages(struct mount *mount, void *node)
{
    return fuse_lowlevel_notify_inval_inode(mount->session, number_of(mount, node), 0, 0) == 0;
}

void mounts_drop_pages(struct server *server, struct node *node)
{
    mounts_visit(server, drops_pages, node);
}

static bool shows_save(struct mount *mount, void *save)
{
    return strcmp(mount->options.save.text, save) == 0;
}

bool mounts_show_save(struct server *server, const char *save)
{
    return mounts_visit(server, shows_save, (void *)save);
}

static void release_handle(void *store, void *handle, uint64_t count)
{
    (void)count;
    area_release(store, handle);
}

static void release_node(void *store, void *node, uint64_t count)
{
    node_forget(store, node, count);
}

/* Leaves nothing of it in the kernel, and nothing open in the store. It may be partly started. */
static void stop(struct mount *mount)
{
    struct server *server = mount->server;
    pthread_rwlock_wrlock(&server->mounts_lock);
    list_remove(&mount->link);
    pthread_rwlock_unlock(&server->mounts_lock);
    if (mount->loop) {
        epoll_ctl(server->endings, EPOLL_CTL_DEL, loop_ended_descriptor(mount->loop), NULL);
        loop_stop(mount->loop);
    }
    if (mount->session)
        fuse_session_unmount(mount->session);
    watchdog_stop(&mount->watchdog);
    directories_close(mount);
    control_files_close(mount);
    if (mount->session)
        fuse_session_destroy(mount->session);
}

/* Only for a store that goes on: to one that is closing, a file that is still open is unfinished.
 */
static void release(struct mount *mount)
{
    struct store *store = mount->server->store;
    references_drain(&mount->handles, release_handle, store);
    references_drain(&mount->nodes, release_node, store);
    if (mount->root && mount->root != node_top(store))
        node_forget(store, mount->root, 1);
}

static void ignore(void *context, void *object, uint64_t count)
{
    (void)context;
    (void)object;
    (void)count;
}

static void mount_free(struct mount *mount)
{
    references_drain(&mount->handles, ignore, NULL);
    references_drain(&mount->nodes, ignore, NULL);
    cleanup_close(&mount->exit_pipe);
    cleanup_close(&mount->asker);
    free(mount);
}

/* Nobody may be listening. */
static void report(const struct mount *mount, const void *words, size_t size)
{
    if (write(mount->exit_pipe, words, size) < 0 && errno != EPIPE)
        log_message(LOG_WARNING, "cannot report the unmount: %s", strerror(errno));
}

/* Ends one that the kernel has ended, while others go on. */
static void end_alone(struct mount *mount)
{
    struct server *server = mount->server;
    report(mount, "", 1);
    stop(mount);
    references_drain(&mount->handles, release_handle, server->store);
    struct daemon_outcome outcome = {node_sync(server->store, mount->root), ""};
    if (outcome.error)
        snprintf(outcome.message, sizeof outcome.message,
                 "the last changes to the save '%s' could not be stored: %s",
                 mount->options.save.text, fault_reason(outcome.error));
    release(mount);
    report(mount, &outcome, sizeof outcome);
    log_message(outcome.error ? LOG_ERR : LOG_INFO, "%s is unmounted%s%s", mount->directory,
                outcome.error ? ", and " : "", outcome.message);
    shutdown(mount->asker, SHUT_RDWR);
    mount_free(mount);
}

/* The mounting lock is held. */
static void take_ending(struct server *server)
{
    struct epoll_event ending;
    if (epoll_wait(server->endings, &ending, 1, 0) < 1)
        return;
    if (server->mounts.next == server->mounts.previous)
        server->leaving = true;
    else
        end_alone(ending.data.ptr);
}

void mounts_hear_ending(struct server *server)
{
    LOCKED(&server->mounting_lock);
    take_ending(server);
}

static int refuse_overlap(const struct mount *mount, struct fault *fault)
{
    struct server *server = mount->server;
    struct node *top = node_top(server->store);
    list_for_each (link, &server->mounts) {
        const struct mount *other = mount_at(link);
        if (other->root == mount->root || other->root == top || mount->root == top)
            return fail(fault, -EISCONN,
                        "the store %s is already mounted on %s, and no two mounts may show the "
                        "same save; use it there, run 'tractfs unmount' first, or give each mount "
                        "a save of its own with -o save=NAME",
                        server->store_path, other->directory);
    }
    return 0;
}

/* It is listed before its first request is answered, so that it misses no notice. */
static int start_serving(struct mount *mount)
{
    struct server *server = mount->server;
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -errno;
    close(ends[0]);
    mount->exit_pipe = ends[1];
    pthread_rwlock_wrlock(&server->mounts_lock);
    list_append(&server->mounts, &mount->link);
    server->host.has_mount = true;
    int error = loop_start(mount->session, &mount->loop);
    pthread_rwlock_unlock(&server->mounts_lock);
    TRY(error);
    watchdog_start(&mount->watchdog, mount->directory);
    struct epoll_event ending = {EPOLLIN, {.ptr = mount}};
    return epoll_ctl(server->endings, EPOLL_CTL_ADD, loop_ended_descriptor(mount->loop), &ending) <
                   0
               ? -errno
               : 0;
}

static int start(struct mount *mount, struct fault *fault)
{
    struct server *server = mount->server;
    TRY(check_mount_point(server->store_path, mount->directory, !list_is_empty(&server->mounts),
                          fault));
    TRY(find_root(mount, fault));
    TRY(refuse_overlap(mount, fault));
    TRY(fuse_require(fault));
    TRY(start_session(mount, fault));
    int error = start_serving(mount);
    return error ? fail(fault, -EIO, "cannot serve %s: %s", mount->directory, strerror(-error)) : 0;
}

int mounts_add(struct server *server, const char *directory, const struct mount_options *options,
               int asker, struct fault *fault)
{
    /* umount(8) does not wait for the daemon, so the same save may be asked for again at once. */
    mounts_settle(server);
    LOCKED(&server->mounting_lock);
    take_ending(server);
    if (server->leaving)
        return -ESHUTDOWN;
    struct mount *mount = calloc(1, sizeof *mount);
    if (!mount)
        return fail(fault, -ENOMEM, "out of memory");
    mount->server = server;
    mount->options = *options;
    mount->exit_pipe = -1;
    mount->asker = asker < 0 ? -1 : fcntl(asker, F_DUPFD_CLOEXEC, 0);
    snprintf(mount->directory, sizeof mount->directory, "%s", directory);
    list_init(&mount->link);
    list_init(&mount->directories);
    list_init(&mount->control_files);
    int error = start(mount, fault);
    if (error) {
        stop(mount);
        release(mount);
        mount_free(mount);
    }
    return error;
}

void mounts_stop(struct server *server)
{
    LOCKED(&server->mounting_lock);
    list_for_each (link, &server->mounts) {
        stop(mount_at(link));
        list_append(&server->last_mounts, link);
    }
}

void mounts_report(struct server *server, const void *words, size_t size)
{
    LOCKED(&server->mounting_lock);
    list_for_each (link, &server->mounts)
        report(mount_at(link), words, size);
    list_for_each (link, &server->last_mounts)
        report(mount_at(link), words, size);
}

void mounts_free(struct server *server)
{
    list_for_each (link, &server->last_mounts)
        mount_free(mount_at(link));
    cleanup_close(&server->endings);
}
