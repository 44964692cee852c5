/* SAVE/.checkpoints/.control: each line written is a command, and a read gives the answers. */
#include <fcntl.h>
#include <string.h>

#include "fs/daemon/server.h"

#define ANSWERS_MAX (64 * KIB)

struct control_file {
    struct list link;     /* the server's lock */
    struct bytes answers; /* the server's lock */
    size_t given;         /* likewise; how many of them have been read */
    bool only_reads;
    ino_t inode;
};

static void close_file(struct control_file *control)
{
    list_remove(&control->link);
    bytes_free(&control->answers);
    free(control);
}

void control_file_release(struct server *server, struct fuse_file_info *file)
{
    LOCKED(&server->lock);
    close_file(pointer_of(file->fh));
}

void control_files_close(struct mount *mount)
{
    list_for_each (link, &mount->control_files)
        close_file(list_item(link, struct control_file, link));
}

/* Whether a reader that opens the file now gets the last answer. The server's lock is held. */
static bool has_answer(fuse_req_t request, ino_t inode)
{
    const struct server *server = server_of(request);
    return server->answer_inode == inode && server->answer_uid == fuse_req_ctx(request)->uid;
}

void control_file_measure(fuse_req_t request, struct stat *status)
{
    struct server *server = server_of(request);
    LOCKED(&server->lock);
    status->st_size = has_answer(request, status->st_ino) ? (off_t)server->last_answer.size : 0;
    /* With no blocks it would be taken for a hole. */
    status->st_blocks = (status->st_size + 511) / 512;
}

void control_file_open(fuse_req_t request, struct node *node, struct fuse_file_info *file)
{
    struct server *server = server_of(request);
    struct control_file *control = calloc(1, sizeof *control);
    if (!control) {
        reply_status(request, -ENOMEM);
        return;
    }
    struct stat status;
    node_stat(server->store, node, &status);
    control->inode = status.st_ino;
    control->only_reads = (file->flags & O_ACCMODE) == O_RDONLY;
    {
        LOCKED(&server->lock);
        list_append(&mount_of(request)->control_files, &control->link);
        /* For a writer that closes the file and opens it again to read. */
        if (control->only_reads && has_answer(request, control->inode))
            bytes_put(&control->answers, server->last_answer.data, server->last_answer.size);
    }
    file->fh = (uintptr_t)control;
    file->direct_io = true;
    file->noflush = true;
    if (fuse_reply_open(request, file) != 0)
        control_file_release(server, file);
}

/* A writer's offset is past its own line, so it reads on from the last read, unless it has gone
 * back to the start. */
void control_file_read(fuse_req_t request, size_t size, off_t offset, struct fuse_file_info *file)
{
    struct server *server = server_of(request);
    struct control_file *control = pointer_of(file->fh);
    LOCKED(&server->lock);
    if (control->only_reads || !offset)
        control->given = least(offset, control->answers.size);
    size = least(size, control->answers.size - control->given);
    const char *start = size ? (const char *)control->answers.data + control->given : "";
    control->given += size;
    fuse_reply_buf(request, start, size);
}

/* Forgets the answers that have been read, and all if there are too many. */
static void make_room(struct control_file *control)
{
    struct bytes *answers = &control->answers;
    size_t unread = answers->size > ANSWERS_MAX ? 0 : answers->size - control->given;
    if (unread)
        memmove(answers->data, answers->data + control->given, unread);
    bytes_rewind(answers, unread);
    control->given = 0;
}

static int run_line(fuse_req_t request, const char *path, const char *line,
                    struct control_file *control)
{
    struct server *server = server_of(request);
    struct caller caller = caller_of(request);
    struct operation_context context = context_in(mount_of(request), &caller);
    context.at = path;
    AUTO_FREE char *answer = NULL;
    struct fault fault = {""};
    int error = operation_run_line(&context, line, &answer, &fault);
    notices_deliver(server);
    const char *status = error ? "error " : "ok ", *text = error ? fault.text : answer;

    LOCKED(&server->lock);
    struct bytes *last = &server->last_answer;
    bytes_rewind(last, 0);
    bytes_put(last, status, strlen(status));
    bytes_put(last, text, strlen(text));
    bytes_put(last, "\n", 1);
    server->answer_inode = control->inode;
    server->answer_uid = context.caller.uid;
    make_room(control);
    bytes_put(&control->answers, last->data, last->size);
    return error;
}

void control_file_write(fuse_req_t request, struct node *node, struct view data,
                        struct fuse_file_info *file)
{
    struct server *server = server_of(request);
    AUTO_FREE char *path = NULL;
    AUTO_FREE char *text = strndup((const char *)data.data, data.size);
    int error = text ? 0 : -ENOMEM;
    if (!loop_step_aside())
        error = -ESHUTDOWN;
    if (!error)
        error = node_path(server->store, node, &path);
    for (char *rest = text; rest && !error;) {
        const char *line = strsep(&rest, "\r\n");
        if (line[strspn(line, " \t")])
            error = run_line(request, path, line, pointer_of(file->fh));
    }
    if (error)
        reply_status(request, error);
    else
        fuse_reply_write(request, data.size);
}
