/* Every flag and every command. The help, the manual page and the completions are made
 * from these. */
#include "fs/cli/command.h"

/* clang-format off */
const struct flag_description flag_descriptions[FLAGS] = {
    [FLAG_JSON] = {"json", 0, NULL, "print the result, or the error, as JSON"},
    [FLAG_PROGRESS] = {"progress", 0, NULL, "report progress as lines of JSON, on standard error"},
    [FLAG_AT] = {"at", 0, "TIME", "the newest checkpoint at that time, as \"10 minutes ago\" or a date; or id:ID"},
    [FLAG_AS] = {"as", 0, "NAME", "give the save this name"},
    [FLAG_ALL] = {"all", 0, NULL, "also what differs only in times, owners or xattrs; for eject, every game; for undelete, every removed checkpoint"},
    [FLAG_CHANGED] = {"changed", 0, NULL, "colour by what changed since the last save or load"},
    [FLAG_COMPACT] = {"compact", 0, NULL, "also encode what stays again, with zstd"},
    [FLAG_DISCARD] = {"discard", 0, NULL, "keep no undo checkpoint of unsaved changes"},
    [FLAG_DRY_RUN] = {"dry-run", 'n', NULL, "say what would be done, and change nothing"},
    [FLAG_FORCE] = {"force", 0, NULL, "replace the files though their game is running under 'tractfs run'; for save, run no commands"},
    [FLAG_FOREGROUND] = {"foreground", 'f', NULL, "stay in the foreground, and log to standard error"},
    [FLAG_WAIT] = {"wait", 0, NULL, "as at a logout: give games time to quit, end the mount even if it is in use, and push"},
    [FLAG_FROM] = {"from", 0, "REMOTE", "with --repair, fetch damaged blobs from this remote"},
    [FLAG_OPTIONS] = {"options", 'o', "OPT,...", "mount options"},
    [FLAG_PARTIAL] = {"partial", 0, NULL, "write what is left of a damaged file as NAME.partial"},
    [FLAG_PICK] = {"pick", 0, NULL, "show a numbered timeline, and ask"},
    [FLAG_REPLACE] = {"replace", 0, NULL, "take the place of the checkpoint that has this name, in one step"},
    [FLAG_VERSION] = {"version", 0, "N", "this version of the file, as log numbers it"},
    [FLAG_TRACK] = {"track", 0, NULL, "track the games that are not protected yet, and those installed later"},
    [FLAG_UPDATE] = {"update", 0, NULL, "first download the list of games, if it has changed"},
    [FLAG_MANIFEST] = {"manifest", 0, "FILE", "read the list of games from this Ludusavi manifest"},
    [FLAG_PREFIX] = {"prefix", 0, "DIR", "also look in this Wine prefix; may be repeated"},
    [FLAG_KEEP] = {"keep", 0, "here|there", "the side that the game goes on from; resolve also takes 'both'"},
    [FLAG_GRACE] = {"grace", 0, "TIME", "how long what is retired waits to be deleted; 6 days"},
    [FLAG_NEW] = {"new", 0, NULL, "start the remote afresh, though this store has used it and it is now missing or empty"},
    [FLAG_REMOVED] = {"removed", 0, NULL, "list the removed saves or checkpoints that undelete can bring back"},
    [FLAG_REPAIR] = {"repair", 0, NULL, "mend from parity, rebuild indexes and catalogs, and set damaged packs aside"},
    [FLAG_ASK] = {"ask", 0, NULL, "with --json, where a side must be chosen, choose none and print the question"},
    [FLAG_LIMIT] = {"limit", 0, "N", "at most this many; 100"},
    [FLAG_BEFORE] = {"before", 0, "ID", "only those older than the checkpoint with this id"},
    [FLAG_SINCE] = {"since", 0, "ID", "only those newer than the checkpoint with this id"},
    [FLAG_NO_SCAN] = {"no-scan", 0, NULL, "go by the store as it is, and do not first look at tracked games' files"},
    [FLAG_ZIP] = {"zip", 0, NULL, "print a checkpoint, or a directory in one, as a zip archive"},
    [FLAG_PICTURE] = {"picture", 0, NULL, "print a picture, a zip's preview, or for a save the newest of those"},
    [FLAG_ARTWORK] = {"artwork", 0, NULL, "for a save, print the artwork that Steam has for its game"},
    [FLAG_NO_OPEN] = {"no-open", 0, NULL, "start no browser, and serve until interrupted"},
    [FLAG_PORT] = {"port", 0, "N", "listen on this port, as for an ssh tunnel, and not on any free one"},
    [FLAG_AUTO] = {"auto", 0, NULL, "make it an automatic checkpoint, which is thinned like the others"},
    [FLAG_NAMED] = {"named", 0, NULL, "make them named checkpoints, which are never thinned"},
    [FLAG_INSIDE] = {"inside", 0, "FOLDER", "the folder of each backup that is the save, or '.' for all of it"},
    [FLAG_INHERITED] = {"inherited", 0, NULL, "only those from before the save's directory was made anew"},
    [FLAG_BOX] = {"box", 0, "X1,Z1,X2,Z2", "only the Minecraft chunks that these block coordinates touch"},
    [FLAG_DIMENSION] = {"dimension", 0, "D", "with --box: overworld, the_nether, the_end or NAMESPACE:NAME"},
    [FLAG_CHECK] = {"check", 0, NULL, "print only the problems, and exit with status 1 if there are any"},
    [FLAG_PROMETHEUS] = {"prometheus", 0, NULL, "print in Prometheus's text format"},
};

