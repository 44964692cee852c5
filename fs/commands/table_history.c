/* The commands on a save and its checkpoints. */
#include "fs/players/players.h"

/* clang-format off */
const struct command history_commands[] = {
    {"back", command_back, "PATH [N]", 1, 2, WITH(JSON) | WITH(PICK) | WITH(FORCE), false,
     "go back to the state before this one",
     "PATH is a save, a directory in one, or a file, even a deleted one. It passes over\n"
     "checkpoints in which that is the same, or differs only in logs and the like. Again\n"
     "goes further back, as does N. It refuses while a file is open for writing.",
     "tractfs back ~/.local/share/cataclysm-dda/save --pick"},
    {"undo", command_undo, "SAVE", 1, 1, WITH(JSON) | WITH(FORCE), false,
     "take back the last back or load",
     "Again takes back the one before that. What was played since stays in a checkpoint.",
     "tractfs undo ~/.local/share/cataclysm-dda/save"},
    {"list", command_list_or_default, "[PATH]", 0, 1, WITH(JSON) | WITH(REMOVED), false,
     "list saves, or the checkpoints of one",
     "PATH is a mount point, an unmounted store, a save or a remote; with none, it is the\n"
     "default store. A star marks prev.",
     "tractfs list ~/saves/world"},
    {"status", command_status_or_overview, "[SAVE]", 0, 1, WITH(JSON) | WITH(AT) | WITH(ALL), false,
     "show all your games, or what has changed in one",
     "Alone, it shows each game in the default store, and whatever is wrong with the\n"
     "command that mends it. Given a save, it compares that with the checkpoint that was\n"
     "last saved or loaded.",
     "tractfs status ~/saves/world"},
    {"diff", command_diff, "A [B]", 1, 2, WITH(JSON) | WITH(AT) | WITH(ALL), false,
     "show what differs between two saves or checkpoints",
     "Without B it compares a checkpoint with the live save. A first --at applies to A,\n"
     "and a second to B.",
     "tractfs diff ~/saves/world/.checkpoints/before-boss ~/saves/world"},
    {"log", command_log, "AREA", 1, 1, WITH(JSON), false,
     "show an area's versions",
     "Lists each version, newest first, with the checkpoints that hold it.",
     "tractfs log ~/saves/world/areas/3_4.area"},
    {"save", command_save, "SAVE [NAME]", 1, 2, WITH(JSON) | WITH(REPLACE), false,
     "take a checkpoint",
     "Makes the save as it is now a durable checkpoint, which becomes prev, and prints\n"
     "its name. The game may go on writing.",
     "tractfs save ~/saves/world before-boss"},
    {"load", command_load, "SAVE|AREA [NAME]", 1, 2, WITH(JSON) | WITH(AT) | WITH(VERSION) | WITH(DISCARD) | WITH(FORCE), false,
     "go back to a checkpoint",
     "Makes the save exactly that checkpoint, by default prev. Given an area or a\n"
     "directory, it rolls back that alone. Unsaved changes first become an undo\n"
     "checkpoint. It refuses while an area is open for writing.",
     "tractfs load ~/saves/world --at '10 minutes ago'"},
    {"pin", command_pin, "SAVE CHECKPOINT [NAME]", 1, 3, WITH(JSON) | WITH(AT), false,
     "keep an automatic checkpoint for good",
     "Makes it a named checkpoint, which is never thinned. A checkpoint's path, or --at,\n"
     "can stand for SAVE CHECKPOINT.",
     "tractfs pin ~/saves/world --at '1 hour ago' found-the-sword"},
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
    {"undelete", command_undelete, "WHERE NAME", 1, 2, WITH(JSON) | WITH(AS), false,
     "bring back a removed save or checkpoint",
     "Works after tractfs rm and rm -r alike, until you run reclaim. The daemon's own\n"
     "reclaim spares what was removed for 7 days. For a checkpoint give SAVE NAME. The\n"
     "path that either had, or an adopted directory, can stand for both words.",
     "tractfs undelete ~/saves world"},
    {"forget", command_forget, "SAVE", 1, 1, WITH(JSON), false,
     "remove all of a save's checkpoints",
     "For a new game under a used name, which otherwise has the old game's history. The\n"
     "files stay as they are, and undelete brings a checkpoint back until a reclaim.",
     "tractfs forget ~/saves/world"},
    {0}
};
/* clang-format on */
