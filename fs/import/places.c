#include "fs/import/places.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "fs/cli/fields.h"
#include "fs/games/portable.h"
#include "fs/system/paths.h"
#include "fs/text/letter_case.h"
#include "fs/tracking/marks.h"

#define CANDIDATES_SHOWN 8
#define NO_FOLDER SIZE_MAX
#define DRIVE_PREFIX "drive-"

static const char *const world_marks[] = {"level.dat", "world.mt"};

bool name_marks_world(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(world_marks); i++)
        if (strcasecmp(name, world_marks[i]) == 0)
            return true;
    return false;
}

/* A backup from Windows may spell a name in another case. */
static uint64_t hash_in_any_case(const char *path)
{
    uint8_t folded[PATH_MAX];
    size_t size = 0;
    for (; path[size] && size < sizeof folded; size++)
        folded[size] = tolower((unsigned char)path[size]);
    return hash_short((struct view){folded, size}, 0);
}

static int read_place(struct destination *destination, const json_t *item, struct save_place *place)
{
    place->name = json_text_bytes(json_object_get(item, "place"));
    place->key = json_text_bytes(json_object_get(item, "key"));
    place->base = json_text_bytes(json_object_get(item, "base"));
    TRY(place->name ? texts_from_json(&place->globs, json_object_get(item, "globs")) : -ENOMEM);
    json_for_each (given, json_object_get(item, "paths")) {
        char path[PATH_MAX];
        json_text_copy(given, path, sizeof path);
        TRY(id_set_add(&place->paths, hash_in_any_case(path)));
        destination->has_archives |= !strchr(path, '/') && path[archive_stem_length(path)];
    }
    return marks_encode(place->name, truth_of(item, "marked") ? place->key : NULL, &place->globs,
                        &place->marks);
}

int destination_read(struct destination *destination, const json_t *answer)
{
    json_text_copy(json_object_get(answer, "save"), destination->save.text, NAME_MAX + 1);
    json_text_copy(json_object_get(answer, "title"), destination->title.text, NAME_MAX + 1);
    destination->exists = truth_of(answer, "exists");
    json_for_each (stamp, json_object_get(answer, "stamps"))
        TRY(id_set_add(&destination->stamps, json_integer_value(stamp)));
    json_for_each (item, json_object_get(answer, "places")) {
        TRY(ARRAY_ADD(&destination->places, &(struct save_place){0}));
        TRY(read_place(destination, item,
                       &destination->places.items[destination->places.count - 1]));
    }
    return 0;
}

void destination_free(struct destination *destination)
{
    for (size_t i = 0; i < destination->places.count; i++) {
        struct save_place *place = &destination->places.items[i];
        free(place->name);
        free(place->key);
        free(place->base);
        texts_free(&place->globs);
        bytes_free(&place->marks);
        id_set_free(&place->paths);
    }
    ARRAY_FREE(&destination->places);
    id_set_free(&destination->stamps);
}

static bool place_has(const struct save_place *place, const char *path)
{
    return id_set_has(&place->paths, hash_in_any_case(path));
}

bool destination_has_name(const struct destination *destination, const char *name)
{
    for (size_t i = 0; i < destination->places.count; i++)
        if (place_has(&destination->places.items[i], name))
            return true;
    return false;
}

/* By the game's own paths. */

/* What follows some user's home in a path from the root, or NULL. */
static const char *below_any_home(const char *path)
{
    const char *users = path_below(path, "home");
    if (!users)
        users = path_below(path, "var/home");
    return users && users[0] ? strchrnul(users, '/') : path_below(path, "root");
}

/* Whether the absolute path that `start` and `rest` make is the place's, here or in portable form.
 */
static bool lies_at_key(const struct save_place *place, const char *start, const char *rest,
                        bool may_be_below)
{
    char path[PATH_MAX];
    struct portable_path portable;
    if (path_join(path, start, rest + strspn(rest, "/")) < 0)
        return false;
    portable_path_of(path, &portable);
    const char *below = place->base ? path_below(path, place->base) : NULL;
    if (!below)
        below = path_below_in_any_case(portable.text, place->key);
    return below && (may_be_below || !below[0]);
}

/* The path is from the root of this machine or another, perhaps below a folder that Ludusavi names
 * after a drive: "drive-0" on Linux, and on Windows such as "drive-C". */
