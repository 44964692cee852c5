/* Requests on open directories: listings, syncs, and the ioctls that carry commands. */
#include <string.h>

#include "fs/daemon/conversation.h"

struct open_directory {
    struct list link; /* the server's lock */
    struct listing *listing;
    struct conversation conversation;
};

static void close_directory(struct server *server, struct open_directory *directory)
{
    {
        LOCKED(&server->lock);
        list_remove(&directory->link);
    }
    conversation_end(&directory->conversation);
    listing_close(server->store, directory->listing);
    free(directory);
}

void directories_close(struct mount *mount)
{
    list_for_each (link, &mount->directories)
        close_directory(mount->server, list_item(link, struct open_directory, link));
}

static void on_opendir(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *file)
{
    struct server *server = server_of(request);
    struct node *node = node_of(request, number);
    struct open_directory *directory = malloc(sizeof *directory);
    int error = directory ? listing_open(server->store, node, &directory->listing) : -ENOMEM;
    if (error) {
        free(directory);
        reply_status(request, error);
        return;
    }
    conversation_init(&directory->conversation, server);
    directory->conversation.mount = mount_of(request);
    {
        LOCKED(&server->lock);
        list_append(&mount_of(request)->directories, &directory->link);
    }
    file->fh = (uintptr_t)directory;
    if (fuse_reply_open(request, file) != 0)
        close_directory(server, directory);
}

static void on_releasedir(fuse_req_t request, fuse_ino_t number, struct fuse_file_info *file)
{
    (void)number;
    struct server *server = server_of(request);
    struct open_directory *directory = pointer_of(file->fh);
    directory->conversation.cancelled = true;
    /* Waiting here as the leader could stop the very requests that the work waits for. */
    if (!conversation_is_slow_to_end(&directory->conversation) || loop_step_aside())
        close_directory(server, directory);
    reply_status(request, 0);
}

struct page {
    fuse_req_t request;
    struct node *directory;
    bool with_attributes;
    char *bytes;
    size_t size, used;
};

static bool add_to_page(void *context, const struct listed *listed)
{
    struct page *page = context;
    struct fuse_entry_param entry = describe_entry(page->request, page->directory, &listed->found);
    size_t room = page->size - page->used;
    char *at = page->bytes + page->used;
    size_t needed = page->with_attributes
                        ? fuse_add_direntry_plus(page->request, at, room, listed->name, &entry,
                                                 (off_t)listed->next)
                        : fuse_add_direntry(page->request, at, room, listed->name, &entry.attr,
                                            (off_t)listed->next);
    if (needed > room)
        return false;
    if (listed->found.node)
        references_add(&mount_of(page->request)->nodes, listed->found.node);
    page->used += needed;
    return true;
}

static void list(fuse_req_t request, fuse_ino_t number, size_t size, off_t offset,
                 struct fuse_file_info *file, bool with_attributes)
{
    struct server *server = server_of(request);
    struct open_directory *directory = pointer_of(file->fh);
    AUTO_FREE char *bytes = malloc(size);
    struct page page = {request, node_of(request, number), with_attributes, bytes, size, 0};
    bool with_nodes = with_attributes && node_kind(page.directory) != NODE_CHECKPOINTS &&
                      store_node_count(server->store) < NODES_TOO_MANY;
    int error = bytes ? listing_read(server->store, directory->listing, offset, with_nodes,
                                     add_to_page, &page)
                      : -ENOMEM;
    if (error && !page.used)
        reply_status(request, error);
    else
        fuse_reply_buf(request, bytes, page.used);
    notices_watch_nodes(server);
}

static void on_readdir(fuse_req_t request, fuse_ino_t number, size_t size, off_t offset,
                       struct fuse_file_info *file)
{
    list(request, number, size, offset, file, false);
}

static void on_readdirplus(fuse_req_t request, fuse_ino_t number, size_t size, off_t offset,
                           struct fuse_file_info *file)
{
    list(request, number, size, offset, file, true);
}

static void on_fsyncdir(fuse_req_t request, fuse_ino_t number, int data_only,
                        struct fuse_file_info *file)
{
    (void)data_only;
    (void)file;
    struct server *server = server_of(request);
    loop_step_aside();
    reply_status(request, node_sync(server->store, node_of(request, number)));
}

static void identify(fuse_req_t request)
{
    struct mount *mount = mount_of(request);
    struct stat pipe = {0};
    fstat(mount->exit_pipe, &pipe);
    struct daemon_identity identity = {getpid(), mount->server->leaving, mount->exit_pipe,
                                       pipe.st_ino};
    fuse_reply_ioctl(request, 0, &identity, sizeof identity);
}

static void talk(fuse_req_t request, fuse_ino_t number, struct conversation *conversation,
                 const void *input)
{
    struct caller caller = caller_of(request);
    struct control_packet said, heard;
    memcpy(&said, input, sizeof said);
    int error = conversation_hear(conversation, &caller, node_of(request, number), &said, &heard);
    if (error)
        reply_status(request, error);
    else
        fuse_reply_ioctl(request, 0, &heard, CONTROL_HEADER_SIZE + heard.size);
}

static void on_ioctl(fuse_req_t request, fuse_ino_t number, unsigned command, void *argument,
                     struct fuse_file_info *file, unsigned flags, const void *input,
                     size_t input_size, size_t output_size)
{
    (void)argument;
    struct open_directory *directory = flags & FUSE_IOCTL_DIR ? pointer_of(file->fh) : NULL;
    if (directory && command == CONTROL_IDENTIFY) {
        identify(request);
    } else if (directory && command == CONTROL_TALK &&
               input_size == sizeof(struct control_packet) && output_size == input_size) {
        talk(request, number, &directory->conversation, input);
    } else {
        reply_status(request, -ENOTTY);
    }
}

void add_directory_handlers(struct fuse_lowlevel_ops *handlers)
{
    handlers->opendir = on_opendir;
    handlers->releasedir = on_releasedir;
    handlers->readdir = on_readdir;
    handlers->readdirplus = on_readdirplus;
    handlers->fsyncdir = on_fsyncdir;
    handlers->ioctl = on_ioctl;
}
