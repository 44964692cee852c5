/* adopt: moving a game's directory into the default store, or connecting it to the save that the
 * store has of that game. See links.h. */
#include <fcntl.h>
#include <linux/fs.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>

#include "fs/cli/terminal.h"
#include "fs/games/game.h"
#include "fs/players/autostart.h"
#include "fs/players/choice.h"
#include "fs/players/game_list.h"
#include "fs/players/links.h"
#include "fs/players/tree_copy.h"
#include "fs/tracking/connection.h"

struct adoption {
    const char *given, *chosen_name;
    char directory[PATH_MAX]; /* where the link goes */
    bool exists, has_files;   /* of that directory, as it was */
    json_t *game;
    char mount[PATH_MAX], save[LONG_PATH];
    struct choice choice;
    bool reconnects;
    bool files_won;           /* over the save that it reconnects to */
    struct name kept;         /* the checkpoint of files that differ from the save's */
    char original[LONG_PATH]; /* where the directory went */
};

static void adoption_free(struct adoption *adoption)
{
    json_decref(adoption->game);
}

static int call_at(const char *path, const char *operation, const char *name, struct fault *fault)
{
    return site_call_at(path, json_pack("{ss ss*}", "op", operation, "name", name), NULL, fault);
}

static bool holds_anything(const char *path)
{
    AUTO_TEXTS struct texts names = {0};
    return texts_add_names(&names, path) < 0 || names.count > 0;
}

static int refuse_missing(const struct adoption *adoption, struct fault *fault)
{
    return fail(fault, -ENOENT, "cannot adopt %s: %s; give the directory that the game saves in",
                adoption->given, strerror(ENOENT));
}

/* A save whose link was at this very place is this game's, whatever else is known of it. */
static int find_save_by_link(const struct adoption *adoption, struct name *save,
                             struct fault *fault)
{
    AUTO_JSON json_t *games = NULL;
    TRY(games_read(&games, fault));
    json_for_each (game, games) {
        bool is_wanted =
            !adoption->chosen_name || strcmp(text_of(game, "save"), adoption->chosen_name) == 0;
        if (is_wanted && !truth_of(game, "removed") && !truth_of(game, "tracked") &&
            strcmp(text_of(game, "link"), adoption->directory) == 0)
            snprintf(save->text, sizeof save->text, "%s", text_of(game, "save"));
    }
    return 0;
}

/* A link that adopt made, and that dangles because the store moved or the save was renamed, is not
 * followed: it is made again where it is. */
static int find_directory(struct adoption *adoption, struct fault *fault)
{
    char resolved[PATH_MAX];
    int error = path_resolve(adoption->given, resolved, NULL);
    if (error)
        return fail(fault, error, "cannot use %s: %s", adoption->given, strerror(-error));
    if (access(resolved, F_OK) < 0 &&
        locate_last_link(adoption->given, adoption->directory, NULL) == 0) {
        struct name save = {""};
        TRY(find_save_by_link(adoption, &save, fault));
        if (save.text[0])
            return 0;
    }
    memcpy(adoption->directory, resolved, PATH_MAX);
    return 0;
}

static int check_adoptable(struct adoption *adoption, struct fault *fault)
{
    const char *directory = adoption->directory;
    struct mount_entry mount;
    struct tracked_path tracked;
    struct stat status, above;
    char inner[LONG_PATH], home[PATH_MAX];
    TRY(default_path("", home, fault));
    if (mount_table_find_holder(directory, &mount) == 0 || path_is_within(directory, home))
        return fail(fault, -EEXIST,
                    "%s is in a tractfs store already; 'tractfs list' shows its checkpoints",
                    adoption->given);
    if (connection_find(directory, &tracked) == 0)
        return fail(fault, -EEXIST, "%s is tracked, as '%s'; 'tractfs untrack' it first",
                    adoption->given, tracked.save.text);
    adoption->exists = stat(directory, &status) == 0;
    if (!adoption->exists && errno != ENOENT)
        return fail(fault, -EACCES, "cannot adopt %s: %s", adoption->given, strerror(errno));
    if (!adoption->exists)
        return default_store_exists() ? 0 : refuse_missing(adoption, fault);
    if (!S_ISDIR(status.st_mode))
        return fail(fault, -ENOTDIR,
                    "%s is not a directory; give the one that the game saves in, or use 'tractfs "
                    "track', which takes single files",
                    directory);
    if (path_is_within(home, directory))
        return fail(fault, -ELOOP,
                    "%s holds the default store itself; give the game's own save directory",
                    directory);
    if (strlen(basename(directory)) + strlen(ORIGINAL_SUFFIX "-99") > NAME_MAX)
        return fail(
            fault, -ENAMETOOLONG,
            "the name of %s is too long to keep the original beside it; use 'tractfs track'",
            directory);
    snprintf(inner, sizeof inner, "%s/..", directory);
    if (access(inner, W_OK) < 0 || stat(inner, &above) < 0 || above.st_dev != status.st_dev)
        return fail(fault, -EACCES,
                    "%s cannot be replaced by a link: it is a mount point, or its parent is not "
                    "yours to write",
                    directory);
    snprintf(inner, sizeof inner, "%s/" CHECKPOINTS_NAME, directory);
    if (lstat(inner, &status) == 0)
        return fail(fault, -EEXIST, "%s has a name that a save reserves; rename it first", inner);
    adoption->has_files = holds_anything(directory);
    return refuse_if_in_use(directory, fault);
}

