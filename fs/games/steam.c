#include "fs/games/steam.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "fs/games/portable.h"
#include "fs/games/vdf.h"
#include "fs/text/json_text.h"

uint32_t steam_id_parse(const char *text)
{
    char *end;
    unsigned long long id = strtoull(text, &end, 10);
    bool is_whole = isdigit((unsigned char)text[0]) && (*end == '\0' || *end == '/');
    return is_whole && id <= INT32_MAX ? id : 0;
}

/* Gives what the file has under its one key, or NULL. What is wrong with it is a problem. */
static int read_section(struct steam *steam, const char *path, const char *key, json_t **section)
{
    struct fault fault;
    AUTO_JSON json_t *root = NULL;
    int error = vdf_read(path, &root, &fault);
    if (error == -ENOENT || error == -ENOTDIR)
        return 0;
    if (error == -ENOMEM)
        return error;
    if (!error && !json_is_object(json_object_get(root, key)))
        error = fail(&fault, -EINVAL, "%s has no \"%s\" section", path, key);
    if (error)
        return texts_add(&steam->problems, fault.text);
    *section = json_incref(json_object_get(root, key));
    return 0;
}

static int add_app(struct steam *steam, const char *library, const char *file)
{
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/steamapps/%s", library, file);
    AUTO_JSON json_t *state = NULL;
    TRY(read_section(steam, path, "appstate", &state));
    if (!state)
        return 0;
    struct steam_app app = {.library = library};
    app.id = strtoul(file + strlen("appmanifest_"), NULL, 10);
    json_text_copy(json_object_get(state, "name"), app.title.text, sizeof app.title.text);
    json_text_copy(json_object_get(state, "installdir"), app.directory.text,
                   sizeof app.directory.text);
    struct steam_app *apps = reallocarray(steam->apps, steam->app_count + 1, sizeof app);
    if (!apps)
        return -ENOMEM;
    steam->apps = apps;
    steam->apps[steam->app_count++] = app;
    return 0;
}

int steam_add_library(struct steam *steam, const char *path)
{
    char real[PATH_MAX], apps[PATH_MAX + 16];
    if (!realpath(path, real) || texts_have(&steam->libraries, real))
        return 0;
    TRY(texts_add(&steam->libraries, real));
    const char *library = steam->libraries.items[steam->libraries.count - 1];
    snprintf(apps, sizeof apps, "%s/steamapps", library);
    AUTO_TEXTS struct texts names = {0};
    if (texts_add_names(&names, apps) == -ENOMEM)
        return -ENOMEM;
    for (size_t i = 0; i < names.count; i++)
        if (fnmatch("appmanifest_[0-9]*.acf", names.items[i], FNM_CASEFOLD) == 0)
            TRY(add_app(steam, library, names.items[i]));
    return 0;
}

/* Each library is under a number: once its path alone, and now a section that has the path. */
static int add_listed_libraries(struct steam *steam, const char *root, const char *directory)
{
    char list[PATH_MAX + 64];
    snprintf(list, sizeof list, "%s/%s/libraryfolders.vdf", root, directory);
    AUTO_JSON json_t *folders = NULL;
    TRY(read_section(steam, list, "libraryfolders", &folders));
    const char *key;
    json_t *folder;
    json_object_foreach (folders, key, folder) {
        const json_t *value = json_is_object(folder) ? json_object_get(folder, "path") : folder;
        AUTO_FREE char *path = json_text_bytes(value);
        if (isdigit((unsigned char)key[0]) && path && path[0] == '/')
            TRY(steam_add_library(steam, path));
    }
    return 0;
}

static int add_root(struct steam *steam, const char *above, const char *name)
{
    char path[2 * PATH_MAX], root[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", above, name);
    if (!above[0] || !realpath(path, root) || texts_have(&steam->roots, root))
        return 0;
    TRY(texts_add(&steam->roots, root));
    TRY(steam_add_library(steam, root));
    TRY(add_listed_libraries(steam, root, "steamapps"));
    return add_listed_libraries(steam, root, "config");
}

int steam_find(struct steam *steam)
{
    static const char *const in_home[] = {".steam/steam",
                                          ".steam/root",
                                          ".local/share/Steam",
                                          ".var/app/com.valvesoftware.Steam/.steam/steam",
                                          ".var/app/com.valvesoftware.Steam/.local/share/Steam",
                                          ".var/app/com.valvesoftware.Steam/data/Steam",
                                          "snap/steam/common/.local/share/Steam"};
    struct user_directories user;
    user_directories_find(&user);
    for (size_t i = 0; i < COUNT_OF(in_home); i++)
        TRY(add_root(steam, user.home, in_home[i]));
    return add_root(steam, user.data, "Steam");
}

void steam_free(struct steam *steam)
{
    texts_free(&steam->roots);
    texts_free(&steam->libraries);
    texts_free(&steam->problems);
    free(steam->apps);
    *steam = (struct steam){0};
}