static const struct command player_commands[] = {
    {"ui", command_ui, "[WHERE]", 0, 1, WITH(NO_OPEN) | WITH(PORT), false,
     "open a window on your saves, in the browser",
     "Serves a page on 127.0.0.1 for the default store, or for WHERE, and prints its\n"
     "address. That holds a secret, so pass it to nobody. Unless it started no browser, it\n"
     "ends half a minute after the page is closed.",
     "tractfs ui"},
    {"scan", command_scan, "[GAME]...", 0, MANY, WITH(JSON) | WITH(KEEP) | WITH(ASK) | WITH(TRACK) | WITH(UPDATE) | WITH(MANIFEST) | WITH(PREFIX), false,
     "find the saves of the games on this machine",
     "Looks for the games of Ludusavi's manifest in your home, Flatpaks and Wine prefixes,\n"
     "and in what Steam, Heroic, Lutris and Bottles have installed. With no manifest it finds\n"
     "the saves in Steam's own folders. On a terminal, --track lets you choose among the\n"
     "games, and so do their names as operands. It remembers --manifest and --prefix, and\n"
     "passes over games that you untracked or did not choose.",
     "tractfs scan --track"},
    {"track", command_track, "PATH...", 1, MANY, WITH(JSON) | WITH(AS) | WITH(KEEP) | WITH(ASK) | WITH(DRY_RUN), false,
     "keep the history of a game's files, and leave them where they are",
     "A PATH is a directory, a file or a quoted glob, and all of them make one save in the\n"
     "default store. Other commands then take any of those paths. If the store has this\n"
     "game's save already, the side that has moved on wins, and the other is a checkpoint.\n"
     "In doubt it asks, or takes the store's; --keep here chooses the files. With --as and a\n"
     "tracked save's name, the paths are added to that save.",
     "tractfs track ~/.local/share/cataclysm-dda/save"},
    {"untrack", command_untrack, "PATH", 1, 1, WITH(JSON), false,
     "stop tracking a game",
     "PATH is any of its paths, or its save's name. The files stay where they are, and the\n"
     "checkpoints stay in the store until you remove the save.",
     "tractfs untrack ~/.local/share/cataclysm-dda/save"},
    {"run", command_run, "[DIR] -- COMMAND...", 0, 1, 0, true,
     "run a game between two checkpoints",
     "Mounts the default store, forwards signals, and returns the command's exit status. It\n"
     "lasts as long as the game, even if the command is a launcher that exits. A tracked or\n"
     "ejected game starts whatever fails. A game gets back the files that a reinstall took.\n"
     "As a Steam launch option it needs no DIR: tractfs run -- %command%",
     "tractfs run ~/.local/share/cataclysm-dda/save -- cataclysm"},
    {"autostart", command_autostart, "[on|off]", 0, 1, WITH(JSON), false,
     "start the default store's daemon at login",
     "Writes and enables a systemd user unit for this program, wherever it lives. Run it\n"
     "again if you move the program. The unit takes over from a daemon that is running, as\n"
     "soon as no game needs that. 'off' leaves a daemon that is running alone.",
     "tractfs autostart on"},
    {"adopt", command_adopt, "DIR", 1, 1, WITH(JSON) | WITH(AS) | WITH(KEEP), false,
     "move a game's save directory into the default store",
     "Copies DIR, verifies the copy, keeps the original as DIR.before-tractfs, and makes\n"
     "DIR a link to the save. If the store has that game's save already, it links DIR to\n"
     "that, and chooses a side as track does. Most games are better off tracked.",
     "tractfs adopt ~/.minetest/worlds/home"},
    {"eject", command_eject, "[DIR]", 0, 1, WITH(JSON) | WITH(ALL), false,
     "make an adopted directory plain files again",
     "The save and its checkpoints stay in the store until you remove them. --all ejects\n"
     "every adopted game, and untracks every tracked one.",
     "tractfs eject ~/.minetest/worlds/home"},
    {0}
};

