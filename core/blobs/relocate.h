/* What upkeep does to blobs: going through them, and writing them anew. The caller holds the
 * store's job. */
#ifndef TRACTFS_RELOCATE_H
#define TRACTFS_RELOCATE_H

#include "core/blobs/blobs.h"
#include "core/blobs/group.h"

/* One more than the highest slot number. */
uint32_t blobs_slot_end(struct blobs *blobs);
bool blobs_slot(struct blobs *blobs, uint32_t number, struct slot *copy);

/* Whether a record of this type is blobs that are compressed together. */
static inline bool record_is_group(uint8_t type)
{
    return type & RECORD_COMPACT && !record_is_derived(type);
}

/* Appends the record to `encoded` again, with only the members to keep, and with no base that it
 * did not have; so no chain grows, and no cycle can form. It appends nothing if there are none. */
int blobs_trim_record(struct blobs *blobs, const struct record *record, const bool *keep,
                      struct compressor *compressor, int level, struct bytes *encoded);

/* Copies the record to the end of the log, if any blob still lives in it. */
int blobs_move(struct blobs *blobs, struct compressor *compressor, struct place place,
               uint32_t length);

/* Appends an encoded record, which becomes the home of its members. */
int blobs_append_record(struct blobs *blobs, struct bytes *encoded);
/* Gives the members a new home, and empties the group. No base may depend on a member. */
int blobs_write_group(struct blobs *blobs, struct group *group, struct compressor *compressor,
                      uint8_t type, int level);
/* Forgets a blob whose record is beyond reading, unless it has left that place. */
void blobs_drop_at(struct blobs *blobs, uint32_t number, struct place place);

#endif
