/* A growing list of strings. */
#ifndef TRACTFS_TEXTS_H
#define TRACTFS_TEXTS_H

#include "core/base/path.h"
#include "fs/text/json_text.h"

#include <linux/limits.h>
#include <stdbool.h>

/* Zeroed is empty. It owns the strings. */
struct texts {
    char **items;
    size_t count;
};

#define AUTO_TEXTS AUTO(texts_free)

void texts_free(struct texts *texts);
/* Adds a copy. */
int texts_add(struct texts *texts, const char *text);
/* The same, unless it is there. Returns whether it was added. */
int texts_include(struct texts *texts, const char *text);
bool texts_have(const struct texts *texts, const char *text);
void texts_remove(struct texts *texts, const char *text);
void texts_sort(struct texts *texts);
/* Adds the names in a plain directory. One that does not exist has none. */
int texts_add_names(struct texts *names, const char *directory);

/* Frees the old text, and puts a copy of the new one in its place. Either may be NULL. */
int text_replace(char **old, const char *text);

/* NULL if there is no memory. */
json_t *texts_to_json(const struct texts *texts);
int texts_from_json(struct texts *texts, const json_t *array);

/* Joins two paths, of which either may be empty. `joined` is neither of them. */
int path_join(char joined[PATH_MAX], const char *directory, const char *rest);
/* What follows the directory in the path, with no slash before it; NULL if it is not within. The
 * directory "" holds every relative path. */
const char *path_below(const char *path, const char *directory);
static inline bool path_is_within(const char *path, const char *directory)
{
    return path_below(path, directory) != NULL;
}
/* As path_below, for a directory with no slash at its end. */
const char *path_below_in_any_case(const char *path, const char *directory);
/* Takes the last name off an absolute path. False if it has none. */
bool path_ascend(char *path);

#endif
