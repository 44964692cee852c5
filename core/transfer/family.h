/* The tree of a save's checkpoints on its way between machines; see core/catalog/parentage.h.
 *
 * Whoever gets a part of the tree must get it without gaps. So a push, a pull and a prune each
 * gather all the checkpoints that they know of, say which of them the other side will have, and
 * lead every link past the rest. */
#ifndef TRACTFS_FAMILY_H
#define TRACTFS_FAMILY_H

#include "core/transfer/remote.h"

struct relative {
    uint64_t sequence; /* first, for order_uint64 */
    struct parentage parentage;
    const struct manifest *source; /* the first that lists it, if the family is a game's */
    bool stays;
};

/* Zeroed is empty. */
struct family {
    struct relative *items; /* by sequence */
    size_t count;
    struct parentage next; /* of the state that follows them */
};

#define AUTO_FAMILY AUTO(family_free)
void family_free(struct family *family);

/* The checkpoints of a replica that has its history, dropped ones too, and its root. */
int family_of_replica(struct family *family, const struct replica *replica);
/* The checkpoints in all of a game's manifests, and the state of one of them. */
int family_of_game(struct family *family, const struct remote_game *game,
                   const struct manifest *head);

/* Makes every parentage bypass the members whose sequences are not among those that stay. One that
 * names no member is left as it is, since that checkpoint may yet arrive. */
int family_close_gaps(struct family *family, const struct id_set *staying);
/* NULL for one that is no member. */
const struct parentage *family_parentage(const struct family *family, int64_t sequence);
/* Gives each of the checkpoints its parentage in the family. */
int family_link(const struct family *family, struct checkpoint_list *checkpoints);
/* Closes the gaps for those that stay and the manifest's own, and links it and its checkpoints. */
int family_link_manifest(struct family *family, struct id_set *staying, struct manifest *manifest);

#endif
