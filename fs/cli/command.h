/* The commands: what each is given, and how it ends. command_table.c describes them all. */
#ifndef TRACTFS_COMMAND_H
#define TRACTFS_COMMAND_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "core/base/fault.h"
#include "fs/text/json_text.h"

enum flag {
    FLAG_JSON,
    FLAG_PROGRESS,
    FLAG_AT,
    FLAG_AS,
    FLAG_ALL,
    FLAG_CHANGED,
    FLAG_COMPACT,
    FLAG_DISCARD,
    FLAG_DRY_RUN,
    FLAG_FORCE,
    FLAG_FOREGROUND,
    FLAG_WAIT,
    FLAG_FROM,
    FLAG_OPTIONS,
    FLAG_PARTIAL,
    FLAG_PICK,
    FLAG_REPLACE,
    FLAG_VERSION,
    FLAG_TRACK,
    FLAG_UPDATE,
    FLAG_MANIFEST,
    FLAG_PREFIX,
    FLAG_KEEP,
    FLAG_GRACE,
    FLAG_NEW,
    FLAG_REMOVED,
    FLAG_REPAIR,
    FLAG_ASK,
    FLAG_LIMIT,
    FLAG_BEFORE,
    FLAG_SINCE,
    FLAG_NO_SCAN,
    FLAG_ZIP,
    FLAG_PICTURE,
    FLAG_ARTWORK,
    FLAG_NO_OPEN,
    FLAG_PORT,
    FLAG_AUTO,
    FLAG_NAMED,
    FLAG_INSIDE,
    FLAG_INHERITED,
    FLAG_BOX,
    FLAG_DIMENSION,
    FLAG_CHECK,
    FLAG_PROMETHEUS,
    FLAGS
};

struct flag_description {
    const char *name;  /* without its dashes */
    char letter;       /* or 0 */
    const char *value; /* what it takes, or NULL */
    const char *meaning;
};

struct invocation {
    const struct command *command;
    char **operands; /* ends in NULL */
    size_t count;
    char **program;           /* what follows "--" in a command that runs one; ends in NULL */
    const char *flags[FLAGS]; /* NULL if absent; "" for one that takes no value */
    const char *second_time;  /* of a second --at */
    char *options;            /* every -o, joined */
    char *prefixes;           /* every --prefix, a line each; the flag points here */
    bool names_game;          /* an operand was a game's name, and is now its path */
    struct fault fault;
};

#define EXIT_USAGE 2
#define MANY 1000000

/* Returns an exit status, or a negative errno with the fault set. */
typedef int command_function(struct invocation *invocation);

struct command {
    const char *name;
    command_function *run;
    const char *operands;
    size_t fewest, most;
    uint64_t flags; /* WITH each */
    bool runs_program;
    const char *summary, *details, *example;
};

extern const struct flag_description flag_descriptions[FLAGS];
#define WITH(flag) (UINT64_C(1) << FLAG_##flag)

/* --progress goes with --json. */
static inline bool takes_flag(const struct command *command, enum flag flag)
{
    return command->flags >> (flag == FLAG_PROGRESS ? FLAG_JSON : flag) & 1;
}

/* The commands that one kind of user needs. Each list ends in a zeroed item. */
struct command_group {
    const char *title;
    const struct command *commands;
};

extern const struct command_group command_groups[];

/* Of all the commands; NULL beyond the last. */
const struct command *command_at(size_t position);

/* The error of a command that was used wrongly. No system call that tractfs makes gives it. */
#define EUSAGE EBADRQC
#define misuse(invocation, ...) fail(&(invocation)->fault, -EUSAGE, __VA_ARGS__)
/* Prints the fault and how the command is used, and returns EXIT_USAGE. */
int usage_error(const struct invocation *invocation);

#define HELP_SHOWN (-1)
/* arguments.c. Returns 0, EXIT_USAGE or HELP_SHOWN. */
int arguments_parse(struct invocation *invocation, char **words);
/* Gives the value of a flag that takes a whole number from 1 to `most`, if the flag is there. */
int flag_number(struct invocation *invocation, enum flag flag, int64_t most, int64_t *number);
/* NULL, having said so, if there is none. */
const struct command *command_named(const char *name);

/* help.c */
void help_overview(void);
void help_command(const struct command *command);

command_function command_init, command_mount, command_unmount, command_save, command_load,
    command_back, command_undo, command_forget, command_fork, command_rm, command_undelete,
    command_pin, command_list, command_status, command_diff, command_log, command_du, command_stats,
    command_map, command_reclaim, command_check, command_extract, command_config, command_adopt,
    command_eject, command_run, command_freeze, command_push, command_pull, command_help,
    command_manual, command_completion, command_scan, command_autostart, command_track,
    command_untrack, command_sync, command_resolve, command_prune, command_timeline, command_show,
    command_events, command_ui, command_note, command_import;
/* With no operand these are the overview, and the list of the default store. */
command_function command_status_or_overview, command_list_or_default;

#endif
