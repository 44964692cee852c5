/* The games of Lutris, which has a file games/SLUG-TIME.yml for each. */
#include <stdio.h>
#include <string.h>

#include "fs/games/launchers.h"
#include "fs/games/text_file.h"
#include "fs/games/yaml_tree.h"

#define FILE_SIZE_MAX (16 * MIB)
#define GOG_FOLDER "/drive_c/GOG Games/"

struct lutris_game {
    struct name title, slug;
    char program[PATH_MAX], prefix[PATH_MAX], directory[PATH_MAX];
};

static int take_field(void *context, const char *key, const struct yaml_tree *value,
                      struct fault *fault)
{
    struct lutris_game *game = context;
    (void)fault;
    if (strcmp(key, "name") == 0 && value->kind == YAML_TEXT)
        snprintf(game->title.text, sizeof game->title.text, "%s", value->text);
    if (strcmp(key, "game_slug") == 0 && value->kind == YAML_TEXT)
        snprintf(game->slug.text, sizeof game->slug.text, "%s", value->text);
    if (strcmp(key, "game") == 0) {
        snprintf(game->program, PATH_MAX, "%s", yaml_tree_text(value, "exe"));
        snprintf(game->prefix, PATH_MAX, "%s", yaml_tree_text(value, "prefix"));
        snprintf(game->directory, PATH_MAX, "%s", yaml_tree_text(value, "working_dir"));
    }
    return 0;
}

/* The file of a game that was added by hand has neither a title nor a slug. */
static void take_slug_from_name(const char *path, struct name *slug)
{
    snprintf(slug->text, sizeof slug->text, "%s", basename(path));
    *strchrnul(slug->text, '.') = '\0';
    char *time = strrchr(slug->text, '-');
    if (time && strspn(time + 1, "0123456789") >= strlen("1000000000"))
        *time = '\0';
}

static void find_directory(struct lutris_game *game)
{
    bool is_relative = game->program[0] != '/' && game->program[0] != '~';
    if (!game->directory[0] && game->program[0] &&
        path_join(game->directory, is_relative ? game->prefix : "", game->program) == 0)
        *(char *)basename(game->directory) = '\0';
    /* The program may lie deep in the game's directory. */
    char *in_gog = strstr(game->directory, GOG_FOLDER);
    if (in_gog)
        *strchrnul(in_gog + strlen(GOG_FOLDER), '/') = '\0';
}

static int read_game(struct machine *machine, const char *path, const char *sandbox)
{
    struct fault fault;
    struct lutris_game game = {0};
    AUTO_FREE char *text = NULL;
    take_slug_from_name(path, &game.slug);
    int error = text_file_read(path, FILE_SIZE_MAX, &text, &fault);
    if (!error)
        error = yaml_tree_read(path, text, take_field, &game, &fault);
    if (error)
        return machine_note_problem(machine, error, &fault);
    find_directory(&game);
    struct install_record record = {.title = game.title.text[0] ? game.title.text : game.slug.text,
                                    .directory = game.directory,
                                    .prefix = game.prefix,
                                    .sandbox = sandbox,
                                    .lutris_id = game.slug.text};
    return machine_add_install(machine, &record);
}

int lutris_read(struct machine *machine, const char *directory, const char *sandbox)
{
    AUTO_TEXTS struct texts files = {0};
    TRY(listings_expand(&machine->listings, directory, "games/*.y*ml", &files));
    for (size_t i = 0; i < files.count; i++)
        TRY(read_game(machine, files.items[i], sandbox));
    return 0;
}
