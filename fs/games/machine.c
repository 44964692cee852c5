#include "fs/games/machine.h"

#include <stdio.h>
#include <string.h>

static void install_free(struct install *install)
{
    free(install->directory);
    free(install->drive);
    free(install->sandbox);
}

void machine_free(struct machine *machine)
{
    for (size_t i = 0; i < machine->installs.count; i++)
        install_free(&machine->installs.items[i]);
    free(machine->installs.items);
    steam_free(&machine->steam);
    texts_free(&machine->drives);
    texts_free(&machine->homes);
    listings_free(&machine->listings);
    texts_free(&machine->problems);
}

bool machine_path(const struct machine *machine, const char *given, char path[PATH_MAX])
{
    if (!given)
        return false;
    bool is_in_home = given[0] == '~' && (given[1] == '/' || !given[1]);
    int length =
        snprintf(path, PATH_MAX, "%s%s", is_in_home ? machine->user.home : "", given + is_in_home);
    return length < PATH_MAX && path[0] == '/';
}

static bool find_drive_in(const char *directory, char drive[PATH_MAX])
{
    char real[PATH_MAX];
    AUTO_TEXTS struct texts names = {0};
    if (!realpath(directory, real))
        return false;
    texts_add_names(&names, real);
    for (size_t i = 0; i < names.count; i++)
        if (strcasecmp(names.items[i], "drive_c") == 0)
            return path_join(drive, real, names.items[i]) == 0;
    return false;
}

bool prefix_find_drive(const char *prefix, char drive[PATH_MAX])
{
    char inner[PATH_MAX];
    return (path_join(inner, prefix, "pfx") == 0 && find_drive_in(inner, drive)) ||
           find_drive_in(prefix, drive);
}

/* A Flatpak sees some of its own directory at paths in the home. */
static bool find_recorded(const struct machine *machine, const char *given, const char *sandbox,
                          char real[PATH_MAX])
{
    char path[PATH_MAX], boxed[PATH_MAX];
    if (!machine_path(machine, given, path))
        return false;
    if (realpath(path, real))
        return true;
    const char *in_home = path_below(path, machine->user.home);
    return sandbox && in_home && path_join(boxed, sandbox, in_home) == 0 && realpath(boxed, real);
}

static int copy_if(bool is_there, const char *path, char **copy)
{
    *copy = is_there ? strdup(path) : NULL;
    return is_there && !*copy ? -ENOMEM : 0;
}

int machine_add_install(struct machine *machine, const struct install_record *record)
{
    char directory[PATH_MAX], prefix[PATH_MAX], drive[PATH_MAX];
    bool has_directory = find_recorded(machine, record->directory, record->sandbox, directory);
    bool has_drive = find_recorded(machine, record->prefix, record->sandbox, prefix) &&
                     prefix_find_drive(prefix, drive);
    /* Wine makes the prefix when the game first runs. */
    if (!has_drive && has_directory && machine_path(machine, record->prefix, prefix))
        has_drive = path_join(drive, prefix, "drive_c") == 0;
    if (!has_directory && !has_drive)
        return 0;
    AUTO(install_free)
    struct install install = {
        .gog_id = record->gog_id, .steam_id = record->steam_id, .is_leftover = record->is_leftover};
    title_keys_of(record->title ? record->title : "", &install.title);
    snprintf(install.lutris_id.text, sizeof install.lutris_id.text, "%s",
             record->lutris_id ? record->lutris_id : "");
    TRY(copy_if(has_directory, directory, &install.directory));
    TRY(copy_if(has_drive, drive, &install.drive));
    TRY(copy_if(record->sandbox, record->sandbox, &install.sandbox));
    TRY(ARRAY_ADD(&machine->installs, &install));
    install = (struct install){0};
    return 0;
}

static int add_children(struct machine *machine, const char *directory, const char *prefix)
{
    AUTO_TEXTS struct texts paths = {0};
    TRY(listings_expand(&machine->listings, directory, "[!.]*", &paths));
    for (size_t i = 0; i < paths.count; i++) {
        struct install_record record = {
            .title = basename(paths.items[i]), .directory = paths.items[i], .prefix = prefix};
        TRY(machine_add_install(machine, &record));
    }
    return 0;
}

int machine_add_folder(struct machine *machine, const char *directory)
{
    return add_children(machine, directory, NULL);
}

int machine_add_named_prefixes(struct machine *machine, const char *directory)
{
    AUTO_TEXTS struct texts paths = {0};
    TRY(listings_expand(&machine->listings, directory, "*", &paths));
    for (size_t i = 0; i < paths.count; i++) {
        struct install_record record = {
            .title = basename(paths.items[i]), .prefix = paths.items[i], .is_leftover = true};
        TRY(machine_add_install(machine, &record));
    }
    return 0;
}

int machine_add_drive(struct machine *machine, const char *drive)
{
    static const char *const folders[] = {"Program Files",
                                          "Program Files (x86)",
                                          "GOG Games",
                                          "Games",
                                          "",
                                          "Program Files/Epic Games",
                                          "Program Files/EA Games",
                                          "Program Files (x86)/GOG Galaxy/Games",
                                          "Program Files (x86)/Steam/steamapps/common"};
    char prefix[PATH_MAX], folder[PATH_MAX];
    if (texts_have(&machine->drives, drive))
        return 0;
    TRY(texts_add(&machine->drives, drive));
    snprintf(prefix, sizeof prefix, "%s", drive);
    path_ascend(prefix);
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (path_join(folder, drive, folders[i]) == 0)
            TRY(add_children(machine, folder, prefix));
    return 0;
}

int machine_add_prefix(struct machine *machine, const char *prefix)
{
    char drive[PATH_MAX];
    return prefix_find_drive(prefix, drive) ? machine_add_drive(machine, drive) : 0;
}

int machine_note_problem(struct machine *machine, int error, const struct fault *fault)
{
    if (!error || error == -ENOENT || error == -ENOTDIR)
        return 0;
    return error == -ENOMEM ? error : texts_include(&machine->problems, fault->text);
}