static int identify(struct adoption *adoption, struct fault *fault)
{
    AUTO_GAME struct game game = {0};
    /* A game is known by the path that it uses, wherever the directories above are linked to. */
    char target[1];
    const char *given = adoption->given;
    const char *path = adoption->directory;
    bool is_plain =
        given[0] == '/' && !strstr(given, "/..") && !strstr(given, "/./") && !strstr(given, "//");
    if (is_plain && strcmp(basename(given), basename(path)) == 0 &&
        readlink(given, target, sizeof target) < 0)
        path = given;
    TRY(game_identify(&path, 1, adoption->chosen_name, &game, fault));
    adoption->game = game_to_json(&game);
    return adoption->game ? 0 : -ENOMEM;
}

static int choose_save(struct adoption *adoption, struct fault *fault)
{
    struct name save = {""};
    TRY(find_save_by_link(adoption, &save, fault));
    adoption->reconnects = save.text[0];
    if (!adoption->reconnects) {
        json_t *request = json_pack("{ss sO sb sb}", "op", "choose-save", "game", adoption->game,
                                    "links", true, "has_files", adoption->has_files);
        AUTO_JSON json_t *choice = NULL;
        request_set(request, "as", adoption->chosen_name);
        TRY(site_call_at(adoption->mount, request, &choice, fault));
        adoption->reconnects = truth_of(choice, "reconnects");
        snprintf(save.text, sizeof save.text, "%s", text_of(choice, "save"));
    }
    snprintf(adoption->save, sizeof adoption->save, "%s/%s", adoption->mount, save.text);
    return adoption->exists || adoption->reconnects ? 0 : refuse_missing(adoption, fault);
}

static int call_save(const void *save, json_t *request, json_t **result, struct fault *fault)
{
    return site_call_at(save, json_incref(request), result, fault);
}

static int join_draft(struct adoption *adoption, const char *draft, struct fault *fault)
{
    AUTO_JSON json_t *request =
        json_pack("{ss so so}", "op", "keep-draft", "from", json_text(basename(draft)), "directory",
                  json_text(adoption->directory));
    AUTO_JSON json_t *result = NULL;
    TRY(choice_run(&adoption->choice, call_save, adoption->save, request, &result, fault));
    adoption->files_won = truth_of(result, "files_won");
    snprintf(adoption->kept.text, sizeof adoption->kept.text, "%s", text_of(result, "checkpoint"));
    return 0;
}

/* The copy has a temporary name until it is whole. */
static int copy_in(struct adoption *adoption, struct fault *fault)
{
    char draft[LONG_PATH];
    snprintf(draft, sizeof draft, "%s/" ADOPTION_DRAFT_PREFIX "%016llx", adoption->mount,
             (unsigned long long)hash_short(view_of_string(adoption->directory), 0));
    if (access(draft, F_OK) == 0)
        TRY(call_at(draft, "rm", NULL, fault));
    int error = mkdir(draft, 0700) < 0
                    ? fail(fault, -EIO, "cannot make %s: %s", draft, strerror(errno))
                    : tree_copy(adoption->directory, draft, fault);
    if (!error && adoption->reconnects)
        error = join_draft(adoption, draft, fault);
    else if (!error && renameat2(AT_FDCWD, draft, AT_FDCWD, adoption->save, RENAME_NOREPLACE) < 0)
        error = fail(fault, -EIO, "cannot make %s: %s", adoption->save, strerror(errno));
    if (error) {
        call_at(draft, "rm", NULL, NULL);
        return fail(fault, error, "%s; %s is as it was", fault->text, adoption->directory);
    }
    if (adoption->reconnects)
        return 0;
    error = call_at(adoption->save, "save", ADOPTION_CHECKPOINT, fault);
    return error == -EEXIST ? call_at(adoption->save, "save", NULL, fault) : error;
}

static int record(const struct adoption *adoption, struct fault *fault)
{
    json_t *request = json_pack("{ss sO so}", "op", "link", "game", adoption->game, "link",
                                json_text(adoption->directory));
    return site_call_at(adoption->save, request, NULL, fault);
}

