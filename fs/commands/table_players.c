/* The commands that protect a player's games. */
#include "fs/players/players.h"
#include "fs/players/track.h"

/* clang-format off */
const struct command player_commands[] = {
    {"scan", command_scan, "", 0, 0, WITH(JSON) | WITH(TRACK) | WITH(MANIFEST) | WITH(PREFIX), false,
     "find the saves of the games on this machine",
     "Looks in your home, Flatpaks, Steam's libraries and Proton's prefixes for the games\n"
     "in Ludusavi's manifest: Ludusavi's own copy, unless --manifest gives one. On a\n"
     "terminal, --track asks first. It leaves out a path too wide to be one game's saves.",
     "tractfs scan --track"},
    {"track", command_track, "PATH...", 1, MANY, WITH(JSON) | WITH(AS) | WITH(KEEP), false,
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
     "Mounts the default store, forwards signals, and returns the game's exit status. A\n"
     "tracked or ejected game starts whatever fails, and gets back the files that a\n"
     "reinstall took. As a Steam launch option it needs no DIR: tractfs run -- %command%",
     "tractfs run ~/.local/share/cataclysm-dda/save -- cataclysm"},
    {"autostart", command_autostart, "[on|off]", 0, 1, WITH(JSON), false,
     "start the default store's daemon at login",
     "Writes and enables a systemd user unit for this program, wherever it lives. Run it\n"
     "again if you move the program. 'off' leaves a daemon that is running alone.",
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
/* clang-format on */
