/* What people read about pushes, pulls and conflicts. */
#include <stdio.h>
#include <string.h>

#include "core/transfer.h"
#include "fs/cli/terminal.h"
#include "fs/commands/syncing.h"

#define NAMES_SHOWN 8
#define LIST_SIZE ((size_t)NAMES_SHOWN * (NAME_MAX + 3))

int sync_add_conflicts(struct site *site, json_t *result)
{
    AUTO_JSON json_t *request = json_pack("{ss}", "op", "sync-status");
    AUTO_JSON json_t *status = NULL;
    /* The pull has succeeded, so a failure here only leaves the list empty. */
    site_call(site, request, &status, NULL);
    json_t *conflicts = json_object_get(json_object_get(status, "sync"), "conflicts");
    TRY(json_put(result, "conflicts", conflicts ? json_incref(conflicts) : json_array()));
    if (status)
        conflicts_note_ended(site, result);
    return 0;
}

/* Who did what to the file, or "" if that is not known. */
static const char *describe_change(const json_t *file)
{
    static const char *const phrases[][3] = {{"differs", "here", "  (changed here)"},
                                             {"differs", "there", "  (changed there)"},
                                             {"differs", "both", "  (changed on both sides)"},
                                             {"only here", "here", "  (added here)"},
                                             {"only here", "there", "  (removed there)"},
                                             {"only here", "both", "  (changed on both sides)"},
                                             {"only there", "here", "  (removed here)"},
                                             {"only there", "there", "  (added there)"},
                                             {"only there", "both", "  (changed on both sides)"}};
    for (size_t i = 0; i < COUNT_OF(phrases); i++)
        if (strcmp(text_of(file, "change"), phrases[i][0]) == 0 &&
            strcmp(text_of(file, "changed_by"), phrases[i][1]) == 0)
            return phrases[i][2];
    return "";
}

static void print_conflict(const json_t *conflict, line_printer *print)
{
    const json_t *here = json_object_get(conflict, "here");
    const json_t *there = json_object_get(conflict, "there");
    const json_t *files = json_object_get(conflict, "files");
    uint64_t more = number_of(conflict, "file_count") - json_array_size(files);
    print("%s has moved on in two places, and both are kept:", text_of(conflict, "save"));
    print("  here:  on %s, changed %s", text_of(here, "label"),
          human_time(text_of(here, "time")).text);
    print("  there: on %s, pushed %s, kept as %s", text_of(there, "label"),
          human_time(text_of(there, "time")).text, text_of(conflict, "copy"));
    json_for_each (file, files) {
        const char *who = describe_change(file);
        print("    %-10s  %s%s", text_of(file, "change"), text_of(file, "path"), who);
    }
    if (more)
        print("    and %s", counted(more, "more file").text);
    AUTO_FREE char *save = quoted_for_shell(text_of(conflict, "save"));
    print("  Choose with 'tractfs resolve %s --keep here' or '--keep there'; the other side "
          "stays as a checkpoint.",
          save);
    if (truth_of(conflict, "mergeable"))
        print("  Or '--keep both' takes each file from the side that changed it.");
}

void conflicts_print(const json_t *conflicts, line_printer *print)
{
    json_for_each (conflict, conflicts)
        print_conflict(conflict, print);
}

void outcome_print(const json_t *save, bool pushed, line_printer *print)
{
    const char *outcome = json_string_value(json_object_get(save, "outcome"));
    if (strcmp(outcome, "diverged") == 0 && pushed)
        print("%s: it has moved on here and on %s, which pushed it %s; the remote keeps both, and "
              "'tractfs pull' fetches the other",
              text_of(save, "local"), text_of(save, "machine"),
              human_time(text_of(save, "time")).text);
    else if (strcmp(outcome, "diverged") == 0)
        print("%s: it has moved on in two places, so both are kept; the remote's is %s",
              text_of(save, "name"), text_of(save, "local"));
    else if (strcmp(outcome, "behind") == 0)
        print("%s: the remote has another state too, from %s; 'tractfs pull' fetches it",
              text_of(save, "local"), text_of(save, "machine"));
    else if (strcmp(outcome, "removed") == 0)
        print("%s: removed here; 'tractfs pull' brings it back, and 'tractfs prune' drops it",
              text_of(save, "local"));
    else if (strcmp(outcome, "busy") == 0)
        print("%s: not updated from %s, because its game is running or its drive is away; sync "
              "again later",
              text_of(save, "local"), text_of(save, "machine"));
    else if (strcmp(outcome, "excluded") == 0)
        print("%s: not synced, since it has the setting 'push off'", text_of(save, "local"));
    else if (strcmp(outcome, "incomplete") == 0)
        print("%s: not pulled", text_of(save, "local"));
    else
        print("%s: %s", text_of(save, "local"),
              strcmp(outcome, "unchanged") == 0 ? "up to date" : outcome);
}

