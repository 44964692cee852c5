#include "fs/games/finder.h"

#include <stdio.h>
#include <string.h>

#include "fs/games/accounts.h"
#include "fs/games/launchers.h"
#include "fs/games/ludusavi.h"

/* Steam Cloud's own files of a game, which the manifest seldom lists. */
#define CLOUD_PATTERN "<root>/userdata/<storeUserId>/<storeGameId>/remote"

/* An id that Steam has files under here. */
struct steam_title {
    uint32_t id;
    struct name title; /* the manifest's, or else Steam's; or empty */
    bool is_own;       /* the manifest has the title under this id, and not as a demo or the like */
};

struct finder {
    const struct finder_order *order;
    struct machine machine;
    struct additions additions;
    ARRAY(struct steam_title) titles;
    ARRAY(struct sighting) sightings;
};

static void finder_free(struct finder *finder)
{
    for (size_t i = 0; i < finder->sightings.count; i++)
        sighting_free(&finder->sightings.items[i]);
    free(finder->sightings.items);
    free(finder->titles.items);
    additions_free(&finder->additions);
    machine_free(&finder->machine);
}

/* The game's own id comes before those of its demos. */
static const struct steam_app *find_app(const struct steam *steam,
                                        const struct manifest_entry *entry)
{
    const struct steam_app *found = NULL;
    for (size_t i = 0; i < steam->app_count; i++) {
        const struct steam_app *app = &steam->apps[i];
        if (manifest_entry_has_steam_id(entry, app->id) && (!found || app->id == entry->steam_id))
            found = app;
    }
    return found;
}

static struct sighting *find_sighting(const struct finder *finder, uint32_t steam_id)
{
    for (size_t i = 0; steam_id && i < finder->sightings.count; i++)
        if (finder->sightings.items[i].steam_id == steam_id)
            return &finder->sightings.items[i];
    return NULL;
}

/* Entries with one Steam id, such as the parts of a collection, are one game. */
static int sight(struct finder *finder, const struct manifest_entry *entry, uint32_t steam_id,
                 const struct locations *locations)
{
    AUTO(sighting_free) struct sighting fresh = {.title = entry->title, .steam_id = steam_id};
    struct sighting *known = find_sighting(finder, steam_id);
    TRY(sighting_add(known ? known : &fresh, entry, locations, finder->order->wanted.path,
                     &finder->machine.listings));
    if (!fresh.globs.count)
        return 0;
    TRY(ARRAY_ADD(&finder->sightings, &fresh));
    fresh = (struct sighting){0};
    return 0;
}

static int sight_other_id(struct finder *finder, const struct manifest_entry *entry, uint32_t id)
{
    AUTO(locations_free) struct locations locations = {0};
    TRY(locations_of_steam_id(&finder->machine, entry, id, &locations));
    return locations.list.count ? sight(finder, entry, id, &locations) : 0;
}

/* Of several entries with one id, the first names the game unless Steam calls it by another. */
static void note_title(struct finder *finder, const struct manifest_entry *entry,
                       const struct steam_app *app)
{
    for (size_t i = 0; i < finder->titles.count; i++) {
        struct steam_title *known = &finder->titles.items[i];
        if (!manifest_entry_has_steam_id(entry, known->id))
            continue;
        bool is_own = entry->steam_id == known->id;
        bool is_steams = app && strcasecmp(app->title.text, entry->title.text) == 0;
        if (known->is_own && !(is_own && is_steams))
            continue;
        known->title = entry->title;
        known->is_own = is_own;
    }
}

static int look_for_game(void *context, struct manifest_entry *entry)
{
    struct finder *finder = context;
    AUTO(locations_free) struct locations locations = {0};
    uint32_t wanted = finder->order->wanted.steam_id;
    if (wanted && !manifest_entry_has_steam_id(entry, wanted))
        return 0;
    const struct steam_app *app = find_app(&finder->machine.steam, entry);
    uint32_t id = app ? app->id : entry->steam_id;
    note_title(finder, entry, app);
    if (!entry->patterns.count)
        return 0;
    TRY(locations_of_game(&finder->machine, entry, app, &locations));
    TRY(sight(finder, entry, id, &locations));
    if (entry->steam_id && entry->steam_id != id)
        TRY(sight_other_id(finder, entry, entry->steam_id));
    for (size_t i = 0; i < entry->other_steam_ids.count; i++)
        if (entry->other_steam_ids.items[i] != id)
            TRY(sight_other_id(finder, entry, entry->other_steam_ids.items[i]));
    return 0;
}

