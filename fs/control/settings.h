/* The names and units of the settings that 'tractfs config' keeps in a store. */
#ifndef TRACTFS_SETTINGS_H
#define TRACTFS_SETTINGS_H

#include "core/saves.h"

enum setting_unit {
    UNIT_COUNT,
    UNIT_SECONDS,
    UNIT_BYTES
};

struct setting_description {
    const char *name;
    enum setting_unit unit;
    const char *meaning;
};

extern const struct setting_description setting_descriptions[SETTINGS];

#endif
