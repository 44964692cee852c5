#include "fs/tracking/places.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "fs/games/registry.h"
#include "fs/tracking/marks.h"
#include "fs/tracking/reach.h"
#include "fs/tracking/stamps.h"

#define WORD_SIZE 100

struct stored_names {
    struct texts *names;
    struct texts *directories; /* if set, these go here instead */
    int error;
};

static bool take_stored_name(void *context, const struct listed *listed)
{
    struct stored_names *list = context;
    const char *name = listed->name;
    bool is_apart = list->directories && S_ISDIR(listed->found.status.st_mode);
    if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
        list->error = texts_add(is_apart ? list->directories : list->names, name);
    return !list->error;
}

static int list_names(struct store *store, struct node *directory, struct stored_names list)
{
    struct listing *listing;
    TRY(listing_open(store, directory, &listing));
    int error = listing_read(store, listing, 0, false, take_stored_name, &list);
    listing_close(store, listing);
    return error ? error : list.error;
}

int node_list_names(struct store *store, struct node *directory, struct texts *names)
{
    return list_names(store, directory, (struct stored_names){.names = names});
}

void layout_free(struct layout *layout)
{
    for (size_t i = 0; i < layout->roots.count; i++) {
        free(layout->roots.items[i].key);
        texts_free(&layout->roots.items[i].globs);
    }
    ARRAY_FREE(&layout->roots);
    texts_free(&layout->others);
}

const struct stored_root *layout_find(const struct layout *layout, const char *place)
{
    for (size_t i = 0; i < layout->roots.count; i++)
        if (strcmp(layout->roots.items[i].place.text, place) == 0)
            return &layout->roots.items[i];
    return NULL;
}

static int add_stored_root(struct store *store, struct node *node, const char *place,
                           struct layout *layout)
{
    TRY(ARRAY_ADD(&layout->roots, &(struct stored_root){0}));
    struct stored_root *stored = &layout->roots.items[layout->roots.count - 1];
    snprintf(stored->place.text, sizeof stored->place.text, "%s", place);
    TRY(marks_read_root(store, node, &stored->key, &stored->globs));
    stored->is_marked = stored->key != NULL;
    return 0;
}

static int read_top(struct store *store, struct node *top, struct layout *layout)
{
    AUTO_TEXTS struct texts directories = {0};
    layout->exists = true;
    TRY(list_names(store, top, (struct stored_names){&layout->others, &directories, 0}));
    for (size_t i = 0; i < directories.count; i++) {
        const char *name = directories.items[i];
        struct found found;
        if (strcmp(name, CHECKPOINTS_NAME) == 0)
            continue;
        TRY(node_lookup(store, top, name, &found));
        int error = node_is_place(store, found.node)
                        ? add_stored_root(store, found.node, name, layout)
                        : texts_add(&layout->others, name);
        node_forget(store, found.node, 1);
        TRY(error);
    }
    TRY(add_stored_root(store, top, "", layout));
    const struct stored_root *own = &layout->roots.items[layout->roots.count - 1];
    if (!own->key && !own->globs.count && !layout->others.count)
        layout->roots.count--;
    return 0;
}

/* The key of the root that a path of the save's origin was, if it was this one. */
static bool key_from_path(const char *path, const struct stored_root *stored, char key[PATH_MAX])
{
    char rest[PATH_MAX];
    if (glob_split_typed(path, key, rest) < 0)
        return false;
    if (rest[0] || !stored->globs.count)
        return !rest[0] == !stored->globs.count;
    bool is_its_file = globs_match(&stored->globs, basename(key), 0);
    char *slash = strrchr(key, '/');
    if (slash)
        *slash = '\0';
    return slash && is_its_file;
}

static bool is_known_key(const struct layout *layout, const char *key)
{
    for (size_t i = 0; i < layout->roots.count; i++)
        if (layout->roots.items[i].key && strcmp(layout->roots.items[i].key, key) == 0)
            return true;
    return false;
}

/* Whether the path is one of a root whose key is known. */
static bool is_accounted_for(const struct layout *layout, const char *path)
{
    char key[PATH_MAX];
    for (size_t i = 0; i < layout->roots.count; i++) {
        const struct stored_root *stored = &layout->roots.items[i];
        if (stored->key && key_from_path(path, stored, key) && strcmp(stored->key, key) == 0)
            return true;
    }
    return false;
}

/* A place is known by its name. The top is the root that no place is, if there is only one. */
static int infer_key(struct layout *layout, struct stored_root *stored, const struct texts *paths,
                     unsigned attempt)
{
    char key[PATH_MAX];
    AUTO_TEXTS struct texts keys = {0};
    for (size_t i = 0; !stored->key && i < paths->count; i++) {
        if (!key_from_path(paths->items[i], stored, key) || is_known_key(layout, key))
            continue;
        if (stored->place.text[0] ? strcmp(place_name(key, attempt).text, stored->place.text) == 0
                                  : !is_accounted_for(layout, paths->items[i]))
            TRY(texts_include(&keys, key));
    }
    if (keys.count == 1)
        stored->key = TAKE(keys.items[0]);
    return 0;
}

/* An adopted save has no marks, and nor has one that format 2 tracked. The longer names of places
 * say more, so they are tried first; the top comes last in the layout. */
