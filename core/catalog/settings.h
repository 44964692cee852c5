/* The settings of the store and of each save. A save that has no value of its own has the store's,
 * which is that of the top level. */
#ifndef TRACTFS_CATALOG_SETTINGS_H
#define TRACTFS_CATALOG_SETTINGS_H

#include "core/catalog/catalog.h"

/* Its name, which is also the key of its property. */
const char *catalog_setting_key(enum setting setting);
/* The save's property, or if it has none the store's. */
struct view catalog_own_or_store(const struct catalog *catalog, const struct save *save,
                                 const char *key);
uint64_t catalog_setting(const struct catalog *catalog, const struct save *save,
                         enum setting setting);
/* Whether a user set it for this very save; for the top level, for the store. */
bool catalog_setting_is_set(const struct save *save, enum setting setting);
/* Whether a user set any part of the schedule that holds for the save. */
bool catalog_has_schedule(const struct catalog *catalog, const struct save *save);
/* A NULL value unsets it. */
int catalog_set_setting(struct catalog *catalog, struct save *save, enum setting setting,
                        const uint64_t *value);

#endif
