#include "fs/games/accounts.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "fs/system/paths.h"
#include "fs/text/globs.h"

enum id_form {
    SHORT_ID,
    LONG_ID,
    ID_FORMS
};

struct division {
    const struct sighting *sighting;
    struct machine *machine;
    struct texts excluded; /* those that are not void */
    bool omits_common;     /* the paths that are nobody's */
    size_t owner_count;    /* of accounts that have files */
};

/* What one glob matches. */
struct measuring {
    const struct division *division;
    struct finding *finding; /* which takes the paths; or NULL */
    const char *too_wide;
    uint64_t files;
};

static void division_free(struct division *division)
{
    texts_free(&division->excluded);
}

static int take_match(void *context, const struct match *match)
{
    struct measuring *measuring = context;
    AUTO(found_path_free) struct found_path found = {.width.too_wide = measuring->too_wide};
    if (!measuring->too_wide)
        TRY(width_measure(match, &measuring->division->excluded, &found.width));
    measuring->too_wide = found.width.too_wide;
    measuring->files += found.width.files;
    if (!measuring->finding)
        return 0;
    found.path = strdup(match->path);
    found.last = match->last ? strdup(match->last) : NULL;
    char real[PATH_MAX];
    found.real = strdup(path_resolve(match->path, real, NULL) == 0 ? real : match->path);
    if (!found.path || !found.real || (match->last && !found.last))
        return -ENOMEM;
    return finding_add_path(measuring->finding, &found);
}

static int measure(struct measuring *measuring, const char *glob, bool any_case)
{
    struct listings *listings = &measuring->division->machine->listings;
    size_t awaited = listings->awaited.count;
    TRY(listings_match(listings, glob, any_case, take_match, measuring));
    listings_keep_awaited(listings, awaited);
    return 0;
}

static int count_files(const struct division *division, const struct sighted_glob *glob,
                       const char *id, uint64_t *files)
{
    char filled[PATH_MAX];
    struct measuring measuring = {.division = division};
    if (placeholders_fill_account(glob->text, id, filled) == 0)
        TRY(measure(&measuring, filled, glob->any_case));
    *files += measuring.files;
    return 0;
}

static int add_pattern(const struct division *division, const struct sighted_glob *glob,
                       const char *id, struct finding *finding)
{
    char filled[PATH_MAX];
    struct measuring measuring = {division, finding, glob->too_wide, 0};
    if (placeholders_fill_account(glob->text, id, filled) < 0)
        return 0;
    TRY(measure(&measuring, filled, glob->any_case));
    if (measuring.too_wide)
        return 0;
    struct rule *rule = &finding->rule;
    return texts_include(glob->any_case ? &rule->any_case_patterns : &rule->patterns, filled);
}

static struct name id_of(const struct steam_account *account, enum id_form form)
{
    struct name id;
    snprintf(id.text, sizeof id.text, "%" PRIu64,
             account->number + (form == LONG_ID ? STEAM_ID64_BASE : 0));
    return id;
}

bool account_owns(uint32_t account, const char *path)
{
    for (enum id_form form = 0; form < ID_FORMS; form++) {
        struct name id = id_of(&(struct steam_account){.number = account}, form);
        for (const char *at = path; (at = strstr(at, id.text)); at++)
            if ((at == path || !isdigit((unsigned char)at[-1])) &&
                !isdigit((unsigned char)at[strlen(id.text)]))
                return true;
    }
    return false;
}

static bool is_personal(const struct sighted_glob *glob)
{
    return !glob->too_wide && strstr(glob->text, ACCOUNT_PLACEHOLDER);
}

static bool is_in_userdata(const struct sighted_glob *glob)
{
    return strstr(glob->text, "/userdata/" ACCOUNT_PLACEHOLDER "/");
}

/* For a directory that holds both accounts' saves and others: a wildcard would take in them all. */
static int add_other_names(const struct division *division, const struct sighted_glob *glob,
                           struct finding *finding)
{
    const struct steam *steam = &division->machine->steam;
    const char *mark = strstr(glob->text, ACCOUNT_PLACEHOLDER);
    char above[PATH_MAX], quoted[PATH_MAX];
    AUTO_TEXTS struct texts paths = {0};
    snprintf(above, sizeof above, "%.*s*", (int)(mark - glob->text), glob->text);
    TRY(listings_expand_glob(&division->machine->listings, above, glob->any_case, &paths));
    for (size_t i = 0; i < paths.count; i++) {
        const char *name = basename(paths.items[i]);
        uint64_t number = strtoull(name, NULL, 10);
        bool is_account = false;
        for (size_t j = 0; j < steam->accounts.count; j++)
            is_account |= number == steam->accounts.items[j].number ||
                          number == steam->accounts.items[j].number + STEAM_ID64_BASE;
        if (!is_account && glob_quote(name, quoted) == 0)
            TRY(add_pattern(division, glob, quoted, finding));
    }
    return 0;
}

