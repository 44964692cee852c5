/* From a plain path on the command line to the save that tracks it. */
#include <string.h>

#include "core/files.h"
#include "fs/system/paths.h"
#include "fs/tracking/reach.h"

/* In rising order. */
enum match {
    MATCH_NONE,
    MATCH_NEAR, /* a directory that holds what a glob chooses */
    MATCH_SURE
};

/* The path as it would be spelled through the links that are followed. */
static int respell(const struct connection *connection, const char *path, char spelled[PATH_MAX])
{
    TRY(path_join(spelled, "", path));
    /* One link may lie behind another. */
    for (size_t round = 0; round < connection->link_count; round++) {
        size_t i = 0;
        while (i < connection->link_count && !path_below(spelled, connection->links[i].target))
            i++;
        if (i == connection->link_count)
            break;
        char joined[PATH_MAX];
        const struct followed_link *link = &connection->links[i];
        TRY(path_join(joined, link->path, path_below(spelled, link->target)));
        memcpy(spelled, joined, PATH_MAX);
    }
    return 0;
}

/* As path_below, for a disk that folds letter case, where the directory may be spelled otherwise.
 */
static const char *below_other_spelling(const char *path, const char *directory)
{
    size_t length = strlen(directory);
    if (strncasecmp(path, directory, length) != 0)
        return NULL;
    struct stat typed, known;
    AUTO_FREE char *start = strndup(path, length);
    bool is_same = start && stat(start, &typed) == 0 && stat(directory, &known) == 0 &&
                   typed.st_dev == known.st_dev && typed.st_ino == known.st_ino;
    return is_same ? path_below(path, start) : NULL;
}

static enum match match_root(const struct connection *connection, const struct root *root,
                             const char *path, struct tracked_path *tracked)
{
    /* The directory may have been moved since, and a link left in its tracked. */
    char moved[PATH_MAX];
    const char *below = path_below(path, root->base);
    if (!below && path_resolve(root->base, moved, NULL) == 0)
        below = path_below(path, moved);
    if (!below)
        below = below_other_spelling(path, root->base);
    if (!below)
        return MATCH_NONE;
    *tracked = (struct tracked_path){.save = connection->save, .is_whole = !below[0]};
    if (path_below(below, CHECKPOINTS_NAME)) {
        path_join(tracked->path, "", below);
        return root->globs.count ? MATCH_NEAR : MATCH_SURE;
    }
    if (path_join(tracked->path, root->place, below) < 0)
        return MATCH_NONE;
    for (size_t i = 0; i < root->globs.count; i++) {
        char name[PATH_MAX];
        bool is_literal = glob_unquote(root->globs.items[i], name);
        if (strcmp(is_literal ? name : root->globs.items[i], below) != 0)
            continue;
        tracked->is_whole = true;
        tracked->is_file = is_literal;
        tracked->is_only_file = is_literal && connection->root_count == 1 && root->globs.count == 1;
        return MATCH_SURE;
    }
    struct stat status;
    bool is_file = stat(path, &status) == 0 && !S_ISDIR(status.st_mode);
    switch (root_reach(root, below)) {
    case REACH_INSIDE:
        return MATCH_SURE;
    case REACH_ON_THE_WAY:
        return is_file || (root->is_awaited && !root_has_files(root)) ? MATCH_NONE : MATCH_NEAR;
    default:
        return MATCH_NONE;
    }
}

int connection_find(const char *path, struct tracked_path *tracked)
{
    AUTO_TEXTS struct texts saves = {0};
    TRY(connections_list(&saves));
    size_t near_saves = 0;
    for (size_t i = 0; i < saves.count; i++) {
        AUTO_CONNECTION struct connection connection = {0};
        char spelled[PATH_MAX];
        if (connection_read(saves.items[i], &connection) < 0 ||
            respell(&connection, path, spelled) < 0)
            continue;
        bool is_near = false;
        for (size_t j = 0; j < connection.root_count; j++) {
            struct tracked_path found;
            enum match match = match_root(&connection, &connection.roots[j], spelled, &found);
            if (match != MATCH_NONE)
                *tracked = found;
            if (match == MATCH_SURE)
                return 0;
            is_near |= match == MATCH_NEAR;
        }
        near_saves += is_near;
    }
    return near_saves == 1 ? 0 : -ENOENT;
}
