/* The commands for backups and other machines. */
#include "fs/commands/syncing.h"

/* clang-format off */
const struct command backup_commands[] = {
    {"sync", command_sync, "[[WHERE] REMOTE|off]", 0, 2, WITH(JSON) | WITH(NEW), false,
     "keep games in step with other machines",
     "Pulls and then pushes the default store, or WHERE, and remembers REMOTE. From then\n"
     "on 'run' syncs its game before and after it, and the daemon pushes after play.",
     "tractfs sync cloud:saves"},
    {"resolve", command_resolve, "SAVE", 1, 1, WITH(JSON) | WITH(KEEP) | WITH(FORCE), false,
     "settle a save that has moved on in two places",
     "The other side stays as a checkpoint. Every machine follows once this is pushed,\n"
     "which is done at once if 'sync' remembers a remote.",
     "tractfs resolve ~/.local/share/game/saves --keep there"},
    {"push", command_push, "WHERE REMOTE [SAVE]...", 2, MANY, WITH(JSON) | WITH(DRY_RUN) | WITH(NEW), false,
     "copy saves to a directory or an rclone remote",
     "Sends only what the remote lacks, with the checkpoints. Nothing there is replaced\n"
     "or deleted. 'list REMOTE' and 'check REMOTE' show what is there.",
     "tractfs push ~/saves backup:saves"},
    {"pull", command_pull, "WHERE REMOTE [SAVE]...", 2, MANY, WITH(JSON) | WITH(DRY_RUN), false,
     "fetch saves from a directory or an rclone remote",
     "A save that has moved on in both places is kept twice, the remote's as\n"
     "NAME.from-MACHINE, until 'resolve' settles it.",
     "tractfs pull ~/saves backup:saves world"},
    {"prune", command_prune, "WHERE REMOTE", 2, 2, WITH(JSON) | WITH(DRY_RUN) | WITH(GRACE), false,
     "drop from a remote what this store has dropped",
     "That is thinned and removed checkpoints, and removed saves that were last pushed\n"
     "from here, once they cannot be undeleted. It retires them, and a prune that comes\n"
     "after the grace deletes them. Other machines may push and pull meanwhile.",
     "tractfs prune ~/saves backup:saves"},
    {"freeze", command_freeze, "SAVE -- COMMAND...", 1, 1, 0, true,
     "run a backup against one instant of a save",
     "The command finds that instant at $TRACTFS_FROZEN, which is the same path each\n"
     "time. The game goes on playing. Returns the command's exit status.",
     "tractfs freeze ~/saves/world -- sh -c 'restic backup \"$TRACTFS_FROZEN\"'"},
    {"extract", command_extract, "STORE SAVE[/.checkpoints/NAME] DIR", 3, 3, WITH(JSON) | WITH(AT) | WITH(PARTIAL), false,
     "copy a save out as plain files, with no mount",
     "DIR is new or empty. It works on a read-only or damaged store too, and lists what\n"
     "it could not recover.",
     "tractfs extract ~/saves.store world ~/rescued"},
    {0}
};
/* clang-format on */