/* These keep the client's settings, screenshots, controller layouts and notes. */
static bool is_of_steam_itself(uint32_t id)
{
    return id == 7 || id == 760 || id == 241100 || id == 744350 || id == 2371090;
}

static int add_title(struct finder *finder, uint32_t id, const struct name *title)
{
    struct steam_title added = {id, *title, false};
    for (size_t i = 0; i < finder->titles.count; i++)
        if (finder->titles.items[i].id == id)
            return 0;
    return id && !is_of_steam_itself(id) ? ARRAY_ADD(&finder->titles, &added) : 0;
}

static int list_steams_titles(struct finder *finder)
{
    struct machine *machine = &finder->machine;
    const struct steam *steam = &machine->steam;
    AUTO_TEXTS struct texts clouds = {0};
    for (size_t i = 0; i < steam->app_count; i++)
        TRY(add_title(finder, steam->apps[i].id, &steam->apps[i].title));
    for (size_t i = 0; i < steam->roots.count; i++)
        TRY(listings_expand(&machine->listings, steam->roots.items[i], "userdata/*/[0-9]*/remote",
                            &clouds));
    for (size_t i = 0; i < clouds.count; i++) {
        path_ascend(clouds.items[i]);
        TRY(add_title(finder, steam_id_parse(basename(clouds.items[i])), &(struct name){""}));
    }
    return 0;
}

static int look_in_cloud(struct finder *finder, const struct steam_title *known)
{
    AUTO(locations_free) struct locations locations = {0};
    struct manifest_entry entry = {
        .title = known->title, .patterns = {(char *[]){CLOUD_PATTERN}, 1}, .steam_id = known->id};
    if (!entry.title.text[0])
        snprintf(entry.title.text, sizeof entry.title.text, "Steam %u", known->id);
    const struct steam_app *app = find_app(&finder->machine.steam, &entry);
    TRY(locations_of_game(&finder->machine, &entry, app, &locations));
    TRY(sight(finder, &entry, known->id, &locations));
    struct sighting *sighting = find_sighting(finder, known->id);
    if (sighting && known->is_own)
        sighting->title = known->title;
    return 0;
}

static int look_in_clouds(struct finder *finder)
{
    for (size_t i = 0; i < finder->sightings.count; i++) {
        const struct sighting *sighting = &finder->sightings.items[i];
        if (sighting->is_steams)
            TRY(add_title(finder, sighting->steam_id, &sighting->title));
    }
    for (size_t i = 0; i < finder->titles.count; i++)
        TRY(look_in_cloud(finder, &finder->titles.items[i]));
    return 0;
}

static int survey_machine(struct finder *finder)
{
    struct machine *machine = &finder->machine;
    const struct texts *prefixes = finder->order->prefixes;
    user_directories_find(&machine->user);
    TRY(steam_find(&machine->steam));
    TRY(ludusavi_read_config(machine, &finder->additions));
    TRY(steam_find_accounts(&machine->steam));
    for (size_t i = 0; i < prefixes->count; i++)
        TRY(machine_add_prefix(machine, prefixes->items[i]));
    TRY(launchers_find(machine));
    TRY(ludusavi_read_installed(machine, &finder->additions));
    for (size_t i = 0; i < machine->steam.problems.count; i++)
        TRY(texts_add(&machine->problems, machine->steam.problems.items[i]));
    return list_steams_titles(finder);
}

static int order_findings(const void *a, const void *b)
{
    const struct finding *first = a, *second = b;
    int order = strcasecmp(first->title.text, second->title.text);
    return order ? order : (first->number > second->number) - (first->number < second->number);
}

int findings_search(const struct finder_order *order, struct findings *findings,
                    struct fault *fault)
{
    AUTO(finder_free) struct finder finder = {.order = order};
    struct machine *machine = &finder.machine;
    TRY(survey_machine(&finder));
    TRY(additions_read_with(&finder.additions, order->manifest, look_for_game, &finder, fault));
    TRY(look_in_clouds(&finder));
    for (size_t i = 0; i < finder.sightings.count; i++)
        TRY(accounts_divide(&finder.sightings.items[i], machine, &order->saves, findings));
    ARRAY_SORT(findings, order_findings);
    findings->problems = machine->problems;
    findings->awaited = machine->listings.awaited;
    machine->problems = machine->listings.awaited = (struct texts){0};
    return 0;
}
