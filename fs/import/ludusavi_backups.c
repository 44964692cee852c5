/* Ludusavi's backups. A game's folder has mapping.yaml, which lists each full backup with its
 * files, and under it the differential ones, each with what differs from that full one. A backup is
 * a zip or a folder beside the list, or with the name "." the game's folder itself. In it a file
 * lies at its absolute path, below a folder for its drive. */
#include <stdio.h>
#include <string.h>

#include "fs/games/names.h"
#include "fs/games/text_file.h"
#include "fs/games/yaml_tree.h"
#include "fs/import/backups.h"
#include "fs/system/plain_tree.h"
#include "fs/text/letter_case.h"

#define MAPPING_NAME "mapping.yaml"
#define MAPPING_SIZE_MAX (256 * MIB)

struct mapping {
    const char *directory, *only;
    struct name title;
    struct texts drive_folders, drives; /* in pairs */
    struct backups *backups;
    bool lists_backups;
};

static void mapping_free(struct mapping *mapping)
{
    texts_free(&mapping->drive_folders);
    texts_free(&mapping->drives);
}

static bool is_plain_name(const char *name)
{
    return name[0] && !strchr(name, '/') && strcmp(name, "..") != 0;
}

static size_t count_of(const struct yaml_tree *tree, enum yaml_kind kind)
{
    return tree && tree->kind == kind ? tree->count : 0;
}

/* Ludusavi writes the drives before the backups, but nothing promises that. */
static int read_heading(void *context, const char *key, const struct yaml_tree *value,
                        struct fault *fault)
{
    (void)fault;
    struct mapping *mapping = context;
    if (strcmp(key, "name") == 0 && value->kind == YAML_TEXT)
        snprintf(mapping->title.text, sizeof mapping->title.text, "%s", value->text);
    for (size_t i = 0; strcmp(key, "drives") == 0 && i + 1 < count_of(value, YAML_MAP); i += 2) {
        TRY(texts_add(&mapping->drive_folders, value->children[i]->text));
        TRY(texts_add(&mapping->drives, yaml_tree_text(value, value->children[i]->text)));
    }
    return 0;
}

/* A drive is "" on Linux, and on Windows such as "C:" or "\\server\share". */
static int add_stored_path(const struct mapping *mapping, const char *original, struct texts *paths,
                           struct fault *fault)
{
    for (size_t i = 0; i < mapping->drives.count; i++) {
        const char *drive = mapping->drives.items[i];
        char path[PATH_MAX];
        if (!has_prefix(original, drive) || !strspn(original + strlen(drive), "/\\"))
            continue;
        TRY(path_join(path, mapping->drive_folders.items[i], original + strlen(drive) + 1));
        for (char *slash = path; drive[0] && (slash = strchr(slash, '\\'));)
            *slash = '/';
        return texts_add(paths, path);
    }
    return fail(fault, -EINVAL, "%s/" MAPPING_NAME " names no drive for %s", mapping->directory,
                original);
}

/* Those of the backup's files that it holds itself, and that `later` neither changes nor removes.
 */
static int add_files(const struct mapping *mapping, const struct yaml_tree *listed,
                     const struct yaml_tree *later, struct backup *backup, struct fault *fault)
{
    const struct yaml_tree *files = yaml_tree_get(listed, "files");
    const struct yaml_tree *changes = yaml_tree_get(later, "files");
    const char *name = yaml_tree_text(listed, "name");
    AUTO_TEXTS struct texts wanted = {0};
    AUTO_IDS struct id_set changed = {0};
    char path[PATH_MAX];
    if (!is_plain_name(name))
        return fail(fault, -EINVAL, "%s/" MAPPING_NAME ":%u: '%s' is no name of a backup",
                    mapping->directory, listed->line, name);
    for (size_t i = 0; i < count_of(changes, YAML_MAP); i += 2)
        TRY(id_set_add(&changed, hash_short(view_of_string(changes->children[i]->text), 0)));
    for (size_t i = 0; i + 1 < count_of(files, YAML_MAP); i += 2) {
        const char *original = files->children[i]->text;
        if (files->children[i + 1]->kind != YAML_NOTHING &&
            !id_set_has(&changed, hash_short(view_of_string(original), 0)))
            TRY(add_stored_path(mapping, original, &wanted, fault));
    }
    TRY(path_join(path, mapping->directory, name));
    return wanted.count ? backup_add_part(backup, path, !later, &wanted) : 0;
}

/* `differential` may be NULL. */
static int add_backup(struct mapping *mapping, const struct yaml_tree *full,
                      const struct yaml_tree *differential, struct fault *fault)
{
    const struct yaml_tree *listed = differential ? differential : full;
    const char *name = yaml_tree_text(listed, "name");
    struct backup *backup;
    char path[PATH_MAX];
    if (mapping->only && strcmp(mapping->only, name) != 0)
        return 0;
    TRY(path_join(path, mapping->directory, strcmp(name, ".") == 0 ? "" : name));
    TRY(backups_add(mapping->backups, path, &backup, fault));
    /* Old releases wrote 1970, which is no date here, so the files' times count. */
    backup->dating = name_date_find(yaml_tree_text(listed, "when"), time(NULL), &backup->date);
    TRY(add_files(mapping, listed, NULL, backup, fault));
    if (differential)
        TRY(add_files(mapping, full, differential, backup, fault));
    /* It has only keys of the Windows registry. */
    if (!backup->part_count) {
        free(backup->path);
        mapping->backups->count--;
    }
    return 0;
}

