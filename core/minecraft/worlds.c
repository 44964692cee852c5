#include "core/minecraft/worlds.h"

#include <stdio.h>

#include "core/base/path.h"

#define OVERWORLD "minecraft:overworld"
#define NEW_OVERWORLD "dimensions/minecraft/overworld"
/* A tracked world is the top of its save, and a world_nether that was tracked later lies in it. */
#define USUAL_NAME "world"
/* Deep enough for a launcher's instances/NAME/.minecraft/saves/WORLD. */
#define SEARCH_DEPTH 5

const char *const folder_names[BOX_FOLDERS] = {"region", "entities", "poi"};

static const struct old_dimension {
    const char *id, *directory, *bukkit_suffix;
} old_dimensions[] = {{OVERWORLD, "", NULL},
                      {"minecraft:the_nether", "DIM-1", "_nether"},
                      {"minecraft:the_end", "DIM1", "_the_end"}};

int entry_at(struct blobs *blobs, const struct entry *directory, const char *path,
             struct entry *entry)
{
    int error = directory_resolve(blobs, directory, path, entry);
    if (error)
        *entry = (struct entry){0};
    return error == -ENOENT ? 0 : error;
}

static int join(char joined[PATH_MAX], const char *directory, const char *rest)
{
    snprintf(joined, PATH_MAX, "%s", directory);
    return path_descend(joined, rest, NULL);
}

/* Returns whether the directory has that name in it. */
static int holds(struct blobs *blobs, const struct entry *root, const char *directory,
                 const char *name)
{
    char path[PATH_MAX];
    struct entry entry;
    TRY(join(path, directory, name));
    TRY(entry_at(blobs, root, path, &entry));
    return entry.mode != 0;
}

static int is_world(struct blobs *blobs, const struct entry *root, const char *path)
{
    static const char *const signs[] = {"level.dat", "region", "DIM-1", "DIM1", "dimensions"};
    int found = 0;
    for (size_t i = 0; i < COUNT_OF(signs) && !found; i++)
        found = holds(blobs, root, path, signs[i]);
    return found;
}

int world_exists(const struct world *world, const struct entry *root)
{
    return is_world(world->blobs, root, world->path);
}

/* Takes the ending off the text, if it has it. */
static bool cut_ending(char *text, const char *ending)
{
    size_t length = strlen(text), cut = strlen(ending);
    if (length < cut || strcmp(text + length - cut, ending) != 0)
        return false;
    text[length - cut] = '\0';
    return true;
}

/* The same for a path's last name. */
static bool cut_name(char *path, const char *name)
{
    const char *slash = strrchr(path, '/');
    if (strcmp(slash ? slash + 1 : path, name) != 0)
        return false;
    path[slash ? slash - path : 0] = '\0';
    return true;
}

struct world_search {
    struct world *world;
    const struct entry *root;
    char path[PATH_MAX], other[PATH_MAX];
    unsigned depth, found;
};

/* Returns whether the world at the search's path is only Bukkit's nether or end of another. */
static int belongs_to_another(struct world_search *search)
{
    for (size_t i = 1; i < COUNT_OF(old_dimensions); i++) {
        char owner[PATH_MAX];
        TRY(join(owner, search->path, ""));
        if (cut_ending(owner, old_dimensions[i].bukkit_suffix))
            return is_world(search->world->blobs, search->root, owner);
    }
    return 0;
}

static int note_world(struct world_search *search)
{
    int is_part = belongs_to_another(search);
    if (is_part)
        return is_part < 0 ? is_part : 0;
    TRY(join(search->found++ ? search->other : search->world->path, search->path, ""));
    return search->found > 1;
}

/* Ends the search at the second world. */
static int search_name(void *context, struct view name, const struct entry *none,
                       const struct entry *entry)
{
    struct world_search *search = context;
    struct blobs *blobs = search->world->blobs;
    size_t length = strlen(search->path);
    (void)none;
    if (!S_ISDIR(entry->mode) || search->depth == SEARCH_DEPTH ||
        length + name.size + 1 >= PATH_MAX)
        return 0;
    /* The game's own libraries and data packs have directories of every name. */
    int found = holds(blobs, entry, "", "level.dat");
    if (!found && !search->depth)
        found = is_world(blobs, entry, "");
    TRY(found);
    snprintf(search->path + length, PATH_MAX - length, "%s%.*s", length ? "/" : "", (int)name.size,
             (const char *)name.data);
    search->depth++;
    int result =
        found ? note_world(search) : directory_compare(blobs, NULL, entry, search_name, search);
    search->depth--;
    search->path[length] = '\0';
    return result;
}

