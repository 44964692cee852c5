#include "fs/tracking/fitting.h"

#include <stdio.h>
#include <string.h>

#include "fs/tracking/patterns.h"
#include "fs/tracking/reach.h"

/* One glob of one root, and where it is to go. */
struct piece {
    const struct root *from;
    size_t index;                     /* of the glob */
    const struct stored_root *stored; /* NULL while it has none */
    char *base, *glob;
};

struct fitting {
    const struct layout *layout;
    ARRAY(struct piece) pieces;
};

static void fitting_free(struct fitting *fitting)
{
    for (size_t i = 0; i < fitting->pieces.count; i++) {
        free(fitting->pieces.items[i].base);
        free(fitting->pieces.items[i].glob);
    }
    ARRAY_FREE(&fitting->pieces);
}

/* One stored root is one plain directory, and the reverse. */
static bool may_take(const struct fitting *fitting, const struct stored_root *stored,
                     const char *base)
{
    for (size_t i = 0; i < fitting->pieces.count; i++) {
        const struct piece *piece = &fitting->pieces.items[i];
        if (piece->stored && (piece->stored == stored) != (strcmp(piece->base, base) == 0))
            return false;
    }
    return true;
}

static int move_piece(struct piece *piece, const struct stored_root *stored,
                      const struct location *location)
{
    piece->stored = stored;
    TRY(text_replace(&piece->base, location->base));
    return text_replace(&piece->glob, location->glob);
}

static int add_piece(struct fitting *fitting, const struct root *from, size_t index)
{
    TRY(ARRAY_ADD(&fitting->pieces, &((struct piece){.from = from, .index = index})));
    struct piece *piece = &fitting->pieces.items[fitting->pieces.count - 1];
    TRY(text_replace(&piece->base, from->base));
    return text_replace(&piece->glob, root_glob(from, index));
}

/* Gives the piece the stored root, without moving it. */
static void offer(struct fitting *fitting, struct piece *piece, const struct stored_root *stored)
{
    if (stored && !piece->stored && may_take(fitting, stored, piece->base))
        piece->stored = stored;
}

typedef int fitting_step(struct fitting *fitting, struct piece *piece);

static int keep_place(struct fitting *fitting, struct piece *piece)
{
    const struct root *root = piece->from;
    const struct stored_root *stored =
        root->place ? layout_find(fitting->layout, root->place) : NULL;
    if (stored &&
        (root->key ? stored->key && strcasecmp(stored->key, root->key) == 0 : !stored->is_marked))
        offer(fitting, piece, stored);
    return 0;
}

/* Whether the glob is one of the root's, or lies in one, or the reverse. */
static bool takes_such_files(const struct stored_root *stored, const char *glob)
{
    for (size_t i = 0; i < stored->globs.count; i++) {
        const char *theirs = stored->globs.items[i];
        if (strcasecmp(theirs, glob) == 0 ||
            glob_reach(theirs, glob, MATCH_ANY_SPELLING) == REACH_INSIDE ||
            glob_reach(glob, theirs, MATCH_ANY_SPELLING) == REACH_INSIDE)
            return true;
    }
    return !stored->globs.count;
}

/* A root's base has no link in it, which also keeps a stored link from leading it elsewhere. */
static bool may_move(const struct fitting *fitting, const struct piece *piece,
                     const struct stored_root *stored, const struct location *location)
{
    bool stays = strcmp(location->base, piece->from->base) == 0;
    return (stays ||
            (takes_such_files(stored, location->glob) && path_is_direct(location->base))) &&
           may_take(fitting, stored, location->base);
}

static int follow_key(struct fitting *fitting, struct piece *piece)
{
    struct pattern pattern;
    struct location location;
    if (piece->stored && !piece->from->key)
        return 0;
    TRY(pattern_of_root(piece->from, piece->index, &pattern));
    for (size_t i = 0; i < fitting->layout->roots.count; i++) {
        const struct stored_root *stored = &fitting->layout->roots.items[i];
        if (!stored->key || (piece->stored && strlen(stored->key) <= strlen(piece->stored->key)))
            continue;
        if (pattern_meet(&pattern, stored->key, &location) == MEETS_ABOVE &&
            may_move(fitting, piece, stored, &location))
            TRY(move_piece(piece, stored, &location));
    }
    return 0;
}

static bool is_taken(const struct fitting *fitting, size_t count, const struct stored_root *stored)
{
    for (size_t i = 0; i < count; i++)
        if (fitting->pieces.items[i].stored == stored)
            return true;
    return false;
}

