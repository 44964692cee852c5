/* What Steam has installed on this machine. */
#ifndef TRACTFS_STEAM_H
#define TRACTFS_STEAM_H

#include "core/base/array.h"
#include "core/saves.h"
#include "fs/text/texts.h"

/* Of the digits at the start of a path. 0 if there is none, and for the id that Steam makes up for
 * a program that was added to it by hand, which differs between machines. */
uint32_t steam_id_parse(const char *text);

struct steam_app {
    uint32_t id;
    struct name title, directory; /* the directory is in LIBRARY/steamapps/common */
    const char *library;
    const char *root; /* of the Steam that has that library; or NULL */
};

/* An account's 64-bit id is this and its number in userdata. */
#define STEAM_ID64_BASE UINT64_C(76561197960265728)

struct steam_account {
    uint32_t number;
    struct name persona; /* or empty */
};

/* Zeroed is empty. */
struct steam {
    struct texts roots;     /* each Steam's own directory, which holds userdata */
    struct texts libraries; /* those too; each holds steamapps */
    struct steam_app *apps; /* they point into `libraries` */
    size_t app_count;
    ARRAY(struct steam_account) accounts; /* by number; see steam_find_accounts */
    struct texts problems;                /* a sentence for each file that could not be read */
};

/* Finds a native, a Flatpak and a Snap Steam. It fails only for lack of memory. */
int steam_find(struct steam *steam);
/* For one that lies elsewhere. */
int steam_add_root(struct steam *steam, const char *path);
/* Those that have logged in to any of the roots. */
int steam_find_accounts(struct steam *steam);
int steam_add_library(struct steam *steam, const char *path);
void steam_free(struct steam *steam);

/* The real path of the directory in which Steam has told the game that it starts to keep its
 * prefix. False if it has not, or that does not exist. */
bool steam_given_prefix(char path[PATH_MAX]);

#endif
