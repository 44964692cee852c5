#include "fs/tracking/connection.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "fs/games/portable.h"
#include "fs/system/paths.h"
#include "fs/system/plain_files.h"
#include "fs/tracking/reach.h"

#define CONNECTION_FILE "connection"
#define DRAFT_FILE "new"

void connection_free(struct connection *connection)
{
    for (size_t i = 0; i < connection->root_count; i++) {
        struct root *root = &connection->roots[i];
        free(root->base);
        free(root->place);
        free(root->key);
        texts_free(&root->globs);
        texts_free(&root->excluded);
        texts_free(&root->nested);
    }
    while (connection->link_count)
        connection_drop_link(connection, 0);
    free(connection->links);
    texts_free(&connection->drives);
    free(connection->exclude);
    *connection = (struct connection){0};
}

int root_portable(const struct root *root, char key[PATH_MAX])
{
    struct portable_path portable;
    if (!root->key)
        portable_path_of(root->base, &portable);
    return path_join(key, "", root->key ? root->key : portable.text);
}

static int add_root(struct connection *connection, const char *base, const char *key,
                    struct root **root)
{
    if (connection->root_count == ROOTS_MAX)
        return -E2BIG;
    *root = &connection->roots[connection->root_count++];
    **root = (struct root){0};
    connection->changed = true;
    TRY(text_replace(&(*root)->base, base));
    return text_replace(&(*root)->key, key);
}

const struct root *connection_root_at(const struct connection *connection, const char *base)
{
    for (size_t i = 0; i < connection->root_count; i++)
        if (strcmp(connection->roots[i].base, base) == 0)
            return &connection->roots[i];
    return NULL;
}

int connection_take(struct connection *connection, const char *base, const char *key,
                    const char *glob, struct root **root)
{
    *root = (struct root *)connection_root_at(connection, base);
    if (!*root)
        TRY(add_root(connection, base, key, root));
    else if (!(*root)->globs.count || texts_have(&(*root)->globs, glob))
        return 0;
    connection->changed = true;
    if (glob[0])
        return texts_add(&(*root)->globs, glob);
    texts_free(&(*root)->globs);
    return 0;
}

int connection_add_link(struct connection *connection, const char *path, const char *text,
                        const char *target)
{
    struct followed_link *links =
        reallocarray(connection->links, connection->link_count + 1, sizeof *links);
    if (!links)
        return -ENOMEM;
    connection->links = links;
    struct followed_link *link = &links[connection->link_count++];
    *link = (struct followed_link){strdup(path), strdup(text), strdup(target)};
    connection->changed = true;
    if (link->path && link->text && link->target)
        return 0;
    connection_drop_link(connection, connection->link_count - 1);
    return -ENOMEM;
}

void connection_drop_link(struct connection *connection, size_t index)
{
    struct followed_link *link = &connection->links[index];
    free(link->path);
    free(link->text);
    free(link->target);
    *link = connection->links[--connection->link_count];
    connection->changed = true;
}

int root_list_paths(const struct root *root, struct texts *paths)
{
    for (size_t i = 0; i < root_glob_count(root); i++) {
        char name[PATH_MAX];
        char path[PATH_MAX];
        const char *glob = root_glob(root, i);
        TRY(path_join(path, root->base, glob_unquote(glob, name) ? name : glob));
        TRY(texts_add(paths, path));
    }
    return 0;
}

int connection_file_path(const char *save, const char *name, char path[PATH_MAX])
{
    char all[PATH_MAX];
    char own[PATH_MAX];
    TRY(default_path("tracking", all, NULL));
    TRY(path_join(own, all, save));
    return path_join(path, own, name);
}

int connections_list(struct texts *saves)
{
    char directory[PATH_MAX];
    TRY(connection_file_path("", "", directory));
    TRY(texts_add_names(saves, directory));
    texts_sort(saves);
    return 0;
}

static int decode_root(struct connection *connection, const json_t *object)
{
    AUTO_FREE char *base = json_text_bytes(json_object_get(object, "base"));
    AUTO_FREE char *place = json_text_bytes(json_object_get(object, "place"));
    if (!base || !place || base[0] != '/' || strlen(base) >= PATH_MAX || strlen(place) > NAME_MAX)
        return -EINVAL;
    AUTO_FREE char *key = json_text_bytes(json_object_get(object, "key"));
    struct root *root;
    TRY(add_root(connection, base, key, &root));
    root->place = TAKE(place);
    root->any_case = json_is_true(json_object_get(object, "any_case"));
    root->is_awaited = json_is_true(json_object_get(object, "awaited"));
    TRY(texts_from_json(&root->excluded, json_object_get(object, "excluded")));
    return texts_from_json(&root->globs, json_object_get(object, "globs"));
}

static int decode_link(struct connection *connection, const json_t *array)
{
    AUTO_TEXTS struct texts fields = {0};
    TRY(texts_from_json(&fields, array));
    if (fields.count != 3)
        return -EINVAL;
    return connection_add_link(connection, fields.items[0], fields.items[1], fields.items[2]);
}

static int decode(struct connection *connection, json_t *object)
{
    const char *id;
    json_t *roots;
    json_t *links;
    json_t *drives;
    if (json_unpack(object, "{ss so so so}", "id", &id, "roots", &roots, "links", &links, "drives",
                    &drives) != 0)
        return -EINVAL;
    snprintf(connection->id, sizeof connection->id, "%s", id);
    json_for_each (root, roots)
        TRY(decode_root(connection, root));
    json_for_each (link, links)
        TRY(decode_link(connection, link));
    connection->exclude = json_text_bytes(json_object_get(object, "exclude"));
    connection->owes_exclusion = json_is_true(json_object_get(object, "owes_exclusion"));
    connection->needs_fitting = json_is_true(json_object_get(object, "needs_fitting"));
    connection->changed = false;
    TRY(texts_from_json(&connection->drives, drives));
    return reach_prepare(connection);
}