static const struct command history_commands[] = {
    {"back", command_back, "PATH [N]", 1, 2, WITH(JSON) | WITH(PICK) | WITH(FORCE), false,
     "go back to the state before this one",
     "PATH is a save, a directory in one, or a file, even a deleted one. It passes over\n"
     "checkpoints in which that is the same, or differs only in logs and the like. Again\n"
     "goes further back, as does N. It refuses while a file is open for writing.",
     "tractfs back hades --pick"},
    {"undo", command_undo, "SAVE", 1, 1, WITH(JSON) | WITH(FORCE), false,
     "take back the last back or load",
     "Again takes back the one before that. What was played since stays in a checkpoint.",
     "tractfs undo hades"},
    {"list", command_list_or_default, "[PATH] [SAVE]", 0, 2, WITH(JSON) | WITH(REMOVED), false,
     "list saves, or the checkpoints of one",
     "PATH is a mount point, an unmounted store, a save or a remote; with none, it is the\n"
     "default store. Each checkpoint shows the files that changed since the one that it\n"
     "came from, and a star marks where the save is now. Given a remote and a SAVE, it\n"
     "lists the checkpoints that the remote has of it.",
     "tractfs list ~/saves/world"},
    {"timeline", command_timeline, "SAVE", 1, 1, WITH(JSON) | WITH(LIMIT) | WITH(BEFORE) | WITH(SINCE) | WITH(NO_SCAN), false,
     "list a save's checkpoints with their ids and parents, in pages",
     "Newest first. An id is the same on every machine, whatever the checkpoint is called.\n"
     "For the following page, give the last one's id to --before.",
     "tractfs timeline hades --limit 20 --json"},
    {"show", command_show, "PATH", 1, 1, WITH(JSON) | WITH(AT) | WITH(ZIP) | WITH(PICTURE) | WITH(ARTWORK), false,
     "print a file of a checkpoint, or list a directory of one",
     "PATH is SAVE/.checkpoints/NAME or something in it, or a live path with --at. It needs\n"
     "no mount. With --json it describes a file, and does not print its bytes.",
     "tractfs show hades --at yesterday --zip >hades.zip"},
    {"events", command_events, "[WHERE]", 0, 1, 0, false,
     "print a line of JSON for each change, as it happens",
     "Tells of new checkpoints, of other changes to a save or the store, and of the daemon's\n"
     "coming and going, until it is interrupted. With no WHERE it follows the default store.",
     "tractfs events"},
    {"status", command_status_or_overview, "[SAVE|WHERE]", 0, 1, WITH(JSON) | WITH(CHECK) | WITH(AT) | WITH(ALL) | WITH(NO_SCAN), false,
     "show all your games, or what has changed in one",
     "Alone, it shows each game in the default store, and whatever is wrong with the\n"
     "command that mends it; and likewise for another store. Given a save, it compares that\n"
     "with the checkpoint that was last saved or loaded. --check is for the whole store.",
     "tractfs status ~/saves/world"},
    {"diff", command_diff, "A [B]", 1, 2, WITH(JSON) | WITH(AT) | WITH(ALL), false,
     "show what differs between two saves or checkpoints",
     "Without B it compares a checkpoint with the live save. A first --at applies to A,\n"
     "and a second to B.",
     "tractfs diff ~/saves/world/.checkpoints/before-boss ~/saves/world"},
    {"log", command_log, "FILE|WORLD", 1, 1, WITH(JSON) | WITH(BOX) | WITH(DIMENSION), false,
     "show a file's versions, or when a place in a world changed",
     "Lists each version, newest first, with the checkpoints that hold it. With --box it\n"
     "lists the checkpoints of a Minecraft world in which those chunks changed.",
     "tractfs log hades/Profile1.sav"},
    {"save", command_save, "SAVE [NAME]", 1, 2, WITH(JSON) | WITH(REPLACE) | WITH(AUTO) | WITH(FORCE), false,
     "take a checkpoint",
     "Makes the save as it is now a durable checkpoint, and prints its name. The\n"
     "game may go on writing. The settings before-checkpoint and after-checkpoint run\n"
     "round it, and if the first fails only an automatic checkpoint is taken.",
     "tractfs save ~/saves/world before-boss"},
    {"load", command_load, "SAVE|FILE... [NAME]", 1, MANY, WITH(JSON) | WITH(AT) | WITH(VERSION) | WITH(DISCARD) | WITH(FORCE) | WITH(BOX) | WITH(DIMENSION) | WITH(DRY_RUN), false,
     "go back to a checkpoint",
     "Makes the save exactly that checkpoint, by default the one last saved or loaded.\n"
     "Given files or directories, or --box, it rolls back those alone, in one step. Unsaved\n"
     "changes first become an undo checkpoint. It refuses while a file is open for writing.",
     "tractfs load ~/saves/world --at '10 minutes ago'"},
    {"pin", command_pin, "SAVE CHECKPOINT [NAME]", 1, 3, WITH(JSON) | WITH(AT) | WITH(AUTO), false,
     "keep an automatic checkpoint for good",
     "Makes it a named checkpoint, which is never thinned; --auto does the reverse. A\n"
     "checkpoint's path, or --at, can stand for SAVE CHECKPOINT.",
     "tractfs pin ~/saves/world --at '1 hour ago' found-the-sword"},
    {"note", command_note, "SAVE CHECKPOINT [TEXT]", 1, 3, WITH(JSON) | WITH(AT), false,
     "show or write a checkpoint's note",
     "TEXT replaces the note, and '' removes it. A checkpoint that gets a note becomes a\n"
     "named one, which is never thinned. A checkpoint's path, or --at, can stand for SAVE\n"
     "CHECKPOINT.",
     "tractfs note hades --at now 'Two keys left, and the shop is unopened'"},
    {"fork", command_fork, "FROM NEW", 2, 2, WITH(JSON) | WITH(AT), false,
     "make a new save from a save or a checkpoint",
     "NEW is a path at the top of the same mount. The two share every blob until one\n"
     "of them writes.",
     "tractfs fork ~/saves/world/.checkpoints/before-boss ~/saves/world-evil"},
    {"rm", command_rm, "PATH", 1, 1, WITH(JSON) | WITH(AT), false,
     "remove a save or a checkpoint",
     "A checkpoint's path is SAVE/.checkpoints/NAME. No space is freed until a reclaim,\n"
     "and until then undelete brings either back.",
     "tractfs rm ~/saves/world-evil"},
    {"undelete", command_undelete, "WHERE [NAME]", 1, 2, WITH(JSON) | WITH(AS) | WITH(AT) | WITH(ALL), false,
     "bring back a removed save or checkpoint",
     "Works after tractfs rm and rm -r alike, until you run reclaim. The daemon's own\n"
     "reclaim spares what was removed for 7 days. For a checkpoint give SAVE NAME. The\n"
     "path that either had, or an adopted directory, can stand for both words. Of several\n"
     "checkpoints that had one name it takes the last to go, unless --at gives an id. A\n"
     "save alone gets back all that its last 'forget' took.",
     "tractfs undelete ~/saves world"},
    {"forget", command_forget, "SAVE | WHERE REMOTE", 1, 2, WITH(JSON) | WITH(INHERITED), false,
     "remove all of a save's checkpoints",
     "For a new game under a used name, which otherwise has the old game's history. The\n"
     "files stay as they are, and 'undelete SAVE' brings them all back until a reclaim.\n"
     "Given a remote, the store stops reporting on it; nothing there is touched.",
     "tractfs forget ~/saves/world"},
    {0}
};

