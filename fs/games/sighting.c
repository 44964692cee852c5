#include "fs/games/sighting.h"

#include <stdio.h>
#include <string.h>

#include "fs/games/width.h"
#include "fs/system/paths.h"
#include "fs/text/globs.h"

/* In a set of the builds of a game that run here. */
enum build {
    BUILD_LINUX = 1,
    BUILD_WINDOWS = 2
};

/* The search of one location. */
struct inquiry {
    struct sighting *sighting;
    const struct manifest_entry *entry;
    const struct location *location;
    const char *wanted_path;
    struct listings *listings;
    unsigned builds;
};

void sighting_free(struct sighting *sighting)
{
    for (size_t i = 0; i < sighting->globs.count; i++) {
        free(sighting->globs.items[i].text);
        free(sighting->globs.items[i].real);
    }
    ARRAY_FREE(&sighting->globs);
    texts_free(&sighting->excluded);
}

static bool is_in_wine(const struct location *location)
{
    return location->readings.count && location->readings.items[0].drive;
}

/* What lies with an installed game may be spelled for Windows, whatever runs it. */
static bool ignores_case(const struct location *location)
{
    return location->kind != LOCATION_HOME || is_in_wine(location);
}

static int fill(const struct inquiry *inquiry, const char *pattern, struct texts *globs)
{
    const struct location *location = inquiry->location;
    for (size_t i = 0; i < location->readings.count; i++)
        TRY(placeholders_fill(&location->readings.items[i], pattern, globs));
    return 0;
}

static int matches(const struct inquiry *inquiry, const char *glob, bool *has)
{
    char anyones[PATH_MAX];
    *has = false;
    if (placeholders_fill_account(glob, "*", anyones) < 0)
        return 0;
    return listings_have(inquiry->listings, anyones, ignores_case(inquiry->location), has);
}

static const char *judge(const char *pattern, const char *glob)
{
    char anyones[PATH_MAX];
    const char *reason = pattern_too_wide(pattern);
    if (reason || placeholders_fill_account(glob, "*", anyones) < 0)
        return reason;
    return glob_too_wide(anyones);
}

/* Wine links its old names for directories to the new ones, and a prefix's Documents to the home's.
 */
static int add_glob(const struct inquiry *inquiry, const char *glob, const char *too_wide)
{
    struct sighting *sighting = inquiry->sighting;
    char start[PATH_MAX], rest[PATH_MAX], resolved[PATH_MAX], real[PATH_MAX];
    bool any_case = ignores_case(inquiry->location);
    if (glob_split(glob, start, rest) < 0 || path_resolve(start, resolved, NULL) < 0 ||
        glob_join(real, resolved, rest) < 0)
        snprintf(real, sizeof real, "%s", glob);
    for (size_t i = 0; i < sighting->globs.count; i++)
        if ((any_case ? strcasecmp : strcmp)(sighting->globs.items[i].real, real) == 0)
            return 0;
    struct sighted_glob added = {strdup(glob), strdup(real), any_case, too_wide};
    if (added.text && added.real && ARRAY_ADD(&sighting->globs, &added) == 0)
        return 0;
    free(added.text);
    free(added.real);
    return -ENOMEM;
}

/* Whether the path is what the glob names, or the directory in which its wildcards start. */
static bool stands_for(const char *path, const char *glob, bool any_case)
{
    char anyones[PATH_MAX], start[PATH_MAX], rest[PATH_MAX], parent[PATH_MAX];
    unsigned flags = MATCH_ANY_DEPTH | (any_case ? MATCH_ANY_CASE : 0);
    if (placeholders_fill_account(glob, "*", anyones) < 0)
        return false;
    if (strcmp(path, anyones) == 0)
        return true;
    enum reach reach = glob_reach(anyones + 1, path + 1, flags);
    if (reach == REACH_ON_THE_WAY)
        return glob_split(anyones, start, rest) == 0 && strlen(path) >= strlen(start) &&
               !glob_too_wide(path);
    snprintf(parent, sizeof parent, "%s", path);
    return reach == REACH_INSIDE && path_ascend(parent) && parent[0] &&
           glob_reach(anyones + 1, parent + 1, flags) != REACH_INSIDE;
}

/* The builds that would save by the pattern in the location. */
static unsigned builds_of(const struct inquiry *inquiry, const char *pattern)
{
    unsigned builds = BUILD_LINUX | BUILD_WINDOWS;
    if (inquiry->location->kind == LOCATION_HOME)
        builds = is_in_wine(inquiry->location) ? BUILD_WINDOWS : BUILD_LINUX;
    if (texts_have(&inquiry->entry->not_on_windows, pattern))
        builds &= ~BUILD_WINDOWS;
    if (texts_have(&inquiry->entry->not_on_linux, pattern))
        builds &= ~BUILD_LINUX;
    return builds;
}

