#include "fs/control/announcing.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>

#include "fs/control/store_problems.h"
#include "fs/system/plain_files.h"
#include "fs/text/json_text.h"
#include "fs/tracking/tracking.h"

/* The file keeps this size, so that it can still be written when the disk is full. */
#define TOLD_SIZE (64 * KIB)

void announcement_free(struct announcement *announcement)
{
    json_decref(announcement->problems);
    texts_free(&announcement->unseen);
}

/* Nothing watches a save whose `auto` is off. A scan would copy a busy world, so this only looks
 * whether its directories are there. */
static int add_if_missing(const char *save, json_t *problems)
{
    AUTO_CONNECTION struct connection connection = {0};
    if (connection_read(save, &connection) < 0)
        return 0;
    for (size_t i = 0; i < connection.root_count; i++) {
        const struct root *root = &connection.roots[i];
        if (root->is_awaited || access(root->base, F_OK) == 0)
            continue;
        json_t *problem = store_problem_add(problems, "missing", NULL, "%s is gone", root->base);
        TRY(json_put(problem, "save", json_text(save)));
        return json_put(problem, "of_files", json_true());
    }
    return 0;
}

static int add_games(struct operation_context *context, const json_t *games,
                     struct announcement *announcement)
{
    AUTO_TEXTS struct texts tracked = {0};
    TRY(tracker_list(context->tracker, &tracked));
    for (size_t i = 0; i < tracked.count; i++) {
        json_t *problem = json_object_get(games, tracked.items[i]);
        if (tracker_mode_of(context->tracker, tracked.items[i]) == TRACKER_MANUAL)
            TRY(add_if_missing(tracked.items[i], announcement->problems));
        else if (!problem)
            TRY(texts_add(&announcement->unseen, tracked.items[i]));
        else if (json_is_object(problem) && json_array_append(announcement->problems, problem) < 0)
            return -ENOMEM;
    }
    return 0;
}

int announcement_gather(struct operation_context *context, const json_t *games,
                        struct announcement *announcement)
{
    hook_find(context, NULL, ON_PROBLEM_PROPERTY, &announcement->hook);
    if (announcement->hook.state != HOOK_READY)
        return 0;
    AUTO_JSON json_t *request =
        json_pack("{ss ss sb}", "op", "stats", "path", "/", "problems", true);
    AUTO_JSON json_t *stats = NULL;
    TRY(operation_run(context, request, &stats, NULL));
    announcement->problems = json_incref(json_object_get(stats, "problems"));
    int error = add_games(context, games, announcement);
    if (error)
        json_decref(TAKE(announcement->problems));
    return error;
}

static bool agree_in(const json_t *a, const json_t *b, const char *key)
{
    json_t *left = json_object_get(a, key), *right = json_object_get(b, key);
    return left == right || json_equal(left, right);
}

/* A problem stays the same one while its message changes. */
static bool is_among(const json_t *problem, const json_t *problems)
{
    json_for_each (other, problems)
        if (agree_in(problem, other, "kind") && agree_in(problem, other, "save") &&
            agree_in(problem, other, "remote"))
            return true;
    return false;
}

static bool may_still_hold(const struct announcement *announcement, const json_t *problem)
{
    AUTO_FREE char *save = json_text_bytes(json_object_get(problem, "save"));
    return is_among(problem, announcement->problems) ||
           (save && json_object_get(problem, "of_files") &&
            texts_have(&announcement->unseen, save));
}

static int tell(const struct hook *hook, const char *event, const json_t *problem,
                struct progress *progress, struct fault *fault)
{
    static const char *const names[][2] = {{"TRACTFS_PROBLEM", "kind"},
                                           {"TRACTFS_MESSAGE", "message"},
                                           {"TRACTFS_SAVE", "save"},
                                           {"TRACTFS_REMOTE", "remote"}};
    AUTO_TEXTS struct texts variables = {0};
    TRY(hook_add_variable(&variables, "TRACTFS_EVENT", event));
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        AUTO_FREE char *value = json_text_bytes(json_object_get(problem, names[i][1]));
        TRY(hook_add_variable(&variables, names[i][0], value));
    }
    return hook_run(hook, &variables, NULL, progress, fault);
}

/* The array is followed by blanks. */
static int write_told(int file, const json_t *told)
{
    AUTO_FREE char *text = json_dumps(told, JSON_COMPACT);
    AUTO_FREE char *padded = NULL;
    if (!text || asprintf(&padded, "%-*s", (int)TOLD_SIZE, text) < 0)
        return -ENOMEM;
    return plain_write(file, view_of_string(padded), 0);
}

static int tell_changes(const struct announcement *announcement, int file, json_t *told,
                        struct progress *progress, struct fault *fault)
{
    const struct hook *hook = &announcement->hook;
    json_for_each (problem, announcement->problems) {
        if (is_among(problem, told))
            continue;
        TRY(tell(hook, "appeared", problem, progress, fault));
        if (json_array_append(told, problem) < 0)
            return -ENOMEM;
        TRY(write_told(file, told));
    }
    for (size_t i = json_array_size(told); i--;) {
        if (may_still_hold(announcement, json_array_get(told, i)))
            continue;
        TRY(tell(hook, "cleared", json_array_get(told, i), progress, fault));
        json_array_remove(told, i);
        TRY(write_told(file, told));
    }
    return 0;
}

static int make(const struct announcement *announcement, const char *path,
                struct progress *progress, struct fault *fault)
{
    AUTO_CLOSE int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (file < 0)
        return -errno;
    /* Another process is telling, and this one may even be its hook. */
    if (flock(file, LOCK_EX | LOCK_NB) < 0)
        return errno == EWOULDBLOCK ? 0 : -errno;
    AUTO_BYTES struct bytes text = {0};
    TRY(plain_read(path, 16 * MIB, &text));
    AUTO_JSON json_t *told =
        json_loadb((const char *)text.data, text.size, JSON_DISABLE_EOF_CHECK, NULL);
    if (!told) {
        told = json_array();
        TRY(write_told(file, told));
    }
    return tell_changes(announcement, file, told, progress, fault);
}

int announcement_make(const struct announcement *announcement, struct progress *progress,
                      struct fault *fault)
{
    char path[PATH_MAX + sizeof HOOK_STATE_SUFFIX];
    if (!announcement->problems)
        return 0;
    snprintf(path, sizeof path, "%s" HOOK_STATE_SUFFIX, announcement->hook.path);
    int error = make(announcement, path, progress, fault);
    if (error && error != -ECOMM && error != -ECANCELED)
        return fail(fault, error, "cannot run " ON_PROBLEM_PROPERTY ": %s: %s", path,
                    strerror(-error));
    return error;
}
