#include "fs/games/sameness.h"

#include <string.h>

#include "fs/games/names.h"
#include "fs/text/globs.h"

static bool contradict(uint32_t a, uint32_t b)
{
    return a && b && a != b;
}

bool games_contradict(const struct game *a, const struct game *b)
{
    return contradict(a->account, b->account) || contradict(a->steam_id, b->steam_id);
}

static bool share_id(const struct game *a, const struct game *b)
{
    return a->steam_id && a->steam_id == b->steam_id;
}

static bool share_id_or_title(const struct game *a, const struct game *b)
{
    return share_id(a, b) || (a->title.text[0] && strcasecmp(a->title.text, b->title.text) == 0);
}

/* Whether the path is what the pattern names, and not one world or slot in that. With `is_known`,
 * a directory on the way to it will do. */
static bool stands_for(const char *path, const char *pattern, bool is_known)
{
    char start[PATH_MAX], rest[PATH_MAX];
    char pattern_start[PATH_MAX], pattern_rest[PATH_MAX];
    char last[PATH_MAX];
    if (glob_split_typed(path, start, rest) < 0 ||
        glob_split(pattern, pattern_start, pattern_rest) < 0)
        return false;
    if (strcasecmp(start, pattern_start) == 0)
        return is_known || path_names_a_game(start);
    enum reach reach = glob_reach(pattern, start, MATCH_ANY_SPELLING);
    if (reach != REACH_INSIDE)
        return is_known && reach == REACH_ON_THE_WAY;
    return is_known && glob_unquote(basename(pattern), last) &&
           strcasecmp(last, basename(start)) == 0;
}

static bool is_found_by(const struct game *given, const struct game *whole)
{
    bool is_known = share_id_or_title(given, whole);
    for (size_t i = 0; i < given->paths.count; i++)
        for (size_t j = 0; j < whole->patterns.count; j++)
            if (stands_for(given->paths.items[i], whole->patterns.items[j], is_known))
                return true;
    return false;
}

static bool has_path(const struct game *game, const char *path)
{
    for (size_t i = 0; i < game->paths.count; i++)
        if (strcasecmp(game->paths.items[i], path) == 0)
            return true;
    return false;
}

/* `is_known` says that more than the paths speaks for it. */
static bool is_part_of(const struct game *part, const struct game *game, bool is_known)
{
    for (size_t i = 0; i < part->paths.count; i++) {
        if (!has_path(game, part->paths.items[i]))
            return false;
        is_known |= path_names_a_game(part->paths.items[i]);
    }
    return is_known && part->paths.count;
}

/* A game's Linux and Windows builds keep the same directory in different places. */
static bool is_port_of(const struct game *given, const struct game *other)
{
    if (!share_id(given, other) || given->paths.count != 1)
        return false;
    if (!other->patterns.count && other->paths.count != 1)
        return false;
    const struct texts *theirs = other->patterns.count ? &other->patterns : &other->paths;
    const char *own = given->paths.items[0];
    for (size_t i = 0; i < theirs->count; i++)
        if (has_prefix(own, "<win") != has_prefix(theirs->items[i], "<win") &&
            strcasecmp(basename(own), basename(theirs->items[i])) == 0)
            return true;
    return false;
}

static const char *name_of(const struct game *game, const char *save)
{
    return game->chosen_name.text[0] ? game->chosen_name.text : save;
}

static bool is_second_copy(const struct game *game)
{
    return game->identity && strchr(game->identity, SECOND_COPY_MARK);
}

bool games_are_same(const struct game *a, const char *a_save, const struct game *b,
                    const char *b_save)
{
    if (is_second_copy(a) || is_second_copy(b))
        return false;
    bool is_named = a->chosen_name.text[0] || b->chosen_name.text[0];
    if (is_named && strcasecmp(name_of(a, a_save), name_of(b, b_save)) != 0)
        return false;
    if (games_contradict(a, b))
        return false;
    if (a->patterns.count && b->patterns.count)
        return share_id_or_title(a, b);
    if (a->patterns.count)
        return is_found_by(b, a) || is_port_of(b, a);
    if (b->patterns.count)
        return is_found_by(a, b) || is_port_of(a, b);
    bool is_known = is_named || share_id(a, b);
    return is_part_of(a, b, is_known) || is_part_of(b, a, is_known) || is_port_of(a, b);
}

static int read_claim(const struct game_claim *claim, struct game *game)
{
    AUTO_JSON json_t *origin =
        json_loadb((const char *)claim->origin.data, claim->origin.size, 0, NULL);
    TRY(origin ? game_from_json(origin, game) : -EINVAL);
    free(game->identity);
    game->identity = strndup((const char *)claim->identity.data, claim->identity.size);
    return game->identity ? 0 : -ENOMEM;
}

bool claims_are_one_game(const struct game_claim *a, const struct game_claim *b)
{
    AUTO_GAME struct game first = {0};
    AUTO_GAME struct game second = {0};
    return read_claim(a, &first) == 0 && read_claim(b, &second) == 0 &&
           games_are_same(&first, a->save, &second, b->save);
}
