/* From a game's rule to a connection's roots. Roots are only ever added or widened, so nothing that
 * was protected ceases to be when the manifest changes. */
#ifndef TRACTFS_TRACKING_RULES_H
#define TRACTFS_TRACKING_RULES_H

#include "fs/games/rule.h"
#include "fs/tracking/patterns.h"

/* Those that lead into tractfs's own directories are left out. The caller frees the items. */
int rule_list_patterns(const struct rule *rule, struct patterns *patterns, struct fault *fault);

/* Adds what the patterns choose and the connection lacks, and has their roots exclude the rule's
 * settings. What the saves of `others` track stays theirs. New roots have no place yet. */
int rule_apply(struct connection *connection, const struct rule *rule,
               const struct patterns *patterns, const struct texts *others, struct fault *fault);

#endif
