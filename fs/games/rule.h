/* Where one game keeps its saves on this machine, whether or not they exist yet.
 *
 * All are absolute globs, in which a backslash quotes and ** stands for any depth of directories.
 * A glob has no placeholder left, and no wildcard above the directory that one stood for. */
#ifndef TRACTFS_RULE_H
#define TRACTFS_RULE_H

#include "fs/text/texts.h"

/* Zeroed is empty. */
struct rule {
    struct texts patterns;
    struct texts any_case_patterns; /* those of a Windows program */
    struct texts excluded;          /* its settings; one that takes in a whole pattern is void */
};

#define AUTO_RULE AUTO(rule_free)

void rule_free(struct rule *rule);

static inline size_t rule_count(const struct rule *rule)
{
    return rule->patterns.count + rule->any_case_patterns.count;
}

/* Of both kinds, by an index below rule_count. */
const char *rule_pattern(const struct rule *rule, size_t index, bool *any_case);

/* NULL if there is no memory. */
json_t *rule_to_json(const struct rule *rule);
/* NULL gives an empty rule. */
int rule_from_json(const json_t *json, struct rule *rule);

#endif
