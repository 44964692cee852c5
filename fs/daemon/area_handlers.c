/* Requests on open areas. There is no handler for locks, which the kernel keeps by itself. */
#include <fcntl.h>

#include "fs/daemon/server.h"
#include "fs/system/processes.h"

/* A read this large is worth handing the next request to another thread. */
#define SHARED_READ (64 * KIB)
/* The kernel takes the count of copied bytes as a signed 32-bit number. */
#define COPY_MAX (1024 * MIB)

static bool is_control(fuse_req_t request, fuse_ino_t number)
{
    return node_kind(node_of(request, number)) == NODE_CONTROL;
}

void order_after_prefetch(struct server *server, const struct node *node)
{
    if (area_cache_is_pushing(&server->cache, node) && loop_step_aside())
        area_cache_await_push(&server->cache);
}

static void take_back_handle(struct mount *mount, struct handle *handle)
{
    references_drop(&mount->handles, handle, 1);
    area_release(mount->server->store, handle);
}

static void give_handle(struct mount *mount, struct handle *handle, struct fuse_file_info *file)
{
    references_add(&mount->handles, handle);
    file->fh = (uintptr_t)handle;
    file->keep_cache = true;
    bool is_mappable = (file->flags & O_ACCMODE) == O_RDWR;
    /* Without FLUSH the kernel would not write mapped pages back at a close either. */
    file->noflush = !is_mappable && !area_may_replace_bytes(mount->server->store, handle);
    if (is_mappable)
        mappings_watch(mount->server);
}

/* The kernel does this for every change but a truncation that comes with the open. */
static void drop_privileges(struct mount *mount, struct node *node)
{
    struct server *server = mount->server;
    struct stat status;
    node_stat(server->store, node, &status);
    mode_t privileges = status.st_mode & (S_ISUID | (status.st_mode & S_IXGRP ? S_ISGID : 0));
    status.st_mode &= ~privileges;
    if (privileges && node_change(server->store, node, CHANGE_MODE,
                                  &(struct stat){.st_mode = status.st_mode}, &status) == 0)
        fuse_lowlevel_notify_inval_inode(mount->session, number_of(mount, node), -1, 0);
}

static void on_open(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *file)
{
    struct mount *mount = mount_of(request);
    struct server *server = mount->server;
    struct node *node = node_of(request, number);
    if (is_control(request, number)) {
        control_file_open(request, node, file);
        return;
    }
    struct handle *handle;
    pid_t pid = fuse_req_ctx(request)->pid;
    int error = area_open(server->store, node, file->flags, pid, &handle);
    if (error) {
        reply_status(request, error);
        return;
    }
    if (file->flags & O_TRUNC && fuse_req_ctx(request)->uid != 0)
        drop_privileges(mount, node);
    if (file->flags & (O_ACCMODE | O_TRUNC))
        order_after_prefetch(server, node);
    size_t head = area_claim_menu_head(server->store, handle);
    if (head && loop_step_aside())
        area_cache_push_head(&server->cache, node, head);
    give_handle(mount, handle, file);
    if (node_kind(node) == NODE_LIVE)
        task_schedule(&server->prefetcher, area_cache_note_open(&server->cache, pid, node));
    if (fuse_reply_open(request, file) != 0)
        take_back_handle(mount, handle);
}

static void on_create(fuse_req_t request, fuse_ino_t parent, const char *name, mode_t mode,
                      struct fuse_file_info *file)
{
    struct mount *mount = mount_of(request);
    struct server *server = mount->server;
    struct node *directory = node_of(request, parent);
    struct making making = making_for(request, mode);
    struct found found;
    struct handle *handle;
    PREPARE_ROOM(server->store, 0);
    int error = area_create(server->store, directory, name, &making, file->flags, &found, &handle);
    if (error) {
        reply_status(request, error);
        return;
    }
    give_handle(mount, handle, file);
    struct fuse_entry_param entry = describe_entry(request, directory, &found);
    references_add(&mount->nodes, found.node);
    if (fuse_reply_create(request, &entry, file) != 0) {
        take_back_handle(mount, handle);
        take_back_node(mount, found.node, 1);
    }
    notices_watch_nodes(server);
}

static void reply_loan(fuse_req_t request, const struct loan *loan)
{
    struct iovec parts[LOAN_VIEWS];
    for (size_t i = 0; i < loan->count; i++)
        parts[i] = (struct iovec){(void *)loan->views[i].data, loan->views[i].size};
    fuse_reply_iov(request, parts, (int)loan->count);
}

