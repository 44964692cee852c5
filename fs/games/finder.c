#include "fs/games/finder.h"

#include <stdio.h>
#include <string.h>

#include "core/base/array.h"
#include "fs/games/manifest.h"
#include "fs/games/placeholders.h"
#include "fs/games/portable.h"
#include "fs/games/steam.h"

#define LONG_PATH (2 * PATH_MAX)

struct finder {
    struct user_directories user;
    struct steam steam;
    const struct texts *prefixes;
    struct listings listings;
    struct findings *findings;
};

/* The search for one finding. */
struct inquiry {
    struct finder *finder;
    const struct manifest_entry *entry;
    struct finding finding;
    const char *pattern; /* in hand */
};

static void finder_free(struct finder *finder)
{
    steam_free(&finder->steam);
    listings_free(&finder->listings);
}

static void inquiry_free(struct inquiry *inquiry)
{
    finding_free(&inquiry->finding);
}

static int take_match(void *context, const struct match *match)
{
    struct inquiry *inquiry = context;
    AUTO(found_path_free) struct found_path found = {.path = strdup(match->path)};
    found.last = match->last ? strdup(match->last) : NULL;
    if (!found.path || (match->last && !found.last))
        return -ENOMEM;
    if (pattern_fits_any_game(inquiry->pattern))
        found.width.too_wide = "the manifest's pattern for it would fit any game";
    else
        TRY(width_measure(match, &found.width));
    return finding_add_path(&inquiry->finding, &found);
}

static int look(struct inquiry *inquiry, const struct placeholders *values)
{
    const struct texts *patterns = &inquiry->entry->patterns;
    for (size_t i = 0; i < patterns->count; i++) {
        AUTO_TEXTS struct texts globs = {0};
        inquiry->pattern = patterns->items[i];
        TRY(placeholders_fill(values, inquiry->pattern, &globs));
        /* What lies with an installed game may be spelled for Windows, whatever runs it. */
        bool ignores_case = values->prefix || values->root || values->base;
        for (size_t j = 0; j < globs.count; j++)
            TRY(listings_match(&inquiry->finder->listings, globs.items[j], ignores_case, take_match,
                               inquiry));
    }
    return 0;
}

/* Keeps what has been found, if anything has, and leaves the inquiry ready for another setting. */
static int conclude(struct inquiry *inquiry, uint32_t steam_id, bool is_installed)
{
    struct findings *findings = inquiry->finder->findings;
    struct finding *finding = &inquiry->finding;
    if (!finding->count)
        return 0;
    snprintf(finding->title.text, sizeof finding->title.text, "%s", inquiry->entry->title);
    finding->steam_id = steam_id;
    finding->is_installed = is_installed;
    TRY(ARRAY_ADD(findings, finding));
    *finding = (struct finding){0};
    return 0;
}

static int look_in_home(struct inquiry *inquiry, const char *home, const char *data,
                        const char *config)
{
    char data_path[LONG_PATH + 16], config_path[LONG_PATH + 16];
    snprintf(data_path, sizeof data_path, "%s/%s", home, data);
    snprintf(config_path, sizeof config_path, "%s/%s", home, config);
    struct placeholders values = {.home = home,
                                  .data = data_path,
                                  .config = config_path,
                                  .steam_id = inquiry->entry->steam_id};
    return look(inquiry, &values);
}

static int look_in_own_home(struct inquiry *inquiry)
{
    const struct user_directories *user = &inquiry->finder->user;
    struct placeholders values = {
        .data = user->data, .config = user->config, .steam_id = inquiry->entry->steam_id};
    TRY(look(inquiry, &values));
    /* Many games use the usual places whatever the variables say. */
    return user->home[0] ? look_in_home(inquiry, user->home, ".local/share", ".config") : 0;
}

/* `directory` is in the user's home, and stands in for it. */
static int look_in_sandbox(struct inquiry *inquiry, const char *directory)
{
    char home[LONG_PATH];
    snprintf(home, sizeof home, "%s/%s", inquiry->finder->user.home, directory);
    if (access(home, F_OK) < 0)
        return 0;
    TRY(look_in_home(inquiry, home, "data", "config"));
    return look_in_home(inquiry, home, ".local/share", ".config");
}

