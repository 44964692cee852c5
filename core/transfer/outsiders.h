/* Whether a derived chunk's small form would take along bytes of an *outsider*: a save that the
 * transfer leaves out, or one that was removed. The caller holds the store's job.
 *
 * Older slots are stored against those of other saves, and stay so when they become checkpoints or
 * their save is forked. So this goes by the records. Those that stand on one another are a *web*,
 * and a web with any chunk that only outsiders have is not sent. */
#ifndef TRACTFS_OUTSIDERS_H
#define TRACTFS_OUTSIDERS_H

#include "core/blobs/marks.h"
#include "core/transfer/remote.h"

/* Set the first three. The rest is found at the first question. */
struct outsiders {
    struct store *store;
    struct remote *remote;
    const struct id_set *insiders; /* the trees of the saves that are carried */

    bool is_found;
    bool is_unsure; /* damage hides what belongs to whom */
    struct marks marks;
    struct id_set records; /* the places of the inflated ones */
    struct web *webs;      /* for each of those */
};

void outsiders_free(struct outsiders *outsiders);
/* Returns whether the chunk, which is derived, has to be sent in its ordinary form. */
int outsiders_touch(struct outsiders *outsiders, const struct slot *chunk);

#endif
