/* Whether a copy of a tree is true, and what it does not protect. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/xattr.h>

#include "fs/cli/meter.h"
#include "fs/cli/site.h"
#include "fs/cli/terminal.h"
#include "fs/players/tree_copy.h"
#include "fs/system/holes.h"
#include "fs/system/tree_walk.h"

#define BLOCK (128 * KIB)
#define LINKS_NAMED_MAX 10

static bool same_bytes(const char *original, const char *copy)
{
    AUTO_CLOSE int a = open(original, O_RDONLY | O_CLOEXEC);
    AUTO_CLOSE int b = open(copy, O_RDONLY | O_CLOEXEC);
    AUTO_FREE char *buffer = malloc(2 * BLOCK);
    struct stat status_a, status_b;
    if (a < 0 || b < 0 || !buffer || fstat(a, &status_a) < 0 || fstat(b, &status_b) < 0 ||
        status_a.st_size != status_b.st_size)
        return false;
    /* What is in the page cache was never near the disk. */
    posix_fadvise(b, 0, 0, POSIX_FADV_DONTNEED);
    struct data_run run_a = {0}, run_b = {0};
    uint64_t size = status_a.st_size;
    for (uint64_t at = 0; at < size;) {
        data_run_follow(&run_a, a, at, size);
        data_run_follow(&run_b, b, at, size);
        ssize_t length = (ssize_t)data_runs_next(&run_a, &run_b, &at, BLOCK);
        if (progress_report(progress_begin(), "verifying", at, size) < 0 ||
            pread(a, buffer, length, (off_t)at) != length ||
            pread(b, buffer + BLOCK, length, (off_t)at) != length ||
            memcmp(buffer, buffer + BLOCK, length) != 0)
            return false;
        at += length;
    }
    /* A game that is still running may have added to it. */
    return pread(a, buffer, 1, (off_t)size) == 0;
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

/* Whether a link in the tree leads out of it. `place` is where the tree was when it was made. */
static bool leads_outside(const FTSENT *link, const char *tree, const char *place, bool *is_broken)
{
    char text[PATH_MAX] = "", real[PATH_MAX], moved[2 * PATH_MAX];
    if (readlink(link->fts_path, text, sizeof text - 1) < 0 || path_is_within(text, place))
        return false;
    bool exists = realpath(link->fts_path, real) != NULL;
    snprintf(moved, sizeof moved, "%s%s", place, link->fts_path + strlen(tree));
    *is_broken = exists && access(moved, F_OK) < 0;
    return exists ? !path_is_within(real, tree) : text[0] == '/';
}

void tree_warn_of_losses(const char *original, const char *place)
{
    AUTO_WALK FTS *walk = open_walk(original);
    size_t links = 0, acls = 0;
    for (const FTSENT *item = walk ? fts_read(walk) : NULL; item; item = fts_read(walk)) {
        const char *below = item->fts_path + strlen(original);
        bool is_broken;
        if (item->fts_info != FTS_DP && has_acl(item->fts_path))
            acls++;
        if (item->fts_info != FTS_SL || !leads_outside(item, original, place, &is_broken))
            continue;
        if (is_broken)
            complain("the link %s%s leads outside by a relative path, so its copy leads nowhere; "
                     "make it absolute",
                     place, below);
        else if (links++ < LINKS_NAMED_MAX)
            complain("the link %s%s leads outside the save", place, below);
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