static bool lies_in_place(const struct save_place *place, const char *path, bool may_be_below)
{
    char home[PATH_MAX];
    bool is_of_windows = has_prefix(path, DRIVE_PREFIX) && !path_below(path, DRIVE_PREFIX "0");
    if (has_prefix(path, DRIVE_PREFIX))
        path = strchr(path, '/') ? strchr(path, '/') + 1 : "";
    const char *in_home = below_any_home(path);
    return place->key && path[0] &&
           (lies_at_key(place, "/", path, may_be_below) ||
            (is_of_windows && lies_at_key(place, "/drive_c", path, may_be_below)) ||
            (in_home && home_directory(home) && lies_at_key(place, home, in_home, may_be_below)));
}

bool destination_has_path(const struct destination *destination, const char *path)
{
    for (size_t i = 0; i < destination->places.count; i++) {
        const struct save_place *place = &destination->places.items[i];
        /* Many games share a directory from which each takes only some files. */
        if (lies_in_place(place, path, true) &&
            (!place->globs.count || place_has(place, basename(path))))
            return true;
    }
    return false;
}

/* Choosing among a backup's folders. */

struct folder_search {
    const struct destination *destination;
    const struct outline *outline;
    const char *within; /* no folder outside this counts */
    uint64_t *scores;   /* of each item of the outline, for the place in hand */
    struct fault *fault;
};

static const struct outline_item *item_at(const struct folder_search *search, size_t position)
{
    return &search->outline->items.items[position];
}

static size_t item_count(const struct folder_search *search)
{
    return search->outline->items.count;
}

static bool is_named_like(const struct folder_search *search, const struct save_place *place,
                          const char *folder)
{
    const char *name = basename(folder);
    return name[0] && (equal_in_any_case(name, place->name[0] ? place->name
                                                              : search->destination->save.text) ||
                       (place->key && equal_in_any_case(name, basename(place->key))));
}

static void score_by_key(struct folder_search *search, const struct save_place *place)
{
    for (size_t i = 1; place->key && i < item_count(search); i++) {
        const char *path = item_at(search, i)->path;
        /* Making a path portable is slow, and keeps its last name unless that is all of it. */
        bool may_be = !strchr(place->key, '/') || is_named_like(search, place, path) ||
                      (place->base && strcmp(basename(path), basename(place->base)) == 0);
        search->scores[i] =
            item_at(search, i)->is_directory && may_be && lies_in_place(place, path, false);
    }
}

static void score_worlds(struct folder_search *search, const struct save_place *place)
{
    (void)place;
    for (size_t i = 1; i < item_count(search); i++)
        if (name_marks_world(basename(item_at(search, i)->path)))
            search->scores[item_at(search, i)->parent] = 1;
}

/* The dimensions of a world have many of its names too, so a world matches only worlds. */
static void score_by_names(struct folder_search *search, const struct save_place *place)
{
    bool is_world = false, has_worlds = false;
    for (size_t i = 0; i < COUNT_OF(world_marks); i++)
        is_world |= place_has(place, world_marks[i]);
    if (is_world)
        score_worlds(search, place);
    for (size_t i = 0; i < item_count(search); i++)
        has_worlds |= search->scores[i] != 0;
    for (size_t i = 1; i < item_count(search); i++) {
        size_t folder = i;
        for (int depth = 0; depth < 2 && folder; depth++) {
            folder = item_at(search, folder)->parent;
            if (!has_worlds || search->scores[folder])
                search->scores[folder] += place_has(
                    place, path_below(item_at(search, i)->path, item_at(search, folder)->path));
        }
    }
}

static void score_by_place_name(struct folder_search *search, const struct save_place *place)
{
    for (size_t i = 1; place->name[0] && i < item_count(search); i++)
        search->scores[i] = item_at(search, i)->is_directory &&
                            strcmp(basename(item_at(search, i)->path), place->name) == 0;
}

static void score_as_typed(struct folder_search *search, const struct save_place *place)
{
    (void)place;
    size_t length = strlen(search->within);
    for (size_t i = 0; i < item_count(search); i++) {
        const char *path = item_at(search, i)->path;
        const char *end = path + strlen(path) - least(length, strlen(path));
        /* The whole path counts for much more than an end of one. */
        if (item_at(search, i)->is_directory && strcmp(end, search->within) == 0)
            search->scores[i] = end == path ? 3 : end[-1] == '/';
    }
}

