/* Which tracked save, if any, some paths or a game's rule belong to. */
#ifndef TRACTFS_TRACKING_OWNER_H
#define TRACTFS_TRACKING_OWNER_H

#include "fs/games/game.h"
#include "fs/tracking/patterns.h"
#include "fs/tracking/tracker.h"

/* What `track` is asked for. */
struct track_request {
    struct patterns patterns; /* the paths that the user gave, or those of the rule */
    const struct rule *rule;  /* or NULL */
    const struct game *game;
};

/* Leaves the name empty if there is none. For a user's paths that is the save that they overlap,
 * and -EEXIST if there are two. Otherwise it is the save of the same game, unless they are of a
 * second installation, or the one that has moved to them. `has_files` is whether anything lies at
 * them now. -EALREADY for a rule that is of no use while its game's drive is unplugged. */
int owner_find(struct tracker *tracker, const struct track_request *request, struct name *owner,
               bool *has_files, struct fault *fault);

/* Moves the roots of the save that the request belongs to, if its game has moved. Returns whether
 * any did. */
int owner_follow(struct connection *connection, const struct track_request *request,
                 struct store *store);

#endif
