/* A setting is a property. The store's own go into format 1's operation instead wherever that can
 * hold them, so that setting one needs no feature. */
#include "core/catalog/settings.h"

#include "core/catalog/changes.h"

static const char *const keys[SETTINGS] = {
    [SETTING_KEEP_ALL] = "keep-all", [SETTING_HOURLY] = "keep-hourly",
    [SETTING_DAILY] = "keep-daily",  [SETTING_WEEKLY] = "keep-weekly",
    [SETTING_MAX_SIZE] = "max-size", [SETTING_UNDELETE_DAYS] = "undelete-days",
    [SETTING_SHRINK] = "shrink",     [SETTING_PUSH_INTERVAL] = "push-interval"};

const char *catalog_setting_key(enum setting setting)
{
    return keys[setting];
}

uint64_t catalog_setting(const struct catalog *catalog, const struct save *save,
                         enum setting setting)
{
    struct view stored = save_property(save, keys[setting]);
    if (!stored.size)
        stored = save_property(catalog_top(catalog), keys[setting]);
    struct reader reader = reader_of(stored);
    uint64_t value = reader_varint(&reader, UINT64_MAX);
    return reader.failed ? catalog->settings[setting] : value;
}

bool catalog_setting_is_set(const struct catalog *catalog, const struct save *save,
                            enum setting setting)
{
    if (save_property(save, keys[setting]).size)
        return true;
    return save->tree == TOP_TREE && catalog->settings[setting] != default_settings[setting];
}

bool catalog_has_schedule(const struct catalog *catalog, const struct save *save)
{
    for (enum setting setting = 0; setting < SCHEDULE_SETTINGS; setting++)
        if (catalog_setting_is_set(catalog, save, setting) ||
            catalog_setting_is_set(catalog, catalog_top(catalog), setting))
            return true;
    return false;
}

int catalog_set_setting(struct catalog *catalog, struct save *save, enum setting setting,
                        const uint64_t *value)
{
    bool needs_property = value != NULL;
    if (save->tree == TOP_TREE && setting < SETTINGS_IN_FORMAT_1) {
        uint64_t stored = value ? *value : default_settings[setting];
        TRY(catalog_store_setting(catalog, setting, stored));
        /* That cannot tell a schedule set to the defaults from no schedule. */
        needs_property =
            value && setting < SCHEDULE_SETTINGS && stored == default_settings[setting];
    }
    AUTO_BYTES struct bytes encoded = {0};
    if (needs_property)
        bytes_put_varint(&encoded, *value);
    TRY(bytes_status(&encoded));
    return catalog_set_property(catalog, save, keys[setting], bytes_view(&encoded));
}
