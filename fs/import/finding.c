/* From a path to backups. A directory is one backup, or a folder of several if most of what it
 * holds are archives and directories that are named like backups. */
#include <stdio.h>
#include <string.h>

#include "fs/import/backups.h"

/* Of folders of folders of backups, as in daily/2024/03. */
#define NESTING_MAX 4

struct finder {
    struct backups *backups;
    const struct destination *destination;
    time_t now;
    struct fault *fault;
};

static bool is_directory(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static bool is_named_like_archive(const char *name)
{
    return name[archive_stem_length(name)] != '\0';
}

static bool has_date(const struct finder *finder, const char *name)
{
    return name_date_find(name, finder->now, &(struct showings){0}) != NAME_HAS_NO_DATE;
}

/* As rsnapshot's "daily.0" is, and "world.bak". */
static bool is_named_like_backup(const struct finder *finder, const char *name)
{
    static const char *const words[] = {"backup", ".bak",   "snapshot", "hourly",
                                        "daily",  "weekly", "monthly"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcasestr(name, words[i]) && (words[i][0] == '.' || strpbrk(name, "0123456789")))
            return true;
    return has_date(finder, name);
}

/* What backup tools and admins leave beside their backups. */
static bool is_remark(const char *name)
{
    static const char *const endings[] = {".txt", ".md",  ".log", ".json", ".sha1", ".sha256",
                                          ".md5", ".sig", ".asc", ".sh",   ".part", ".tmp"};
    const char *ending = strrchr(name, '.');
    for (size_t i = 0; ending && i < COUNT_OF(endings); i++)
        if (strcasecmp(ending, endings[i]) == 0)
            return true;
    return name[0] == '.' || strcmp(name, "lost+found") == 0 || strcmp(name, "__MACOSX") == 0 ||
           has_prefix(name, "README") || strstr(name, "SUMS");
}

static int list_sorted(const struct finder *finder, const char *directory, struct texts *names)
{
    int error = access(directory, R_OK | X_OK) < 0 ? -errno : texts_add_names(names, directory);
    if (error < 0)
        return fail(finder->fault, error, "cannot read %s: %s", directory, strerror(-error));
    texts_sort(names);
    return 0;
}

/* Returns whether the directory is a folder of backups. */
static int holds_backups(const struct finder *finder, const char *directory, unsigned nesting)
{
    const struct destination *destination = finder->destination;
    AUTO_TEXTS struct texts names = {0};
    size_t backups = 0, others = 0, familiar = 0;
    if (nesting == NESTING_MAX || list_sorted(finder, directory, &names) < 0)
        return 0;
    for (size_t i = 0; i < names.count; i++)
        if (name_marks_world(names.items[i]))
            return 0;
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        char path[PATH_MAX];
        TRY(path_join(path, directory, name));
        int is_backup = 0;
        if (destination_has_name(destination, name))
            familiar++;
        else if (is_directory(path))
            is_backup =
                is_named_like_backup(finder, name) ? 1 : holds_backups(finder, path, nesting + 1);
        else if (is_named_like_archive(name))
            is_backup = !destination->has_archives || has_date(finder, name);
        TRY(is_backup);
        backups += is_backup;
        others += !is_backup && !is_remark(name);
    }
    /* A directory with a date of its own is more likely a backup that has some archives in it. */
    return backups > familiar && others <= (has_date(finder, basename(directory)) ? 0 : backups);
}

/* With `is_alone`, one whose own name has no date takes that of its folder. */
static int add_one(const struct finder *finder, const char *path, bool is_alone)
{
    struct backup *backup;
    char whole[PATH_MAX];
    TRY(backups_add(finder->backups, path, &backup, finder->fault));
    TRY(backup_add_part(backup, path, true, NULL));
    /* A name such as "latest" may be a link to one with a date, and "." has none at all. */
    if (!realpath(path, whole) || has_date(finder, basename(path)))
        TRY(path_join(whole, "", path));
    const char *name = basename(whole);
    snprintf(backup->name.text, sizeof backup->name.text, "%.*s", (int)archive_stem_length(name),
             name);
    backup->dating = name_date_find(backup->name.text, finder->now, &backup->date);
    if (backup->dating == NAME_HAS_NO_DATE && is_alone && path_ascend(whole)) {
        backup->dating = name_date_find(basename(whole), finder->now, &backup->date);
        if (backup->dating == NAME_HAS_DATE)
            snprintf(backup->name.text, sizeof backup->name.text, "%.255s", basename(whole));
    }
    return 0;
}

