#include "fs/games/manifest.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

#include "fs/games/portable.h"
#include "fs/games/text_file.h"
#include "fs/games/yaml_tree.h"
#include "fs/system/paths.h"

/* What <root> is for the games that Ubisoft's launcher starts. */
#define UBISOFT_ROOT "C:/Program Files (x86)/Ubisoft/Ubisoft Game Launcher"

struct reading {
    const char *path;
    manifest_visitor *visit;
    void *context;
    size_t entries;
    const char *title; /* of the entry in hand */
    struct fault *fault;
};

/* What the conditions of a path say. */
struct conditions {
    bool is_on_linux, is_on_windows, is_on_dos;
    bool is_of_ubisoft, is_of_others;
};

void manifest_entry_free(struct manifest_entry *entry)
{
    texts_free(&entry->patterns);
    texts_free(&entry->settings);
    texts_free(&entry->not_on_linux);
    texts_free(&entry->not_on_windows);
    texts_free(&entry->directories);
    texts_free(&entry->prefixes);
    ARRAY_FREE(&entry->other_steam_ids);
}

static size_t count_of(const struct yaml_tree *tree)
{
    return tree ? tree->count : 0;
}

/* What is absent or empty passes. */
static int expect(const struct reading *reading, const struct yaml_tree *tree, enum yaml_kind kind,
                  const char *what)
{
    static const char *const kinds[] = {
        [YAML_TEXT] = "text", [YAML_LIST] = "a list", [YAML_MAP] = "a mapping"};
    if (!tree || tree->kind == kind || tree->kind == YAML_NOTHING)
        return 0;
    return fail(reading->fault, -EINVAL, "%s, line %u: in '%s', %s must be %s, and is %s",
                reading->path, tree->line, reading->title, what, kinds[kind], kinds[tree->kind]);
}

static int get_field(const struct reading *reading, const struct yaml_tree *map, const char *key,
                     enum yaml_kind kind, const struct yaml_tree **field)
{
    *field = yaml_tree_get(map, key);
    return expect(reading, *field, kind, key);
}

static int take_steam_id(const struct reading *reading, const struct yaml_tree *tree, uint32_t *id)
{
    TRY(expect(reading, tree, YAML_TEXT, "a Steam id"));
    if (!tree)
        return 0;
    const char *digits = tree->text + strspn(tree->text, " ");
    char *end;
    unsigned long long value = strtoull(digits, &end, 10);
    if (end == digits || end[strspn(end, " ")] || value > UINT32_MAX)
        return fail(reading->fault, -EINVAL,
                    "%s, line %u: in '%s', a Steam id must be a whole number, and is '%s'",
                    reading->path, tree->line, reading->title, tree->text);
    *id = value;
    return 0;
}

static int take_ids(const struct reading *reading, const struct yaml_tree *game,
                    struct manifest_entry *entry)
{
    const struct yaml_tree *steam, *ids, *flatpak, *others;
    TRY(get_field(reading, game, "steam", YAML_MAP, &steam));
    TRY(take_steam_id(reading, yaml_tree_get(steam, "id"), &entry->steam_id));
    TRY(get_field(reading, game, "id", YAML_MAP, &ids));
    TRY(get_field(reading, ids, "flatpak", YAML_TEXT, &flatpak));
    TRY(get_field(reading, ids, "steamExtra", YAML_LIST, &others));
    if (flatpak && !strchr(flatpak->text, '/'))
        snprintf(entry->flatpak_id.text, sizeof entry->flatpak_id.text, "%s", flatpak->text);
    snprintf(entry->lutris_id.text, sizeof entry->lutris_id.text, "%s",
             yaml_tree_text(ids, "lutris"));
    entry->gog_id = strtoul(yaml_tree_text(yaml_tree_get(game, "gog"), "id"), NULL, 10);
    for (size_t i = 0; i < count_of(others); i++) {
        uint32_t id = 0;
        TRY(take_steam_id(reading, others->children[i], &id));
        TRY(ARRAY_ADD(&entry->other_steam_ids, &id));
    }
    return 0;
}

