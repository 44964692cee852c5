/* A setting is a property, whose value is a varint. */
#include "core/catalog/settings.h"

#include "core/catalog/changes.h"

static const char *const keys[SETTINGS] = {[SETTING_KEEP_ALL] = "keep-all",
                                           [SETTING_HOURLY] = "keep-hourly",
                                           [SETTING_DAILY] = "keep-daily",
                                           [SETTING_WEEKLY] = "keep-weekly",
                                           [SETTING_MAX_SIZE] = "max-size",
                                           [SETTING_UNDELETE_DAYS] = "undelete-days",
                                           [SETTING_SHRINK] = "shrink",
                                           [SETTING_PUSH_INTERVAL] = "push-interval",
                                           [SETTING_AUTO_PULL] = "auto-pull",
                                           [SETTING_PULL_INTERVAL] = "pull-interval",
                                           [SETTING_AUTO_TRACK] = "auto-track",
                                           [SETTING_PUSH] = "push",
                                           [SETTING_AUTO] = "auto",
                                           [SETTING_INTERVAL] = "interval",
                                           [SETTING_HOOK_TIMEOUT] = "command-timeout",
                                           [SETTING_PROTECT] = "protect"};

const char *catalog_setting_key(enum setting setting)
{
    return keys[setting];
}

struct view catalog_own_or_store(const struct catalog *catalog, const struct save *save,
                                 const char *key)
{
    struct view own = save_property(save, key);
    return own.size ? own : save_property(catalog_top(catalog), key);
}

uint64_t catalog_setting(const struct catalog *catalog, const struct save *save,
                         enum setting setting)
{
    struct reader reader = reader_of(catalog_own_or_store(catalog, save, keys[setting]));
    uint64_t value = reader_varint(&reader, UINT64_MAX);
    return reader.failed ? default_settings[setting] : value;
}

bool catalog_setting_is_set(const struct save *save, enum setting setting)
{
    return save_property(save, keys[setting]).size > 0;
}

bool catalog_has_schedule(const struct catalog *catalog, const struct save *save)
{
    for (enum setting setting = 0; setting < SCHEDULE_SETTINGS; setting++)
        if (catalog_setting_is_set(save, setting) ||
            catalog_setting_is_set(catalog_top(catalog), setting))
            return true;
    return false;
}

int catalog_set_setting(struct catalog *catalog, struct save *save, enum setting setting,
                        const uint64_t *value)
{
    AUTO_BYTES struct bytes encoded = {0};
    if (value)
        bytes_put_varint(&encoded, *value);
    TRY(bytes_status(&encoded));
    return catalog_set_property(catalog, save, keys[setting], bytes_view(&encoded));
}