static int look_in_flatpak(struct inquiry *inquiry)
{
    char directory[PATH_MAX];
    if (!inquiry->entry->flatpak_id)
        return 0;
    snprintf(directory, sizeof directory, ".var/app/%s", inquiry->entry->flatpak_id);
    TRY(look_in_sandbox(inquiry, directory));
    return conclude(inquiry, inquiry->entry->steam_id, true);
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

static int look_in_install(struct inquiry *inquiry, const char *library, const char *directory)
{
    char base[LONG_PATH];
    if (!directory[0] || directory[0] == '.' || strchr(directory, '/'))
        return 0;
    snprintf(base, sizeof base, "%s/steamapps/common/%s", library, directory);
    return look(inquiry,
                &(struct placeholders){.base = base, .steam_id = inquiry->entry->steam_id});
}

static bool is_directory_of_an_app(const struct steam *steam, const char *directory)
{
    for (size_t i = 0; i < steam->app_count; i++)
        if (strcasecmp(steam->apps[i].directory.text, directory) == 0)
            return true;
    return false;
}

static bool needs_install(const struct manifest_entry *entry)
{
    for (size_t i = 0; i < entry->patterns.count; i++)
        if (strcasestr(entry->patterns.items[i], "<base>") ||
            strcasestr(entry->patterns.items[i], "<game>"))
            return true;
    return false;
}

/* For a game that Steam has no record of, as when it was uninstalled and left its saves. */
static int look_in_install_by_name(struct inquiry *inquiry)
{
    const struct manifest_entry *entry = inquiry->entry;
    const struct steam *steam = &inquiry->finder->steam;
    for (size_t i = 0; i < entry->directories.count; i++) {
        const char *directory = entry->directories.items[i];
        if (entry->steam_id && is_directory_of_an_app(steam, directory))
            continue;
        for (size_t j = 0; j < steam->libraries.count; j++)
            TRY(look_in_install(inquiry, steam->libraries.items[j], directory));
    }
    return 0;
}

/* Steam keeps some saves itself, and others lie with the installed game. */
static int look_in_steam(struct inquiry *inquiry, const struct steam_app *app)
{
    const struct manifest_entry *entry = inquiry->entry;
    const struct steam *steam = &inquiry->finder->steam;
    for (size_t i = 0; entry->steam_id && i < steam->roots.count; i++) {
        struct placeholders values = {.root = steam->roots.items[i], .steam_id = entry->steam_id};
        TRY(look(inquiry, &values));
    }
    if (!needs_install(entry))
        return 0;
    if (app && app->directory.text[0])
        return look_in_install(inquiry, app->library, app->directory.text);
    return look_in_install_by_name(inquiry);
}

/* A prefix outlasts its game, and need not be in the game's library. */
static int look_in_proton(struct inquiry *inquiry, uint32_t id, const struct steam_app *app)
{
    const struct texts *libraries = &inquiry->finder->steam.libraries;
    for (size_t i = 0; id && i < libraries->count; i++) {
        char prefix[LONG_PATH];
        snprintf(prefix, sizeof prefix, "%s/steamapps/compatdata/%u/pfx", libraries->items[i], id);
        if (access(prefix, F_OK) < 0)
            continue;
        struct placeholders values = {.prefix = prefix, .user = "steamuser", .steam_id = id};
        TRY(look(inquiry, &values));
        TRY(conclude(inquiry, id, app != NULL));
    }
    return 0;
}

static int look_in_prefix(struct inquiry *inquiry, const char *prefix)
{
    static const char *const programs[] = {"Program Files", "Program Files (x86)", "GOG Games",
                                           "Games", "."};
    const struct manifest_entry *entry = inquiry->entry;
    size_t places = needs_install(entry) ? COUNT_OF(programs) * entry->directories.count : 0;
    TRY(look(inquiry, &(struct placeholders){.prefix = prefix, .steam_id = entry->steam_id}));
    for (size_t i = 0; i < places; i++) {
        char base[LONG_PATH];
        const char *directory = entry->directories.items[i / COUNT_OF(programs)];
        snprintf(base, sizeof base, "%s/drive_c/%s/%s", prefix, programs[i % COUNT_OF(programs)],
                 directory);
        if (directory[0] && directory[0] != '.' && access(base, F_OK) == 0)
            TRY(look(inquiry, &(struct placeholders){.base = base}));
    }
    return conclude(inquiry, entry->steam_id, false);
}

static int look_for_game(void *context, const struct manifest_entry *entry)
{
    struct finder *finder = context;
    AUTO(inquiry_free) struct inquiry inquiry = {.finder = finder, .entry = entry};
    const struct steam_app *app = find_app(&finder->steam, entry);
    uint32_t id = app ? app->id : entry->steam_id;

    /* What Steam has goes with the game's Proton prefix if that has saves, else with the home. */
    TRY(look_in_steam(&inquiry, app));
    TRY(look_in_proton(&inquiry, entry->steam_id, app));
    for (size_t i = 0; i < entry->other_count; i++)
        TRY(look_in_proton(&inquiry, entry->other_steam_ids[i], app));
    if (app) {
        TRY(look_in_sandbox(&inquiry, ".var/app/com.valvesoftware.Steam"));
        TRY(look_in_sandbox(&inquiry, "snap/steam/common"));
    }
    TRY(look_in_own_home(&inquiry));
    TRY(conclude(&inquiry, id, app != NULL));

    TRY(look_in_flatpak(&inquiry));
    for (size_t i = 0; i < finder->prefixes->count; i++)
        TRY(look_in_prefix(&inquiry, finder->prefixes->items[i]));
    return 0;
}

static int order_findings(const void *a, const void *b)
{
    const struct finding *first = a, *second = b;
    int order = strcasecmp(first->title.text, second->title.text);
    return order ? order : strcmp(first->paths[0].path, second->paths[0].path);
}

int findings_search(const char *manifest, const struct texts *prefixes, struct findings *findings,
                    struct fault *fault)
{
    AUTO(finder_free) struct finder finder = {.prefixes = prefixes, .findings = findings};
    user_directories_find(&finder.user);
    TRY(steam_find(&finder.steam));
    findings->problems = finder.steam.problems;
    finder.steam.problems = (struct texts){0};
    TRY(manifest_read(manifest, look_for_game, &finder, fault));
    if (findings->count)
        qsort(findings->items, findings->count, sizeof *findings->items, order_findings);
    return 0;
}