/* A root may be one of the directories that a wildcard matches: format 2 made one of each, and a
 * user can give one. It stays, beside the root that takes all the others. `count` is of the pieces
 * that the connection had. Format 2 spelled out both cases in a glob, so its globs are not
 * compared. */
static int follow_keys_below(struct fitting *fitting, size_t position, size_t count)
{
    struct piece original = fitting->pieces.items[position];
    struct pattern pattern;
    struct location location;
    TRY(pattern_of_root(original.from, original.index, &pattern));
    for (size_t i = 0; i < fitting->layout->roots.count; i++) {
        const struct stored_root *stored = &fitting->layout->roots.items[i];
        if (!stored->key || pattern_meet(&pattern, stored->key, &location) != MEETS_BELOW ||
            is_taken(fitting, count, stored) || !may_take(fitting, stored, location.base) ||
            (stored->is_marked && !takes_such_files(stored, location.glob)))
            continue;
        TRY(add_piece(fitting, original.from, original.index));
        TRY(move_piece(&fitting->pieces.items[fitting->pieces.count - 1], stored, &location));
    }
    return 0;
}

/* Whether it is a second installation's or an unused build's, which goes by its base on the machine
 * that has it; see rules.c. */
static bool is_spare(const struct layout *layout, const struct stored_root *stored)
{
    for (size_t i = 0; stored->key[0] == '/' && i < layout->roots.count; i++) {
        const char *key = layout->roots.items[i].key;
        if (key && key[0] != '/' && keys_are_namesakes(key, stored->key))
            return true;
    }
    return false;
}

/* Returns whether the piece could go to the stored root as its namesake. It tries the pattern's
 * start, and for what may be a single file the directory that holds it. */
static int locate_namesake(const struct fitting *fitting, const struct piece *piece,
                           const struct stored_root *stored, bool must_exist,
                           struct location *location)
{
    struct pattern pattern;
    char key[PATH_MAX];
    if (piece->stored || !stored->key || is_spare(fitting->layout, stored))
        return 0;
    TRY(pattern_of_root(piece->from, piece->index, &pattern));
    memcpy(key, pattern.key, PATH_MAX);
    for (int tries = pattern.rest[0] ? 1 : 2; tries--; path_ascend(key))
        if (keys_are_namesakes(stored->key, key) &&
            pattern_meet(&pattern, key, location) == MEETS_ABOVE &&
            (!must_exist || access(location->base, F_OK) == 0) &&
            (!stored->is_marked || takes_such_files(stored, location->glob)) &&
            may_move(fitting, piece, stored, location))
            return 1;
    return 0;
}

/* Returns whether another directory could be the stored root just as well. */
static int has_rival(const struct fitting *fitting, const struct stored_root *stored,
                     bool must_exist, const char *base)
{
    struct location location;
    for (size_t i = 0; i < fitting->pieces.count; i++) {
        int could =
            locate_namesake(fitting, &fitting->pieces.items[i], stored, must_exist, &location);
        if (could < 0 || (could && strcmp(location.base, base) != 0))
            return could;
    }
    return 0;
}

static int take_namesake(struct fitting *fitting, struct piece *piece, bool must_exist)
{
    struct location location;
    for (size_t i = 0; i < fitting->layout->roots.count; i++) {
        const struct stored_root *stored = &fitting->layout->roots.items[i];
        int could = locate_namesake(fitting, piece, stored, must_exist, &location);
        TRY(could);
        int is_ambiguous = could ? has_rival(fitting, stored, must_exist, location.base) : 0;
        TRY(is_ambiguous);
        if (could && !is_ambiguous)
            return move_piece(piece, stored, &location);
    }
    return 0;
}

static int take_existing_namesake(struct fitting *fitting, struct piece *piece)
{
    return take_namesake(fitting, piece, true);
}

static int take_any_namesake(struct fitting *fitting, struct piece *piece)
{
    return take_namesake(fitting, piece, false);
}

/* The user's word counts at the time of a `track`, and for good if it named the save. */
static void offer_left_over(struct fitting *fitting, struct piece *piece, const char *place)
{
    const struct stored_root *stored = layout_find(fitting->layout, place);
    if (stored && !piece->from->is_awaited &&
        (!piece->from->place || fitting->layout->is_named || !stored->key))
        offer(fitting, piece, stored);
}

