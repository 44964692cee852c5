/* Damage as the results of `check` and `extract` list it. */
#ifndef TRACTFS_DAMAGE_H
#define TRACTFS_DAMAGE_H

#include "core/upkeep.h"

/* Appends to the JSON array that is its context. */
damage_visitor collect_damage;

#endif
