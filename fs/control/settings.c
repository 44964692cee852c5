/* Showing and changing the settings of the store, or of one save.
 *
 * The request's "set" holds the settings to change, and its "unset" names those to put back. Null
 * is unlimited, there and in the result. With "whole", a save stands for its store; with
 * "one_of_several", only in the settings that no save has. */
#include "fs/control/settings.h"

#include <string.h>

#include "fs/control/hooked_calls.h"
#include "fs/control/hooks.h"
#include "fs/tracking/tracking.h"

const struct setting_description setting_descriptions[SETTINGS] = {
    [SETTING_KEEP_ALL] = {"keep-all", UNIT_SECONDS,
                          .meaning = "keep every automatic checkpoint this young"},
    [SETTING_HOURLY] = {"keep-hourly", UNIT_COUNT,
                        .meaning = "then one an hour, for this many hours"},
    [SETTING_DAILY] = {"keep-daily", UNIT_COUNT, .meaning = "then one a day, for this many days"},
    [SETTING_WEEKLY] = {"keep-weekly", UNIT_COUNT,
                        .meaning = "then one a week, for this many weeks"},
    [SETTING_MAX_SIZE] = {"max-size", UNIT_BYTES,
                          .meaning = "take the least history that keeps it this small"},
    [SETTING_UNDELETE_DAYS] = {"undelete-days", UNIT_COUNT,
                               .meaning = "days that what was removed or replaced is spared"},
    [SETTING_SHRINK] = {"shrink", UNIT_SWITCH,
                        .meaning = "shrink the store while the daemon is idle",
                        .is_store_wide = true},
    [SETTING_AUTO_TRACK] = {"auto-track", UNIT_SWITCH,
                            .meaning = "after 'scan --track', track new games as they first save",
                            .is_store_wide = true},
    [SETTING_PUSH_INTERVAL] =
        {"push-interval", UNIT_SECONDS,
         .meaning = "push this often to the remote that sync remembers, and not only after play",
         .is_store_wide = true},
    [SETTING_AUTO_PULL] = {"auto-pull", UNIT_SWITCH,
                           .meaning = "have the daemon pull the Steam games that are not running",
                           .is_store_wide = true},
    [SETTING_PULL_INTERVAL] = {"pull-interval", UNIT_SECONDS,
                               .meaning = "do that this often, besides at login and on waking",
                               .is_store_wide = true},
    [SETTING_PUSH] = {"push", UNIT_SWITCH, .meaning = "send it to remotes; off suits a test copy",
                      .is_of_mounted_save = true},
    [SETTING_AUTO] = {"auto", UNIT_MILLISECONDS,
                      .meaning = "take a checkpoint once the files have rested this long",
                      .is_of_mounted_save = true},
    [SETTING_INTERVAL] = {"interval", UNIT_MILLISECONDS,
                          .meaning = "take one this often, even if they never rest",
                          .is_of_mounted_save = true},
    [SETTING_HOOK_TIMEOUT] = {"command-timeout", UNIT_SECONDS,
                              .meaning = "end a command of these settings that takes longer"},
    [SETTING_PROTECT] = {"protect", UNIT_SWITCH,
                         .meaning = "let only whoever runs the store remove history",
                         .is_of_mounted_save = true},
};

const struct setting_description hook_settings[HOOK_SETTINGS] = {
    {BEFORE_PROPERTY,
     .meaning = "a command to run before 'save' or the interval takes a checkpoint",
     .is_of_mounted_save = true},
    {AFTER_PROPERTY, .meaning = "one to run afterwards, whatever happened",
     .is_of_mounted_save = true},
    {ON_PROBLEM_PROPERTY, .meaning = "one to run when a problem appears, and when it clears",
     .is_store_wide = true}};

const struct setting_description glob_settings[GLOB_SETTINGS] = {
    {IGNORE_PROPERTY,
     .meaning = "globs of files whose changes neither cause a checkpoint nor hold one back"},
    {EXCLUDE_PROPERTY,
     .meaning = "globs of a tracked game's files that are not kept, restored or synced"}};

static bool is_to_be_unset(const struct call *call, const char *name)
{
    return json_object_get(json_object_get(call->request, "unset"), name) != NULL;
}

static json_t *wanted_value(const struct call *call, const char *name)
{
    return json_object_get(json_object_get(call->request, "set"), name);
}

static bool is_to_change(const struct call *call, const char *name)
{
    return wanted_value(call, name) || is_to_be_unset(call, name);
}

/* Whose setting the request means; NULL is the store's. */
static const char *owner_of(const struct call *call, const struct setting_description *description)
{
    if (call_flag(call, "whole") && !description->is_of_mounted_save)
        return NULL;
    if (call_flag(call, "one_of_several") && description->is_store_wide)
        return NULL;
    return name_or_null(&call->target.save);
}

