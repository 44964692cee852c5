#include "fs/cli/site.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "fs/cli/meter.h"
#include "fs/cli/terminal.h"
#include "fs/control/announcing.h"
#include "fs/control/store_access.h"
#include "fs/tracking/tracker.h"

static int open_directory(struct site *site, const char *directory, const struct mount_entry *mount,
                          struct fault *fault)
{
    site->channel.descriptor = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int error = site->channel.descriptor < 0 ? -errno : 0;
    site->read_only = mount->read_only;
    if (error == -ENOTCONN || error == -ECONNABORTED)
        return fail(
            fault, error,
            "the daemon of %s has died; clear the mount with 'tractfs unmount', and mount again",
            mount->directory);
    return error ? fail(fault, error, "cannot open %s: %s", directory, strerror(-error)) : 0;
}

static const char *below(const char *path, size_t length)
{
    const char *rest = path + length;
    return *rest == '/' ? rest + 1 : rest;
}

/* Of an absolute path's first `length` bytes, how many name the directory above. */
static size_t parent_length(const char *path, size_t length)
{
    const char *slash = memrchr(path, '/', length);
    return slash - path;
}

static void set_store(struct site *site, const char *store, const char *inner)
{
    snprintf(site->store_path, sizeof site->store_path, "%s", store);
    snprintf(site->path, sizeof site->path, "/%s", inner);
}

static int set_tracked_path(struct site *site, bool means_whole)
{
    char inner[PATH_MAX];
    TRY(path_join(inner, site->tracked_path.save.text, means_whole ? "" : site->tracked_path.path));
    return path_join(site->path, "/", inner);
}

static bool find_tracked(struct site *site)
{
    site->tracked = connection_find(site->real_path, &site->tracked_path) == 0 &&
                    default_path("store", site->store_path, NULL) == 0 &&
                    store_exists(site->store_path) &&
                    set_tracked_path(site, site->tracked_path.is_whole) == 0;
    if (!site->tracked)
        site->store_path[0] = '\0';
    return site->tracked;
}

/* An adopted directory leads to DATA/tractfs/mnt while DATA/tractfs/store is not mounted there. */
static bool find_unmounted(struct site *site)
{
    const char *path = site->real_path;
    char directory[PATH_MAX];
    char store[PATH_MAX];
    if (default_path("mnt", directory, NULL) == 0 && default_path("store", store, NULL) == 0 &&
        path_is_within(path, directory) && store_exists(store)) {
        set_store(site, store, below(path, strlen(directory)));
        return true;
    }
    /* The link may have been made under another XDG_DATA_HOME. */
    const char *mark = strstr(path, "/tractfs/mnt/");
    if (!mark)
        return false;
    snprintf(directory, sizeof directory, "%.*s/tractfs/store", (int)(mark - path), path);
    if (!realpath(directory, store) || !store_exists(store))
        return false;
    set_store(site, store, mark + strlen("/tractfs/mnt/"));
    return true;
}

int site_find(struct site *site, const char *given, struct fault *fault)
{
    const char *path = site->real_path;
    char directory[PATH_MAX];
    size_t existing;
    struct mount_entry mount;
    int error = path_resolve(given, site->real_path, &existing);
    if (error)
        return fail(fault, error, "cannot find %s: %s", given, strerror(-error));
    if (mount_table_find_holder(path, &mount) == 0) {
        existing = greatest(existing, strlen(mount.directory));
        snprintf(directory, sizeof directory, "%.*s", (int)existing, path);
        snprintf(site->store_path, sizeof site->store_path, "%s", mount.store);
        snprintf(site->path, sizeof site->path, "%s", below(path, existing));
        return open_directory(site, directory, &mount, fault);
    }
    for (size_t length = existing; length > 1; length = parent_length(path, length)) {
        snprintf(directory, sizeof directory, "%.*s", (int)length, path);
        if (store_exists(directory)) {
            set_store(site, directory, below(path, length));
            return 0;
        }
    }
    if (find_unmounted(site) || find_tracked(site))
        return 0;
    if (access(path, R_OK) < 0 && errno != ENOENT)
        return fail(fault, -EACCES, "cannot open %s: %s", given, strerror(errno));
    const char *cause = "does not exist, and is not in a tractfs mount or store";
    if (access(path, F_OK) == 0)
        cause = "is neither in a tractfs mount nor a tractfs store";
    return fail(fault, -ENOENT,
                "%s %s; mount the store first, give the path of the store, or protect plain files "
                "with 'tractfs track'",
                given, cause);
}

/* Even a command that only reads first brings a tracked save up to date. */
static bool may_be_tracked(const struct site *site)
{
    char path[PATH_MAX];
    AUTO_FREE char *save = strndup(site->path + 1, strcspn(site->path + 1, "/"));
    return save && save[0] && is_default_store(site->store_path) &&
           connection_file_path(save, "", path) == 0 && access(path, F_OK) == 0;
}

int site_open(struct site *site, enum site_use use, struct fault *fault)
{
    if (site->channel.descriptor >= 0 || site->store)
        return 0;
    struct mount_entry mount;
    if (use == SITE_READS && may_be_tracked(site))
        use = SITE_WRITES_IF_ALLOWED;
    bool read_only =
        use == SITE_READS || (use == SITE_WRITES_IF_ALLOWED && access(site->store_path, W_OK) < 0);
    int error =
        store_open_when_free(site->store_path, &(struct store_options){.read_only = read_only},
                             &site->store, &mount, &site->channel, fault);
    if (error == -EISCONN)
        return site->channel.is_socket ? 0 : open_directory(site, mount.directory, &mount, fault);
    TRY(error);
    error = tracker_new(site->store, site->store_path, &site->tracker);
    if (error)
        return fail(fault, error, "cannot find which saves are tracked: %s", strerror(-error));
    return 0;
}