static int add_directory(const struct finder *finder, const char *directory, bool is_alone,
                         unsigned nesting);

static int add_folder_of_backups(const struct finder *finder, const char *directory,
                                 const struct texts *names, unsigned nesting)
{
    AUTO_TEXTS struct texts paths = {0};
    for (size_t i = 0; i < names->count; i++) {
        const char *name = names->items[i];
        char path[PATH_MAX];
        TRY(path_join(path, directory, name));
        if (is_remark(name) && (name[0] == '.' || !is_named_like_archive(name)))
            continue;
        bool is_backup =
            is_directory(path) || is_named_like_archive(name) || has_date(finder, name);
        TRY(texts_add(is_backup ? &paths : &finder->backups->passed_over, path));
    }
    for (size_t i = 0; i < paths.count; i++)
        TRY(is_directory(paths.items[i])
                ? add_directory(finder, paths.items[i], paths.count == 1, nesting + 1)
                : add_one(finder, paths.items[i], paths.count == 1));
    return 0;
}

static int add_directory(const struct finder *finder, const char *directory, bool is_alone,
                         unsigned nesting)
{
    AUTO_TEXTS struct texts names = {0}, games = {0};
    if (is_ludusavi_game(directory))
        return ludusavi_add_game(finder->backups, directory, NULL, finder->fault);
    TRY(list_sorted(finder, directory, &names));
    for (size_t i = 0; i < names.count; i++) {
        char path[PATH_MAX];
        TRY(path_join(path, directory, names.items[i]));
        if (is_ludusavi_game(path))
            TRY(texts_add(&games, path));
    }
    if (games.count)
        return ludusavi_add_one_of(finder->backups, &games, finder->destination, finder->fault);
    int is_folder = holds_backups(finder, directory, nesting);
    TRY(is_folder);
    return is_folder ? add_folder_of_backups(finder, directory, &names, nesting)
                     : add_one(finder, directory, is_alone);
}

/* Whether the name says only what it is a backup of, as in "2024-03-01/world.zip". */
static bool is_named_like_save(const char *name, const struct destination *destination)
{
    struct name stem;
    snprintf(stem.text, sizeof stem.text, "%.*s", (int)archive_stem_length(name), name);
    return strcasecmp(stem.text, destination->save.text) == 0 ||
           strcasecmp(stem.text, "world") == 0;
}

int backups_find(struct backups *backups, const char *given, const struct destination *destination,
                 struct fault *fault)
{
    struct finder finder = {backups, destination, time(NULL), fault};
    char path[PATH_MAX], parent[PATH_MAX];
    struct stat status;
    if (stat(given, &status) < 0 || !realpath(given, parent)) {
        int error = -errno;
        return fail(fault, error, "cannot import %s: %s", given, strerror(-error));
    }
    if (!S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode))
        return fail(fault, -EINVAL, "%s is neither a directory nor a file; a backup is read twice",
                    given);
    TRY(path_join(path, "", given));
    for (size_t length = strlen(path); length > 1 && path[length - 1] == '/'; length--)
        path[length - 1] = '\0';
    /* One of Ludusavi's backups means nothing without the list beside it. */
    const char *name = basename(path);
    if (path_ascend(parent) && is_ludusavi_game(parent)) {
        const char *only = has_prefix(name, "drive-") ? "." : NULL;
        return ludusavi_add_game(backups, parent, has_prefix(name, "backup-") ? name : only, fault);
    }
    bool is_alone = is_named_like_save(name, destination);
    return S_ISDIR(status.st_mode) ? add_directory(&finder, path, is_alone, 0)
                                   : add_one(&finder, path, is_alone);
}
