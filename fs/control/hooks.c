/* Where hooks are kept: each in a file that is named by its id, and holds the store's path, a NUL
 * and the command. */
#include "fs/control/hooks.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>

#include "fs/system/paths.h"
#include "fs/system/plain_files.h"

#define HOOKS_DIRECTORY "commands"
#define ID_LENGTH 32

static struct name own_id(struct store *store, const char *save, const char *setting)
{
    AUTO_BYTES struct bytes value = {0};
    struct name id = {""};
    if (property_get(store, save, setting, &value) == 0 && value.size)
        memcpy(id.text, value.data, least(value.size, NAME_MAX));
    return id;
}

static int path_of(const char *id, char path[PATH_MAX], struct fault *fault)
{
    char directory[PATH_MAX];
    if (strlen(id) != ID_LENGTH || id[strspn(id, "0123456789abcdef")])
        return -ENOENT;
    TRY(default_path(HOOKS_DIRECTORY, directory, fault));
    return path_join(path, directory, id);
}

/* Under sudo, HOME can be another user's, who must not choose what root runs. */
static bool is_mine_alone(const struct stat *status)
{
    return status->st_uid == geteuid() && !(status->st_mode & (S_IWGRP | S_IWOTH));
}

static bool read_command(const char *id, struct hook *hook)
{
    char contents[PATH_MAX + HOOK_SIZE_MAX + 1] = "";
    struct stat status;
    if (path_of(id, hook->path, NULL) < 0)
        return false;
    AUTO_CLOSE int file = open(hook->path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (file < 0 || fstat(file, &status) < 0 || !is_mine_alone(&status) ||
        read(file, contents, sizeof contents - 1) < 0 || strcmp(contents, hook->store) != 0)
        return false;
    snprintf(hook->command, sizeof hook->command, "%.*s", HOOK_SIZE_MAX,
             contents + strlen(contents) + 1);
    return true;
}

void hook_find(const struct operation_context *context, const char *save, const char *setting,
               struct hook *hook)
{
    *hook = (struct hook){.setting = setting};
    struct name id = own_id(context->store, save, setting);
    if (!id.text[0])
        id = own_id(context->store, NULL, setting);
    if (!id.text[0] || strcmp(id.text, NO_COMMAND) == 0)
        return;
    uint64_t seconds = setting_get(context->store, save, SETTING_HOOK_TIMEOUT);
    hook->time_limit = seconds < NEVER / 2 / SECOND ? (int64_t)seconds * SECOND : NEVER;
    snprintf(hook->store, sizeof hook->store, "%s", context->store_path);
    hook->state = read_command(id.text, hook) ? HOOK_READY : HOOK_FOREIGN;
}

static int write_file(const char *path, const char *store, const char *command)
{
    size_t start = strlen(store) + 1;
    AUTO_CLOSE int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0)
        return -errno;
    TRY(plain_write(file, (struct view){(const uint8_t *)store, start}, 0));
    TRY(plain_write(file, view_of_string(command), start));
    return fsync(file) < 0 ? -errno : 0;
}

static int keep_command(const char *store, const char *command, struct name *id,
                        struct fault *fault)
{
    char directory[PATH_MAX], path[PATH_MAX];
    uint64_t random[2];
    if (getrandom(random, sizeof random, 0) < 0)
        return -errno;
    snprintf(id->text, sizeof id->text, "%016" PRIx64 "%016" PRIx64, random[0], random[1]);
    TRY(default_path(HOOKS_DIRECTORY, directory, fault));
    TRY(make_directories(directory, fault));
    TRY(path_of(id->text, path, fault));
    int error = write_file(path, store, command);
    if (!error)
        error = plain_sync_directory(AT_FDCWD, directory);
    if (!error)
        return 0;
    unlink(path);
    return fail(fault, error, "cannot keep the command in %s: %s", directory, strerror(-error));
}

/* A command may hold a password, so its file goes with it. But a renaming gives two saves one id,
 * and a copy of the store has the ids of the original. */
static void delete_if_unused(const struct operation_context *context, const char *setting,
                             const struct name *id)
{
    AUTO_ARRAY struct save_infos saves = {0};
    struct hook hook = {0};
    snprintf(hook.store, sizeof hook.store, "%s", context->store_path);
    if (!read_command(id->text, &hook) || saves_list(context->store, &saves, NULL) < 0)
        return;
    for (size_t i = 0; i < saves.count; i++)
        if (strcmp(own_id(context->store, saves.items[i].name.text, setting).text, id->text) == 0)
            return;
    char state[PATH_MAX + sizeof HOOK_STATE_SUFFIX];
    snprintf(state, sizeof state, "%s" HOOK_STATE_SUFFIX, hook.path);
    unlink(state);
    unlink(hook.path);
}

static bool is_already(const struct operation_context *context, const struct name *id,
                       const char *command)
{
    struct hook hook = {0};
    snprintf(hook.store, sizeof hook.store, "%s", context->store_path);
    return command && read_command(id->text, &hook) && strcmp(hook.command, command) == 0;
}

int hook_set(const struct operation_context *context, const char *save, const char *setting,
             const char *command, struct fault *fault)
{
    struct name old = own_id(context->store, save, setting);
    struct name id = {""};
    TRY(store_require_writable(context->store, fault));
    /* A script may set it at every start, and on-problem must not forget what it was told. */
    if (is_already(context, &old, command))
        return 0;
    if (command && command[0])
        TRY(keep_command(context->store_path, command, &id, fault));
    else if (command && save)
        id = (struct name){NO_COMMAND};
    TRY(property_set(context->store, save, setting, view_of_string(id.text), fault));
    delete_if_unused(context, setting, &old);
    return 0;
}
