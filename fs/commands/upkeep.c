/* reclaim, check and extract. */
#include <stdio.h>
#include <string.h>

#include "fs/cli/meter.h"
#include "fs/cli/request.h"
#include "fs/cli/terminal.h"
#include "fs/commands/game_operands.h"
#include "fs/commands/inheritance.h"
#include "fs/commands/remote_history.h"
#include "fs/commands/syncing.h"

int command_reclaim(struct invocation *invocation)
{
    AUTO_JSON json_t *result = NULL;
    bool dry_run = invocation->flags[FLAG_DRY_RUN];
    if (dry_run && invocation->flags[FLAG_COMPACT])
        return misuse(invocation,
                      "what --compact saves is known only by doing it; leave out --dry-run");
    TRY(run_simple(invocation, "reclaim", dry_run ? SITE_READS : SITE_WRITES, NULL, &result));
    if (!result)
        return 0;
    say("%s %s: %s and %s", dry_run ? "Would free about" : "Freed",
        human_size(number_of(result, "freed")).text,
        counted(number_of(result, "orphans"), "orphan").text,
        counted(number_of(result, "removed_saves"), "removed save").text);
    if (number_of(result, "removed_checkpoints"))
        say("%s %s for good", dry_run ? "Would delete" : "Deleted",
            counted(number_of(result, "removed_checkpoints"), "removed checkpoint").text);
    if (!number_of(result, "orphans"))
        say("Checkpoints keep the files that they hold; 'tractfs du SAVE' shows what removing each "
            "frees");
    inheritance_print(result, "Still in use: ");
    if (invocation->flags[FLAG_COMPACT])
        say("Compacted %s", counted(number_of(result, "compacted"), "blob").text);
    say("The store %s %s", dry_run ? "would take" : "now takes",
        human_size(number_of(result, "after")).text);
    return 0;
}

static void print_file_damage(const json_t *item)
{
    const char *comfort = "";
    if (truth_of(item, "healed"))
        comfort = "; its parity restores all of it";
    else if (truth_of(item, "harmless"))
        comfort = "; no save needs that part";
    say(" store file %s: %s%s", text_of(item, "file"), text_of(item, "problem"), comfort);
}

static void print_path_damage(const json_t *item)
{
    const char *save = text_of(item, "save"), *checkpoint = text_of(item, "checkpoint");
    const char *path = text_of(item, "path"), *problem = text_of(item, "problem");
    const char *in_checkpoint = checkpoint[0] ? "/" CHECKPOINTS_NAME "/" : "";
    const char *in_save = save[0] && path[0] ? "/" : "";
    const char *if_directory = truth_of(item, "directory") ? "/" : "";
    const char *if_removed = "";
    if (truth_of(item, "removed"))
        if_removed = checkpoint[0] ? " (in a removed save or checkpoint)" : " (in a removed save)";
    say(" %s%s%s%s%s%s%s%s%s", save, in_checkpoint, checkpoint, in_save, path, if_directory,
        if_removed, problem[0] ? ": " : "", problem);
}

static void print_damage(json_t *damage, const char *label)
{
    json_for_each (item, damage) {
        if (truth_of(item, "repaired"))
            print_coloured(GREEN, "repaired");
        else
            print_coloured(RED, label);
        if (json_object_get(item, "file"))
            print_file_damage(item);
        else
            print_path_damage(item);
    }
}

static const char *verdict_of(const json_t *result, size_t hurt_paths)
{
    if (truth_of(result, "truncated"))
        return "there is more damage than is listed";
    if (hurt_paths)
        return "there is damage";
    if (json_array_size(json_object_get(result, "damage")))
        return "every save reads whole";
    return "all is sound";
}

static void print_check(const json_t *result, bool repaired)
{
    json_t *damage = json_object_get(result, "damage");
    size_t paths = 0;
    json_for_each (item, damage)
        paths += json_object_get(item, "path") != NULL;
    print_damage(damage, "damaged");
    say("Checked %s, %s: %s", counted(number_of(result, "blobs"), "blob").text,
        human_size(number_of(result, "bytes")).text, verdict_of(result, paths));
    if (paths)
        say("To mend a file, copy a good copy of it into the mount and run --repair, or use "
            "--repair --from REMOTE; or load a sound checkpoint.");
    if (json_array_size(damage) > paths && !repaired)
        say("'tractfs check --repair' rebuilds the store's own files.");
}

