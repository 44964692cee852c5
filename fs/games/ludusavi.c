#include "fs/games/ludusavi.h"

#include <stdio.h>
#include <string.h>

#include "fs/games/launchers.h"
#include "fs/games/text_file.h"
#include "fs/games/yaml_tree.h"

#define CONFIG_SIZE_MAX (16 * MIB)

struct adding {
    struct machine *machine;
    struct additions *additions;
    const char *directory; /* of the game that the manifest in hand came with; or NULL */
};

void additions_free(struct additions *additions)
{
    for (size_t i = 0; i < additions->count; i++)
        manifest_entry_free(&additions->items[i].entry);
    free(additions->items);
}

/* Takes the entry over. */
static int add(struct additions *additions, struct manifest_entry *entry, bool replaces)
{
    struct addition addition = {.entry = *entry, .replaces = replaces};
    TRY(ARRAY_ADD(additions, &addition));
    *entry = (struct manifest_entry){0};
    return 0;
}

static int add_entry(void *context, struct manifest_entry *entry)
{
    const struct adding *adding = context;
    if (adding->directory) {
        struct install_record record = {.title = entry->title.text, .directory = adding->directory};
        TRY(machine_add_install(adding->machine, &record));
    }
    return add(adding->additions, entry, false);
}

static int add_manifest(struct adding *adding, const char *path)
{
    struct fault fault;
    int error = manifest_read(path, add_entry, adding, &fault);
    return machine_note_problem(adding->machine, error, &fault);
}

static size_t count_items(const struct yaml_tree *list)
{
    return list && list->kind == YAML_LIST ? list->count : 0;
}

static int add_texts(const struct yaml_tree *game, const char *key, struct texts *texts)
{
    const struct yaml_tree *list = yaml_tree_get(game, key);
    for (size_t i = 0; i < count_items(list); i++)
        if (list->children[i]->text[0])
            TRY(manifest_add_path(texts, list->children[i]->text));
    return 0;
}

static int add_custom_game(struct adding *adding, const struct yaml_tree *game)
{
    AUTO(manifest_entry_free) struct manifest_entry entry = {0};
    snprintf(entry.title.text, sizeof entry.title.text, "%s", yaml_tree_text(game, "name"));
    if (!entry.title.text[0] || yaml_tree_get(game, "alias") ||
        strcasecmp(yaml_tree_text(game, "ignore"), "true") == 0)
        return 0;
    TRY(add_texts(game, "files", &entry.patterns));
    TRY(add_texts(game, "installDir", &entry.directories));
    TRY(add_texts(game, "winePrefix", &entry.prefixes));
    return add(adding->additions, &entry,
               strcasecmp(yaml_tree_text(game, "integration"), "extend") != 0);
}

static int add_root_at(struct machine *machine, const char *store, const char *path)
{
    if (strcasecmp(store, "steam") == 0)
        return steam_add_root(&machine->steam, path);
    if (strcasecmp(store, "heroic") == 0)
        return heroic_read(machine, path, NULL);
    if (strcasecmp(store, "legendary") == 0)
        return legendary_read(machine, path);
    if (strcasecmp(store, "lutris") == 0)
        return lutris_read(machine, path, NULL);
    if (strcasecmp(store, "otherWine") == 0)
        return machine_add_prefix(machine, path);
    if (strcasecmp(store, "otherWindows") == 0)
        return machine_add_drive(machine, path);
    if (strcasecmp(store, "otherHome") == 0)
        return texts_include(&machine->homes, path);
    if (strcasecmp(store, "otherLinux") == 0)
        return listings_expand(&machine->listings, path, "home/*", &machine->homes);
    return machine_add_folder(machine, path);
}

/* Its path is a glob, in which <game> stands for a directory that is named after each game. */
static int add_root(struct machine *machine, const struct yaml_tree *root)
{
    char glob[PATH_MAX];
    AUTO_TEXTS struct texts paths = {0};
    const char *store = yaml_tree_text(root, "store");
    if (!machine_path(machine, yaml_tree_text(root, "path"), glob))
        return 0;
    char *named = strstr(glob, "/<game>");
    if (named)
        *named = '\0';
    TRY(listings_expand_glob(&machine->listings, glob, false, &paths));
    for (size_t i = 0; i < paths.count; i++) {
        if (!named)
            TRY(add_root_at(machine, store, paths.items[i]));
        else if (strcasecmp(store, "otherWine") == 0)
            TRY(machine_add_named_prefixes(machine, paths.items[i]));
        else
            TRY(machine_add_folder(machine, paths.items[i]));
    }
    return 0;
}

