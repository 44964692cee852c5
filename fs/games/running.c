#include "fs/games/running.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "fs/games/steam.h"
#include "fs/system/processes.h"

void running_free(struct running *running)
{
    id_set_free(&running->steam_ids);
    texts_free(&running->programs);
    texts_free(&running->open_files);
}

/* Adds the strings of a file in which each ends in a NUL. A process that has gone has none. */
static int read_strings(const char *process, const char *name, struct texts *strings)
{
    char path[PATH_MAX];
    TRY(path_join(path, process, name));
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    AUTO_FREE char *string = NULL;
    size_t capacity = 0;
    int error = 0;
    while (!error && getdelim(&string, &capacity, '\0', file) > 0)
        error = texts_add(strings, string);
    fclose(file);
    return error;
}

/* Steam sets these variables for a game, and runs it under "reaper SteamLaunch AppId=N --". */
static int add_steam_ids(const struct texts *strings, struct running *running)
{
    static const char *const keys[] = {
        "SteamAppId=", "SteamGameId=", "STEAM_COMPAT_APP_ID=", "AppId="};
    for (size_t i = 0; i < strings->count; i++) {
        for (size_t key = 0; key < COUNT_OF(keys); key++) {
            const char *string = strings->items[i];
            uint32_t id =
                has_prefix(string, keys[key]) ? steam_id_parse(string + strlen(keys[key])) : 0;
            if (id)
                TRY(id_set_add(&running->steam_ids, id));
        }
    }
    return 0;
}

static int add_target(const char *directory, const char *link, struct texts *paths)
{
    char path[PATH_MAX], target[PATH_MAX] = "";
    TRY(path_join(path, directory, link));
    bool is_file = readlink(path, target, sizeof target - 1) > 0 && target[0] == '/';
    return is_file && !has_prefix(target, "/dev/pts/") ? texts_add(paths, target) : 0;
}

static bool is_own(pid_t pid, const struct texts *environment)
{
    for (size_t i = 0; i < environment->count; i++)
        if (has_prefix(environment->items[i], SYNC_VARIABLES))
            return true;
    /* After an upgrade the daemon runs from another file. */
    return strcmp(process_name(pid).text, "tractfs") == 0 || process_runs_own_program(pid);
}

static int add_process(pid_t pid, struct running *running)
{
    AUTO_TEXTS struct texts environment = {0}, words = {0}, descriptors = {0};
    char process[PROC_PATH_SIZE], directory[PATH_MAX];
    struct stat status;
    snprintf(process, sizeof process, "/proc/%d", (int)pid);
    if (stat(process, &status) < 0 || status.st_uid != geteuid())
        return 0;
    TRY(read_strings(process, "environ", &environment));
    if (is_own(pid, &environment))
        return 0;
    TRY(read_strings(process, "cmdline", &words));
    TRY(add_steam_ids(&environment, running));
    TRY(add_steam_ids(&words, running));
    TRY(add_target(process, "exe", &running->programs));
    /* A script or a .exe comes after its interpreter. */
    for (size_t i = 0; i < least(words.count, 2); i++)
        TRY(texts_add(&running->programs, words.items[i]));
    TRY(path_join(directory, process, "fd"));
    texts_add_names(&descriptors, directory);
    for (size_t i = 0; i < descriptors.count; i++)
        TRY(add_target(directory, descriptors.items[i], &running->open_files));
    return 0;
}

int running_find(struct running *running)
{
    AUTO_ARRAY struct process_ids ids = {0};
    int is_listed = process_ids_list(&ids);
    TRY(is_listed);
    if (!is_listed)
        return -ENOENT;
    for (size_t i = 0; i < ids.count; i++)
        TRY(add_process(ids.items[i], running));
    return 0;
}

bool steam_game_is_running(uint32_t id)
{
    AUTO(running_free) struct running running = {0};
    return id && running_find(&running) == 0 && id_set_has(&running.steam_ids, id);
}