int command_check(struct invocation *invocation)
{
    struct fault *fault = &invocation->fault;
    const char *remote = invocation->flags[FLAG_FROM];
    bool repair = invocation->flags[FLAG_REPAIR];
    progress_keep_out_of_logs();
    if (names_remote(invocation->operands[0]))
        return command_check_remote(invocation);
    if (remote && !repair)
        return misuse(invocation, "--from changes the store, so it needs --repair");
    SITE(site);
    AUTO_JSON json_t *request = NULL;
    AUTO_JSON json_t *result = NULL;
    TRY(request_new(invocation, "check", &request));
    TRY(site_find(&site, invocation->operands[0], fault));
    TRY(site_open(&site, repair ? SITE_WRITES : SITE_READS, fault));
    if (remote)
        TRY(exchange_heal(&site, remote, fault));
    TRY(site_call(&site, request, &result, fault));
    TRY(site_close(&site, fault));
    if (!printed_as_json(invocation, result))
        print_check(result, repair);
    return truth_of(result, "ok") ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int extract_from_store(struct invocation *invocation, json_t *request, const char *directory,
                              json_t **result)
{
    struct fault *fault = &invocation->fault;
    SITE(site);
    char inner[PATH_MAX];
    struct mount_entry mount;
    TRY(site_find(&site, invocation->operands[0], fault));
    if (path_is_within(directory, site.store_path) ||
        (mount_table_find_holder(directory, &mount) == 0 &&
         strcmp(mount.store, site.store_path) == 0))
        return fail(fault, -EINVAL, "%s is in the store itself; choose a directory outside it",
                    invocation->operands[2]);
    AUTO_TEXTS struct texts names = {0};
    TRY(site_open(&site, SITE_READS, fault));
    TRY(operand_spell_save(&site, NULL, &invocation->operands[1], &names, fault));
    snprintf(inner, sizeof inner, "/%s", invocation->operands[1]);
    request_set(request, "path", inner);
    return site_call(&site, request, result, fault);
}

static void print_extracted(const json_t *result, const char *directory)
{
    json_t *lost = json_object_get(result, "lost");
    const json_t *checkpoint = json_object_get(result, "checkpoint");
    print_damage(lost, "lost");
    json_for_each (object, json_array_size(lost) ? json_object_get(result, "ignored") : NULL)
        say("The remote's object %s is missing or damaged", json_string_value(object));
    if (json_is_object(checkpoint))
        say("Took the checkpoint %s, of %s", text_of(checkpoint, "name"),
            human_time(text_of(checkpoint, "time")).text);
    say("Extracted %s, %s, to %s%s", counted(number_of(result, "areas"), "file").text,
        human_size(number_of(result, "bytes")).text, directory,
        json_array_size(lost) ? "; what is listed above could not be recovered" : "");
    if (json_object_get(result, "fetched"))
        say("Fetched %s", human_size(number_of(result, "fetched")).text);
}

int command_extract(struct invocation *invocation)
{
    struct fault *fault = &invocation->fault;
    AUTO_JSON json_t *request = NULL;
    AUTO_JSON json_t *result = NULL;
    char directory[PATH_MAX];
    TRY(request_new(invocation, "extract", &request));
    int error = path_resolve(invocation->operands[2], directory, NULL);
    if (error)
        return fail(fault, error, "cannot use %s: %s", invocation->operands[2], strerror(-error));
    request_set(request, "directory", directory);
    request_set(request, "path", invocation->operands[1]);
    if (names_remote(invocation->operands[0]))
        TRY(remote_extract(invocation->operands[0], request, &result, fault));
    else
        TRY(extract_from_store(invocation, request, directory, &result));
    if (!printed_as_json(invocation, result))
        print_extracted(result, invocation->operands[2]);
    if (truth_of(result, "doubtful"))
        complain("the damaged object may hold a later state than the one that was extracted");
    bool is_whole = !json_array_size(json_object_get(result, "lost"));
    return is_whole && !truth_of(result, "doubtful") ? EXIT_SUCCESS : EXIT_FAILURE;
}
