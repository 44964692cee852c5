#include "fs/players/lost_links.h"

#include <stdio.h>
#include <string.h>

#include "fs/cli/terminal.h"
#include "fs/players/game_list.h"
#include "fs/players/links.h"
#include "fs/system/plain_tree.h"

static bool has_only_directories(const char *path)
{
    AUTO_WALK FTS *walk = open_walk(path);
    for (const FTSENT *item = walk ? fts_read(walk) : NULL; item; item = fts_read(walk))
        if (item->fts_info != FTS_D && item->fts_info != FTS_DP)
            return false;
    return walk != NULL;
}

/* By rmdir alone, so that a file which appears meanwhile stays. */
static void remove_directories(const char *path)
{
    AUTO_WALK FTS *walk = open_walk(path);
    for (const FTSENT *item = walk ? fts_read(walk) : NULL; item; item = fts_read(walk))
        if (item->fts_info == FTS_DP)
            rmdir(item->fts_path);
}

static int put_back(const char *link, const char *name, struct fault *fault)
{
    char mount[PATH_MAX], save[PATH_MAX];
    struct stat status;
    TRY(default_path("mnt", mount, fault));
    TRY(path_join(save, mount, name));
    if (lstat(link, &status) == 0) {
        if (!S_ISDIR(status.st_mode) || !has_only_directories(link))
            return fail(fault, -EEXIST, "other files have taken the place of its link");
        remove_directories(link);
    }
    return link_to_save(link, save, fault);
}

bool lost_link_put_back(const json_t *game)
{
    AUTO_FREE char *link = json_text_bytes(json_object_get(game, "link"));
    AUTO_FREE char *name = json_text_bytes(json_object_get(game, "save"));
    if (!link || !name || truth_of(game, "removed") || truth_of(game, "tracked"))
        return false;
    if (game_is_linked(game))
        return true;
    struct fault fault = {""};
    if (put_back(link, name, &fault) < 0) {
        AUTO_FREE char *word = quoted_for_shell(link);
        complain("%s is not protected: %s; run 'tractfs adopt %s'", text_of(game, "title"),
                 fault.text, word);
        return false;
    }
    complain("put back the link %s, which was gone", link);
    return true;
}
