#include "fs/games/lookup.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "fs/games/manifest.h"
#include "fs/games/names.h"
#include "fs/games/portable.h"

struct lookup {
    const struct game *game;
    unsigned matches;
    struct name title;
    uint32_t steam_id;
};

/* The manifest spells some directories in two ways, and a portable path has one. */
static void respell(const char *pattern, char spelled[PATH_MAX])
{
    static const char *const spellings[][2] = {{"<home>/.local/share", "<xdgData>"},
                                               {"<home>/.config", "<xdgConfig>"},
                                               {"<home>/AppData/LocalLow", "<winLocalAppDataLow>"},
                                               {"<home>/AppData/Local", "<winLocalAppData>"},
                                               {"<home>/AppData/Roaming", "<winAppData>"}};
    snprintf(spelled, PATH_MAX, "%s", pattern);
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        if (has_prefix(pattern, spellings[i][0])) {
            snprintf(spelled, PATH_MAX, "%s%s", spellings[i][1], pattern + strlen(spellings[i][0]));
            return;
        }
    }
}

/* Cuts the pattern before the first name that has a wildcard, or a placeholder for one. */
static void keep_fixed_start(char *pattern)
{
    char *slash = strchr(pattern, '/');
    char *wildcard = slash ? strpbrk(slash, "*?[<") : NULL;
    if (wildcard) {
        *wildcard = '\0';
        *strrchr(pattern, '/') = '\0';
    }
}

/* The user may have given a directory above what the manifest has, or one world in it. */
static bool is_path_of(const struct manifest_entry *entry, const char *path)
{
    for (size_t i = 0; i < entry->patterns.count; i++) {
        char start[PATH_MAX];
        respell(entry->patterns.items[i], start);
        keep_fixed_start(start);
        if (path_below_in_any_case(path, start) && path_names_a_game(start))
            return true;
        if (path_below_in_any_case(start, path) && path_names_a_game(path))
            return true;
    }
    return false;
}

static int consider(void *context, struct manifest_entry *entry)
{
    struct lookup *lookup = context;
    const struct game *game = lookup->game;
    bool is_match = game->steam_id ? manifest_entry_has_steam_id(entry, game->steam_id)
                                   : is_path_of(entry, game->paths.items[0]);
    if (is_match) {
        lookup->matches++;
        lookup->steam_id = entry->steam_id;
        lookup->title = entry->title;
    }
    return 0;
}

void lookup_in_manifest(struct game *game)
{
    char manifest[PATH_MAX];
    struct lookup lookup = {.game = game};
    if (!manifest_find(manifest) || manifest_read(manifest, consider, &lookup, NULL) < 0 ||
        lookup.matches != 1)
        return;
    game->title = lookup.title;
    if (!game->steam_id)
        game->steam_id = lookup.steam_id;
}
