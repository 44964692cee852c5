#include "fs/tracking/owner.h"

#include <string.h>

#include "fs/games/registry.h"
#include "fs/games/sameness.h"
#include "fs/tracking/moves.h"
#include "fs/tracking/reach.h"
#include "fs/tracking/roots.h"
#include "fs/tracking/rules.h"
#include "fs/tracking/tracking.h"

/* Returns whether the save is of the game. A second copy is, but only where it lies. */
static int is_of_game(struct store *store, const char *save, const struct game *game, bool overlaps)
{
    AUTO_GAME struct game stored = {0};
    TRY(registry_read(store, save, &stored));
    if (!stored.identity || !game->identity)
        return 0;
    if (overlaps)
        *strchrnul(stored.identity, SECOND_COPY_MARK) = '\0';
    return strcmp(stored.identity, game->identity) == 0 ||
           games_are_same(&stored, save, game, game->name.text);
}

int owner_follow(struct connection *connection, const struct track_request *request,
                 struct store *store)
{
    const char *save = connection->save.text;
    int is_same = request->rule ? 1 : is_of_game(store, save, request->game, false);
    TRY(is_same);
    int moved = is_same ? moves_follow_patterns(connection, &request->patterns) : 0;
    if (moved)
        return moved;
    if (request->rule)
        return moves_follow_builds(connection, &request->patterns);
    bool is_named = strcmp(request->game->chosen_name.text, save) == 0;
    return moves_follow_paths(connection, &request->patterns, is_named, store);
}

/* In rising order. */
enum claim {
    CLAIM_NONE,
    CLAIM_SAME_GAME,
    CLAIM_MOVED,
    CLAIM_OVERLAPS
};

static int claim_of(struct connection *other, const struct connection *wanted,
                    const struct track_request *request, struct store *store)
{
    const char *save = other->save.text;
    bool overlaps = connections_overlap(wanted, other);
    if (overlaps && !request->rule)
        return CLAIM_OVERLAPS;
    const char *chosen_name = request->game->chosen_name.text;
    if (chosen_name[0] && strcmp(chosen_name, save) != 0)
        return CLAIM_NONE;
    int is_same = is_of_game(store, save, request->game, overlaps);
    TRY(is_same);
    int is_left_over =
        request->rule && is_same ? patterns_are_left_over(other, &request->patterns) : 0;
    if (is_left_over)
        return is_left_over < 0 ? is_left_over : -EALREADY;
    if (request->rule && (overlaps || !is_same))
        return is_same ? CLAIM_OVERLAPS : CLAIM_NONE;
    int moved = owner_follow(other, request, store);
    TRY(moved);
    if (moved)
        return CLAIM_MOVED;
    return is_same && !patterns_are_second_copy(other, &request->patterns) ? CLAIM_SAME_GAME
                                                                           : CLAIM_NONE;
}

int owner_find(struct tracker *tracker, const struct track_request *request, struct name *owner,
               bool *has_files, struct fault *fault)
{
    AUTO_CONNECTION struct connection wanted = {0};
    AUTO_TEXTS struct texts saves = {0};
    if (request->rule)
        TRY(rule_apply(&wanted, request->rule, &request->patterns, &saves, fault));
    else
        TRY(roots_add_paths(&wanted, &request->patterns, false, NULL, fault));
    *has_files = false;
    for (size_t i = 0; i < wanted.root_count; i++)
        *has_files |= root_has_files(&wanted.roots[i]);

    TRY(connections_list(&saves));
    owner->text[0] = '\0';
    int best = CLAIM_NONE;
    for (size_t i = 0; i < saves.count; i++) {
        AUTO_CONNECTION struct connection other = {0};
        if (connection_read(saves.items[i], &other) < 0)
            continue;
        /* It is from a store that has since been replaced. */
        if (!tracker_has(tracker, other.save.text)) {
            if (connections_overlap(&wanted, &other))
                connection_remove(other.save.text);
            continue;
        }
        int claim = claim_of(&other, &wanted, request, tracker->store);
        TRY(claim);
        if (claim == CLAIM_OVERLAPS && best == CLAIM_OVERLAPS && !request->rule)
            return fail(fault, -EEXIST,
                        "those paths overlap two tracked saves, '%s' and '%s'; run 'tractfs "
                        "untrack' on one first",
                        owner->text, other.save.text);
        if (claim > best)
            *owner = other.save;
        best = claim > best ? claim : best;
    }
    return 0;
}