static int search_below(struct world *world, const struct entry *root, struct fault *fault)
{
    struct world_search search = {.world = world, .root = root};
    struct entry directory;
    TRY(join(search.path, world->path, ""));
    TRY(entry_at(world->blobs, root, world->path, &directory));
    if (S_ISDIR(directory.mode))
        TRY(directory_compare(world->blobs, NULL, &directory, search_name, &search));
    if (search.found > 1)
        return fail(fault, -EINVAL,
                    "there are several worlds in that, such as %s and %s; give the path of one",
                    world->path, search.other);
    return (int)search.found;
}

/* If the world's path is that of a dimension, or of a folder in one, takes that part off. */
static int split_dimension(struct world *world)
{
    char *path = world->path;
    bool is_folder = false;
    for (size_t i = 0; i < BOX_FOLDERS && !is_folder; i++)
        is_folder = cut_name(path, folder_names[i]);
    TRY(join(world->given, path, ""));
    for (size_t i = 1; i < COUNT_OF(old_dimensions); i++)
        if (cut_name(path, old_dimensions[i].directory))
            return dimension_parse(old_dimensions[i].id, &world->dimension, NULL);
    char *part = has_prefix(path, "dimensions/") ? path : strstr(path, "/dimensions/");
    if (part && dimension_parse(part + (part != path), &world->dimension, NULL) == 0) {
        *part = '\0';
        return 0;
    }
    world->given[0] = world->dimension.text[0] = '\0';
    return 0;
}

/* That is the overworld, but for a world such as Bukkit's world_nether, which has only one. */
static int choose_dimension(struct world *world, const struct entry *root)
{
    struct entry folders[BOX_FOLDERS];
    size_t chosen = 0, count = 0;
    for (size_t i = 0; i < COUNT_OF(old_dimensions); i++) {
        TRY(dimension_parse(old_dimensions[i].id, &world->dimension, NULL));
        int found = world_open(world, root, folders, NULL);
        TRY(found);
        if (found && !i)
            return 0;
        count += found;
        chosen = found ? i : chosen;
    }
    return dimension_parse(old_dimensions[count == 1 ? chosen : 0].id, &world->dimension, NULL);
}

int world_find(struct blobs *blobs, const struct entry *root, const struct box_request *request,
               struct world *world, struct fault *fault)
{
    const char *asked = request->dimension;
    *world = (struct world){.blobs = blobs};
    TRY(join(world->path, "", request->state.path ? request->state.path : ""));
    TRY(split_dimension(world));
    if (asked && world->given[0] && strcmp(asked, world->dimension.text) != 0)
        return fail(fault, -EINVAL, "%s is the dimension %s, and not %s; give the world's own path",
                    world->given, world->dimension.text, asked);
    int found = world_exists(world, root);
    if (!found && !world->given[0])
        found = search_below(world, root, fault);
    TRY(found);
    if (asked)
        TRY(dimension_parse(asked, &world->dimension, fault));
    else if (!world->given[0])
        TRY(choose_dimension(world, root));
    return found;
}

enum layout {
    LAYOUT_GIVEN,
    LAYOUT_NEW,
    LAYOUT_BUKKIT,
    LAYOUT_OLD,
    LAYOUTS
};

/* Returns whether the layout has a directory for the world's dimension. */
static int directory_in(const struct world *world, enum layout layout, char path[PATH_MAX])
{
    const char *id = world->dimension.text;
    const struct old_dimension *old = NULL;
    for (size_t i = 0; i < COUNT_OF(old_dimensions); i++)
        if (strcmp(old_dimensions[i].id, id) == 0)
            old = &old_dimensions[i];
    const char *slash = world->path[0] ? "/" : "";
    int length = -1;
    if (layout == LAYOUT_GIVEN && world->given[0])
        length = snprintf(path, PATH_MAX, "%s", world->given);
    else if (layout == LAYOUT_NEW)
        length = snprintf(path, PATH_MAX, "%s%sdimensions/%.*s/%s", world->path, slash,
                          (int)strcspn(id, ":"), id, strchr(id, ':') + 1);
    else if (layout == LAYOUT_BUKKIT && old && old->bukkit_suffix)
        length = snprintf(path, PATH_MAX, "%s%s/%s", slash[0] ? world->path : USUAL_NAME,
                          old->bukkit_suffix, old->directory);
    else if (layout == LAYOUT_OLD && old)
        length = snprintf(path, PATH_MAX, "%s%s%s", world->path, old->directory[0] ? slash : "",
                          old->directory);
    return length >= PATH_MAX ? -ENAMETOOLONG : length >= 0;
}

