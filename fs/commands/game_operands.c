#include "fs/commands/game_operands.h"

#include <stdio.h>
#include <string.h>

#include "fs/players/game_list.h"
#include "fs/players/named_games.h"
#include "fs/remote/transport.h"
#include "fs/text/suggest.h"

/* What an operand may be, and so what a game's name in its place becomes. */
enum operand_kind {
    NO_GAME,
    SAVE,           /* its save in the default store */
    SAVE_OR_REMOTE, /* likewise, but a name of no game is left for the command */
    SAVE_TO_REMOVE, /* likewise, and the user is told which it is */
    REMOVED_SAVE,   /* likewise, among the removed ones first */
    MOUNTED_SAVE,   /* its directory in the mount */
    ADOPTED_LINK,   /* the link that adopt made */
    LOST_LINK,      /* likewise, if it had one; anything else is left for the command */
    LOOKED_UP_LATER /* by `run`, which may not wait for the store, and by `track` */
};

static const struct {
    command_function *command;
    enum operand_kind first, second;
} takers[] = {{command_adopt, LOST_LINK, NO_GAME},
              {command_back, SAVE, NO_GAME},
              {command_check, SAVE_OR_REMOTE, NO_GAME},
              {command_config, SAVE, NO_GAME},
              {command_diff, SAVE, SAVE},
              {command_du, SAVE, NO_GAME},
              {command_eject, ADOPTED_LINK, NO_GAME},
              {command_events, SAVE, NO_GAME},
              {command_forget, SAVE_TO_REMOVE, NO_GAME},
              {command_fork, SAVE, NO_GAME},
              {command_freeze, MOUNTED_SAVE, NO_GAME},
              {command_import, SAVE, NO_GAME},
              {command_list_or_default, SAVE_OR_REMOTE, NO_GAME},
              {command_load, SAVE, NO_GAME},
              {command_log, SAVE, NO_GAME},
              {command_map, SAVE, SAVE},
              {command_note, SAVE, NO_GAME},
              {command_pin, SAVE, NO_GAME},
              {command_prune, SAVE, NO_GAME},
              {command_pull, SAVE, NO_GAME},
              {command_push, SAVE, NO_GAME},
              {command_reclaim, SAVE, NO_GAME},
              {command_resolve, SAVE, NO_GAME},
              {command_rm, SAVE_TO_REMOVE, NO_GAME},
              {command_run, LOOKED_UP_LATER, NO_GAME},
              {command_save, SAVE, NO_GAME},
              {command_show, SAVE, NO_GAME},
              {command_stats, SAVE, NO_GAME},
              {command_status_or_overview, SAVE, NO_GAME},
              {command_sync, SAVE_OR_REMOTE, NO_GAME},
              {command_timeline, SAVE, NO_GAME},
              {command_track, LOOKED_UP_LATER, NO_GAME},
              {command_ui, SAVE, NO_GAME},
              {command_undelete, REMOVED_SAVE, NO_GAME},
              {command_undo, SAVE, NO_GAME},
              {command_untrack, SAVE, NO_GAME}};

static enum operand_kind kind_of(const struct command *command, size_t position)
{
    for (size_t i = 0; i < COUNT_OF(takers) && position < 2; i++)
        if (takers[i].command == command->run)
            return position ? takers[i].second : takers[i].first;
    return NO_GAME;
}

bool command_takes_game(const struct command *command)
{
    return kind_of(command, 0) != NO_GAME;
}

/* The removed saves, as candidates like any other. */
static json_t *removed_among(const json_t *games)
{
    json_t *removed = json_array();
    json_for_each (game, games)
        if (truth_of(game, "removed"))
            json_array_append_new(removed,
                                  json_pack("{sO}", "save", json_object_get(game, "save")));
    return removed;
}

/* "doom:" and "cloud:saves" are rclone's, unless one is a game's whole title. "Doom: Et" is not. */
static enum name_match worst_match(enum operand_kind kind, const char *typed)
{
    bool is_address = kind == SAVE_OR_REMOTE && address_is_rclones(typed) && !strstr(typed, ": ");
    return is_address ? MATCH_TITLE : MATCH_BEGINNING_OF_COPY;
}

static int refuse_unknown(const json_t *games, const char *typed, struct fault *fault)
{
    SITE(site);
    if (strchr(typed, '/') || !json_array_size(games) || site_find(&site, typed, NULL) == 0)
        return 0;
    struct suggestion suggestion = {.typed = typed};
    json_for_each (game, games)
        if (!truth_of(game, "removed"))
            suggestion_consider(&suggestion, json_string_value(json_object_get(game, "save")));
    if (suggestion.best)
        return fail(fault, -ENOENT, "%s does not exist, and is no game's name; did you mean '%s'?",
                    typed, suggestion.best);
    return fail(fault, -ENOENT,
                "%s does not exist, and is no game's name; 'tractfs list' shows the games", typed);
}

