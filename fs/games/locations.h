/* The locations on this machine that give a meaning to one game's placeholders. */
#ifndef TRACTFS_LOCATIONS_H
#define TRACTFS_LOCATIONS_H

#include "fs/games/machine.h"
#include "fs/games/manifest.h"
#include "fs/games/placeholders.h"

/* A game that runs here has one location of each kind, or saves in several. */
enum location_kind {
    LOCATION_HOME,    /* a home, a Flatpak's directory or a Wine prefix */
    LOCATION_INSTALL, /* the game's own directory */
    LOCATION_STEAM,   /* Steam's directory and its libraries */
    LOCATION_KINDS
};

struct location {
    enum location_kind kind;
    bool is_installed; /* a launcher says that the game runs here */
    bool is_steams;
    /* The ways to read a pattern here, the likeliest first: a prefix may have several users. */
    ARRAY(struct placeholders) readings;
};

/* Zeroed is empty. */
struct locations {
    ARRAY(struct location) list; /* the likeliest first */
    struct texts paths;          /* which those point to */
};

void locations_free(struct locations *locations);

/* `app` is the game as Steam has installed it, or NULL. */
int locations_of_game(struct machine *machine, const struct manifest_entry *entry,
                      const struct steam_app *app, struct locations *locations);
/* Only the Proton prefix of another of its ids, such as that of its demo. */
int locations_of_steam_id(struct machine *machine, const struct manifest_entry *entry, uint32_t id,
                          struct locations *locations);

#endif
