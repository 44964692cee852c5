/* Every flag, and every group of commands. The help, the manual page and the completions are made
 * from these. */
#include "fs/cli/command.h"

/* clang-format off */
const struct flag_description flag_descriptions[FLAGS] = {
    [FLAG_JSON] = {"json", 0, NULL, "print the result as JSON"},
    [FLAG_AT] = {"at", 0, "TIME", "the newest checkpoint at that time, as \"10 minutes ago\" or a date"},
    [FLAG_AS] = {"as", 0, "NAME", "give the save this name"},
    [FLAG_ALL] = {"all", 0, NULL, "also what differs only in times, owners or xattrs; for eject, every game"},
    [FLAG_CHANGED] = {"changed", 0, NULL, "colour by what changed since prev"},
    [FLAG_COMPACT] = {"compact", 0, NULL, "also encode what stays again, with zstd"},
    [FLAG_DISCARD] = {"discard", 0, NULL, "keep no undo checkpoint of unsaved changes"},
    [FLAG_DRY_RUN] = {"dry-run", 'n', NULL, "say what would be done, and change nothing"},
    [FLAG_FORCE] = {"force", 0, NULL, "replace the files though their game is running under 'tractfs run'"},
    [FLAG_FOREGROUND] = {"foreground", 'f', NULL, "stay in the foreground, and log to standard error"},
    [FLAG_FROM] = {"from", 0, "REMOTE", "with --repair, fetch damaged blobs from this remote"},
    [FLAG_OPTIONS] = {"options", 'o', "OPT,...", "mount options"},
    [FLAG_PARTIAL] = {"partial", 0, NULL, "write what is left of a damaged area as NAME.partial"},
    [FLAG_PICK] = {"pick", 0, NULL, "show a numbered timeline, and ask"},
    [FLAG_REPLACE] = {"replace", 0, NULL, "take the place of the checkpoint that has this name, in one step"},
    [FLAG_VERSION] = {"version", 0, "N", "this version of the area, as log numbers it"},
    [FLAG_TRACK] = {"track", 0, NULL, "track the games that are not protected yet"},
    [FLAG_MANIFEST] = {"manifest", 0, "FILE", "read the list of games from this Ludusavi manifest"},
    [FLAG_PREFIX] = {"prefix", 0, "DIR", "also look in this Wine prefix; may be repeated"},
    [FLAG_KEEP] = {"keep", 0, "here|there", "the side that the game goes on from"},
    [FLAG_GRACE] = {"grace", 0, "TIME", "how long what is retired waits to be deleted; 6 days"},
    [FLAG_NEW] = {"new", 0, NULL, "start the remote afresh, though this store has used it and it is now missing or empty"},
    [FLAG_REMOVED] = {"removed", 0, NULL, "list the removed saves or checkpoints that undelete can bring back"},
    [FLAG_REPAIR] = {"repair", 0, NULL, "mend from parity, rebuild indexes and catalogs, and set damaged packs aside"},
};

/* clang-format on */

const struct command_group command_groups[] = {
    {"For players", player_commands},
    {"For anyone, on a save and its checkpoints", history_commands},
    {"For backups and other machines", backup_commands},
    {"For server admins and engine authors", store_commands},
    {"About tractfs", help_commands},
    {0}};

const struct command *command_at(size_t position)
{
    for (const struct command_group *group = command_groups; group->commands; group++)
        for (const struct command *command = group->commands; command->name; command++)
            if (position-- == 0)
                return command;
    return NULL;
}