/* A file with no tags may be either saves or settings, and so counts as saves. */
static int read_tags(const struct reading *reading, const struct yaml_tree *file, bool *is_saves,
                     bool *is_settings)
{
    const struct yaml_tree *tags;
    TRY(get_field(reading, file, "tags", YAML_LIST, &tags));
    *is_saves = !count_of(tags);
    *is_settings = false;
    for (size_t i = 0; i < count_of(tags); i++) {
        const struct yaml_tree *tag = tags->children[i];
        assert(tag);
        TRY(expect(reading, tag, YAML_TEXT, "a tag"));
        *is_saves |= strcasecmp(tag->text, "save") == 0;
        *is_settings |= strcasecmp(tag->text, "config") == 0;
    }
    return 0;
}

static int read_conditions(const struct reading *reading, const struct yaml_tree *file,
                           struct conditions *when)
{
    const struct yaml_tree *list, *system;
    TRY(get_field(reading, file, "when", YAML_LIST, &list));
    bool is_always = !count_of(list);
    *when = (struct conditions){
        .is_on_linux = is_always, .is_on_windows = is_always, .is_of_others = is_always};
    for (size_t i = 0; i < count_of(list); i++) {
        TRY(expect(reading, list->children[i], YAML_MAP, "a condition"));
        TRY(get_field(reading, list->children[i], "os", YAML_TEXT, &system));
        bool is_of_ubisoft = strcasecmp(yaml_tree_text(list->children[i], "store"), "uplay") == 0;
        when->is_on_linux |= !system || strcasecmp(system->text, "linux") == 0;
        when->is_on_windows |= !system || strcasecmp(system->text, "windows") == 0;
        when->is_on_dos |= system && strcasecmp(system->text, "dos") == 0;
        when->is_of_ubisoft |= is_of_ubisoft;
        when->is_of_others |= !is_of_ubisoft;
    }
    return 0;
}

/* Puts one slash between names, and none at the end. Windows's backslashes count as slashes. */
static void tidy_slashes(char *pattern)
{
    size_t length = 0;
    for (const char *at = pattern; *at; at++) {
        bool is_slash = *at == '/' || *at == '\\';
        if (!is_slash)
            pattern[length++] = *at;
        else if (!length || pattern[length - 1] != '/')
            pattern[length++] = '/';
    }
    if (length > 1 && pattern[length - 1] == '/')
        length--;
    pattern[length] = '\0';
}

int manifest_add_path(struct texts *patterns, const char *path)
{
    char pattern[PATH_MAX];
    if (snprintf(pattern, sizeof pattern, "%s%s", path[0] == '.' ? "<base>/" : "", path) >=
        PATH_MAX)
        return 0;
    tidy_slashes(pattern);
    return texts_include(patterns, pattern) < 0 ? -ENOMEM : 0;
}

static int take_path(const char *path, bool is_saves, const struct conditions *when,
                     struct manifest_entry *entry)
{
    if (!is_saves)
        return manifest_add_path(&entry->settings, path);
    TRY(manifest_add_path(&entry->patterns, path));
    if (!when->is_on_linux || has_prefix(path, "<home>/AppData"))
        TRY(manifest_add_path(&entry->not_on_linux, path));
    return when->is_on_windows ? 0 : manifest_add_path(&entry->not_on_windows, path);
}

static int take_patterns(const struct reading *reading, const struct yaml_tree *game,
                         struct manifest_entry *entry)
{
    const struct yaml_tree *files;
    TRY(get_field(reading, game, "files", YAML_MAP, &files));
    for (size_t i = 0; i < count_of(files); i += 2) {
        const char *path = files->children[i]->text;
        const struct yaml_tree *file = files->children[i + 1];
        bool is_saves, is_settings;
        struct conditions when;
        TRY(expect(reading, file, YAML_MAP, "what follows a path"));
        TRY(read_tags(reading, file, &is_saves, &is_settings));
        TRY(read_conditions(reading, file, &when));
        bool may_be_here = when.is_on_linux || when.is_on_windows || when.is_on_dos;
        if (!may_be_here || (!is_saves && !is_settings))
            continue;
        bool is_in_launcher = when.is_of_ubisoft && has_prefix(path, "<root>/");
        if (is_in_launcher) {
            char moved[PATH_MAX];
            snprintf(moved, sizeof moved, UBISOFT_ROOT "%s", path + strlen("<root>"));
            TRY(take_path(moved, is_saves, &when, entry));
        }
        if (!is_in_launcher || when.is_of_others)
            TRY(take_path(path, is_saves, &when, entry));
    }
    return 0;
}