struct fault list_candidates(const struct texts *candidates)
{
    /* It leaves room for the rest of a message. */
    const size_t most = sizeof(struct fault) / 2;
    struct fault list = {""};
    size_t shown = 0, length = 0;
    for (; shown < least(candidates->count, CANDIDATES_SHOWN) && length < most; shown++)
        length += snprintf(list.text + length, sizeof list.text - length, "%s'%.300s'",
                           shown ? ", " : "", candidates->items[shown]);
    if (shown < candidates->count)
        snprintf(list.text + length, sizeof list.text - length, " and %zu more",
                 candidates->count - shown);
    return list;
}

/* Of equals the outermost, since an outline has a folder before what is in it. */
static size_t find_best(const struct folder_search *search)
{
    size_t best = 0;
    for (size_t i = 1; i < item_count(search); i++)
        if (search->scores[i] > search->scores[best])
            best = i;
    return search->scores[best] ? best : NO_FOLDER;
}

/* The best must have twice the score of any folder apart from it, or else the name decides. */
static int choose(struct folder_search *search, const struct save_place *place, size_t *chosen)
{
    AUTO_TEXTS struct texts candidates = {0};
    size_t best = *chosen = find_best(search), namesakes = 0;
    for (size_t i = 0; best != NO_FOLDER && i < item_count(search); i++) {
        const char *path = item_at(search, i)->path, *best_path = item_at(search, best)->path;
        if (!search->scores[i] ||
            (i != best && (path_is_within(path, best_path) || path_is_within(best_path, path))))
            continue;
        bool is_namesake = is_named_like(search, place, path);
        if (is_namesake || 2 * search->scores[i] > search->scores[best])
            TRY(texts_add(&candidates, path));
        if (is_namesake && !namesakes++)
            *chosen = i;
    }
    if (candidates.count <= 1 || namesakes == 1)
        return 0;
    texts_sort(&candidates);
    return fail(search->fault, -ENOTUNIQ,
                "any of its folders %s could be the save; choose one with --inside, or if each is "
                "a backup, give each as a path",
                list_candidates(&candidates).text);
}

typedef void scoring(struct folder_search *search, const struct save_place *place);

static int find_by(struct folder_search *search, scoring *score, const struct save_place *place,
                   size_t *chosen)
{
    memset(search->scores, 0, item_count(search) * sizeof *search->scores);
    score(search, place);
    for (size_t i = 0; score != score_as_typed && i < item_count(search); i++)
        if (!path_is_within(item_at(search, i)->path, search->within))
            search->scores[i] = 0;
    return choose(search, place, chosen);
}

static size_t unwrap(const struct folder_search *search, const struct save_place *place,
                     size_t folder)
{
    while (!is_named_like(search, place, item_at(search, folder)->path)) {
        size_t children = 0, child = 0;
        for (size_t i = 1; i < item_count(search); i++)
            if (item_at(search, i)->parent == folder && !children++)
                child = i;
        if (children != 1 || !item_at(search, child)->is_directory)
            break;
        folder = child;
    }
    return folder;
}

static int find_typed(struct folder_search *search, size_t *folder)
{
    char typed[PATH_MAX] = "";
    struct folder_search by_name = *search;
    const char *inside = search->destination->inside;
    TRY(path_descend(typed, inside, search->fault));
    by_name.within = typed;
    TRY(find_by(&by_name, score_as_typed, &(struct save_place){.name = "/"}, folder));
    if (*folder == NO_FOLDER)
        return fail(search->fault, -ENOENT, "it has no folder '%s'", inside);
    search->within = item_at(search, *folder)->path;
    return 0;
}

/* Two places may have files of the same names, and then the one that has more gets the folder. */
static int find_each(struct folder_search *search, size_t *folders, uint64_t *scores)
{
    static scoring *const ways[] = {score_by_key, score_by_names, score_by_place_name};
    size_t count = search->destination->places.count;
    for (size_t way = 0; way < COUNT_OF(ways); way++) {
        for (size_t i = 0; i < count; i++) {
            if (folders[i] != NO_FOLDER)
                continue;
            TRY(find_by(search, ways[way], &search->destination->places.items[i], &folders[i]));
            if (folders[i] != NO_FOLDER)
                scores[i] = way ? search->scores[folders[i]] : UINT64_MAX;
            for (size_t other = 0; other < count && folders[i] != NO_FOLDER; other++)
                if (other != i && folders[other] == folders[i])
                    folders[scores[other] < scores[i] ? other : i] = NO_FOLDER;
        }
    }
    return 0;
}