/* The first few, with commas between them. */
static void join_names(const json_t *names, char list[LIST_SIZE])
{
    list[0] = '\0';
    for (size_t i = 0; i < least(json_array_size(names), NAMES_SHOWN); i++) {
        AUTO_FREE char *name = json_text_bytes(json_array_get(names, i));
        size_t used = strlen(list);
        snprintf(list + used, LIST_SIZE - used, "%s%s", i ? ", " : "", name ? name : "");
    }
}

void pulled_settings_print(const json_t *save, line_printer *print)
{
    char list[LIST_SIZE];
    join_names(json_object_get(save, "settings"), list);
    if (list[0])
        print("%s: took settings from the remote: %s; 'tractfs config' shows them",
              text_of(save, "local"), list);
}

void outcomes_print(const json_t *result, bool pushed)
{
    json_for_each (save, json_object_get(result, "saves")) {
        outcome_print(save, pushed, say);
        pulled_settings_print(save, say);
    }
}

/* Then the remote may have a later state than the one that a pull has brought. */
static bool ignored_a_root(const json_t *result)
{
    json_for_each (name, json_object_get(result, "ignored"))
        if (strstr(json_string_value(name), ROOT_SUFFIX))
            return true;
    return false;
}

/* Sync cannot tell files that were lost by accident on another machine from any other change, so
 * the user is told. */
static void warn_of_lost_files(const json_t *saves)
{
    json_for_each (save, saves) {
        if (number_of(save, "files_lost") && strcmp(text_of(save, "outcome"), "updated") == 0)
            complain("%s, as %s pushed it, has %s fewer than it had here; if that is a mistake, "
                     "'tractfs back' on the save brings them back",
                     text_of(save, "local"), text_of(save, "machine"),
                     counted(number_of(save, "files_lost"), "file").text);
    }
}

/* Returns whether there are any. */
static bool warn_of_incomplete(const json_t *saves)
{
    bool any = false;
    json_for_each (save, saves) {
        if (strcmp(text_of(save, "outcome"), "incomplete") != 0)
            continue;
        complain("the remote has only part of '%s' as %s pushed it, so that was not pulled; try "
                 "again once the rest has arrived, or push it again from there",
                 text_of(save, "local"), text_of(save, "machine"));
        any = true;
    }
    return any;
}

int pull_status(const json_t *result)
{
    bool is_incomplete = warn_of_incomplete(json_object_get(result, "saves"));
    warn_of_lost_files(json_object_get(result, "saves"));
    uint64_t lost = number_of(result, "lost_checkpoints");
    if (lost)
        complain("left out %s that the remote has only part of; a push from a store that has all "
                 "of it mends that",
                 counted(lost, "checkpoint").text);
    return is_incomplete || lost || ignored_a_root(result) ? EXIT_FAILURE : EXIT_SUCCESS;
}

static struct words age_or_never(const json_t *remote, const char *key)
{
    const char *time = text_of(remote, key);
    return time[0] ? human_age(time) : (struct words){"never"};
}

static void print_unpushed(const json_t *names)
{
    char list[LIST_SIZE];
    size_t count = json_array_size(names);
    join_names(names, list);
    if (count > NAMES_SHOWN)
        say("  Not pushed yet: %s and %zu more", list, count - NAMES_SHOWN);
    else if (count)
        say("  Not pushed yet: %s", list);
    else
        say("  Everything is pushed");
}

static void print_incomplete(const json_t *saves)
{
    json_for_each (save, saves) {
        uint64_t checkpoints = number_of(save, "checkpoints");
        if (checkpoints)
            say("  Only partly arrived: %s of %s", counted(checkpoints, "checkpoint").text,
                text_of(save, "local"));
        else
            say("  Only partly arrived: %s, which %s pushed %s", text_of(save, "local"),
                text_of(save, "machine"), human_age(text_of(save, "time")).text);
    }
}

static void print_remote(const json_t *remote)
{
    const json_t *failure = json_object_get(remote, "failure");
    bool is_automatic = truth_of(remote, "automatic");
    say("%s %s: last push %s, last pull %s", is_automatic ? "Syncs with" : "Remote",
        text_of(remote, "remote"), age_or_never(remote, "last_push").text,
        age_or_never(remote, "last_pull").text);
    print_unpushed(json_object_get(remote, "unpushed"));
    print_incomplete(json_object_get(remote, "incomplete"));
    if (!json_is_object(failure))
        return;
    bool is_of_prune = truth_of(failure, "prune");
    const char *command = is_of_prune ? "prune" : truth_of(failure, "pull") ? "pull" : "push";
    say("  A %s failed %s: %s", command, human_age(text_of(failure, "time")).text,
        text_of(failure, "message"));
    say("  'tractfs %s' tries again", is_automatic && !is_of_prune ? "sync" : command);
}

void sync_status_print(const json_t *sync)
{
    if (json_object_get(sync, "remote"))
        print_remote(sync);
    json_for_each (other, json_object_get(sync, "others"))
        print_remote(other);
    conflicts_print(json_object_get(sync, "conflicts"), say);
}
