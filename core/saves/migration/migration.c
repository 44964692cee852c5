#include "core/saves/migration.h"

#include "core/catalog/settings.h"
#include "core/saves/migration/old_loads.h"
#include "core/saves/states.h"

/* A varint with a bit for each step that is owed. */
#define OWED_PROPERTY "migration"
/* How a release without this migration recorded that it had done MIGRATE_INFLATION. */
#define INFLATED_PROPERTY "inflated-first-format"

#define STEP_BIT(step) (UINT64_C(1) << (step))

static uint64_t owed_steps(const struct catalog *catalog)
{
    struct reader stored = reader_of(save_property(catalog_top(catalog), OWED_PROPERTY));
    return reader_varint(&stored, UINT64_MAX);
}

static int set_owed_steps(struct catalog *catalog, uint64_t steps)
{
    AUTO_BYTES struct bytes value = {0};
    if (steps)
        bytes_put_varint(&value, steps);
    TRY(bytes_status(&value));
    return catalog_set_property(catalog, catalog_top(catalog), OWED_PROPERTY, bytes_view(&value));
}

bool migration_owes(struct store *store, enum migration_step step)
{
    STORE_LOCKED(store);
    return owed_steps(live_catalog(store)) & STEP_BIT(step);
}

int migration_note_done(struct store *store, enum migration_step step)
{
    STORE_LOCKED(store);
    struct catalog *catalog = live_catalog(store);
    return set_owed_steps(catalog, owed_steps(catalog) & ~STEP_BIT(step));
}

/* Turns the values of format 1's operation into properties. A property outranks such a value. */
static int migrate_settings(struct catalog *catalog)
{
    struct save *top = catalog_top(catalog);
    for (enum setting setting = 0; setting < SETTINGS_IN_FORMAT_1; setting++) {
        const uint64_t *old = &catalog->old_settings[setting];
        if (*old == default_settings[setting])
            continue;
        if (!catalog_setting_is_set(top, setting))
            TRY(catalog_set_setting(catalog, top, setting, old));
        TRY(catalog_clear_old_setting(catalog, setting));
    }
    return 0;
}

static int migrate_catalog(struct catalog *catalog)
{
    TRY(migrate_settings(catalog));
    for (size_t i = 1; i < catalog_save_count(catalog); i++)
        TRY(old_loads_migrate(catalog, catalog_save(catalog, i)));

    uint64_t owed = STEP_BIT(MIGRATION_STEPS) - 1;
    if (save_property(catalog_top(catalog), INFLATED_PROPERTY).size)
        owed &= ~STEP_BIT(MIGRATE_INFLATION);
    return set_owed_steps(catalog, owed);
}

int migration_run(struct store *store)
{
    STORE_LOCKED(store);
    struct catalog *catalog = live_catalog(store);
    if (catalog->features & FEATURE_BIT(FEATURE_MIGRATED))
        return 0;
    TRY(migrate_catalog(catalog));
    /* A damaged checkpoint may be repaired, so the next open tries again. */
    if (OUTSIDE_LOCK(store, true_times_restore(store)))
        catalog_use_feature(catalog, FEATURE_MIGRATED);
    return 0;
}