/* For a backup in which nothing is known by its path or its names. */
static int find_unknown(struct folder_search *search, size_t start, size_t *folders,
                        struct placement *placement)
{
    const struct destination *destination = search->destination;
    size_t main = 0;
    while (destination->places.count > 1 && destination->places.items[main].name[0])
        if (++main == destination->places.count)
            return fail(search->fault, -ENOENT,
                        "it has none of the files of '%s', whose files are in several directories",
                        destination->save.text);
    const struct save_place *place = &destination->places.items[main];
    placement->is_guess = place->paths.count > 0;
    TRY(find_by(search, score_worlds, place, &folders[main]));
    if (folders[main] == NO_FOLDER)
        folders[main] = unwrap(search, place, start);
    return 0;
}

static int find_folders(struct folder_search *search, size_t *folders, uint64_t *scores,
                        struct placement *placement)
{
    size_t count = search->destination->places.count, start = 0;
    for (size_t i = 0; i < count; i++)
        folders[i] = NO_FOLDER;
    if (search->destination->inside)
        TRY(find_typed(search, &start));
    if (search->destination->inside && count == 1)
        folders[0] = start;
    TRY(find_each(search, folders, scores));
    for (size_t i = 0; i < count; i++)
        if (folders[i] != NO_FOLDER)
            return 0;
    return find_unknown(search, start, folders, placement);
}

int placement_find(const struct destination *destination, const struct outline *outline,
                   struct placement *placement, struct fault *fault)
{
    size_t count = destination->places.count;
    AUTO_FREE uint64_t *item_scores = calloc(outline->items.count, sizeof *item_scores);
    AUTO_FREE uint64_t *place_scores = calloc(count, sizeof *place_scores);
    AUTO_FREE size_t *folders = calloc(count, sizeof *folders);
    if (!item_scores || !place_scores || !folders)
        return -ENOMEM;
    struct folder_search search = {destination, outline, "", item_scores, fault};
    TRY(find_folders(&search, folders, place_scores, placement));
    for (size_t i = 0; i < count; i++) {
        TRY(ARRAY_ADD(&placement->folders, &(char *){NULL}));
        if (folders[i] != NO_FOLDER)
            TRY(text_replace(&placement->folders.items[i], outline->items.items[folders[i]].path));
    }
    return 0;
}

void placement_free(struct placement *placement)
{
    for (size_t i = 0; i < placement->folders.count; i++)
        free(placement->folders.items[i]);
    ARRAY_FREE(&placement->folders);
}

/* A ".." after a name could climb out of another link, so they count only at the start. */
static bool link_stays_inside(const char *path, const char *target)
{
    if (!target || !target[0] || target[0] == '/' || strlen(target) >= PATH_MAX)
        return false;
    while (has_prefix(target, "./"))
        target += strlen("./");
    for (; has_prefix(target, "../") && strchr(path, '/'); target += strlen("../"))
        path = strchr(path, '/') + 1;
    for (const char *name = target; name; name = strchr(name, '/') ? strchr(name, '/') + 1 : NULL)
        if (path_is_within(name, ".."))
            return false;
    return true;
}

enum fate placement_apply(const struct destination *destination, const struct placement *placement,
                          const struct member *member, char path[PATH_MAX])
{
    const struct save_place *place = NULL;
    const char *below = NULL;
    for (size_t i = 0; i < placement->folders.count; i++) {
        const char *folder = placement->folders.items[i];
        const char *rest = folder ? path_below(member->path, folder) : NULL;
        if (rest && (!below || rest > below)) {
            place = &destination->places.items[i];
            below = rest;
        }
    }
    if (!below || !below[0] ||
        globs_reach(&place->globs, below, MATCH_ANY_SPELLING) != REACH_INSIDE ||
        path_join(path, place->name, below) < 0)
        return MEMBER_OUTSIDE;
    if (S_ISLNK(member->mode))
        return link_stays_inside(below, member->target) ? MEMBER_TAKEN : MEMBER_UNSAFE;
    return S_ISREG(member->mode) || S_ISDIR(member->mode) ? MEMBER_TAKEN : MEMBER_UNSAFE;
}
