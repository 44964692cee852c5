/* A file for each game, so that a command and the daemon can both add one at any time. */
#include "fs/games/declined.h"

#include <stdio.h>
#include <string.h>

#include "core/base/array.h"
#include "fs/games/registry.h"
#include "fs/games/sameness.h"
#include "fs/games/text_file.h"
#include "fs/system/paths.h"

#define DIRECTORY_NAME "declined"

void declined_free(struct declined *declined)
{
    for (size_t i = 0; i < declined->count; i++)
        game_free(&declined->items[i]);
    ARRAY_FREE(declined);
}

static int add_file(struct declined *declined, const char *path)
{
    AUTO_JSON json_t *json = json_load_file(path, 0, NULL);
    AUTO_GAME struct game game = {0};
    TRY(game_from_json(json, &game));
    if (!game.identity)
        return 0;
    /* It is the game that was declined, whatever its save was called. */
    game.chosen_name.text[0] = '\0';
    TRY(ARRAY_ADD(declined, &game));
    game = (struct game){0};
    return 0;
}

int declined_read(struct declined *declined)
{
    char directory[PATH_MAX], path[PATH_MAX];
    AUTO_TEXTS struct texts names = {0};
    TRY(default_path(DIRECTORY_NAME, directory, NULL));
    TRY(texts_add_names(&names, directory));
    for (size_t i = 0; i < names.count; i++)
        if (path_join(path, directory, names.items[i]) == 0)
            TRY(add_file(declined, path));
    return 0;
}

bool declined_has(const struct declined *declined, const struct game *game)
{
    for (size_t i = 0; i < declined->count; i++) {
        const struct game *other = &declined->items[i];
        if (strcmp(other->identity, game->identity) == 0 || games_are_same(other, "", game, ""))
            return true;
    }
    return false;
}

int declined_add(const struct game *game, struct fault *fault)
{
    char directory[PATH_MAX], path[PATH_MAX + 32];
    AUTO_JSON json_t *json = game_to_json(game);
    AUTO_FREE char *text = json ? json_dumps(json, 0) : NULL;
    if (!text)
        return -ENOMEM;
    TRY(default_path(DIRECTORY_NAME, directory, fault));
    TRY(make_directories(directory, fault));
    /* An identity may have come from a remote, so it is no safe name. */
    snprintf(path, sizeof path, "%s/%016llx", directory,
             (unsigned long long)hash_short(view_of_string(game->identity), 0));
    return text_file_write(path, text, fault);
}

int declined_add_save(struct store *store, const char *save, struct fault *fault)
{
    AUTO_GAME struct game game = {0};
    TRY(registry_read(store, save, &game));
    return game.identity ? declined_add(&game, fault) : 0;
}
