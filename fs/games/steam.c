#include "fs/games/steam.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "fs/games/portable.h"
#include "fs/games/vdf.h"
#include "fs/system/plain_files.h"
#include "fs/system/processes.h"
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

int steam_add_root(struct steam *steam, const char *path)
{
    char root[PATH_MAX];
    size_t first_app = steam->app_count;
    if (!realpath(path, root) || texts_have(&steam->roots, root))
        return 0;
    TRY(texts_add(&steam->roots, root));
    TRY(steam_add_library(steam, root));
    TRY(add_listed_libraries(steam, root, "steamapps"));
    TRY(add_listed_libraries(steam, root, "config"));
    for (size_t i = first_app; i < steam->app_count; i++)
        steam->apps[i].root = steam->roots.items[steam->roots.count - 1];
    return 0;
}

static int add_root(struct steam *steam, const char *above, const char *name)
{
    char path[PATH_MAX];
    return above[0] && path_join(path, above, name) == 0 ? steam_add_root(steam, path) : 0;
}

static int add_account(struct steam *steam, uint64_t number, const json_t *persona)
{
    struct steam_account account = {.number = number};
    for (size_t i = 0; i < steam->accounts.count; i++)
        if (steam->accounts.items[i].number == number)
            return 0;
    json_text_copy(persona, account.persona.text, sizeof account.persona.text);
    return number && number < UINT32_MAX ? ARRAY_ADD(&steam->accounts, &account) : 0;
}

static int add_accounts_of(struct steam *steam, const char *root)
{
    char path[PATH_MAX + 32];
    AUTO_JSON json_t *users = NULL;
    AUTO_TEXTS struct texts names = {0};
    const char *id;
    json_t *user;
    snprintf(path, sizeof path, "%s/config/loginusers.vdf", root);
    TRY(read_section(steam, path, "users", &users));
    json_object_foreach (users, id, user)
        TRY(add_account(steam, strtoull(id, NULL, 10) - STEAM_ID64_BASE,
                        json_object_get(user, "personaname")));
    snprintf(path, sizeof path, "%s/userdata", root);
    if (texts_add_names(&names, path) == -ENOMEM)
        return -ENOMEM;
    for (size_t i = 0; i < names.count; i++)
        TRY(add_account(steam, steam_id_parse(names.items[i]), NULL));
    return 0;
}

static int order_accounts(const void *a, const void *b)
{
    const struct steam_account *first = a, *second = b;
    return (first->number > second->number) - (first->number < second->number);
}

int steam_find_accounts(struct steam *steam)
{
    for (size_t i = 0; i < steam->roots.count; i++)
        TRY(add_accounts_of(steam, steam->roots.items[i]));
    ARRAY_SORT(&steam->accounts, order_accounts);
    return 0;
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
    free(steam->accounts.items);
    *steam = (struct steam){0};
}

bool steam_given_prefix(char path[PATH_MAX])
{
    const char *given = getenv("STEAM_COMPAT_DATA_PATH");
    return given && realpath(given, path);
}
