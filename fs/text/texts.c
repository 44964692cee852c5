#include "fs/text/texts.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>

#include "core/base/array.h"
#include "core/base/bytes.h"

void texts_free(struct texts *texts)
{
    for (size_t i = 0; i < texts->count; i++)
        free(texts->items[i]);
    free(texts->items);
    *texts = (struct texts){0};
}

int texts_add(struct texts *texts, const char *text)
{
    char *copy = strdup(text);
    int error = copy ? ARRAY_ADD(texts, &copy) : -ENOMEM;
    if (error)
        free(copy);
    return error;
}

static size_t position_of(const struct texts *texts, const char *text)
{
    size_t i = 0;
    while (i < texts->count && strcmp(texts->items[i], text) != 0)
        i++;
    return i;
}

bool texts_have(const struct texts *texts, const char *text)
{
    return position_of(texts, text) < texts->count;
}

int texts_include(struct texts *texts, const char *text)
{
    if (texts_have(texts, text))
        return 0;
    TRY(texts_add(texts, text));
    return 1;
}

void texts_remove(struct texts *texts, const char *text)
{
    size_t at = position_of(texts, text);
    if (at == texts->count)
        return;
    free(texts->items[at]);
    ARRAY_REMOVE(texts, texts->items + at);
}

void texts_sort(struct texts *texts)
{
    ARRAY_SORT(texts, order_strings);
}

int texts_add_names(struct texts *names, const char *directory)
{
    DIR *listing = opendir(directory);
    if (!listing)
        return errno == ENOENT ? 0 : -errno;
    int error = 0;
    while (!error) {
        errno = 0;
        const struct dirent *item = readdir(listing);
        if (!item) {
            error = -errno;
            break;
        }
        if (strcmp(item->d_name, ".") != 0 && strcmp(item->d_name, "..") != 0)
            error = texts_add(names, item->d_name);
    }
    closedir(listing);
    return error;
}

json_t *texts_to_json(const struct texts *texts)
{
    AUTO_JSON json_t *array = json_array();
    for (size_t i = 0; i < texts->count; i++)
        if (json_array_append_new(array, json_text(texts->items[i])) != 0)
            return NULL;
    return TAKE(array);
}

int text_replace(char **old, const char *text)
{
    char *copy = text ? strdup(text) : NULL;
    if (text && !copy)
        return -ENOMEM;
    free(*old);
    *old = copy;
    return 0;
}

int texts_from_json(struct texts *texts, const json_t *array)
{
    json_for_each (item, array) {
        AUTO_FREE char *text = json_text_bytes(item);
        if (!text)
            return -EINVAL;
        TRY(texts_add(texts, text));
    }
    return 0;
}

int path_join(char joined[PATH_MAX], const char *directory, const char *rest)
{
    bool needs_slash = directory[0] && rest[0] && strcmp(directory, "/") != 0;
    int length = snprintf(joined, PATH_MAX, "%s%s%s", directory, needs_slash ? "/" : "", rest);
    return length < PATH_MAX ? 0 : -ENAMETOOLONG;
}

const char *path_below(const char *path, const char *directory)
{
    size_t length = strlen(directory);
    if (strncmp(path, directory, length) != 0)
        return NULL;
    if (!length || !path[length] || directory[length - 1] == '/')
        return path + length;
    return path[length] == '/' ? path + length + 1 : NULL;
}

const char *path_below_in_any_case(const char *path, const char *directory)
{
    size_t length = strlen(directory);
    if (strncasecmp(path, directory, length) != 0 || (path[length] && path[length] != '/'))
        return NULL;
    return path + length + (path[length] == '/');
}

bool path_ascend(char *path)
{
    char *slash = strrchr(path, '/');
    if (!slash || strcmp(path, "/") == 0)
        return false;
    if (slash == path)
        slash++;
    *slash = '\0';
    return true;
}