/* `account` may be NULL. */
static int add_personal(const struct division *division, const struct sighted_glob *glob,
                        const struct steam_account *account, bool is_first, struct finding *finding)
{
    const struct steam *steam = &division->machine->steam;
    if (is_in_userdata(glob))
        return account ? add_pattern(division, glob, id_of(account, SHORT_ID).text, finding) : 0;
    uint64_t all = 0, owned[ID_FORMS] = {0};
    TRY(count_files(division, glob, "*", &all));
    for (size_t i = 0; i < steam->accounts.count; i++)
        for (enum id_form form = 0; form < ID_FORMS; form++)
            TRY(count_files(division, glob, id_of(&steam->accounts.items[i], form).text,
                            &owned[form]));
    uint64_t all_owned = owned[SHORT_ID] + owned[LONG_ID];
    bool has_others = all > all_owned;
    /* A wildcard would take in an account that plays later, so it is only for a game that does not
     * seem to use their ids. */
    bool takes_any_name = !all_owned && (has_others || steam->accounts.count == 1);
    if (!account || (is_first && division->owner_count <= 1 && takes_any_name))
        return add_pattern(division, glob, "*", finding);
    for (enum id_form form = 0; form < ID_FORMS; form++)
        if (owned[form] || !all_owned)
            TRY(add_pattern(division, glob, id_of(account, form).text, finding));
    return is_first && has_others ? add_other_names(division, glob, finding) : 0;
}

/* Until a game has saved there is nothing to track, so its first save is awaited. */
static int await_first_save(const struct division *division, const struct rule *rule)
{
    for (size_t i = 0; i < rule_count(rule); i++) {
        char within[PATH_MAX];
        bool any_case, has;
        const char *pattern = rule_pattern(rule, i, &any_case);
        /* No name is this one, so every directory on the way is looked at. */
        if (path_join(within, pattern, "**/.") == 0)
            TRY(listings_have(&division->machine->listings, within, any_case, &has));
    }
    return 0;
}

enum share {
    COMMON_PATHS = 1, /* it gets those that are nobody's too */
    STANDBY = 2
};

static int add_finding(const struct division *division, const struct steam_account *account,
                       unsigned share, struct findings *findings)
{
    const struct sighting *sighting = division->sighting;
    bool is_first = share & COMMON_PATHS;
    AUTO(finding_free)
    struct finding finding = {.title = sighting->title,
                              .steam_id = sighting->steam_id,
                              .account = account ? account->number : 0,
                              .number = findings->count,
                              .is_installed = sighting->is_installed,
                              .is_steams = sighting->is_steams,
                              .is_standby = share & STANDBY,
                              .has_wanted_path = sighting->has_wanted_path};
    if (account && !is_first)
        finding.owner = account->persona.text[0] ? account->persona : id_of(account, SHORT_ID);
    for (size_t i = 0; i < sighting->globs.count; i++) {
        const struct sighted_glob *glob = &sighting->globs.items[i];
        if (is_personal(glob))
            TRY(add_personal(division, glob, account, is_first, &finding));
        else if (is_first && !(account && division->omits_common))
            TRY(add_pattern(division, glob, "*", &finding));
    }
    for (size_t i = 0; i < division->excluded.count; i++)
        TRY(texts_add(&finding.rule.excluded, division->excluded.items[i]));
    if (!finding_width(&finding).files)
        TRY(await_first_save(division, &finding.rule));
    TRY(ARRAY_ADD(findings, &finding));
    finding = (struct finding){0};
    return 0;
}