static const struct command backup_commands[] = {
    {"sync", command_sync, "[WHERE] [REMOTE|off]", 0, 2, WITH(JSON) | WITH(NEW), false,
     "keep games in step with other machines",
     "Pulls and then pushes the default store, or WHERE, and remembers REMOTE. From then\n"
     "on 'run' syncs its game before and after it, and the daemon pushes after play.\n"
     "Given only a game's name, it syncs that game.",
     "tractfs sync cloud:saves"},
    {"resolve", command_resolve, "SAVE", 1, 1, WITH(JSON) | WITH(KEEP) | WITH(FORCE), false,
     "settle a save that has moved on in two places",
     "The other side stays as a checkpoint. Where the two changed different files, --keep\n"
     "both takes each from the side that changed it. Every machine follows once this is\n"
     "pushed, which is done at once if 'sync' remembers a remote.",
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
    {"import", command_import, "SAVE PATH...", 2, MANY, WITH(JSON) | WITH(DRY_RUN) | WITH(NAMED) | WITH(INSIDE), false,
     "turn old backups into checkpoints",
     "A PATH is a directory, a zip, a tar or a 7z, a folder of those, or Ludusavi's backups.\n"
     "Each takes its place in the history by the date in its name, or else by its newest\n"
     "file. The live files stay as they are, and what the save has already is skipped. A\n"
     "SAVE that does not exist is made, with no live files until you load one.",
     "tractfs import ~/saves/world /srv/backups --dry-run"},
    {"extract", command_extract, "STORE|REMOTE SAVE[/.checkpoints/NAME] DIR", 3, 3, WITH(JSON) | WITH(AT) | WITH(PARTIAL), false,
     "copy a save out as plain files, with no mount",
     "DIR is new or empty. It works on a read-only or damaged store too, and lists what\n"
     "it could not recover. From a remote it needs no store, and fetches only that state.",
     "tractfs extract ~/saves.store world ~/rescued"},
    {0}
};

static const struct command store_commands[] = {
    {"init", command_init, "STORE", 1, 1, WITH(JSON), false,
     "make an empty store",
     "STORE is a new or empty directory, which becomes private to you.",
     "tractfs init ~/saves.store"},
    {"mount", command_mount, "STORE DIR", 2, 2, WITH(FOREGROUND) | WITH(OPTIONS), false,
     "show a store's saves in a directory",
     "Returns once the mount answers. Each directory made at its top is a save.",
     "tractfs mount ~/saves.store ~/saves -o cache=1G"},
    {"unmount", command_unmount, "DIR", 1, 1, WITH(WAIT), false,
     "end a mount",
     "Returns once everything is durable and the store is free. It also clears a mount\n"
     "point that a crash left stale. Give the store to stop a daemon that has no mount.",
     "tractfs unmount ~/saves"},
    {"config", command_config, "WHERE [KEY [VALUE]]...", 1, MANY, WITH(JSON) | WITH(DRY_RUN), false,
     "show or set retention, the size cap and other settings",
     "A save as WHERE sets that save alone, and a store or a mount point all of them.\n"
     "KEY=VALUE works too. A value may be 'unlimited', or 'default' to unset it.",
     "tractfs config ~/saves max-size 2G"},
    {"du", command_du, "PATH", 1, 1, WITH(JSON) | WITH(AT), false,
     "show what saves or checkpoints take up",
     "LOGICAL is the length of the files, STORED what the store needs for them, and\n"
     "FREES what removing that one alone would let a reclaim free.",
     "tractfs du ~/saves"},
    {"stats", command_stats, "WHERE", 1, 1, WITH(JSON) | WITH(PROMETHEUS), false,
     "show the counters of the caches and the store",
     "Hits and misses count the areas that a player opened, and leave out sweeps.",
     "tractfs stats ~/saves"},
    {"map", command_map, "SAVE [B]", 1, 2, WITH(JSON) | WITH(AT) | WITH(CHANGED), false,
     "draw a save's grid of areas",
     "Draws the areas whose names hold coordinates, by juice. @ is the player. Given a\n"
     "checkpoint, or two paths as diff takes them, it can show what changed between those.",
     "tractfs map ~/saves/world --changed"},
    {"reclaim", command_reclaim, "WHERE", 1, 1, WITH(JSON) | WITH(DRY_RUN) | WITH(COMPACT), false,
     "free the space that nothing refers to",
     "Also drops what was removed, for good, and does the shrinking that an idle daemon\n"
     "would, which can take some seconds for each 10 MB that is new. Games may go on\n"
     "writing, and it can be interrupted at any time.",
     "tractfs reclaim ~/saves --compact"},
    {"check", command_check, "WHERE", 1, 1, WITH(JSON) | WITH(REPAIR) | WITH(FROM), false,
     "verify every save",
     "Reads back every blob in use, and names each damaged file with the saves and\n"
     "checkpoints that hold it. WHERE may also be a remote. The exit status is 1 while\n"
     "there is damage.",
     "tractfs check ~/saves --repair --from backup:saves"},
    {0}
};

static const struct command help_commands[] = {
    {"completion", command_completion, "bash|zsh|fish", 1, 2, 0, false,
     "print a shell's completion script",
     "make install puts these in place. They get names from 'completion games [BEGINNING]'\n"
     "and 'completion checkpoints SAVE'.",
     "source <(tractfs completion bash)"},
    {"manual", command_manual, "", 0, 0, 0, false,
     "print the manual page, as roff",
     "make install puts it in place.",
     "tractfs manual | man -l -"},
    {"help", command_help, "[COMMAND]", 0, 1, 0, false,
     "explain a command",
     "The same as COMMAND --help.",
     "tractfs help load"},
    {0}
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
