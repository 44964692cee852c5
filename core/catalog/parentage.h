/* Where a state of a save came from. These links make its history a tree.
 *
 *     1 --- 2 --- 3          3 was ruined, 2 was loaded, and 4 and 5 were played from there.
 *            \               The parent of 4 is 2, so going back from 5 gives 4, 2 and 1.
 *             4 --- 5
 *
 * A checkpoint is known here by its sequence, which is the same on every machine. A checkpoint's
 * parentage names only lower sequences than its own, so there are no cycles. */
#ifndef TRACTFS_PARENTAGE_H
#define TRACTFS_PARENTAGE_H

#include "core/base/bytes.h"

/* The parent of a checkpoint that was stored before parents were. */
#define PARENT_UNKNOWN (-1)

/* Zeroed is the parentage of a first state. */
struct parentage {
    int64_t parent;
    /* The paths that were loaded from other checkpoints since the parent, oldest first. Each is a
     * u64 sequence and a string. */
    struct bytes grafts;
};

#define AUTO_PARENTAGE AUTO(parentage_free)
void parentage_free(struct parentage *parentage);

/* After a failure, each of the calls that change a parentage has left it as it was. */
int parentage_copy(struct parentage *parentage, const struct parentage *source);
bool parentage_equal(const struct parentage *a, const struct parentage *b);

/* The checkpoint that the path came from, or 0. "" is the whole save. */
int64_t parentage_of_path(const struct parentage *parentage, const char *path);
/* Steps through the grafts of `reader_of(bytes_view(&parentage->grafts))`. False at the end. */
bool parentage_next_graft(struct reader *grafts, int64_t *source, struct view *path);

/* Records that the path was loaded from that checkpoint. An empty path makes it the parent. */
int parentage_note_load(struct parentage *parentage, struct view path, int64_t source);
/* For a checkpoint that goes: what came from it now comes from where it came from. */
int parentage_bypass(struct parentage *parentage, int64_t gone, const struct parentage *of_gone);

void parentage_encode(struct bytes *bytes, const struct parentage *parentage);
/* Fails the reader unless all that the parentage names is below `limit`. The result borrows the
 * reader's bytes, so copy it and do not free it. */
struct parentage parentage_decode(struct reader *reader, int64_t limit);

#endif
