/* The names and units of the settings that 'tractfs config' keeps in a store. */
#ifndef TRACTFS_SETTINGS_H
#define TRACTFS_SETTINGS_H

#include "core/saves.h"

enum setting_unit {
    UNIT_COUNT,
    UNIT_SECONDS,
    UNIT_MILLISECONDS, /* which a result gives in seconds; unlimited is off */
    UNIT_BYTES,
    UNIT_SWITCH /* 1 for on, and 0 for off */
};

struct setting_description {
    const char *name;
    enum setting_unit unit;
    bool is_store_wide; /* no save has a value of its own */
    /* A mount of one save stands for its store, but for these, which are about one server. */
    bool is_of_mounted_save;
    const char *meaning;
};

extern const struct setting_description setting_descriptions[SETTINGS];

/* The settings that are lists of globs. Each is kept in the property of its name. */
#define GLOB_SETTINGS 2
#define GLOBS_SIZE_MAX 4000

extern const struct setting_description glob_settings[GLOB_SETTINGS];

/* Those that are commands; see hooks.h. */
#define HOOK_SETTINGS 3

extern const struct setting_description hook_settings[HOOK_SETTINGS];

#endif