int connection_read(const char *save, struct connection *connection)
{
    char path[PATH_MAX];
    TRY(connection_file_path(save, CONNECTION_FILE, path));
    FILE *file = fopen(path, "re");
    if (!file)
        return errno == ENOTDIR ? -ENOENT : -errno;
    AUTO_JSON json_t *object = json_loadf(file, 0, NULL);
    fclose(file);
    snprintf(connection->save.text, sizeof connection->save.text, "%s", save);
    TRY(decode(connection, object));
    return connection->root_count ? 0 : -EINVAL;
}

static json_t *encode_root(const struct root *root)
{
    return json_pack("{so so so so so sb sb}", "base", json_text(root->base), "place",
                     json_text(root->place), "key", json_text_or_null(root->key), "globs",
                     texts_to_json(&root->globs), "excluded", texts_to_json(&root->excluded),
                     "any_case", root->any_case, "awaited", root->is_awaited);
}

/* NULL if there is no memory. */
static json_t *encode(const struct connection *connection)
{
    AUTO_JSON json_t *roots = json_array();
    AUTO_JSON json_t *links = json_array();
    int failed = 0;
    for (size_t i = 0; i < connection->root_count; i++)
        failed |= json_array_append_new(roots, encode_root(&connection->roots[i]));
    for (size_t i = 0; i < connection->link_count; i++) {
        const struct followed_link *link = &connection->links[i];
        failed |=
            json_array_append_new(links, json_pack("[ooo]", json_text(link->path),
                                                   json_text(link->text), json_text(link->target)));
    }
    if (failed)
        return NULL;
    return json_pack("{ss sO sO so so sb sb}", "id", connection->id, "roots", roots, "links", links,
                     "drives", texts_to_json(&connection->drives), "exclude",
                     json_text_or_null(connection->exclude), "owes_exclusion",
                     connection->owes_exclusion, "needs_fitting", connection->needs_fitting);
}

int connection_copy(struct connection *copy, const struct connection *connection)
{
    AUTO_JSON json_t *object = encode(connection);
    TRY(object ? decode(copy, object) : -ENOMEM);
    copy->save = connection->save;
    copy->changed = connection->changed;
    return 0;
}

void connection_swap(struct connection *a, struct connection *b)
{
    struct connection first = *a;
    *a = *b;
    *b = first;
}

bool connections_equal(const struct connection *a, const struct connection *b)
{
    AUTO_JSON json_t *first = encode(a);
    AUTO_JSON json_t *second = encode(b);
    return json_equal(first, second);
}

static int write_in(const char *directory, const char *name, struct view contents)
{
    AUTO_CLOSE int parent = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (parent < 0)
        return -errno;
    AUTO_CLOSE int file =
        openat(parent, DRAFT_FILE, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    int error = file < 0 ? -errno : plain_write(file, contents, 0);
    if (!error && (fsync(file) < 0 || renameat(parent, DRAFT_FILE, parent, name) < 0))
        error = -errno;
    if (error) {
        unlinkat(parent, DRAFT_FILE, 0);
        return error;
    }
    TRY(plain_sync_directory(parent, "."));
    /* Until there is a connection, the two directories above may be new as well. */
    if (strcmp(name, CONNECTION_FILE) != 0 && faccessat(parent, CONNECTION_FILE, F_OK, 0) == 0)
        return 0;
    TRY(plain_sync_directory(parent, ".."));
    return plain_sync_directory(parent, "../..");
}

int connection_file_write(const char *save, const char *name, struct view contents,
                          struct fault *fault)
{
    char directory[PATH_MAX];
    TRY(connection_file_path(save, "", directory));
    TRY(make_directories(directory, fault));
    int error = write_in(directory, name, contents);
    if (error)
        return fail(fault, error, "cannot write %s/%s: %s", directory, name, strerror(-error));
    return 0;
}

int connection_file_read(const char *save, const char *name, struct bytes *contents)
{
    char path[PATH_MAX];
    TRY(connection_file_path(save, name, path));
    return plain_read(path, SIZE_MAX, contents);
}

int connection_file_remove(const char *save, const char *name, struct fault *fault)
{
    char path[PATH_MAX];
    TRY(connection_file_path(save, name, path));
    if (access(path, F_OK) < 0)
        return 0;
    int error = unlink(path) < 0 ? -errno : 0;
    path_ascend(path);
    if (!error)
        error = plain_sync_directory(AT_FDCWD, path);
    if (error)
        return fail(fault, error, "cannot remove %s/%s: %s", path, name, strerror(-error));
    return 0;
}

int connection_write(struct connection *connection, struct fault *fault)
{
    AUTO_JSON json_t *object = encode(connection);
    AUTO_FREE char *text = json_dumps(object, JSON_INDENT(2));
    if (!text)
        return -ENOMEM;
    TRY(connection_file_write(connection->save.text, CONNECTION_FILE, view_of_string(text), fault));
    connection->changed = false;
    return 0;
}

void connection_remove(const char *save)
{
    char directory[PATH_MAX];
    char path[PATH_MAX];
    AUTO_TEXTS struct texts names = {0};
    if (!save[0] || connection_file_path(save, "", directory) < 0)
        return;
    texts_add_names(&names, directory);
    for (size_t i = 0; i < names.count; i++)
        if (path_join(path, directory, names.items[i]) == 0)
            unlink(path);
    rmdir(directory);
}