static int infer_keys(struct store *store, const char *save, struct layout *layout)
{
    AUTO_GAME struct game own = {0};
    AUTO_GAME struct game paired = {0};
    TRY(registry_read(store, save, &own));
    TRY(registry_read_paired(store, save, &paired));
    layout->is_named = own.chosen_name.text[0];
    const struct texts *paths = paired.paths.count ? &paired.paths : &own.paths;
    for (unsigned attempt = least(paths->count, ROOTS_MAX) + 1; attempt--;)
        for (size_t i = 0; i < layout->roots.count; i++)
            if (layout->roots.items[i].place.text[0] || !attempt)
                TRY(infer_key(layout, &layout->roots.items[i], paths, attempt));
    return 0;
}

int layout_read(struct store *store, const char *save, struct node *top, struct layout *layout)
{
    struct found found = {.node = top};
    int error = top ? 0 : node_resolve(store, save, &found);
    if (error)
        return error == -ENOENT ? 0 : error;
    error = read_top(store, found.node, layout);
    if (!top)
        node_forget(store, found.node, 1);
    TRY(error);
    return infer_keys(store, save, layout);
}

bool places_have_single_file(struct store *store, const char *save, const char *name)
{
    AUTO_LAYOUT struct layout layout = {0};
    layout_read(store, save, NULL, &layout);
    for (size_t i = 0; i < layout.roots.count; i++) {
        const struct stored_root *stored = &layout.roots.items[i];
        char path[PATH_MAX];
        if (stored->globs.count && path_join(path, stored->place.text, name) == 0 &&
            S_ISREG(status_in_save(store, save, path).st_mode))
            return true;
    }
    return false;
}

/* Takes the last name off the path, in a spelling that does not depend on the machine. */
static void take_word(char *path, char word[WORD_SIZE])
{
    char *name = basename(path);
    size_t used = 0;
    for (const char *letter = name + strspn(name, "."); *letter && used + 1 < WORD_SIZE; letter++)
        if (*letter != '<' && *letter != '>')
            word[used++] = (char)tolower((unsigned char)*letter);
    word[used] = '\0';
    if (!used)
        snprintf(word, WORD_SIZE, "files");
    if (name > path)
        name--;
    *name = '\0';
}

struct name place_name(const char *key, unsigned attempt)
{
    struct name name;
    char path[PATH_MAX];
    char last[WORD_SIZE];
    char parent[WORD_SIZE];
    snprintf(path, sizeof path, "%s", key);
    take_word(path, last);
    take_word(path, parent);
    if (attempt == 0)
        snprintf(name.text, sizeof name.text, "%s", last);
    else if (attempt == 1)
        snprintf(name.text, sizeof name.text, "%s-%s", parent, last);
    else
        snprintf(name.text, sizeof name.text, "%s-%s-%u", parent, last, attempt);
    return name;
}

static bool is_free(const struct connection *connection, const struct layout *layout,
                    const char *place)
{
    for (size_t i = 0; i < connection->root_count; i++)
        if (connection->roots[i].place && strcmp(connection->roots[i].place, place) == 0)
            return false;
    return !layout_find(layout, place) && !texts_have(&layout->others, place);
}

/* `filled` is the set of roots that have files, or are to get a place without any. */
static bool has_namesake(const struct connection *connection, uint64_t filled, size_t index,
                         const char *name)
{
    for (size_t i = 0; i < connection->root_count; i++) {
        char key[PATH_MAX];
        if (i != index && filled & root_bit(i) && root_portable(&connection->roots[i], key) == 0 &&
            strcmp(place_name(key, 0).text, name) == 0)
            return true;
    }
    return false;
}

/* Before an empty root is filled, the game may make a directory of the short name at the top. */
static int make_up_place(struct connection *connection, const struct layout *layout,
                         uint64_t filled, size_t index)
{
    struct root *root = &connection->roots[index];
    char key[PATH_MAX];
    TRY(root_portable(root, key));
    bool may_be_short = filled & root_bit(index) &&
                        !has_namesake(connection, filled, index, place_name(key, 0).text);
    unsigned attempt = may_be_short ? 0 : 1;
    while (!is_free(connection, layout, place_name(key, attempt).text))
        attempt++;
    return text_replace(&root->place, place_name(key, attempt).text);
}

int places_make_up(struct connection *connection, const struct layout *layout)
{
    uint64_t filled = 0;
    for (size_t i = 0; i < connection->root_count; i++) {
        const struct root *root = &connection->roots[i];
        if (!root->is_awaited || root_has_files(root))
            filled |= root_bit(i);
    }
    for (size_t i = 0; i < connection->root_count; i++) {
        struct root *root = &connection->roots[i];
        if (root->place)
            continue;
        if (filled != root_bit(i) || layout->roots.count || !is_free(connection, layout, "")) {
            TRY(make_up_place(connection, layout, filled, i));
            continue;
        }
        TRY(text_replace(&root->place, ""));
        /* Only a new save's top gets a mark. */
        if (layout->exists)
            free(TAKE(root->key));
    }
    return 0;
}

/* The root at the top of the save holds every path that is in no other's place. */
bool root_meets(const struct connection *connection, const struct root *root, const char *only)
{
    if (!only || !only[0])
        return true;
    if (root->place[0])
        return path_below(only, root->place);
    for (size_t i = 0; i < connection->root_count; i++)
        if (connection->roots[i].place[0] && path_below(only, connection->roots[i].place))
            return false;
    return true;
}