static int check_owner(struct call *call, const struct setting_description *description)
{
    const char *save = owner_of(call, description);
    if (!wanted_value(call, description->name) || !save || !description->is_store_wide)
        return 0;
    return fail(call->fault, -EINVAL,
                "%s holds for the whole store; give the mount point or the store, not '%s'",
                description->name, save);
}

static int check_hook(struct call *call, const struct setting_description *description)
{
    const json_t *wanted = wanted_value(call, description->name);
    AUTO_FREE char *command = json_text_bytes(wanted);
    if (wanted && (!command || strlen(command) > HOOK_SIZE_MAX))
        return fail(call->fault, -E2BIG,
                    "%s takes a command of at most %d bytes; put it in a script", description->name,
                    HOOK_SIZE_MAX);
    return check_owner(call, description);
}

static int change_hook(struct call *call, const struct setting_description *description)
{
    AUTO_FREE char *command = json_text_bytes(wanted_value(call, description->name));
    if (!is_to_change(call, description->name))
        return 0;
    return hook_set(call->context, owner_of(call, description), description->name, command,
                    call->fault);
}

static int show_hook(struct call *call, const struct setting_description *description, json_t *set)
{
    const char *save = owner_of(call, description);
    AUTO_BYTES struct bytes own = {0};
    struct hook hook;
    TRY(property_get(call->store, save, description->name, &own));
    if (own.size)
        TRY(call_append(call, set, json_string(description->name)));
    hook_find(call->context, save, description->name, &hook);
    TRY(call_warn_of_foreign_hook(call, &hook));
    return json_put(call->result, description->name, json_text_or_null(hook.command));
}

static int check_setting(struct call *call, enum setting setting)
{
    const struct setting_description *description = &setting_descriptions[setting];
    const json_t *wanted = wanted_value(call, description->name);
    TRY(check_owner(call, description));
    if (wanted && !json_is_null(wanted) &&
        (!json_is_integer(wanted) || json_integer_value(wanted) < 0))
        return fail(call->fault, -EINVAL, "'%s' must be a number that is not negative",
                    description->name);
    return 0;
}

static struct setting_change wanted_change(const struct call *call, enum setting setting)
{
    const char *name = setting_descriptions[setting].name;
    const json_t *wanted = wanted_value(call, name);
    return (struct setting_change){
        .is_set = wanted != NULL,
        .is_unset = is_to_be_unset(call, name),
        .value = json_is_null(wanted) ? SETTING_UNLIMITED : (uint64_t)json_integer_value(wanted)};
}

static int change_setting(struct call *call, enum setting setting)
{
    const char *save = owner_of(call, &setting_descriptions[setting]);
    struct setting_change change = wanted_change(call, setting);
    if (change.is_unset)
        return setting_unset(call->store, save, setting, call->fault);
    return change.is_set ? setting_set(call->store, save, setting, change.value, call->fault) : 0;
}

static int foresee(struct call *call, const char *save)
{
    struct setting_change changes[SETTINGS];
    uint64_t count;
    for (enum setting setting = 0; setting < SETTINGS; setting++)
        changes[setting] = wanted_change(call, setting);
    TRY(thinning_foresee(call->store, save, changes, &count, call->fault));
    return call_answer(call, json_pack("{sI}", "would_thin", (json_int_t)count));
}

/* Each glob ends a line, and an empty line comes first, so that a save can have none of the
 * store's. */
static int change_globs(struct call *call, const char *save, const char *name)
{
    json_t *wanted = wanted_value(call, name);
    if (!is_to_change(call, name))
        return 0;
    AUTO_BYTES struct bytes lines = {0};
    if (wanted)
        bytes_put(&lines, "\n", 1);
    json_for_each (given, wanted) {
        AUTO_FREE char *glob = json_text_bytes(given);
        if (!glob)
            return -EINVAL;
        bytes_put(&lines, glob, strlen(glob));
        bytes_put(&lines, "\n", 1);
    }
    TRY(bytes_status(&lines));
    if (lines.size > GLOBS_SIZE_MAX)
        return fail(call->fault, -E2BIG, "the globs to %s take over %d bytes together", name,
                    GLOBS_SIZE_MAX);
    return property_set(call->store, save, name, bytes_view(&lines), call->fault);
}

static int show_globs(struct call *call, const char *save, const char *name, json_t *set)
{
    AUTO_BYTES struct bytes lines = {0};
    AUTO_JSON json_t *globs = json_array();
    TRY(property_get(call->store, save, name, &lines));
    if (lines.size)
        TRY(call_append(call, set, json_string(name)));
    else
        TRY(property_get(call->store, NULL, name, &lines));
    bytes_put_fixed(&lines, 0, 1);
    TRY(bytes_status(&lines));
    for (char *rest = (char *)lines.data, *glob; (glob = strsep(&rest, "\n"));)
        if (glob[0])
            TRY(call_append(call, globs, json_text(glob)));
    return json_put(call->result, name, json_incref(globs));
}