/* A path that was given to `track` stands for its whole save. But a single file stands for itself
 * where one file can be meant. */
static bool means_the_file(const struct site *site, const json_t *request)
{
    const struct operation *operation = operation_find(request);
    if (!site->tracked_path.is_file || !operation)
        return false;
    if (operation->single_file == ITSELF || json_object_get(request, "version"))
        return true;
    return operation->single_file == ITSELF_OR_SAVE && !site->tracked_path.is_only_file;
}

static int add_path(struct site *site, json_t *request)
{
    if (json_object_get(request, "path"))
        return 0;
    if (site->tracked) {
        TRY(set_tracked_path(site, site->tracked_path.is_whole && !means_the_file(site, request)));
        json_object_set_new(request, "tracked", json_true());
    }
    request_set(request, "path", site->path);
    return 0;
}

void print_problems(const json_t *problems)
{
    json_for_each (problem, problems)
        complain("%s; %s", text_of(problem, "message"), text_of(problem, "remedy"));
}

/* If the store has any, even a path in the mount may name a tracked save. */
static bool has_tracked_saves(const struct site *site)
{
    AUTO_TEXTS struct texts saves = {0};
    if (site->tracked)
        return true;
    return is_default_store(site->store_path) && connections_list(&saves) == 0 && saves.count;
}

/* For a store that this process has opened. */
static struct operation_context own_context(const struct site *site)
{
    return (struct operation_context){.store = site->store,
                                      .store_path = site->store_path,
                                      .caller = {geteuid(), getegid(), getpid()},
                                      .tracker = site->tracker,
                                      .privileged = true};
}

int site_call(struct site *site, json_t *request, json_t **result, struct fault *fault)
{
    TRY(add_path(site, request));
    TRY(json_put(request, "has_tracked", json_boolean(has_tracked_saves(site))));
    if (json_object_get(request, "playing"))
        request_set(request, "store", site->store_path);
    struct progress *progress = operation_is_long(request) ? progress_begin() : NULL;
    int error = 0;
    if (site->store) {
        struct operation_context context = own_context(site);
        context.progress = progress;
        context.stream = site->stream;
        context.upload = site->channel.upload;
        error = operation_run(&context, request, result, fault);
    } else {
        error = control_call(site->channel, request, progress, site->stream, result, fault);
    }
    progress_end();
    if (!error) {
        print_problems(json_object_get(*result, "warnings"));
        json_object_del(*result, "warnings");
    }
    if (error == -EROFS && site->read_only)
        return fail(fault, error, "the store %s is mounted read-only; mount it again without -o ro",
                    site->store_path);
    return error;
}

int site_close(struct site *site, struct fault *fault)
{
    cleanup_close(&site->channel.descriptor);
    site->channel = (struct channel){.descriptor = -1};
    if (!site->store)
        return 0;
    AUTO_ANNOUNCEMENT struct announcement announcement = {0};
    struct operation_context context = own_context(site);
    struct fault failure;
    announcement_gather(&context, NULL, &announcement);
    tracker_free(TAKE(site->tracker));
    int error = store_close(TAKE(site->store), fault);
    if (announcement_make(&announcement, NULL, &failure) < 0)
        complain("%s", failure.text);
    return error;
}

void site_abandon(struct site *site)
{
    site_close(site, NULL);
}

int site_locate(struct site *site, char path[PATH_MAX], struct fault *fault)
{
    if (site->path[0] == '/')
        return path_join(path, site->path, "");
    AUTO_JSON json_t *question = json_pack("{ss}", "op", "locate");
    AUTO_JSON json_t *answer = NULL;
    char directory[PATH_MAX];
    TRY(site_call(site, question, &answer, fault));
    TRY(path_join(directory, "/", text_of(answer, "path")));
    return path_join(path, directory, site->path);
}

/* Whether a path leads from the site to the top of its store, where the other saves are. */
static bool shows_top(struct site *site)
{
    char inner[PATH_MAX];
    struct mount_entry mount;
    return mount_table_find_holder(site->real_path, &mount) == 0 &&
           site_locate(site, inner, NULL) == 0 &&
           strlen(below(inner, 0)) == strlen(below(site->real_path, strlen(mount.directory)));
}

int site_add_other(struct site *site, const char *path, json_t *request, const char *key,
                   struct fault *fault)
{
    char whole[PATH_MAX];
    /* Where no path could name a new save, as on a mount with save=, its name alone does. */
    if (strcmp(key, "new") == 0 && path[0] && !strchr(path, '/') && !shows_top(site)) {
        snprintf(whole, sizeof whole, "/%s", path);
        request_set(request, key, whole);
        return 0;
    }
    SITE(other);
    if (site_find(&other, path, fault) < 0 || strcmp(other.store_path, site->store_path) != 0)
        return fail(fault, -EXDEV,
                    "%s is not in the same mount or store as %s; give a path such as MOUNT/SAVE or "
                    "MOUNT/SAVE/" CHECKPOINTS_NAME "/NAME",
                    path, site->real_path);
    TRY(site_locate(&other, whole, fault));
    request_set(request, key, whole);
    return 0;
}

int site_call_once(struct site *site, enum site_use use, json_t *request, json_t **result,
                   struct fault *fault)
{
    AUTO_JSON json_t *unwanted = NULL;
    TRY(site_open(site, use, fault));
    TRY(site_call(site, request, result ? result : &unwanted, fault));
    return site_close(site, fault);
}

int site_call_at(const char *path, json_t *request, json_t **result, struct fault *fault)
{
    AUTO_JSON json_t *owned = request;
    SITE(site);
    TRY(site_find(&site, path, fault));
    return site_call_once(&site, SITE_WRITES, owned, result, fault);
}
