#include "fs/players/old_links.h"

#include <fts.h>
#include <stdio.h>
#include <string.h>

#include "fs/cli/terminal.h"
#include "fs/games/game.h"
#include "fs/games/portable.h"
#include "fs/games/steam.h"
#include "fs/players/game_list.h"
#include "fs/players/links.h"

static bool lacks_its_link(const json_t *game)
{
    return truth_of(game, "was_adopted") && !text_of(game, "link")[0] && !truth_of(game, "copy") &&
           !truth_of(game, "tracked") && !json_array_size(json_object_get(game, "origin"));
}

static size_t count_lacking_links(const json_t *games)
{
    size_t count = 0;
    json_for_each (game, games)
        count += lacks_its_link(game);
    return count;
}

static bool find_linked_save(const char *link, const char *mount, struct name *save)
{
    char target[PATH_MAX] = "";
    if (readlink(link, target, sizeof target - 1) < 0 || !path_is_within(target, mount) ||
        basename(target) != target + strlen(mount) + 1)
        return false;
    snprintf(save->text, sizeof save->text, "%s", basename(target));
    return true;
}

static void claim_link(json_t *games, const char *mount, const char *link)
{
    struct name save;
    if (!find_linked_save(link, mount, &save))
        return;
    json_for_each (game, games) {
        if (!lacks_its_link(game) || strcmp(text_of(game, "save"), save.text) != 0)
            continue;
        AUTO_GAME struct game identified = {0};
        if (game_identify(&link, 1, NULL, &identified, NULL) < 0)
            return;
        json_t *request = json_pack("{ss so so}", "op", "link", "link", json_text(link), "game",
                                    game_to_json(&identified));
        default_store_call(save.text, SITE_WRITES, request, NULL, NULL);
        request_set(game, "link", link);
    }
}

void old_links_claim(const char *path)
{
    char mount[PATH_MAX];
    char link[PATH_MAX];
    AUTO_JSON json_t *games = NULL;
    if (default_path("mnt", mount, NULL) < 0 || locate_last_link(path, link, NULL) < 0)
        return;
    if (find_linked_save(link, mount, &(struct name){0}) && games_read(&games, NULL) == 0)
        claim_link(games, mount, link);
}

void old_links_find_before_transfer(const char *store)
{
    AUTO_JSON json_t *games = NULL;
    if (is_default_store(store) && games_read(&games, NULL) == 0)
        old_links_find(games, false);
}

/* Steam's libraries are the likeliest places outside the home. */
void old_links_find(json_t *games, bool is_thorough)
{
    struct user_directories user;
    char mount[PATH_MAX];
    AUTO(steam_free) struct steam steam = {0};
    user_directories_find(&user);
    if (!count_lacking_links(games) || default_path("mnt", mount, NULL) < 0 ||
        steam_find(&steam) < 0)
        return;
    AUTO_FREE char **roots = calloc(steam.libraries.count + 3, sizeof *roots);
    if (!roots)
        out_of_memory();
    roots[0] = user.data;
    roots[1] = user.home;
    for (size_t i = 0; i < steam.libraries.count; i++)
        roots[i + 2] = steam.libraries.items[i];
    FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_XDEV, NULL);
    if (!walk)
        return;
    int64_t deadline = is_thorough ? NEVER : steady_now() + SECOND;
    for (const FTSENT *item = fts_read(walk); item; item = fts_read(walk)) {
        if (item->fts_info == FTS_SL)
            claim_link(games, mount, item->fts_path);
        if (!count_lacking_links(games) || steady_now() > deadline)
            break;
    }
    fts_close(walk);
}
