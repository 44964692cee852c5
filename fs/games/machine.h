/* What this machine has installed, by the records of Steam and of the other launchers. */
#ifndef TRACTFS_MACHINE_H
#define TRACTFS_MACHINE_H

#include "fs/games/matching.h"
#include "fs/games/portable.h"
#include "fs/games/steam.h"
#include "fs/games/titles.h"

/* A game that a launcher knows, or a directory that is named after one. A path may be NULL. */
struct install {
    struct title_keys title;
    struct name lutris_id;
    uint32_t gog_id;
    uint32_t steam_id; /* if the directory is that of one of Steam's apps */
    bool is_leftover;  /* it may be only what an uninstall left */
    char *directory;
    char *drive;   /* the drive_c of its Wine prefix */
    char *sandbox; /* the home of its launcher's Flatpak */
};

/* Zeroed is empty. */
struct machine {
    struct user_directories user;
    struct steam steam;
    ARRAY(struct install) installs;
    struct texts drives; /* of Wine prefixes in which any game may be */
    struct texts homes;  /* beside the user's own */
    struct listings listings;
    struct texts problems; /* a sentence for each file that could not be read */
};

void machine_free(struct machine *machine);

/* What a launcher says of a game. Each may be NULL or empty, and a path may start with "~". */
struct install_record {
    const char *title, *directory, *prefix, *sandbox, *lutris_id;
    uint32_t gog_id, steam_id;
    bool is_leftover;
};

/* All these pass over what is not there, and fail only for lack of memory. */
int machine_add_install(struct machine *machine, const struct install_record *record);
/* Adds each directory in this one as a game of that name. */
int machine_add_folder(struct machine *machine, const char *directory);
/* Likewise for the prefixes in it. */
int machine_add_named_prefixes(struct machine *machine, const char *directory);
/* For a prefix in which any game may be. */
int machine_add_prefix(struct machine *machine, const char *prefix);
int machine_add_drive(struct machine *machine, const char *drive);
/* Keeps the fault of a file that is there and could not be read. */
int machine_note_problem(struct machine *machine, int error, const struct fault *fault);

/* Fills in a "~". False unless that gives an absolute path. */
bool machine_path(const struct machine *machine, const char *given, char path[PATH_MAX]);
/* The prefix may also be Proton's directory above one. False if it has no drive_c. */
bool prefix_find_drive(const char *prefix, char drive[PATH_MAX]);

#endif