static int link_in_place_of_directory(struct adoption *adoption, struct fault *fault)
{
    const char *directory = adoption->directory;
    char *original = adoption->original;
    snprintf(original, LONG_PATH, "%s" ORIGINAL_SUFFIX, directory);
    for (unsigned number = 2; symlink(adoption->save, original) < 0; number++) {
        if (errno != EEXIST)
            return fail(fault, -EIO, "cannot make %s: %s", original, strerror(errno));
        snprintf(original, LONG_PATH, "%s" ORIGINAL_SUFFIX "-%u", directory, number);
    }
    return exchange_names(directory, original, fault);
}

static bool folds_case(const char *directory)
{
    int flags = 0;
    AUTO_CLOSE int file = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return file >= 0 && ioctl(file, FS_IOC_GETFLAGS, &flags) == 0 && flags & FS_CASEFOLD_FL;
}

/* A LÖVE game that is shipped as one program saves elsewhere, and cannot be told by its path. */
static bool is_love_game(const char *directory)
{
    return strcasestr(directory, "/love/") || strcasecmp(basename(directory), "love") == 0;
}

static void warn_of_games_that_break(const struct adoption *adoption)
{
    if (is_love_game(adoption->directory))
        complain("%s seems to be a LÖVE game's, and those refuse a link; if it finds no saves, "
                 "'tractfs eject' it and 'tractfs track' it instead",
                 adoption->directory);
    if (adoption->exists && folds_case(adoption->original))
        complain("%s had case folding, which ends now: a game that spells a name in two ways may "
                 "miss its files; if so, 'tractfs eject' it and 'tractfs track' it instead",
                 adoption->directory);
}

static void print_as_json(const struct adoption *adoption)
{
    AUTO_JSON json_t *result =
        json_pack("{so so so so sO sb so sb}", "directory", json_text(adoption->directory), "save",
                  json_text(basename(adoption->save)), "path", json_text(adoption->save),
                  "original", json_text_or_null(adoption->original), "title",
                  json_object_get(adoption->game, "title"), "reconnected", adoption->reconnects,
                  "kept", json_text_or_null(adoption->kept.text), "files_won", adoption->files_won);
    print_json(result);
}

static void print_for_people(const struct adoption *adoption, bool is_original_in_use)
{
    AUTO_FREE char *word = quoted_for_shell(adoption->directory);
    say("%s now leads to the save %s%s", adoption->directory, adoption->save,
        adoption->reconnects ? ", which the store had of this game" : "");
    if (adoption->files_won)
        say("It holds the files that were there. What the store had is the checkpoint before "
            "them.");
    if (adoption->kept.text[0]) {
        say("The files that were there differ, and are now a checkpoint. To play on from them, "
            "run 'tractfs undo' now, or at any time:");
        say("  tractfs load %s %s", word, adoption->kept.text);
    }
    if (adoption->original[0])
        say("The original is kept as %s%s.", adoption->original,
            is_original_in_use ? "" : "; delete it when you like");
    say("What changes for this game:");
    say("- A backup of that path now sees only a link; have it take %s.", adoption->save);
    say("- A rename into it from another filesystem, such as /tmp, fails.");
    say("- It has no saves while the store is not mounted; 'tractfs run DIR -- GAME' mounts it.");
    say("- A game made with LÖVE refuses a link here; track such a game instead.");
    say("- Letter case counts in its names, even if this disk has case folding.");
    say("- If it holds several slots, 'tractfs back DIR' rolls back all, and DIR/SLOT just one.");
    say("'tractfs eject' and then 'tractfs track' keep the same history with plain files.");
    autostart_mention();
}

int command_adopt(struct invocation *invocation)
{
    struct fault *fault = &invocation->fault;
    AUTO(adoption_free)
    struct adoption adoption = {.given = invocation->operands[0],
                                .chosen_name = invocation->flags[FLAG_AS]};
    TRY(choice_from(invocation, &adoption.choice));
    TRY(default_store_mount_for(adoption.given, fault));
    TRY(find_directory(&adoption, fault));
    TRY(check_adoptable(&adoption, fault));
    TRY(identify(&adoption, fault));
    TRY(default_store_mount(true, adoption.mount, fault));
    TRY(choose_save(&adoption, fault));
    if (!adoption.reconnects ||
        (adoption.has_files && tree_compare(adoption.directory, adoption.save, NULL) < 0))
        TRY(copy_in(&adoption, fault));
    /* Before the link, so that another try after an interruption finds this save. */
    TRY(record(&adoption, fault));
    if (adoption.exists)
        TRY(link_in_place_of_directory(&adoption, fault));
    else
        TRY(link_to_save(adoption.directory, adoption.save, fault));

    bool in_use = adoption.exists && warn_of_stragglers(adoption.original, adoption.directory);
    if (adoption.exists)
        tree_warn_of_losses(adoption.original, adoption.directory);
    warn_of_games_that_break(&adoption);
    if (invocation->flags[FLAG_JSON])
        print_as_json(&adoption);
    else
        print_for_people(&adoption, in_use);
    return 0;
}