static int add_local_manifest(struct adding *adding, const struct yaml_tree *item)
{
    char path[PATH_MAX];
    bool is_on = strcasecmp(yaml_tree_text(item, "enable"), "false") != 0;
    return is_on && machine_path(adding->machine, yaml_tree_text(item, "path"), path)
               ? add_manifest(adding, path)
               : 0;
}

static int take_section(void *context, const char *key, const struct yaml_tree *value,
                        struct fault *fault)
{
    struct adding *adding = context;
    bool is_manifests = strcasecmp(key, "manifest") == 0;
    const struct yaml_tree *list = is_manifests ? yaml_tree_get(value, "secondary") : value;
    (void)fault;
    for (size_t i = 0; i < count_items(list); i++) {
        if (is_manifests)
            TRY(add_local_manifest(adding, list->children[i]));
        else if (strcasecmp(key, "roots") == 0)
            TRY(add_root(adding->machine, list->children[i]));
        else if (strcasecmp(key, "customGames") == 0)
            TRY(add_custom_game(adding, list->children[i]));
    }
    return 0;
}

static int read_config(struct adding *adding, const char *path)
{
    struct fault fault;
    AUTO_FREE char *text = NULL;
    int error = text_file_read(path, CONFIG_SIZE_MAX, &text, &fault);
    if (!error)
        error = yaml_tree_read(path, text, take_section, adding, &fault);
    return machine_note_problem(adding->machine, error, &fault);
}

int ludusavi_read_config(struct machine *machine, struct additions *additions)
{
    struct adding adding = {machine, additions, NULL};
    AUTO_TEXTS struct texts directories = {0};
    AUTO_TEXTS struct texts downloaded = {0};
    AUTO_TEXTS struct texts configs = {0};
    TRY(ludusavi_directories(&directories));
    for (size_t i = 0; i < directories.count; i++) {
        const char *directory = directories.items[i];
        TRY(listings_expand(&machine->listings, directory, "manifest-*.yaml", &downloaded));
        TRY(listings_expand(&machine->listings, directory, "config.yaml", &configs));
    }
    for (size_t i = 0; i < downloaded.count; i++)
        TRY(add_manifest(&adding, downloaded.items[i]));
    for (size_t i = 0; i < configs.count; i++)
        TRY(read_config(&adding, configs.items[i]));
    return 0;
}

int ludusavi_read_installed(struct machine *machine, struct additions *additions)
{
    /* Those that are added on the way have the same directories. */
    size_t count = machine->installs.count;
    for (size_t i = 0; i < count; i++) {
        char path[PATH_MAX];
        struct adding adding = {machine, additions, machine->installs.items[i].directory};
        if (adding.directory && path_join(path, adding.directory, ".ludusavi.yaml") == 0)
            TRY(add_manifest(&adding, path));
    }
    return 0;
}

struct merging {
    struct additions *additions;
    manifest_visitor *visit;
    void *context;
};

static int visit_merged(void *context, struct manifest_entry *entry)
{
    const struct merging *merging = context;
    for (size_t i = 0; i < merging->additions->count; i++) {
        struct addition *addition = &merging->additions->items[i];
        if (strcmp(addition->entry.title.text, entry->title.text) != 0)
            continue;
        if (addition->replaces) {
            texts_free(&entry->patterns);
            texts_free(&entry->settings);
        }
        TRY(manifest_entry_extend(entry, &addition->entry));
        addition->is_used = true;
    }
    return merging->visit(merging->context, entry);
}

int additions_read_with(struct additions *additions, const char *manifest, manifest_visitor *visit,
                        void *context, struct fault *fault)
{
    struct merging merging = {additions, visit, context};
    if (manifest)
        TRY(manifest_read(manifest, visit_merged, &merging, fault));
    for (size_t i = 0; i < additions->count; i++) {
        AUTO(manifest_entry_free)
        struct manifest_entry entry = {.title = additions->items[i].entry.title};
        if (!additions->items[i].is_used)
            TRY(visit_merged(&merging, &entry));
    }
    return 0;
}