/* Off is 0. Null is left for an `auto` that is not set, which goes by the mount's option. */
static json_t *json_seconds(uint64_t milliseconds)
{
    if (!milliseconds)
        return json_null();
    if (milliseconds > INT64_MAX)
        return json_integer(0);
    return milliseconds % 1000 ? json_real((double)milliseconds / 1000)
                               : json_integer((json_int_t)(milliseconds / 1000));
}

static json_t *json_setting(enum setting setting, uint64_t value)
{
    if (setting_descriptions[setting].unit == UNIT_MILLISECONDS)
        return json_seconds(value);
    if (setting_descriptions[setting].unit == UNIT_SWITCH)
        return json_boolean(value);
    return value > INT64_MAX ? json_null() : json_integer((json_int_t)value);
}

static int show(struct call *call, const char *save)
{
    AUTO_JSON json_t *set = json_array();
    bool has_schedule = false;
    TRY(call_answer(call, json_object()));
    for (enum setting setting = 0; setting < SETTINGS; setting++) {
        const char *name = setting_descriptions[setting].name;
        const char *owner = owner_of(call, &setting_descriptions[setting]);
        bool is_set = setting_is_set(call->store, owner, setting);
        TRY(json_put(call->result, name,
                     json_setting(setting, setting_get(call->store, owner, setting))));
        if (is_set)
            TRY(call_append(call, set, json_string(name)));
        if (setting < SCHEDULE_SETTINGS && (is_set || setting_is_set(call->store, NULL, setting)))
            has_schedule = true;
    }
    for (size_t i = 0; i < GLOB_SETTINGS; i++)
        TRY(show_globs(call, save, glob_settings[i].name, set));
    for (size_t i = 0; i < HOOK_SETTINGS; i++)
        TRY(show_hook(call, &hook_settings[i], set));
    TRY(json_put(call->result, "save", json_text_or_null(save)));
    TRY(json_put(call->result, "scheduled", json_boolean(has_schedule)));
    return json_put(call->result, "set", json_incref(set));
}

/* A save in the mount is its files, so none can be left out of it. */
static int check_exclude(struct call *call, const char *save)
{
    if (!json_array_size(wanted_value(call, EXCLUDE_PROPERTY)))
        return 0;
    if (save ? tracker_has(call->context->tracker, save) : call->context->tracker != NULL)
        return 0;
    return fail(call->fault, -EINVAL,
                "exclude holds only for tracked games, and %s%s%s; the setting 'ignore' keeps "
                "files from causing checkpoints",
                save ? "'" : "", save ? save : "only the default store has any",
                save ? "' is not tracked" : "");
}

/* A scan that fails now is tried again, and reported, by the watcher or the next command. */
static int apply_exclude(struct call *call, const char *save)
{
    AUTO_TEXTS struct texts saves = {0};
    if (!is_to_change(call, EXCLUDE_PROPERTY))
        return 0;
    TRY(save ? texts_add(&saves, save) : tracker_list(call->context->tracker, &saves));
    for (size_t i = 0; i < saves.count; i++)
        tracker_catch_up(call->context->tracker, saves.items[i], NULL);
    return 0;
}

/* The watcher has to begin or stop watching. */
static int apply_auto(struct call *call)
{
    AUTO_TEXTS struct texts saves = {0};
    if (!is_to_change(call, setting_descriptions[SETTING_AUTO].name))
        return 0;
    TRY(tracker_list(call->context->tracker, &saves));
    for (size_t i = 0; i < saves.count; i++)
        tracker_tell_watcher(call->context->tracker, saves.items[i]);
    return 0;
}

int operation_config(struct call *call)
{
    struct save_info info;
    const char *save = name_or_null(&call->target.save);
    if (save)
        TRY(call_find_save(call, save, false, &info));
    if (call_flag(call, "whole"))
        save = NULL;
    for (enum setting setting = 0; setting < SETTINGS; setting++)
        TRY(check_setting(call, setting));
    for (size_t i = 0; i < HOOK_SETTINGS; i++)
        TRY(check_hook(call, &hook_settings[i]));
    TRY(check_exclude(call, save));
    if (call_flag(call, "dry_run"))
        return foresee(call, save);
    for (size_t i = 0; i < HOOK_SETTINGS; i++)
        TRY(change_hook(call, &hook_settings[i]));
    for (size_t i = 0; i < GLOB_SETTINGS; i++)
        TRY(change_globs(call, save, glob_settings[i].name));
    for (enum setting setting = 0; setting < SETTINGS; setting++)
        TRY(change_setting(call, setting));
    TRY(apply_auto(call));
    TRY(apply_exclude(call, save));
    return show(call, save);
}
