/* This needs no other program, so that the portable build does not. */
#include "fs/players/tree_copy.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/xattr.h>

#include "fs/cli/meter.h"
#include "fs/cli/site.h"
#include "fs/cli/terminal.h"
#include "fs/system/contents.h"
#include "fs/system/plain_files.h"
#include "fs/system/plain_tree.h"

/* The xattrs that hold ACLs, which a mount does not keep. */
#define ACCESS_ACL "system.posix_acl_access"
#define DEFAULT_ACL "system.posix_acl_default"
#define ACL_GROUP_TAG 4
#define LINKS_NAMED_MAX 10

/* With an ACL, a mode's group bits are the most that any entry gets, not what the group does. */
static mode_t mode_without_acl(const FTSENT *item)
{
    uint8_t acl[4 * KIB];
    mode_t mode = item->fts_statp->st_mode;
    ssize_t size = lgetxattr(item->fts_path, ACCESS_ACL, acl, sizeof acl);
    struct reader reader = reader_of((struct view){acl, size > 0 ? size : 0});
    reader_take(&reader, 4); /* the version */
    while (reader.rest.size) {
        uint64_t tag = reader_fixed(&reader, 2);
        uint64_t permissions = reader_fixed(&reader, 2);
        reader_take(&reader, 4); /* the user or group */
        if (tag == ACL_GROUP_TAG)
            mode &= ~S_IRWXG | permissions << 3;
    }
    return mode;
}

