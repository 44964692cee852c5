/* Settings and properties, of the store or of one save. */
#include "core/saves/shared_settings.h"

/* The top level stands for the store. The lock is held. */
static int find_owner(struct store *store, const char *name, struct save **save,
                      struct fault *fault)
{
    if (name)
        return find_save(store, name, save, fault);
    *save = catalog_top(live_catalog(store));
    return 0;
}

uint64_t setting_get(struct store *store, const char *save, enum setting setting)
{
    STORE_LOCKED(store);
    struct save *owner;
    if (find_owner(store, save, &owner, NULL) < 0)
        owner = catalog_top(live_catalog(store));
    return catalog_setting(live_catalog(store), owner, setting);
}

bool setting_is_set(struct store *store, const char *save, enum setting setting)
{
    STORE_LOCKED(store);
    struct save *owner;
    return find_owner(store, save, &owner, NULL) == 0 && catalog_setting_is_set(owner, setting);
}

static int change_setting(struct store *store, const char *save, enum setting setting,
                          const uint64_t *value, struct fault *fault)
{
    {
        STORE_LOCKED(store);
        struct save *owner;
        TRY(store_require_writable(store, fault));
        TRY(find_owner(store, save, &owner, fault));
        int error = catalog_set_setting(live_catalog(store), owner, setting, value);
        if (!error)
            error = shared_settings_note_change(store, owner, catalog_setting_key(setting));
        TRY(explain(store, error, "change", "the setting", fault));
        live_settings_changed(store);
    }
    return commit_change(store, "change", "the setting", fault);
}

int setting_set(struct store *store, const char *save, enum setting setting, uint64_t value,
                struct fault *fault)
{
    return change_setting(store, save, setting, &value, fault);
}

int setting_unset(struct store *store, const char *save, enum setting setting, struct fault *fault)
{
    return change_setting(store, save, setting, NULL, fault);
}

int property_get(struct store *store, const char *save, const char *key, struct bytes *value)
{
    STORE_LOCKED(store);
    struct save *owner;
    TRY(find_owner(store, save, &owner, NULL));
    struct view stored = save_property(owner, key);
    bytes_put(value, stored.data, stored.size);
    return bytes_status(value);
}

int property_set(struct store *store, const char *save, const char *key, struct view value,
                 struct fault *fault)
{
    {
        STORE_LOCKED(store);
        struct save *owner;
        TRY(store_require_writable(store, fault));
        TRY(find_owner(store, save, &owner, fault));
        int error = catalog_set_property(live_catalog(store), owner, key, value);
        if (!error)
            error = shared_settings_note_change(store, owner, key);
        TRY(explain(store, error, "record", key, fault));
    }
    return commit_change(store, "record", key, fault);
}
