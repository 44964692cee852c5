/* The commands on a whole store, and on tractfs itself. */
#include "fs/cli/command.h"

/* clang-format off */
const struct command store_commands[] = {
    {"init", command_init, "STORE", 1, 1, WITH(JSON), false,
     "make an empty store",
     "STORE is a new or empty directory, which becomes private to you.",
     "tractfs init ~/saves.store"},
    {"mount", command_mount, "STORE DIR", 2, 2, WITH(FOREGROUND) | WITH(OPTIONS), false,
     "show a store's saves in a directory",
     "Returns once the mount answers. Each directory made at its top is a save.",
     "tractfs mount ~/saves.store ~/saves -o cache=1G"},
    {"unmount", command_unmount, "DIR", 1, 1, 0, false,
     "end a mount",
     "Returns once everything is durable and the store is free. It also clears a mount\n"
     "point that a crash left stale. Give the store to stop a daemon that has no mount.",
     "tractfs unmount ~/saves"},
    {"config", command_config, "WHERE [KEY [VALUE]]...", 1, MANY, WITH(JSON), false,
     "show or set retention, the size cap and other settings",
     "A save as WHERE sets that save alone, and a store or a mount point all of them.\n"
     "KEY=VALUE works too. A value may be 'unlimited', or 'default' to unset it.",
     "tractfs config ~/saves max-size 2G"},
    {"du", command_du, "PATH", 1, 1, WITH(JSON) | WITH(AT), false,
     "show what saves or checkpoints take up",
     "LOGICAL is the length of the files, STORED what the store needs for them, and\n"
     "FREES what removing that one alone would let a reclaim free.",
     "tractfs du ~/saves"},
    {"stats", command_stats, "WHERE", 1, 1, WITH(JSON), false,
     "show the counters of the caches and the store",
     "Hits and misses count the areas that a player opened, and leave out sweeps.",
     "tractfs stats ~/saves"},
    {"map", command_map, "SAVE", 1, 1, WITH(JSON) | WITH(CHANGED), false,
     "draw a save's grid of areas",
     "Draws the areas whose names hold coordinates, by juice. @ is the player.",
     "tractfs map ~/saves/world --changed"},
    {"reclaim", command_reclaim, "WHERE", 1, 1, WITH(JSON) | WITH(DRY_RUN) | WITH(COMPACT), false,
     "free the space that nothing refers to",
     "Also drops what was removed, for good, and does the shrinking that an idle daemon\n"
     "would, which can take some seconds for each 10 MB that is new. Games may go on\n"
     "writing, and it can be interrupted at any time.",
     "tractfs reclaim ~/saves --compact"},
    {"check", command_check, "WHERE", 1, 1, WITH(JSON) | WITH(REPAIR) | WITH(FROM), false,
     "verify every save",
     "Reads back every blob in use, and names each damaged area with the saves and\n"
     "checkpoints that hold it. WHERE may also be a remote. The exit status is 1 while\n"
     "there is damage.",
     "tractfs check ~/saves --repair --from backup:saves"},
    {0}
};

const struct command help_commands[] = {
    {"completion", command_completion, "bash|zsh|fish", 1, 1, 0, false,
     "print a shell's completion script",
     "make install puts these in place.",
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