/* A directory of settings often holds the saves. */
static int drop_void_exclusions(struct division *division)
{
    const struct sighting *sighting = division->sighting;
    for (size_t i = 0; i < sighting->excluded.count; i++) {
        const char *excluded = sighting->excluded.items[i];
        bool is_void = false;
        for (size_t j = 0; j < sighting->globs.count && !is_void; j++) {
            char start[PATH_MAX], rest[PATH_MAX], path[PATH_MAX];
            is_void = glob_split(sighting->globs.items[j].text, start, rest) == 0 &&
                      path_join(path, start, rest) == 0 &&
                      glob_reach(excluded + 1, path + 1, MATCH_ANY_SPELLING) == REACH_INSIDE;
        }
        if (!is_void)
            TRY(texts_add(&division->excluded, excluded));
    }
    return 0;
}

static int has_files(const struct division *division, const struct steam_account *account,
                     bool *has)
{
    const struct sighting *sighting = division->sighting;
    uint64_t files = 0;
    for (size_t i = 0; i < sighting->globs.count && !files; i++)
        for (enum id_form form = 0; form < ID_FORMS; form++)
            if (is_personal(&sighting->globs.items[i]))
                TRY(count_files(division, &sighting->globs.items[i], id_of(account, form).text,
                                &files));
    *has = files;
    return 0;
}

static unsigned rank_of(const struct account_save *save)
{
    return 1 + save->is_tracked + 2 * save->has_common_files;
}

/* Gives the index of the account whose save ranks highest, or the number of accounts. */
static size_t find_holder(const struct division *division, const struct account_saves *saves,
                          bool *has_common_files)
{
    const struct steam *steam = &division->machine->steam;
    size_t holder = steam->accounts.count;
    unsigned best = 0;
    *has_common_files = false;
    for (size_t i = 0; i < saves->count; i++) {
        const struct account_save *save = &saves->items[i];
        for (size_t j = 0;
             save->steam_id == division->sighting->steam_id && j < steam->accounts.count; j++) {
            if (steam->accounts.items[j].number != save->account || rank_of(save) <= best)
                continue;
            holder = j;
            best = rank_of(save);
            *has_common_files = save->has_common_files;
        }
    }
    return holder;
}

static int omit_common_if_empty(struct division *division)
{
    const struct sighting *sighting = division->sighting;
    AUTO_RULE struct rule rule = {0};
    uint64_t files = 0;
    for (size_t i = 0; i < sighting->globs.count; i++) {
        const struct sighted_glob *glob = &sighting->globs.items[i];
        if (is_personal(glob))
            continue;
        TRY(count_files(division, glob, "*", &files));
        TRY(texts_add(glob->any_case ? &rule.any_case_patterns : &rule.patterns, glob->text));
    }
    division->omits_common = !files;
    return files ? 0 : await_first_save(division, &rule);
}

int accounts_divide(const struct sighting *sighting, struct machine *machine,
                    const struct account_saves *saves, struct findings *findings)
{
    AUTO(division_free) struct division division = {.sighting = sighting, .machine = machine};
    const struct steam_account *accounts = machine->steam.accounts.items;
    size_t count = machine->steam.accounts.count;
    AUTO_FREE bool *is_owner = calloc(count + 1, sizeof *is_owner);
    if (!is_owner)
        return -ENOMEM;
    TRY(drop_void_exclusions(&division));
    for (size_t i = 0; i < count; i++) {
        TRY(has_files(&division, &accounts[i], &is_owner[i]));
        division.owner_count += is_owner[i];
    }
    if (!division.owner_count && (count == 1 || !sighting->is_steams))
        return add_finding(&division, sighting->is_steams ? accounts : NULL, COMMON_PATHS,
                           findings);

    bool is_held;
    size_t first = find_holder(&division, saves, &is_held);
    if (count > 1 && !is_held)
        TRY(omit_common_if_empty(&division));
    for (size_t i = 0; i < count && first == count; i++)
        if (is_owner[i])
            first = i;
    /* A holder that has no files of its own here still has those that are nobody's. */
    if (first < count)
        TRY(add_finding(&division, &accounts[first], COMMON_PATHS, findings));
    for (size_t i = 0; i < count; i++)
        if (i != first && is_owner[i])
            TRY(add_finding(&division, &accounts[i], 0, findings));
    unsigned common = first < count ? 0 : COMMON_PATHS;
    for (size_t i = 0; i < count; i++)
        if (i != first && !is_owner[i])
            TRY(add_finding(&division, &accounts[i], common | STANDBY, findings));
    return common ? add_finding(&division, NULL, common, findings) : 0;
}
