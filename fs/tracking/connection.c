#include "fs/tracking/connection.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "fs/system/paths.h"
#include "fs/system/plain_files.h"

#define CONNECTION_FILE "connection"
#define DRAFT_FILE "new"

void connection_free(struct connection *connection)
{
    for (size_t i = 0; i < connection->root_count; i++) {
        free(connection->roots[i].base);
        free(connection->roots[i].place);
        texts_free(&connection->roots[i].globs);
    }
    while (connection->link_count)
        connection_drop_link(connection, 0);
    free(connection->links);
    texts_free(&connection->drives);
    *connection = (struct connection){0};
}

int connection_add_root(struct connection *connection, const char *base, const char *place)
{
    if (connection->root_count == ROOTS_MAX)
        return -E2BIG;
    struct root *root = &connection->roots[connection->root_count++];
    *root = (struct root){.base = strdup(base), .place = strdup(place)};
    connection->changed = true;
    return root->base && root->place ? 0 : -ENOMEM;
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

int connection_list_paths(const struct connection *connection, struct texts *paths)
{
    for (size_t i = 0; i < connection->root_count; i++) {
        const struct root *root = &connection->roots[i];
        if (!root->globs.count)
            TRY(texts_add(paths, root->base));
        for (size_t j = 0; j < root->globs.count; j++) {
            char name[PATH_MAX];
            char path[PATH_MAX];
            const char *glob = root->globs.items[j];
            TRY(path_join(path, root->base, glob_unquote(glob, name) ? name : glob));
            TRY(texts_add(paths, path));
        }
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
    TRY(connection_add_root(connection, base, place));
    return texts_from_json(&connection->roots[connection->root_count - 1].globs,
                           json_object_get(object, "globs"));
}

static int decode_link(struct connection *connection, const json_t *array)
{
    AUTO_TEXTS struct texts fields = {0};
    TRY(texts_from_json(&fields, array));
    if (fields.count != 3)
        return -EINVAL;
    return connection_add_link(connection, fields.items[0], fields.items[1], fields.items[2]);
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
    const char *id;
    json_t *roots;
    json_t *links;
    json_t *drives;
    if (json_unpack(object, "{ss so so so}", "id", &id, "roots", &roots, "links", &links, "drives",
                    &drives) != 0)
        return -EINVAL;
    snprintf(connection->save.text, sizeof connection->save.text, "%s", save);
    snprintf(connection->id, sizeof connection->id, "%s", id);
    json_for_each (root, roots)
        TRY(decode_root(connection, root));
    json_for_each (link, links)
        TRY(decode_link(connection, link));
    connection->changed = false;
    if (!connection->root_count)
        return -EINVAL;
    return texts_from_json(&connection->drives, drives);
}

/* NULL if there is no memory. */
static json_t *encode(const struct connection *connection)
{
    AUTO_JSON json_t *roots = json_array();
    AUTO_JSON json_t *links = json_array();
    int failed = 0;
    for (size_t i = 0; i < connection->root_count; i++) {
        const struct root *root = &connection->roots[i];
        failed |= json_array_append_new(
            roots, json_pack("{so so so}", "base", json_text(root->base), "place",
                             json_text(root->place), "globs", texts_to_json(&root->globs)));
    }
    for (size_t i = 0; i < connection->link_count; i++) {
        const struct followed_link *link = &connection->links[i];
        failed |=
            json_array_append_new(links, json_pack("[ooo]", json_text(link->path),
                                                   json_text(link->text), json_text(link->target)));
    }
    if (failed)
        return NULL;
    return json_pack("{ss sO sO so}", "id", connection->id, "roots", roots, "links", links,
                     "drives", texts_to_json(&connection->drives));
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
