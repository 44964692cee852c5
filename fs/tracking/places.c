#include "fs/tracking/places.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "fs/games/portable.h"

#define PLACE_XATTR "user.tracked.place"
/* On a place, or on the top of the save, that holds only what some globs chose: those globs, each
 * ending in a NUL. */
#define PARTIAL_XATTR "user.tracked.partial"
#define WORD_SIZE 100

struct stored_names {
    struct texts *names;
    int error;
};

static bool take_stored_name(void *context, const struct listed *listed)
{
    struct stored_names *list = context;
    const char *name = listed->name;
    if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
        list->error = texts_add(list->names, name);
    return !list->error;
}

int node_list_names(struct store *store, struct node *directory, struct texts *names)
{
    struct listing *listing;
    struct stored_names list = {.names = names};
    TRY(listing_open(store, directory, &listing));
    int error = listing_read(store, listing, 0, false, take_stored_name, &list);
    listing_close(store, listing);
    return error ? error : list.error;
}

static bool has_mark(struct store *store, struct node *node, const char *mark)
{
    AUTO_BYTES struct bytes value = {0};
    return node_get_xattr(store, node, mark, &value) == 0;
}

bool node_is_place(struct store *store, struct node *node)
{
    return has_mark(store, node, PLACE_XATTR);
}

static int write_globs(struct store *store, struct node *node, const struct texts *globs)
{
    AUTO_BYTES struct bytes value = {0};
    for (size_t i = 0; i < globs->count; i++)
        bytes_put(&value, globs->items[i], strlen(globs->items[i]) + 1);
    TRY(bytes_status(&value));
    return node_set_xattr(store, node, PARTIAL_XATTR, bytes_view(&value), 0);
}

int place_mark(struct store *store, struct node *node, const struct root *root)
{
    if (root->place[0])
        TRY(node_set_xattr(store, node, PLACE_XATTR, view_of_string("1"), 0));
    return root->globs.count ? write_globs(store, node, &root->globs) : 0;
}

int place_read_globs(struct store *store, struct node *node, struct texts *globs)
{
    AUTO_BYTES struct bytes value = {0};
    int error = node_get_xattr(store, node, PARTIAL_XATTR, &value);
    if (error)
        return error == -ENODATA ? 0 : error;
    size_t size = value.size;
    /* It may come from a remote, and lack its last NUL. */
    bytes_put_fixed(&value, 0, 1);
    TRY(bytes_status(&value));
    const char *text = (const char *)value.data;
    for (size_t at = 0; at < size; at += strlen(text + at) + 1)
        TRY(texts_add(globs, text + at));
    return 0;
}

int place_widen(struct store *store, struct node *node, const struct root *root)
{
    AUTO_TEXTS struct texts globs = {0};
    TRY(place_read_globs(store, node, &globs));
    size_t before = globs.count;
    if (!before)
        return 0;
    for (size_t i = 0; i < root->globs.count; i++)
        TRY(texts_include(&globs, root->globs.items[i]));
    if (!root->globs.count)
        TRY(node_remove_xattr(store, node, PARTIAL_XATTR));
    else if (globs.count > before)
        TRY(write_globs(store, node, &globs));
    else
        return 0;
    return 1;
}

/* The names at the top of a save. */
struct top {
    struct texts places, others;
};

static void top_free(struct top *top)
{
    texts_free(&top->places);
    texts_free(&top->others);
}

static int sort_out(struct store *store, struct node *directory, struct top *top)
{
    AUTO_TEXTS struct texts names = {0};
    TRY(node_list_names(store, directory, &names));
    for (size_t i = 0; i < names.count; i++) {
        struct found found;
        TRY(node_lookup(store, directory, names.items[i], &found));
        bool is_place = S_ISDIR(found.status.st_mode) && node_is_place(store, found.node);
        node_forget(store, found.node, 1);
        if (strcmp(names.items[i], CHECKPOINTS_NAME) != 0)
            TRY(texts_add(is_place ? &top->places : &top->others, names.items[i]));
    }
    return 0;
}

