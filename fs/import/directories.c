/* The members of a backup that is a plain directory. */
#include <fcntl.h>
#include <string.h>

#include "core/files.h"
#include "fs/import/members.h"
#include "fs/system/contents.h"
#include "fs/system/plain_tree.h"

static int visit_bytes(const char *path, const struct member *member,
                       struct member_visitor *visitor)
{
    AUTO_CONTENTS struct contents contents = {0};
    AUTO_CLOSE int file = contents_open(AT_FDCWD, path);
    int more = file < 0 ? file : contents_of_file(&contents, file, member->size);
    while (more >= 0 && (more = contents_next(&contents, visitor->progress, "")) > 0)
        TRY(visitor->data(visitor, contents.data, contents.offset));
    if (more == -EAGAIN)
        return fail(visitor->fault, more, "%s changed while it was read", member->path);
    if (more < 0)
        return fail(visitor->fault, more, "cannot read %s: %s", member->path, strerror(-more));
    return visitor->end(visitor, member);
}

static int visit_item(const FTSENT *item, const char *below, struct member_visitor *visitor)
{
    char target[PATH_MAX] = "";
    const struct stat *status = item->fts_statp;
    int cause = item->fts_errno;
    if (!cause && S_ISLNK(status->st_mode) && readlink(item->fts_path, target, PATH_MAX - 1) < 0)
        cause = errno;
    if (cause)
        return fail(visitor->fault, -cause, "cannot read %s: %s", below[0] ? below : "it",
                    strerror(cause));
    if (!below[0] || item->fts_info == FTS_DP)
        return 0;
    struct member member = {.path = below,
                            .mode = status->st_mode,
                            .mtime = status->st_mtim,
                            .size = S_ISREG(status->st_mode) ? status->st_size : 0,
                            .target = target[0] ? target : NULL};
    int wants_bytes = visitor->begin(visitor, &member);
    return wants_bytes > 0 ? visit_bytes(item->fts_path, &member, visitor) : wants_bytes;
}

int directory_visit(const char *path, struct member_visitor *visitor)
{
    AUTO_WALK FTS *walk = open_walk(path);
    if (!walk)
        return -ENOMEM;
    for (FTSENT *item; (item = fts_read(walk));) {
        const char *below = item->fts_path + least(strlen(path), item->fts_pathlen);
        TRY(progress_report(visitor->progress, "", 0, 0));
        /* A copy of a mounted save may have its whole history in it. */
        if (item->fts_level && strcmp(item->fts_name, CHECKPOINTS_NAME) == 0)
            fts_set(walk, item, FTS_SKIP);
        else
            TRY(visit_item(item, item->fts_level ? below + strspn(below, "/") : "", visitor));
    }
    return 0;
}
