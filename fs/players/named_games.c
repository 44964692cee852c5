#include "fs/players/named_games.h"

#include <stdio.h>
#include <string.h>

#include "fs/games/names.h"
#include "fs/text/letter_case.h"

#define CANDIDATES_SHOWN 8

/* Punctuation at the end is not passed over: "quest-" is the beginning of Quest-2, and not Quest.
 */
static bool is_spelled_as(const char *save, const char *typed)
{
    struct name spelled;
    name_from_title(typed, &spelled);
    return !strchr(typed, '/') && equal_in_any_case(save, spelled.text) &&
           spelled.text[strlen(spelled.text) - 1] == typed[strlen(typed) - 1];
}

/* A removed save has no title, and no beginning names it. But its whole name still beats another
 * game's beginning, so that a second `rm quest` does not take Quest-2. */
enum name_match game_match(const json_t *game, const char *typed)
{
    const char *save = text_of(game, "save");
    const char *title = text_of(game, "title");
    bool is_removed = truth_of(game, "removed");
    if (strcmp(save, typed) == 0)
        return MATCH_NAME;
    if (equal_in_any_case(save, typed))
        return is_removed ? MATCH_SPELLED_AS_NAME : MATCH_NAME_IN_ANY_CASE;
    if (title[0] && equal_in_any_case(title, typed))
        return MATCH_TITLE;
    if (is_spelled_as(save, typed))
        return MATCH_SPELLED_AS_NAME;
    if (is_removed || (!begins_in_any_case(save, typed) && !begins_in_any_case(title, typed)))
        return MATCH_NONE;
    return truth_of(game, "copy") ? MATCH_BEGINNING_OF_COPY : MATCH_BEGINNING;
}

static int refuse_if_ambiguous(const json_t *games, const char *name, enum name_match match,
                               struct fault *fault)
{
    char list[sizeof fault->text] = "";
    size_t count = 0;
    json_for_each (game, games) {
        if (game_match(game, name) != match || count++ >= CANDIDATES_SHOWN)
            continue;
        size_t used = strlen(list);
        const char *save = text_of(game, "save");
        const char *title = text_of(game, "title");
        if (title[0] && strcmp(title, save) != 0)
            snprintf(list + used, sizeof list - used, ", %s (%s)", save, title);
        else
            snprintf(list + used, sizeof list - used, ", %s", save);
    }
    if (count < 2)
        return 0;
    return fail(fault, -ENOTUNIQ, "'%s' could be any of %zu games; give one of their names: %s%s",
                name, count, list + strlen(", "),
                count > CANDIDATES_SHOWN ? " and more, which 'tractfs list' shows" : "");
}

/* A title can have a slash in it, so the name may end at any of them. */
int game_named(const json_t *games, const char *typed, enum name_match worst,
               struct named_game *named, struct fault *fault)
{
    struct name name, best = {""};
    *named = (struct named_game){.inside = "", .match = worst};
    for (size_t length = 1; length <= least(strlen(typed), NAME_MAX); length++) {
        if (typed[length] && typed[length] != '/')
            continue;
        snprintf(name.text, sizeof name.text, "%.*s", (int)length, typed);
        json_for_each (game, games) {
            enum name_match match = game_match(game, name.text);
            if (match < named->match)
                continue;
            const char *inside = typed + length + strspn(typed + length, "/");
            *named = (struct named_game){game, inside, match};
            best = name;
        }
    }
    return named->game ? refuse_if_ambiguous(games, best.text, named->match, fault) : 0;
}

/* In a save's directory, `back hero.sav` means the file that the game has deleted. */
static bool is_remembered(const char *path)
{
    SITE(site);
    AUTO_JSON json_t *request = json_pack("{ss}", "op", "log");
    if (site_find(&site, path, NULL) < 0)
        return false;
    return !is_default_store(site.store_path) ||
           site_call_once(&site, SITE_READS, request, NULL, &(struct fault){""}) == 0;
}

bool may_name_game(const char *typed)
{
    struct stat status;
    AUTO_FREE char *first = strndup(typed, strcspn(typed, "/"));
    if (!first || !first[0] || lstat(first, &status) == 0)
        return false;
    return !is_remembered(typed);
}