/* How much speaks for a directory. An upgrade can leave empty ones behind. */
enum evidence {
    NOT_IN_LAYOUT,
    COULD_BE_MADE,
    FITS_THE_WORLD,
    HAS_FOLDERS,
    HAS_FILES
};

/* Returns whether the other dimensions of the world are laid out so. */
static int fits_the_world(const struct world *world, const struct entry *root, enum layout layout,
                          const char *directory)
{
    if (layout == LAYOUT_NEW)
        return holds(world->blobs, root, world->path, NEW_OVERWORLD);
    if (layout == LAYOUT_BUKKIT)
        return holds(world->blobs, root, directory, "..");
    return layout == LAYOUT_OLD;
}

/* Returns the evidence. */
static int weigh(const struct world *world, const struct entry *root, enum layout layout,
                 struct entry folders[BOX_FOLDERS])
{
    char path[PATH_MAX];
    struct entry directory;
    int is_possible = directory_in(world, layout, path);
    if (is_possible <= 0)
        return is_possible;
    TRY(entry_at(world->blobs, root, path, &directory));
    enum evidence evidence = NOT_IN_LAYOUT;
    for (size_t i = 0; i < BOX_FOLDERS; i++) {
        TRY(entry_at(world->blobs, &directory, folder_names[i], &folders[i]));
        if (folders[i].mode)
            evidence = greatest(evidence, folders[i].names ? HAS_FILES : HAS_FOLDERS);
    }
    if (evidence)
        return evidence;
    int fits = fits_the_world(world, root, layout, path);
    TRY(fits);
    return fits ? FITS_THE_WORLD : COULD_BE_MADE;
}

int world_open(const struct world *world, const struct entry *root,
               struct entry folders[BOX_FOLDERS], struct box_location *location)
{
    int best = NOT_IN_LAYOUT;
    enum layout chosen = LAYOUT_NEW;
    for (enum layout layout = 0; layout < LAYOUTS && best < HAS_FILES; layout++) {
        struct entry found[BOX_FOLDERS];
        int evidence = weigh(world, root, layout, found);
        TRY(evidence);
        if (evidence <= best)
            continue;
        best = evidence;
        chosen = layout;
        memcpy(folders, found, sizeof found);
    }
    if (location) {
        location->dimension = world->dimension;
        TRY(directory_in(world, chosen, location->directory));
        for (size_t i = 0; i < BOX_FOLDERS; i++)
            TRY(join(location->folders[i], location->directory, folder_names[i]));
    }
    return best >= HAS_FOLDERS;
}

bool request_may_read(const struct box_request *request, const char *checkpoint, const char *folder,
                      const char *name)
{
    char path[PATH_MAX];
    return !request->may_read ||
           (join(path, folder, name) == 0 &&
            request->may_read(request->context,
                              &(struct state){request->state.save, checkpoint, path}));
}

int refuse_missing_world(const struct box_request *request, struct fault *fault)
{
    const struct state *state = &request->state;
    return fail(fault, -ENOENT,
                "there is no Minecraft world in %s%s%s%s%s: --box needs one of the Java Edition, "
                "with region files",
                state->save, state->path ? "/" : "", state->path ? state->path : "",
                state->checkpoint ? " at " : "", state->checkpoint ? state->checkpoint : "");
}

int refuse_missing_dimension(const struct world *world, struct fault *fault)
{
    return fail(fault, -ENOENT,
                "the world has no region files of the dimension %s; --dimension takes overworld, "
                "nether, end or NAMESPACE:NAME. Bukkit and Paper keep the nether and the end "
                "beside the world, as in world_nether",
                world->dimension.text);
}