/* The longer names say more, so the short one comes last. */
static int take_place_by_name(struct fitting *fitting, struct piece *piece)
{
    char key[PATH_MAX];
    size_t count = least(fitting->layout->roots.count, ROOTS_MAX);
    if (piece->stored)
        return 0;
    if (piece->from->place)
        offer_left_over(fitting, piece, piece->from->place);
    TRY(root_portable(piece->from, key));
    for (unsigned attempt = 1; attempt <= count + 1; attempt++)
        offer_left_over(fitting, piece, place_name(key, attempt <= count ? attempt : 0).text);
    return 0;
}

static int take_top(struct fitting *fitting, struct piece *piece)
{
    if (!piece->from->place)
        offer_left_over(fitting, piece, "");
    return 0;
}

static int assign_all(struct fitting *fitting)
{
    static fitting_step *const steps[] = {
        keep_place,        follow_key,         take_existing_namesake,
        take_any_namesake, take_place_by_name, take_top};
    size_t count = fitting->pieces.count;
    for (size_t step = 0; step < COUNT_OF(steps); step++) {
        for (size_t i = 0; i < count; i++)
            TRY(steps[step](fitting, &fitting->pieces.items[i]));
        for (size_t i = 0; steps[step] == follow_key && i < count; i++)
            TRY(follow_keys_below(fitting, i, count));
    }
    return 0;
}

static int carry_exclusions(const struct root *from, struct root *root)
{
    for (size_t i = 0; i < from->excluded.count; i++) {
        char glob[PATH_MAX], rest[PATH_MAX];
        TRY(glob_join(glob, from->base, from->excluded.items[i]));
        if (glob_below(glob, root->base, root_match_flags(from), rest) && rest[0])
            TRY(texts_include(&root->excluded, rest));
    }
    return 0;
}

static int add_to_root(struct connection *fitted, const struct piece *piece)
{
    struct root *root;
    bool is_new = !connection_root_at(fitted, piece->base);
    TRY(connection_take(fitted, piece->base, piece->from->key, piece->glob, &root));
    root->any_case |= piece->from->any_case;
    root->is_awaited = piece->from->is_awaited && (is_new || root->is_awaited);
    TRY(carry_exclusions(piece->from, root));
    if (!piece->stored)
        return 0;
    TRY(text_replace(&root->place, piece->stored->place.text));
    return text_replace(&root->key, piece->stored->is_marked ? piece->stored->key : NULL);
}

/* The state may be from before the root had files. Its top is for a root only if it is unmarked
 * too, or the state is empty. */
static int keep_free_place(struct connection *fitted, const struct layout *layout,
                           const struct root *old)
{
    struct root *root = (struct root *)connection_root_at(fitted, old->base);
    if (!root || root->place || !old->place || layout_find(layout, old->place) ||
        texts_have(&layout->others, old->place))
        return 0;
    if (!old->place[0] && old->key && layout->roots.count)
        return 0;
    if (!old->place[0])
        free(TAKE(root->key));
    return text_replace(&root->place, old->place);
}

static int copy_all_but_roots(const struct connection *connection, struct connection *fitted)
{
    struct connection rest = *connection;
    rest.root_count = 0;
    return connection_copy(fitted, &rest);
}

int fitting_run(const struct connection *connection, const struct layout *layout,
                struct connection *fitted)
{
    AUTO(fitting_free) struct fitting fitting = {.layout = layout};
    for (size_t i = 0; i < connection->root_count; i++)
        for (size_t j = 0; j < root_glob_count(&connection->roots[i]); j++)
            TRY(add_piece(&fitting, &connection->roots[i], j));
    TRY(assign_all(&fitting));
    TRY(copy_all_but_roots(connection, fitted));
    for (size_t i = 0; i < fitting.pieces.count; i++)
        TRY(add_to_root(fitted, &fitting.pieces.items[i]));
    for (size_t i = 0; i < connection->root_count; i++)
        TRY(keep_free_place(fitted, layout, &connection->roots[i]));
    TRY(reach_prepare(fitted));
    TRY(places_make_up(fitted, layout));
    fitted->needs_fitting = false;
    return 0;
}

int fitting_follow_next(struct connection *connection, struct store *store)
{
    AUTO_LAYOUT struct layout layout = {0};
    AUTO_CONNECTION struct connection fitted = {0};
    TRY(layout_read(store, connection->save.text, NULL, &layout));
    TRY(fitting_run(connection, &layout, &fitted));
    connection_swap(connection, &fitted);
    return 0;
}
