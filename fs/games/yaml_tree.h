/* Reading a large YAML mapping one entry at a time, each as a small tree that knows its lines. */
#ifndef TRACTFS_YAML_TREE_H
#define TRACTFS_YAML_TREE_H

#include <stddef.h>

#include "core/base/fault.h"

enum yaml_kind {
    YAML_NOTHING, /* an empty value, "~" or "null" */
    YAML_TEXT,
    YAML_LIST,
    YAML_MAP
};

struct yaml_tree {
    enum yaml_kind kind;
    unsigned line;
    unsigned references; /* an alias is one more */
    /* A list's items; or a map's keys, which are texts, and values by turns. */
    struct yaml_tree **children;
    size_t count;
    char text[];
};

/* The value under a key, which may have come by a merge ("<<"). NULL if there is none, if it is
 * nothing, or if `map` is NULL or not a map. */
const struct yaml_tree *yaml_tree_get(const struct yaml_tree *map, const char *key);
/* The same for a text, which is "" if there is none. */
const char *yaml_tree_text(const struct yaml_tree *map, const char *key);

/* The trees last only for the call. A failure ends the reading. */
typedef int yaml_entry_visitor(void *context, const char *key, const struct yaml_tree *value,
                               struct fault *fault);

/* Visits each entry of the mapping that the text is. A malformed text is -EINVAL, and the fault
 * gives `path`, the line and the cause. */
int yaml_tree_read(const char *path, const char *text, yaml_entry_visitor *visit, void *context,
                   struct fault *fault);

#endif