static int read_backups(void *context, const char *key, const struct yaml_tree *value,
                        struct fault *fault)
{
    struct mapping *mapping = context;
    for (size_t i = 0; strcmp(key, "backups") == 0 && i < count_of(value, YAML_LIST); i++) {
        const struct yaml_tree *full = value->children[i];
        const struct yaml_tree *children = yaml_tree_get(full, "children");
        mapping->lists_backups |= yaml_tree_get(full, "files") != NULL;
        TRY(add_backup(mapping, full, NULL, fault));
        for (size_t j = 0; j < count_of(children, YAML_LIST); j++)
            TRY(add_backup(mapping, full, children->children[j], fault));
    }
    return 0;
}

static int read_mapping(struct mapping *mapping, yaml_entry_visitor *visit, struct fault *fault)
{
    char path[PATH_MAX];
    AUTO_FREE char *text = NULL;
    TRY(path_join(path, mapping->directory, MAPPING_NAME));
    TRY(text_file_read(path, MAPPING_SIZE_MAX, &text, fault));
    return yaml_tree_read(path, text, visit, mapping, fault);
}

/* A game of its own may have a file of that name too. */
bool is_ludusavi_game(const char *directory)
{
    char path[PATH_MAX];
    struct stat status;
    AUTO_TEXTS struct texts names = {0};
    if (path_join(path, directory, MAPPING_NAME) < 0 || stat(path, &status) < 0 ||
        !S_ISREG(status.st_mode))
        return false;
    texts_add_names(&names, directory);
    for (size_t i = 0; i < names.count; i++)
        if (has_prefix(names.items[i], "drive-") || has_prefix(names.items[i], "backup-") ||
            has_prefix(names.items[i], "registry."))
            return true;
    AUTO(mapping_free) struct mapping mapping = {.directory = directory};
    return read_mapping(&mapping, read_heading, NULL) == 0 && mapping.drives.count;
}

static int list_drive(const char *directory, const char *drive, struct texts *files)
{
    char path[PATH_MAX];
    TRY(is_plain_name(drive) ? path_join(path, directory, drive) : -EINVAL);
    AUTO_WALK FTS *walk = open_walk(path);
    for (const FTSENT *item; walk && (item = fts_read(walk));)
        if (item->fts_info == FTS_F)
            TRY(texts_add(files, item->fts_path + strlen(path) - strlen(drive)));
    return walk ? 0 : -ENOMEM;
}

int ludusavi_add_game(struct backups *backups, const char *directory, const char *only,
                      struct fault *fault)
{
    AUTO(mapping_free)
    struct mapping mapping = {.directory = directory, .only = only, .backups = backups};
    size_t before = backups->count;
    TRY(read_mapping(&mapping, read_heading, fault));
    TRY(read_mapping(&mapping, read_backups, fault));
    if (backups->count > before)
        return 0;
    /* The first releases kept one backup, and no list of its files. */
    AUTO_TEXTS struct texts wanted = {0};
    for (size_t i = 0; !mapping.lists_backups && i < mapping.drive_folders.count; i++)
        TRY(list_drive(directory, mapping.drive_folders.items[i], &wanted));
    if (!wanted.count)
        return fail(fault, -ENOENT, "%s/" MAPPING_NAME " lists no backup%s%s with files", directory,
                    only ? " " : "", only ? only : "");
    struct backup *backup;
    TRY(backups_add(backups, directory, &backup, fault));
    return backup_add_part(backup, directory, true, &wanted);
}

static bool has_title(const char *directory, const struct destination *destination)
{
    AUTO(mapping_free) struct mapping mapping = {.directory = directory};
    struct name as_name;
    if (read_mapping(&mapping, read_heading, NULL) < 0 || !mapping.title.text[0])
        snprintf(mapping.title.text, sizeof mapping.title.text, "%s", basename(directory));
    name_from_title(mapping.title.text, &as_name);
    return equal_in_any_case(mapping.title.text, destination->title.text) ||
           equal_in_any_case(mapping.title.text, destination->save.text) ||
           equal_in_any_case(as_name.text, destination->save.text);
}

static bool has_files_of(const char *directory, const struct destination *destination)
{
    AUTO(backups_free) struct backups backups = {0};
    if (ludusavi_add_game(&backups, directory, NULL, NULL) < 0)
        return false;
    const struct backup *newest = &backups.items[backups.count - 1];
    for (size_t part = 0; part < newest->part_count; part++)
        for (size_t i = 0; i < newest->parts[part].wanted.count; i++)
            if (destination_has_path(destination, newest->parts[part].wanted.items[i]))
                return true;
    return false;
}

int ludusavi_add_one_of(struct backups *backups, const struct texts *directories,
                        const struct destination *destination, struct fault *fault)
{
    static bool (*const tests[])(const char *, const struct destination *) = {has_title,
                                                                              has_files_of};
    AUTO_TEXTS struct texts matches = {0};
    for (size_t test = 0; test < COUNT_OF(tests) && !matches.count; test++)
        for (size_t i = 0; i < directories->count; i++)
            if (tests[test](directories->items[i], destination))
                TRY(texts_add(&matches, directories->items[i]));
    const struct texts *candidates = matches.count ? &matches : directories;
    if (candidates->count == 1)
        return ludusavi_add_game(backups, candidates->items[0], NULL, fault);
    return fail(fault, -ENOTUNIQ,
                "cannot tell which of Ludusavi's games is '%s'; give the folder of one: %s",
                destination->save.text, list_candidates(candidates).text);
}
