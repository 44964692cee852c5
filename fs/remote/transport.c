/* A remote that is a directory, and telling that from one of rclone's. */
#include "fs/remote/transport.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "fs/system/plain_files.h"
#include "fs/text/texts.h"

#define DRAFT_PREFIX "draft-"
/* No copy takes so long, so an older draft is of one that was interrupted. */
#define DRAFT_LIFE_SECONDS (DAY / SECOND)
#define COPY_STEP (256 * KIB)

static int copy_bytes(struct transport *transport, int from, int to)
{
    for (;;) {
        ssize_t sent = sendfile(to, from, NULL, COPY_STEP);
        if (sent <= 0)
            return sent < 0 ? -errno : 0;
        if (!transport->goes_on(transport, true))
            return -ECANCELED;
    }
}

static int fill_draft(struct transport *transport, int source, int draft, int directory,
                      bool durably)
{
    struct stat status;
    if (fstat(directory, &status) < 0)
        return -errno;
    fchmod(draft, status.st_mode & 0666);
    TRY(copy_bytes(transport, source, draft));
    return durably && fsync(draft) < 0 ? -errno : 0;
}

/* The draft has a name of its own, because another machine may be writing the same object. */
static int write_copy(struct transport *transport, int source, const char *to, const char *name,
                      bool durably)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/" DRAFT_PREFIX "XXXXXX", to);
    AUTO_CLOSE int directory = open(to, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    AUTO_CLOSE int draft = directory < 0 ? -1 : mkostemp(path, O_CLOEXEC);
    if (draft < 0)
        return -errno;
    int error = fill_draft(transport, source, draft, directory, durably);
    if (!error && renameat(AT_FDCWD, path, directory, name) < 0)
        error = -errno;
    if (error) {
        unlink(path);
        return error;
    }
    return durably ? plain_sync_directory(directory, ".") : 0;
}

static int copy_object(struct transport *transport, bool is_upload, const char *name,
                       struct fault *fault)
{
    const char *from = is_upload ? transport->exchange : transport->remote;
    const char *to = is_upload ? transport->remote : transport->exchange;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", from, name);
    AUTO_CLOSE int source = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (source < 0 && errno == ENOENT && !is_upload)
        return 0;
    if (source < 0)
        return fail(fault, -EIO, "cannot read %s: %s", path, strerror(errno));
    int error = write_copy(transport, source, to, name, is_upload);
    if (error == -ECANCELED)
        return fail(fault, error, "interrupted; another try goes on from here");
    if (!error)
        return 0;
    /* To a transfer, -ENOSPC means a disk of this machine. */
    return fail(fault, is_upload ? -EIO : error, "cannot write %s/%s: %s", to, name,
                strerror(-error));
}

static void remove_drafts(const char *directory, time_t older_than)
{
    AUTO_TEXTS struct texts names = {0};
    texts_add_names(&names, directory);
    for (size_t i = 0; i < names.count; i++) {
        char path[PATH_MAX];
        struct stat status;
        if (fnmatch(DRAFT_PREFIX "??????", names.items[i], 0) == 0 &&
            path_join(path, directory, names.items[i]) == 0 && stat(path, &status) == 0 &&
            status.st_mtime <= time(NULL) - older_than)
            unlink(path);
    }
}

static int delete_objects(const char *remote, const struct name *objects, size_t count)
{
    AUTO_CLOSE int directory = open(remote, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0)
        return -errno;
    for (size_t i = 0; i < count; i++)
        if (unlinkat(directory, objects[i].text, 0) < 0 && errno != ENOENT)
            return -errno;
    remove_drafts(remote, DRAFT_LIFE_SECONDS);
    return plain_sync_directory(directory, ".");
}

static int list_directory(struct transport *transport, struct inventory *listing)
{
    AUTO_TEXTS struct texts names = {0};
    TRY(texts_add_names(&names, transport->remote));
    for (size_t i = 0; i < names.count; i++) {
        char path[PATH_MAX];
        struct stat status;
        TRY(path_join(path, transport->remote, names.items[i]));
        if (stat(path, &status) == 0)
            TRY(inventory_add(listing, names.items[i], status.st_size,
                              status.st_mtim.tv_sec * SECOND + status.st_mtim.tv_nsec));
        else if (errno != ENOENT)
            return -errno;
    }
    return 0;
}

int transport_list(struct transport *transport, struct inventory *listing, struct fault *fault)
{
    remove_drafts(transport->exchange, 0);
    if (transport->by_rclone)
        return rclone_list(transport, listing, fault);
    int error = list_directory(transport, listing);
    if (error)
        return fail(fault, -EIO, "cannot open the remote %s: %s", transport->remote,
                    strerror(-error));
    return 0;
}

int transport_move(struct transport *transport, enum motion motion, const struct name *objects,
                   size_t count, struct fault *fault)
{
    if (transport->by_rclone)
        return rclone_move(transport, motion, objects, count, fault);
    if (motion == MOTION_DELETE) {
        int error = delete_objects(transport->remote, objects, count);
        if (error)
            return fail(fault, -EIO, "cannot delete in %s: %s", transport->remote,
                        strerror(-error));
        return 0;
    }
    for (size_t i = 0; i < count; i++)
        TRY(copy_object(transport, motion == MOTION_UPLOAD, objects[i].text, fault));
    return 0;
}

/* The length of the name at the start, if a colon or a comma ends it before any slash; else -1. */
static int name_length(const char *address)
{
    size_t length = address[0] == ':' ? 1 : 0;
    length += strcspn(address + length, ":,/");
    return address[length] == ':' || address[length] == ',' ? (int)length : -1;
}

/* The colon before the path, or NULL. A value in quotes may hold colons. */
static const char *end_of_options(const char *options)
{
    char quote = '\0';
    for (const char *at = options; *at; at++) {
        bool starts_quote = !quote && (*at == '"' || *at == '\'');
        if (starts_quote)
            quote = *at;
        else if (*at == quote)
            quote = '\0';
        else if (*at == ':' && !quote)
            return at;
    }
    return NULL;
}

bool address_is_rclones(const char *address)
{
    int length = name_length(address);
    if (length < 0)
        return false;
    const char *rest = address + length;
    if (*rest == ':')
        return access(address, F_OK) < 0;
    /* An option's name has no slash, and a directory such as "a,b/c:d" is no remote. */
    return end_of_options(rest) && rest[strcspn(rest, "=:/")] != '/';
}

struct shown_address address_shown(const char *address)
{
    struct shown_address shown;
    int length = name_length(address);
    const char *path = length >= 0 && address[length] == ',' ? end_of_options(address) : NULL;
    if (path == address)
        path = end_of_options(address + 1);
    if (path)
        snprintf(shown.text, sizeof shown.text, "%.*s,...%s", length, address, path);
    else
        snprintf(shown.text, sizeof shown.text, "%s", address);
    return shown;
}