static int read_top(struct store *store, const char *save, struct top *top)
{
    struct found found;
    int error = node_resolve(store, save, &found);
    if (error)
        return error == -ENOENT ? 0 : error;
    error = sort_out(store, found.node, top);
    node_forget(store, found.node, 1);
    return error;
}

static bool has_single_file(struct store *store, const char *save, const char *place,
                            const char *name)
{
    char path[PATH_MAX];
    struct found directory;
    struct found file;
    if (path_join(path, save, place) < 0 || node_resolve(store, path, &directory) < 0)
        return false;
    bool has_it = has_mark(store, directory.node, PARTIAL_XATTR) &&
                  node_lookup(store, directory.node, name, &file) == 0;
    node_forget(store, directory.node, 1);
    if (!has_it)
        return false;
    node_forget(store, file.node, 1);
    return S_ISREG(file.status.st_mode);
}

bool places_have_single_file(struct store *store, const char *save, const char *name)
{
    AUTO(top_free) struct top top = {0};
    read_top(store, save, &top);
    for (size_t i = 0; i < top.places.count; i++)
        if (has_single_file(store, save, top.places.items[i], name))
            return true;
    return has_single_file(store, save, "", name);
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

/* The names that a root's place may have: "saves", then "game-saves", "game-saves-2" and so on. */
static void name_place(const struct root *root, unsigned attempt, struct name *name)
{
    struct portable_path portable;
    char last[WORD_SIZE];
    char parent[WORD_SIZE];
    portable_path_of(root->base, &portable);
    take_word(portable.text, last);
    take_word(portable.text, parent);
    if (attempt == 0)
        snprintf(name->text, sizeof name->text, "%s", last);
    else if (attempt == 1)
        snprintf(name->text, sizeof name->text, "%s-%s", parent, last);
    else
        snprintf(name->text, sizeof name->text, "%s-%s-%u", parent, last, attempt);
}

static bool is_taken(const struct connection *connection, const char *place)
{
    for (size_t i = 0; i < connection->root_count; i++)
        if (strcmp(connection->roots[i].place, place) == 0)
            return true;
    return false;
}

static bool has_namesake(const struct connection *connection, const struct root *root)
{
    struct name own;
    struct name other;
    name_place(root, 0, &own);
    for (size_t i = 0; i < connection->root_count; i++) {
        name_place(&connection->roots[i], 0, &other);
        if (&connection->roots[i] != root && strcmp(own.text, other.text) == 0)
            return true;
    }
    return false;
}

static int set_place(struct root *root, const char *place)
{
    free(root->place);
    root->place = strdup(place);
    return root->place ? 0 : -ENOMEM;
}

/* The longer names say more, so the short one comes last. */
static int find_place(struct connection *connection, struct root *root, const struct top *top)
{
    for (unsigned attempt = 1; attempt <= top->places.count + 1; attempt++) {
        struct name name;
        name_place(root, attempt <= top->places.count ? attempt : 0, &name);
        if (texts_have(&top->places, name.text) && !is_taken(connection, name.text))
            return set_place(root, name.text);
    }
    return 0;
}

static int make_up_place(struct connection *connection, struct root *root, const struct top *top)
{
    unsigned first = has_namesake(connection, root) ? 1 : 0;
    for (unsigned attempt = first;; attempt++) {
        struct name name;
        name_place(root, attempt, &name);
        if (!texts_have(&top->places, name.text) && !texts_have(&top->others, name.text) &&
            !is_taken(connection, name.text))
            return set_place(root, name.text);
    }
}

int places_choose(struct connection *connection, size_t first, struct store *store)
{
    AUTO(top_free) struct top top = {0};
    TRY(read_top(store, connection->save.text, &top));
    bool top_is_free = top.others.count || (connection->root_count == 1 && !top.places.count);
    for (size_t i = 0; i < first; i++)
        if (!connection->roots[i].place[0])
            top_is_free = false;
    for (size_t i = first; i < connection->root_count; i++)
        TRY(find_place(connection, &connection->roots[i], &top));
    for (size_t i = first; i < connection->root_count; i++) {
        struct root *root = &connection->roots[i];
        if (root->place[0])
            continue;
        if (!top_is_free)
            TRY(make_up_place(connection, root, &top));
        top_is_free = false;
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