static int take_directories(const struct reading *reading, const struct yaml_tree *game,
                            struct texts *directories)
{
    const struct yaml_tree *listed;
    TRY(get_field(reading, game, "installDir", YAML_MAP, &listed));
    for (size_t i = 0; i < count_of(listed); i += 2)
        TRY(texts_add(directories, listed->children[i]->text));
    return 0;
}

static int take_entry(void *context, const char *title, const struct yaml_tree *game,
                      struct fault *fault)
{
    struct reading *reading = context;
    AUTO(manifest_entry_free) struct manifest_entry entry = {0};
    snprintf(entry.title.text, sizeof entry.title.text, "%s", title);
    reading->title = title;
    reading->fault = fault;
    reading->entries++;
    TRY(expect(reading, game, YAML_MAP, "what follows the title"));
    if (yaml_tree_get(game, "alias"))
        return 0;
    TRY(take_ids(reading, game, &entry));
    TRY(take_patterns(reading, game, &entry));
    TRY(take_directories(reading, game, &entry.directories));
    return reading->visit(reading->context, &entry);
}

int manifest_read(const char *path, manifest_visitor *visit, void *context, struct fault *fault)
{
    AUTO_FREE char *text = NULL;
    struct reading reading = {.path = path, .visit = visit, .context = context};
    TRY(text_file_read(path, MANIFEST_SIZE_MAX, &text, fault));
    TRY(yaml_tree_read(path, text, take_entry, &reading, fault));
    if (!reading.entries)
        return fail(fault, -EINVAL, "%s, line 1: the manifest is empty; get one from %s", path,
                    MANIFEST_ADDRESS);
    return 0;
}

bool manifest_entry_has_steam_id(const struct manifest_entry *entry, uint32_t id)
{
    for (size_t i = 0; id && i < entry->other_steam_ids.count; i++)
        if (entry->other_steam_ids.items[i] == id)
            return true;
    return id && entry->steam_id == id;
}

static int include_all(struct texts *texts, const struct texts *more)
{
    for (size_t i = 0; i < more->count; i++)
        TRY(texts_include(texts, more->items[i]));
    return 0;
}

int manifest_entry_extend(struct manifest_entry *entry, const struct manifest_entry *other)
{
    if (!entry->steam_id)
        entry->steam_id = other->steam_id;
    if (!entry->gog_id)
        entry->gog_id = other->gog_id;
    if (!entry->flatpak_id.text[0])
        entry->flatpak_id = other->flatpak_id;
    if (!entry->lutris_id.text[0])
        entry->lutris_id = other->lutris_id;
    for (size_t i = 0; i < other->other_steam_ids.count; i++)
        TRY(ARRAY_ADD(&entry->other_steam_ids, &other->other_steam_ids.items[i]));
    TRY(include_all(&entry->patterns, &other->patterns));
    TRY(include_all(&entry->settings, &other->settings));
    TRY(include_all(&entry->not_on_linux, &other->not_on_linux));
    TRY(include_all(&entry->not_on_windows, &other->not_on_windows));
    TRY(include_all(&entry->prefixes, &other->prefixes));
    return include_all(&entry->directories, &other->directories);
}

int manifest_own_path(char path[PATH_MAX], struct fault *fault)
{
    return default_path("manifest.yaml", path, fault);
}

int ludusavi_directories(struct texts *directories)
{
    struct user_directories user;
    user_directories_find(&user);
    const char *const places[][2] = {
        {user.config, "ludusavi"},
        {user.home, ".config/ludusavi"},
        {user.home, ".var/app/com.github.mtkennerly.ludusavi/config/ludusavi"}};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        char path[PATH_MAX];
        if (places[i][0][0] && path_join(path, places[i][0], places[i][1]) == 0)
            TRY(texts_include(directories, path));
    }
    return 0;
}

bool manifest_find(char path[PATH_MAX])
{
    AUTO_TEXTS struct texts directories = {0};
    struct stat newest, status;
    bool is_found = manifest_own_path(path, NULL) == 0 && stat(path, &newest) == 0;
    ludusavi_directories(&directories);
    for (size_t i = 0; i < directories.count; i++) {
        char copy[PATH_MAX];
        if (path_join(copy, directories.items[i], "manifest.yaml") < 0 || stat(copy, &status) < 0 ||
            (is_found && status.st_mtime <= newest.st_mtime))
            continue;
        memcpy(path, copy, PATH_MAX);
        newest = status;
        is_found = true;
    }
    return is_found;
}