static void on_read(fuse_req_t request, fuse_ino_t number, size_t size, off_t offset,
                    struct fuse_file_info *file)
{
    struct server *server = server_of(request);
    if (is_control(request, number)) {
        control_file_read(request, size, offset, file);
        return;
    }
    store_note_read(server->store);
    pid_t thread = fuse_req_ctx(request)->pid;
    int64_t began = area_cache_begin_demand(&server->cache, thread);
    if (size >= SHARED_READ && !area_join_stream(server->store, pointer_of(file->fh), size, offset))
        loop_share_work();
    loop_allow_relief();
    AUTO(loan_return) struct loan loan = {0};
    ssize_t got = area_borrow(server->store, pointer_of(file->fh), size, offset, &loan);
    area_cache_end_demand(&server->cache, thread, began);
    if (loan.is_read_all_over)
        task_schedule(&server->prefetcher,
                      area_cache_want_whole(&server->cache, node_of(request, number)));
    if (got < 0)
        reply_status(request, (int)got);
    else
        reply_loan(request, &loan);
}

static void on_write(fuse_req_t request, fuse_ino_t number, const char *bytes, size_t size,
                     off_t offset, struct fuse_file_info *file)
{
    struct server *server = server_of(request);
    struct view data = {(const uint8_t *)bytes, size};
    if (is_control(request, number)) {
        control_file_write(request, node_of(request, number), data, file);
        return;
    }
    PREPARE_ROOM(server->store, size);
    pid_t thread = fuse_req_ctx(request)->pid;
    if (!file->writepage)
        area_note_thread(pointer_of(file->fh), thread);
    int64_t began = area_cache_begin_demand(&server->cache, thread);
    int outcome = area_write(server->store, pointer_of(file->fh), data, offset);
    area_cache_end_demand(&server->cache, thread, began);
    if (outcome < 0 && file->writepage)
        area_note_lost_write(server->store, pointer_of(file->fh), outcome);
    if (outcome < 0)
        reply_status(request, outcome);
    else
        fuse_reply_write(request, size);
    if (outcome > 0)
        area_spill(server->store);
}

/* Comes at each close of a descriptor, so it does not say that a file is finished. But its thread
 * waits for the answer, which makes this the one moment to see whether that is dying. */
static void on_flush(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *file)
{
    struct store *store = server_of(request)->store;
    /* The handle is asked first, since asking about the thread reads a file in /proc. */
    if (!is_control(request, number) && area_is_rewriter(store, pointer_of(file->fh)) &&
        thread_is_dying(fuse_req_ctx(request)->pid)) {
        loop_step_aside();
        area_note_dying_writer(store, pointer_of(file->fh));
    }
    reply_status(request, 0);
}

static void on_release(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *file)
{
    struct server *server = server_of(request);
    if (is_control(request, number))
        control_file_release(server, file);
    else
        take_back_handle(mount_of(request), pointer_of(file->fh));
    reply_status(request, 0);
}

static void on_fsync(fuse_req_t request, fuse_ino_t number, int data_only,
                     struct fuse_file_info *file)
{
    (void)data_only;
    struct server *server = server_of(request);
    loop_step_aside();
    pid_t thread = fuse_req_ctx(request)->pid;
    int64_t began = area_cache_begin_demand(&server->cache, thread);
    int error = is_control(request, number) ? 0 : area_sync(server->store, pointer_of(file->fh));
    area_cache_end_demand(&server->cache, thread, began);
    reply_status(request, error);
}

static void on_fallocate(fuse_req_t request, fuse_ino_t number, int mode, off_t offset,
                         off_t length, struct fuse_file_info *file)
{
    struct server *server = server_of(request);
    PREPARE_ROOM(server->store, 0);
    reply_status(request,
                 is_control(request, number)
                     ? -EINVAL
                     : area_allocate(server->store, pointer_of(file->fh), mode, offset, length));
}

static void on_lseek(fuse_req_t request, fuse_ino_t number, off_t offset, int whence,
                     struct fuse_file_info *file)
{
    struct server *server = server_of(request);
    int64_t found = is_control(request, number)
                        ? -ENXIO
                        : area_seek(server->store, pointer_of(file->fh), offset, whence);
    if (found < 0)
        reply_status(request, (int)found);
    else
        fuse_reply_lseek(request, found);
}

static void on_copy(fuse_req_t request, fuse_ino_t from, off_t from_offset,
                    struct fuse_file_info *from_file, fuse_ino_t to, off_t to_offset,
                    struct fuse_file_info *to_file, size_t length, int flags)
{
    struct server *server = server_of(request);
    PREPARE_ROOM(server->store, 0);
    ssize_t copied = flags || is_control(request, from) || is_control(request, to)
                         ? -EINVAL
                         : area_copy(server->store, pointer_of(from_file->fh), from_offset,
                                     pointer_of(to_file->fh), to_offset, least(length, COPY_MAX));
    if (copied < 0)
        reply_status(request, (int)copied);
    else
        fuse_reply_write(request, copied);
}

void add_area_handlers(struct fuse_lowlevel_ops *handlers)
{
    handlers->open = on_open;
    handlers->create = on_create;
    handlers->read = on_read;
    handlers->write = on_write;
    handlers->flush = on_flush;
    handlers->release = on_release;
    handlers->fsync = on_fsync;
    handlers->fallocate = on_fallocate;
    handlers->lseek = on_lseek;
    handlers->copy_file_range = on_copy;
}
