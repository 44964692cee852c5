#include "fs/players/lost_links.h"

#include <stdio.h>
#include <string.h>

#include "fs/cli/default_store.h"
#include "fs/cli/terminal.h"
#include "fs/games/steam.h"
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

/* Gives the place of a link that lay in a prefix, now that Steam has that in another library. */
static bool find_moved(const char *link, char moved[PATH_MAX])
{
    static const char prefixes[] = "/steamapps/compatdata/";
    char given[PATH_MAX];
    const char *mark = strstr(link, prefixes);
    if (!mark || !steam_given_prefix(given) || path_is_within(link, given))
        return false;
    const char *below = path_below(mark + strlen(prefixes), basename(given));
    return below && path_join(moved, given, below) == 0;
}

int lost_link_follow_prefix(json_t *game, struct fault *fault)
{
    char moved[PATH_MAX];
    AUTO_FREE char *link = json_text_bytes(json_object_get(game, "link"));
    AUTO_FREE char *name = json_text_bytes(json_object_get(game, "save"));
    if (!link || !name || truth_of(game, "tracked") || !find_moved(link, moved))
        return 0;
    TRY(default_store_call(name, SITE_WRITES,
                           json_pack("{ss so}", "op", "link", "link", json_text(moved)), NULL,
                           fault));
    return json_put(game, "link", json_text(moved));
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
