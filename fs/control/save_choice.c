#include "fs/control/save_choice.h"

#include <stdio.h>
#include <string.h>

#include "fs/games/names.h"
#include "fs/games/registry.h"
#include "fs/games/sameness.h"
#include "fs/tracking/descent.h"

/* A store's saves, and the removed ones too. */
struct saves {
    struct store *store;
    struct tracker *tracker;
    struct save_infos infos;
};

static void saves_free(struct saves *saves)
{
    free(saves->infos.items);
}

/* Whether the save's link is still there, and leads to it. */
static bool is_adopted(struct store *store, const char *save)
{
    char link[PATH_MAX], target[PATH_MAX] = "";
    return registry_read_link(store, save, false, link) == 0 &&
           readlink(link, target, sizeof target - 1) > 0 && strcmp(basename(target), save) == 0;
}

static bool is_connectable(const struct saves *saves, const struct save_info *save)
{
    const char *name = save->name.text;
    bool is_tracked = tracker_has(saves->tracker, name);
    return !save->removed && !is_tracked && !is_adopted(saves->store, name);
}

/* In rising order. */
enum likeness {
    UNLIKE,
    SAME_GAME,
    SAME_IDENTITY
};

/* Whoever gives a save's paths, and no name, means that save whatever it is called. */
static int likeness_of(struct store *store, const struct save_info *save, const struct game *game)
{
    const char *name = save->name.text;
    AUTO_GAME struct game stored = {0};
    if (save->removed || (game->chosen_name.text[0] && strcmp(name, game->chosen_name.text) != 0))
        return UNLIKE;
    TRY(registry_read(store, name, &stored));
    if (!stored.identity || !game->identity)
        return UNLIKE;
    if (strcmp(stored.identity, game->identity) == 0) {
        /* A name that this very machine has used for other paths is being used again. */
        bool is_reused = game->chosen_name.text[0] && descent_is_recorded(store, name) &&
                         !games_are_same(&stored, name, game, name);
        return is_reused || games_contradict(&stored, game) ? UNLIKE : SAME_IDENTITY;
    }
    stored.chosen_name.text[0] = '\0';
    return games_are_same(&stored, name, game, game->name.text) ? SAME_GAME : UNLIKE;
}

/* Leaves the name empty if no save is the game's, or if two accounts' saves may be. */
static int find_likest(const struct saves *saves, const struct game *game, bool must_connect,
                       struct name *name)
{
    int best = UNLIKE;
    uint32_t account = 0;
    name->text[0] = '\0';
    for (size_t i = 0; i < saves->infos.count && best != SAME_IDENTITY; i++) {
        const struct save_info *save = &saves->infos.items[i];
        AUTO_GAME struct game stored = {0};
        int likeness = likeness_of(saves->store, save, game);
        TRY(likeness);
        if (!likeness || (must_connect && !is_connectable(saves, save)))
            continue;
        TRY(registry_read(saves->store, save->name.text, &stored));
        if (likeness > best) {
            *name = save->name;
            account = stored.account;
            best = likeness;
        } else if (account && stored.account && stored.account != account) {
            name->text[0] = '\0';
        }
    }
    return 0;
}

int save_choice_find(struct store *store, const struct game *game, struct name *save,
                     struct fault *fault)
{
    AUTO(saves_free) struct saves saves = {.store = store};
    TRY(saves_list(store, &saves.infos, fault));
    return find_likest(&saves, game, false, save);
}

/* A removed save's name is not free: it would bring that game's checkpoints. */
static const struct save_info *find_named(const struct saves *saves, const char *name)
{
    const struct save_info *found = NULL;
    for (size_t i = 0; i < saves->infos.count; i++)
        if (strcmp(saves->infos.items[i].name.text, name) == 0 && (!found || found->removed))
            found = &saves->infos.items[i];
    return found;
}

static int choose_named(const struct saves *saves, const char *name, bool has_files,
                        struct save_choice *choice, struct fault *fault)
{
    const struct save_info *save = find_named(saves, name);
    if (save && (has_files || !is_connectable(saves, save)))
        return fail(fault, -EEXIST,
                    "the store has a save, or a removed one, named '%s'; choose another name",
                    name);
    snprintf(choice->name.text, sizeof choice->name.text, "%s", name);
    choice->reconnects = save != NULL;
    return 0;
}

/* What the directory above says of the game, if the name does not say that already. */
static void name_from_parent(const struct game *game, struct name *name)
{
    char parent[PATH_MAX];
    struct name title;
    snprintf(parent, sizeof parent, "%s", game->paths.count ? game->paths.items[0] : "");
    *(char *)basename(parent) = '\0';
    title_from_path(parent, &title);
    name_from_title(title.text, name);
    if (strcasestr(game->name.text, name->text))
        name->text[0] = '\0';
}

static void choose_free_name(const struct saves *saves, const struct game *game, struct name *name)
{
    struct name parent, stem;
    *name = game->name;
    if (!find_named(saves, name->text))
        return;
    name_from_parent(game, &parent);
    snprintf(stem.text, sizeof stem.text, "%.110s%s%.120s", parent.text, parent.text[0] ? "-" : "",
             game->name.text);
    *name = stem;
    for (unsigned number = 2; find_named(saves, name->text); number++)
        snprintf(name->text, sizeof name->text, "%.240s-%u", stem.text, number);
}

int save_choice_make(struct store *store, struct tracker *tracker, const struct game *game,
                     const char *chosen_name, bool has_files, struct save_choice *choice,
                     struct fault *fault)
{
    const char *name = chosen_name ? chosen_name : game->name.text;
    if (!name[0] || strchr(name, '/') || strlen(name) > NAME_MAX)
        return fail(fault, -EINVAL, "'%s' cannot name a save: a name has 1 to 255 bytes and no '/'",
                    name);
    if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
        return fail(fault, -EINVAL, "'%s' cannot name a save; choose another name", name);
    AUTO(saves_free) struct saves saves = {.store = store, .tracker = tracker};
    TRY(saves_list(store, &saves.infos, fault));
    *choice = (struct save_choice){0};
    TRY(find_likest(&saves, game, true, &choice->name));
    choice->reconnects = choice->name.text[0];
    if (choice->reconnects)
        return 0;
    if (chosen_name)
        return choose_named(&saves, chosen_name, has_files, choice, fault);
    choose_free_name(&saves, game, &choice->name);
    return 0;
}