/* A block of zeros becomes a hole. A file that has shrunk is caught when the copy is verified. */
static int copy_data(const FTSENT *item, struct tree_writer *writer)
{
    AUTO_CLOSE int file = open(item->fts_path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    AUTO_CONTENTS struct contents contents = {0};
    TRY(file < 0 ? -errno : contents_of_file(&contents, file, item->fts_statp->st_size));
    int more;
    while ((more = contents_next(&contents, progress_begin(), "copying")) > 0)
        if (!view_is_zeros(contents.data))
            TRY(writer->write(writer, contents.data, contents.offset));
    return more == -EAGAIN ? 0 : more;
}

static int copy_attributes(const FTSENT *item, struct tree_writer *writer)
{
    AUTO_BYTES struct bytes xattrs = {0};
    struct stat status = *item->fts_statp;
    status.st_mode = mode_without_acl(item);
    TRY(plain_read_xattrs(item->fts_path, "system.", &xattrs));
    return writer->end(writer, &status, bytes_view(&xattrs));
}

static int copy_item(const FTSENT *item, struct tree_writer *writer)
{
    char link_text[PATH_MAX] = "";
    switch (item->fts_info) {
    case FTS_D:
        return item->fts_level ? writer->begin(writer, item->fts_name, item->fts_statp, NULL) : 0;
    case FTS_DP:
        return copy_attributes(item, writer);
    case FTS_F:
    case FTS_SL:
    case FTS_DEFAULT:
        if (item->fts_info == FTS_SL && readlink(item->fts_path, link_text, PATH_MAX - 1) < 0)
            return -errno;
        TRY(writer->begin(writer, item->fts_name, item->fts_statp, link_text));
        if (item->fts_info == FTS_F)
            TRY(copy_data(item, writer));
        return copy_attributes(item, writer);
    default:
        return item->fts_errno ? -item->fts_errno : -ELOOP;
    }
}

static int copy_all(const char *from, const char *to, struct fault *fault)
{
    AUTO_PLAIN_TREE struct plain_tree tree = plain_tree_at(to, true);
    TRY(plain_tree_open(&tree, fault));
    AUTO_WALK FTS *walk = open_walk(from);
    if (!walk)
        return fail(fault, -ENOMEM, "cannot copy %s: %s", from, strerror(errno));
    for (const FTSENT *item = fts_read(walk); item; item = fts_read(walk)) {
        int error = copy_item(item, &tree.writer);
        if (progress_report(progress_begin(), "copying", 0, 0) < 0)
            return fail(fault, -ECANCELED, "interrupted");
        if (error)
            return fail(fault, -EIO, "cannot copy %s: %s", item->fts_path, strerror(-error));
    }
    return plain_tree_sync(&tree, fault);
}

int tree_copy(const char *from, const char *to, struct fault *fault)
{
    int error = copy_all(from, to, fault);
    progress_end();
    return error ? error : tree_compare(from, to, fault);
}

static bool same_bytes(const char *original_path, const char *copy_path)
{
    AUTO_CLOSE int a = open(original_path, O_RDONLY | O_CLOEXEC);
    AUTO_CLOSE int b = open(copy_path, O_RDONLY | O_CLOEXEC);
    AUTO_CONTENTS struct contents original = {0};
    AUTO_CONTENTS struct contents copy = {0};
    off_t size = lseek(a, 0, SEEK_END);
    if (size < 0 || lseek(b, 0, SEEK_END) != size || contents_of_file(&original, a, size) < 0 ||
        contents_of_file(&copy, b, size) < 0)
        return false;
    /* The copy is to be read from the disk, and not from the page cache. */
    posix_fadvise(b, 0, 0, POSIX_FADV_DONTNEED);
    /* A game that is still running may have added to the original meanwhile. */
    return contents_equal(&original, &copy, progress_begin(), "verifying") > 0 &&
           pread(a, original.buffer, 1, size) == 0;
}

static bool same_entry(const FTSENT *original, const FTSENT *copy)
{
    if (original->fts_info != copy->fts_info || original->fts_errno || copy->fts_errno ||
        (original->fts_level && strcmp(original->fts_name, copy->fts_name) != 0))
        return false;
    if (original->fts_info == FTS_F)
        return same_bytes(original->fts_path, copy->fts_path);
    char a[PATH_MAX] = "", b[PATH_MAX] = "";
    return original->fts_info != FTS_SL ||
           (readlink(original->fts_path, a, sizeof a - 1) > 0 &&
            readlink(copy->fts_path, b, sizeof b - 1) > 0 && strcmp(a, b) == 0);
}

static int compare(const char *from, const char *to, struct fault *fault)
{
    AUTO_WALK FTS *originals = open_walk(from);
    AUTO_WALK FTS *copies = open_walk(to);
    if (!originals || !copies)
        return fail(fault, -EIO, "cannot read %s back: %s", to, strerror(errno));
    for (;;) {
        const FTSENT *original = fts_read(originals), *copy = fts_read(copies);
        if (!original && !copy)
            return 0;
        bool is_same = original && copy && same_entry(original, copy);
        if (progress_report(progress_begin(), "verifying", 0, 0) < 0)
            return fail(fault, -ECANCELED, "interrupted");
        if (!is_same)
            return fail(fault, -EIO, "the copy of %s differs from it; is the game still running?",
                        original ? original->fts_path : from);
    }
}

int tree_compare(const char *original, const char *copy, struct fault *fault)
{
    int error = compare(original, copy, fault);
    progress_end();
    return error;
}

static bool has_acl(const char *path)
{
    return lgetxattr(path, ACCESS_ACL, NULL, 0) > 0 || lgetxattr(path, DEFAULT_ACL, NULL, 0) > 0;
}

/* Whether a link in the tree leads out of it. `directory` is where the tree was when it was made.
 */
static bool leads_outside(const FTSENT *link, const char *tree, const char *directory,
                          bool *is_broken)
{
    char text[PATH_MAX] = "", real[PATH_MAX], moved[2 * PATH_MAX];
    if (readlink(link->fts_path, text, sizeof text - 1) < 0 || path_is_within(text, directory))
        return false;
    bool exists = realpath(link->fts_path, real) != NULL;
    snprintf(moved, sizeof moved, "%s%s", directory, link->fts_path + strlen(tree));
    *is_broken = exists && access(moved, F_OK) < 0;
    return exists ? !path_is_within(real, tree) : text[0] == '/';
}

void tree_warn_of_losses(const char *original, const char *directory)
{
    AUTO_WALK FTS *walk = open_walk(original);
    size_t links = 0, acls = 0;
    for (const FTSENT *item = walk ? fts_read(walk) : NULL; item; item = fts_read(walk)) {
        const char *below = item->fts_path + strlen(original);
        bool is_broken;
        if (item->fts_info != FTS_DP && has_acl(item->fts_path))
            acls++;
        if (item->fts_info != FTS_SL || !leads_outside(item, original, directory, &is_broken))
            continue;
        if (is_broken)
            complain("the link %s%s leads outside by a relative path, so its copy leads nowhere; "
                     "make it absolute",
                     directory, below);
        else if (links++ < LINKS_NAMED_MAX)
            complain("the link %s%s leads outside the save", directory, below);
    }
    if (links)
        complain("what lies outside, behind %s, is not protected; 'tractfs track' follows "
                 "links to directories",
                 counted(links, "link").text);
    if (acls)
        complain("%s had an ACL, which a mount does not keep: only the owner, the group and the "
                 "mode count now",
                 counted(acls, "file").text);
}