static int put_operand(char **operand, const char *directory, const char *rest, struct texts *owner)
{
    char path[PATH_MAX];
    TRY(path_join(path, directory, rest));
    TRY(texts_add(owner, path));
    *operand = owner->items[owner->count - 1];
    return 0;
}

static int path_of_game(const json_t *game, enum operand_kind kind, char path[PATH_MAX],
                        struct fault *fault)
{
    char directory[PATH_MAX];
    if (kind == ADOPTED_LINK && !game_is_linked(game))
        return fail(fault, -EINVAL, "%s is not adopted, so there is nothing to eject%s",
                    text_of(game, "title"),
                    truth_of(game, "tracked") ? "; 'tractfs untrack' stops tracking it" : "");
    if (kind == ADOPTED_LINK || kind == LOST_LINK)
        return path_join(path, text_of(game, "link"), "");
    TRY(default_path(kind == MOUNTED_SAVE ? "mnt" : "store", directory, fault));
    return path_join(path, directory, text_of(game, "save"));
}

static int replace_game(struct invocation *invocation, size_t position, enum operand_kind kind,
                        struct texts *paths)
{
    struct fault *fault = &invocation->fault;
    const char *typed = invocation->operands[position];
    enum name_match worst = worst_match(kind, typed);
    AUTO_JSON json_t *games = NULL;
    int error = games_read(&games, fault);
    /* A remote can be read whatever state the store is in. */
    if (error)
        return worst == MATCH_TITLE ? 0 : error;

    struct named_game named = {0};
    AUTO_JSON json_t *removed = removed_among(games);
    if (kind == REMOVED_SAVE && invocation->count == 1 && !invocation->flags[FLAG_AT] &&
        !strchr(typed, '/'))
        TRY(game_named(removed, typed, worst, &named, fault));
    if (!named.game)
        TRY(game_named(games, typed, worst, &named, fault));
    if (kind == LOST_LINK && (!text_of(named.game, "link")[0] || named.inside[0]))
        return 0;
    bool may_be_remote = worst == MATCH_TITLE || invocation->command->run == command_sync;
    if (!named.game)
        return may_be_remote ? 0 : refuse_unknown(games, typed, fault);

    char path[PATH_MAX];
    TRY(path_of_game(named.game, kind, path, fault));
    if (kind == SAVE_TO_REMOVE && named.match != MATCH_NAME && !truth_of(named.game, "removed"))
        complain("'%s' is the game %s, whose save is %s", typed, text_of(named.game, "title"),
                 text_of(named.game, "save"));
    invocation->names_game = true;
    return put_operand(&invocation->operands[position], path, named.inside, paths);
}

int operands_replace_games(struct invocation *invocation, struct texts *paths)
{
    char **operands = invocation->operands;
    const struct command *command = invocation->command;
    if (command->run == command_sync && invocation->count == 1 && !strcasecmp(operands[0], "off"))
        return 0;
    for (size_t i = 0; i < invocation->count; i++) {
        enum operand_kind kind = kind_of(command, i);
        /* Each further path of a load may be GAME/PATH. A checkpoint's name has no slash. */
        if (command->run == command_load && strchr(operands[i], '/'))
            kind = SAVE;
        if (kind != NO_GAME && kind != LOOKED_UP_LATER && may_name_game(operands[i]))
            TRY(replace_game(invocation, i, kind, paths));
    }
    /* The fork of a game that was given by its name may be given a bare name too. */
    if (command->run != command_fork || !invocation->names_game || strchr(operands[1], '/'))
        return 0;
    char store[PATH_MAX];
    TRY(default_path("store", store, &invocation->fault));
    return put_operand(&operands[1], store, operands[1], paths);
}

int operand_spell_save(struct site *site, json_t *others, char **operand, struct texts *names,
                       struct fault *fault)
{
    AUTO_JSON json_t *request = json_pack("{ss ss}", "op", "games", "path", "/");
    AUTO_JSON json_t *result = NULL;
    /* The command goes on with the name as it is, and says what is wrong with the store. */
    if (site_call(site, request, &result, NULL) < 0)
        return 0;
    json_t *games = json_object_get(result, "games");
    json_for_each (other, others)
        if (!game_among(games, other))
            json_array_append(games, other);
    struct named_game named;
    TRY(game_named(games, *operand, MATCH_BEGINNING_OF_COPY, &named, fault));
    return named.game ? put_operand(operand, text_of(named.game, "save"), named.inside, names) : 0;
}
