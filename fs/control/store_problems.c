#include "fs/control/store_problems.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "core/intervals.h"
#include "fs/control/hooked_calls.h"
#include "fs/control/hooks.h"
#include "fs/control/settings.h"
#include "fs/system/paths.h"

/* A disk is nearly full with less free than both of these. */
#define LOW_SPACE (256 * MIB)
#define LOW_SPACE_SHARE 20

json_t *words_to_json(const char *const *words)
{
    json_t *array = json_array();
    for (; *words; words++)
        json_array_append_new(array, json_text(*words));
    return array;
}

json_t *store_problem_add(json_t *problems, const char *kind, json_t *mend, const char *format, ...)
{
    char message[2 * PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    json_t *problem =
        json_pack("{ss so so?}", "kind", kind, "message", json_text(message), "mend", mend);
    return json_array_append_new(problems, problem) < 0 ? NULL : problem;
}

struct text {
    char bytes[PATH_MAX];
};

static struct text text_in(const json_t *object, const char *key)
{
    struct text text;
    json_text_copy(json_object_get(object, key), text.bytes, sizeof text.bytes);
    return text;
}

static bool is_true(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

/* Takes the advice. The save may be NULL. */
static int complete(json_t *problem, const char *save, json_t *advice)
{
    if (advice)
        TRY(json_put(problem, "advice", advice));
    if (save)
        TRY(json_put(problem, "save", json_text(save)));
    return problem ? 0 : -ENOMEM;
}

static int check_failure(const char *store, const json_t *remote, json_t *problems)
{
    const json_t *failure = json_object_get(remote, "failure");
    if (!json_is_object(failure))
        return 0;
    struct text address = text_in(remote, "remote");
    bool is_prune = is_true(failure, "prune"), is_pull = is_true(failure, "pull");
    const char *verb = is_prune ? "prune" : is_pull ? "pull" : "push";
    const char *preposition = is_prune ? "of" : is_pull ? "from" : "to";
    char kind[sizeof "prune-failed"];
    snprintf(kind, sizeof kind, "%s-failed", verb);
    json_t *mend;
    if (is_prune || !is_true(remote, "automatic"))
        mend = COMMAND(verb, store, address.bytes);
    else
        mend = is_default_store(store) ? COMMAND("sync") : COMMAND("sync", store, address.bytes);
    json_t *problem =
        store_problem_add(problems, kind, mend, "the last %s %s %s failed: %s", verb, preposition,
                          address.bytes, text_in(failure, "message").bytes);
    return json_put(problem, "remote", json_text(address.bytes));
}

static int check_remote(const char *store, const json_t *remote, json_t *problems)
{
    struct text address = text_in(remote, "remote");
    TRY(check_failure(store, remote, problems));
    json_for_each (save, json_object_get(remote, "incomplete")) {
        struct text name = text_in(save, "name");
        json_t *problem = store_problem_add(
            problems, "incomplete", NULL, "%s has only a part of '%s'", address.bytes, name.bytes);
        TRY(complete(problem, name.bytes, COMMAND("check", address.bytes)));
        TRY(json_put(problem, "remote", json_text(address.bytes)));
    }
    return 0;
}

static int check_remotes(const char *store, const json_t *sync, json_t *problems)
{
    TRY(check_remote(store, sync, problems));
    json_for_each (other, json_object_get(sync, "others"))
        TRY(check_remote(store, other, problems));
    json_for_each (conflict, json_object_get(sync, "conflicts")) {
        struct text save = text_in(conflict, "save");
        json_t *problem = store_problem_add(problems, "conflict", NULL,
                                            "'%s' has moved on in two places", save.bytes);
        TRY(complete(problem, save.bytes, COMMAND("status", store)));
    }
    return 0;
}

/* `of_store` and `of_saves` are keys of the stats. */
static int check_cap(const char *store, const json_t *stats, const char *of_store,
                     const char *of_saves, const char *kind, const char *what, json_t *problems)
{
    if (is_true(stats, of_store))
        TRY(complete(store_problem_add(problems, kind, NULL, "the store's max-size %s", what), NULL,
                     COMMAND("du", store)));
    json_for_each (item, json_object_get(stats, of_saves)) {
        struct text save = text_in(item, "name");
        TRY(complete(
            store_problem_add(problems, kind, NULL, "the max-size of '%s' %s", save.bytes, what),
            save.bytes, COMMAND("du", store)));
    }
    return 0;
}

static int check_space(const struct operation_context *context, const json_t *stats,
                       json_t *problems)
{
    const char *store = context->store_path;
    struct statvfs space;
    TRY(check_cap(store, stats, "cap_unmet", "saves_over_cap", "over-cap",
                  "is passed, and nothing more may go", problems));
    TRY(check_cap(store, stats, "cap_thinned", "saves_thinned_by_cap", "cap-thinned",
                  "has taken checkpoints that would otherwise be kept", problems));
    if (store_space(context->store, &space) < 0 || space.f_flag & ST_RDONLY ||
        space.f_bavail >= space.f_blocks / LOW_SPACE_SHARE ||
        space.f_bavail * space.f_frsize >= LOW_SPACE)
        return 0;
    return complete(
        store_problem_add(problems, "disk-full", NULL, "the store's disk is nearly full"), NULL,
        COMMAND("du", store));
}

static struct text property_text(struct store *store, const char *save, const char *key)
{
    AUTO_BYTES struct bytes value = {0};
    struct text text = {""};
    if (property_get(store, save, key, &value) == 0 && value.size)
        memcpy(text.bytes, value.data, least(value.size, sizeof text.bytes - 1));
    return text;
}

static int check_health(const struct operation_context *context, const json_t *stats,
                        json_t *problems)
{
    const char *store = context->store_path;
    struct text stopped = text_in(stats, "stopped");
    if (json_integer_value(json_object_get(json_object_get(stats, "scrub"), "damaged")) ||
        property_text(context->store, NULL, DAMAGE_PROPERTY).bytes[0])
        TRY(complete(store_problem_add(problems, "damage", COMMAND("check", "--repair", store),
                                       "the last check of the disk found damage"),
                     NULL, NULL));
    if (stopped.bytes[0])
        TRY(complete(store_problem_add(problems, "stopped", COMMAND("check", "--repair", store),
                                       "%s", stopped.bytes),
                     NULL, NULL));
    if (is_true(stats, "program_replaced"))
        TRY(complete(store_problem_add(problems, "program-replaced", NULL,
                                       "tractfs was replaced after the daemon started, so the "
                                       "daemon is still the old program"),
                     NULL, NULL));
    return 0;
}

/* A NULL save is the store. */
static int check_hooks(const struct operation_context *context, const char *save, json_t *problems)
{
    char where[PATH_MAX];
    TRY(path_join(where, context->store_path, save ? save : ""));
    for (size_t i = 0; i < HOOK_SETTINGS; i++) {
        const char *setting = hook_settings[i].name;
        struct hook hook;
        if (!property_text(context->store, save, setting).bytes[0])
            continue;
        hook_find(context, save, setting, &hook);
        if (hook.state != HOOK_FOREIGN)
            continue;
        json_t *problem =
            store_problem_add(problems, "foreign-command", NULL,
                              "the %s of '%s' does not run: " HOOK_IS_FOREIGN "; set or unset it",
                              setting, save ? save : where);
        TRY(complete(problem, save, COMMAND("config", where)));
    }
    return 0;
}

static int check_save(const struct operation_context *context, const char *save, json_t *problems)
{
    char where[PATH_MAX];
    struct text failure = property_text(context->store, save, CHECKPOINT_FAILURE_PROPERTY);
    TRY(path_join(where, context->store_path, save));
    if (failure.bytes[0])
        TRY(complete(store_problem_add(problems, "checkpoint-failed",
                                       COMMAND("save", "--auto", where),
                                       "at the last checkpoint of '%s', %s", save, failure.bytes),
                     save, NULL));
    return check_hooks(context, save, problems);
}

/* A read-only mount shares the store with commands, so its daemon may well be alive. */
static int check_mount(const char *directory, json_t *problems)
{
    struct statvfs space;
    if (statvfs(directory, &space) == 0 || (errno != ENOTCONN && errno != ECONNABORTED))
        return 0;
    return complete(store_problem_add(problems, "not-running", NULL,
                                      "the daemon of the mount %s has died", directory),
                    NULL, COMMAND("unmount", directory));
}

static int check_daemon(const struct operation_context *context, json_t *problems)
{
    AUTO_ARRAY struct intervals intervals = {0};
    struct mount_entry mount;
    if (context->host)
        return 0;
    TRY(intervals_list(context->store, &intervals));
    if (mount_table_find_store(context->store_path, 0, &mount) == 0)
        return check_mount(mount.directory, problems);
    if (!intervals.count)
        return 0;
    return complete(store_problem_add(problems, "not-running", NULL,
                                      "the daemon is not running, so '%s' gets no checkpoints at "
                                      "its interval",
                                      intervals.items[0].save.text),
                    NULL, NULL);
}

int store_problems_find(const struct operation_context *context, const json_t *stats,
                        json_t *problems)
{
    AUTO_ARRAY struct save_infos saves = {0};
    TRY(check_daemon(context, problems));
    TRY(check_remotes(context->store_path, json_object_get(stats, "sync"), problems));
    TRY(check_health(context, stats, problems));
    TRY(check_space(context, stats, problems));
    TRY(saves_list(context->store, &saves, NULL));
    for (size_t i = 0; i < saves.count; i++)
        if (!saves.items[i].removed)
            TRY(check_save(context, saves.items[i].name.text, problems));
    return check_hooks(context, NULL, problems);
}