/* What is too wide is kept to be shown, and says nothing of where the game runs. */
static int probe_pattern(struct inquiry *inquiry, const char *pattern, bool *is_used)
{
    AUTO_TEXTS struct texts globs = {0};
    TRY(fill(inquiry, pattern, &globs));
    for (size_t i = 0; i < globs.count; i++) {
        const char *glob = globs.items[i];
        size_t awaited = inquiry->listings->awaited.count;
        bool has_files;
        TRY(matches(inquiry, glob, &has_files));
        bool is_wanted = inquiry->wanted_path &&
                         stands_for(inquiry->wanted_path, glob, ignores_case(inquiry->location));
        bool has_passed_wildcard = inquiry->listings->awaited.count > awaited + 1;
        if (!has_files && !is_wanted && !has_passed_wildcard)
            continue;
        const char *too_wide = judge(pattern, glob);
        if (too_wide) {
            listings_keep_awaited(inquiry->listings, awaited);
            TRY(has_files ? add_glob(inquiry, glob, too_wide) : 0);
            continue;
        }
        inquiry->sighting->has_files |= has_files;
        inquiry->sighting->has_wanted_path |= is_wanted;
        *is_used |= has_files || is_wanted;
        unsigned builds = builds_of(inquiry, pattern);
        if ((has_files || is_wanted) && builds != (BUILD_LINUX | BUILD_WINDOWS))
            inquiry->builds |= builds;
    }
    return 0;
}

/* How many directories would have to be made for it. Those above the one that the pattern's
 * placeholder stands for count as one, so that a short old name does not beat the modern one. */
static unsigned count_missing(const char *pattern, const char *glob)
{
    char start[PATH_MAX], rest[PATH_MAX];
    unsigned missing = 0, most = 1;
    for (size_t i = 0; i < strcspn(pattern, "*?"); i++)
        most += pattern[i] == '/';
    if (glob_split(glob, start, rest) < 0)
        return most;
    if (rest[0] && most > 1)
        most--;
    while (missing < most && access(start, F_OK) < 0 && path_ascend(start))
        missing++;
    return missing;
}

/* A pattern of another build would get the files from a machine that runs that one, and the game
 * would not find them. */
static bool is_for_this_system(const struct inquiry *inquiry, const char *pattern)
{
    unsigned builds = builds_of(inquiry, pattern);
    return inquiry->location->kind == LOCATION_HOME ? builds : builds & inquiry->builds;
}

/* Takes each reading that has files, or else the one that comes nearest to existing. */
static int take_pattern(const struct inquiry *inquiry, const char *pattern)
{
    AUTO_TEXTS struct texts globs = {0};
    bool any_has_files = false;
    const char *nearest = NULL;
    TRY(fill(inquiry, pattern, &globs));
    for (size_t i = 0; i < globs.count; i++) {
        const char *glob = globs.items[i];
        bool has_files;
        if (judge(pattern, glob))
            continue;
        TRY(matches(inquiry, glob, &has_files));
        if (has_files)
            TRY(add_glob(inquiry, glob, NULL));
        any_has_files |= has_files;
        /* Quoted brackets and a wildcard cannot be told apart that way. */
        if (!nearest || (!strchr(pattern, '[') &&
                         count_missing(pattern, glob) < count_missing(pattern, nearest)))
            nearest = glob;
    }
    if (any_has_files || !nearest || !is_for_this_system(inquiry, pattern))
        return 0;
    return add_glob(inquiry, nearest, NULL);
}

static int take_location(const struct inquiry *inquiry)
{
    const struct manifest_entry *entry = inquiry->entry;
    AUTO_TEXTS struct texts settings = {0};
    size_t awaited = inquiry->listings->awaited.count;
    for (size_t i = 0; i < entry->patterns.count; i++)
        TRY(take_pattern(inquiry, entry->patterns.items[i]));
    listings_keep_awaited(inquiry->listings, awaited);
    for (size_t i = 0; i < entry->settings.count; i++)
        TRY(fill(inquiry, entry->settings.items[i], &settings));
    for (size_t i = 0; i < settings.count; i++) {
        char glob[PATH_MAX];
        if (placeholders_fill_account(settings.items[i], "*", glob) == 0)
            TRY(texts_include(&inquiry->sighting->excluded, glob));
    }
    inquiry->sighting->is_installed |= inquiry->location->is_installed;
    inquiry->sighting->is_steams |= inquiry->location->is_steams;
    return 0;
}

static int probe_location(struct inquiry *inquiry, bool *is_used)
{
    const struct texts *patterns = &inquiry->entry->patterns;
    size_t awaited = inquiry->listings->awaited.count;
    for (size_t i = 0; i < patterns->count; i++)
        TRY(probe_pattern(inquiry, patterns->items[i], is_used));
    if (*is_used)
        listings_keep_awaited(inquiry->listings, awaited);
    return 0;
}

static unsigned build_at(const struct location *home)
{
    return is_in_wine(home) ? BUILD_WINDOWS : BUILD_LINUX;
}

/* For a game whose files do not show it. */
static unsigned find_installed_build(const struct locations *locations)
{
    for (size_t i = 0; i < locations->list.count; i++) {
        const struct location *location = &locations->list.items[i];
        if (location->kind == LOCATION_HOME && location->is_installed)
            return build_at(location);
    }
    return BUILD_LINUX;
}

/* Whether the search for the last glob ended in a directory that has the game's name. */
static bool ended_in_own_directory(const struct inquiry *inquiry, size_t awaited_before)
{
    const struct texts *awaited = &inquiry->listings->awaited;
    char directory[PATH_MAX];
    struct title_keys own, title;
    if (awaited->count == awaited_before)
        return false;
    snprintf(directory, sizeof directory, "%s", awaited->items[awaited->count - 1]);
    path_ascend(directory);
    title_keys_of(basename(directory), &own);
    title_keys_of(inquiry->entry->title.text, &title);
    return titles_compare(&own, &title) == ALIKE;
}

/* No launcher knows a game that came as a package. Its settings or its directory show it. */
static int find_traces(const struct inquiry *inquiry, bool *has_traces)
{
    const struct manifest_entry *entry = inquiry->entry;
    size_t awaited = inquiry->listings->awaited.count;
    AUTO_TEXTS struct texts globs = {0};
    for (size_t i = 0; i < entry->patterns.count; i++)
        TRY(fill(inquiry, entry->patterns.items[i], &globs));
    for (size_t i = 0; i < entry->settings.count; i++)
        if (!pattern_too_wide(entry->settings.items[i]))
            TRY(fill(inquiry, entry->settings.items[i], &globs));
    *has_traces = false;
    for (size_t i = 0; i < globs.count && !*has_traces; i++) {
        bool has_files;
        TRY(matches(inquiry, globs.items[i], &has_files));
        *has_traces = has_files ? !judge("", globs.items[i]) && !strstr(globs.items[i], "*/")
                                : ended_in_own_directory(inquiry, awaited);
        listings_keep_awaited(inquiry->listings, awaited);
    }
    return 0;
}

static int take_likeliest(struct inquiry *inquiry, const struct locations *locations,
                          enum location_kind kind)
{
    for (size_t i = 0; i < locations->list.count; i++) {
        const struct location *location = inquiry->location = &locations->list.items[i];
        bool is_implied = kind == LOCATION_STEAM && inquiry->sighting->is_steams;
        bool is_other_build = kind == LOCATION_HOME && !(build_at(location) & inquiry->builds);
        if (location->kind == kind && !is_other_build && (location->is_installed || is_implied))
            return take_location(inquiry);
    }
    bool may_be_native = kind == LOCATION_HOME && inquiry->builds & BUILD_LINUX;
    for (size_t i = 0; may_be_native && i < locations->list.count; i++) {
        const struct location *location = inquiry->location = &locations->list.items[i];
        bool has_traces = false;
        if (location->kind == kind && !is_in_wine(location))
            TRY(find_traces(inquiry, &has_traces));
        if (has_traces)
            return take_location(inquiry);
    }
    return 0;
}

int sighting_add(struct sighting *sighting, const struct manifest_entry *entry,
                 const struct locations *locations, const char *wanted_path,
                 struct listings *listings)
{
    struct inquiry inquiry = {sighting, entry, NULL, wanted_path, listings, 0};
    bool is_kind_used[LOCATION_KINDS] = {false};
    AUTO_FREE bool *is_used = calloc(locations->list.count + 1, sizeof *is_used);
    if (!is_used)
        return -ENOMEM;
    for (size_t i = 0; i < locations->list.count; i++) {
        inquiry.location = &locations->list.items[i];
        TRY(probe_location(&inquiry, &is_used[i]));
        is_kind_used[inquiry.location->kind] |= is_used[i];
    }
    if (!inquiry.builds)
        inquiry.builds = find_installed_build(locations);
    for (size_t i = 0; i < locations->list.count; i++) {
        inquiry.location = &locations->list.items[i];
        TRY(is_used[i] ? take_location(&inquiry) : 0);
    }
    for (enum location_kind kind = 0; kind < LOCATION_KINDS; kind++)
        if (!is_kind_used[kind])
            TRY(take_likeliest(&inquiry, locations, kind));
    return 0;
}
