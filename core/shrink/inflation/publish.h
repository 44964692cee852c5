/* Putting a batch's records in the log, each only after it has given the right bytes. */
#ifndef TRACTFS_PUBLISH_H
#define TRACTFS_PUBLISH_H

#include "core/blobs/codec.h"
#include "core/blobs/records.h"
#include "core/shrink/inflation/sources.h"
#include "core/shrink/pace.h"

/* Set `pace`, and the sources' `blobs`. One serves a whole pass. */
struct publisher {
    struct pace *pace;
    struct sources sources;
    bool started;
    struct stored_records left; /* inflating records that have lost members */
    struct compressor compressor;
    uint64_t moved; /* blobs */
};

/* Whether a batch failed for a reason of its own, so that the pass can go on with the next. */
static inline bool is_refusal(int error)
{
    return error == -E2BIG || error == -EFBIG || error == -EEXIST || error == -EBADMSG;
}

void publisher_free(struct publisher *publisher);

/* Stores derived chunks as they are again. `chunks` are keys, as a record has them. */
int publish_fast(struct publisher *publisher, struct view chunks);

/* Comes before any inflated record is published. After a failure nothing may be. */
int publisher_start(struct publisher *publisher);

/* Each of these takes encoded records, back to back, and they are called in this order. */

/* Records that inflate live chunks, or groups. -EBADMSG if one does not give its members' bytes,
 * and then the records after it are not published. */
int publish_plain(struct publisher *publisher, struct bytes *records);
/* Writes again, without them, the inflating records that have lost members, so that the chunks
 * which those were inflated from are free. */
int publish_trimmed(struct publisher *publisher);
/* Leaves out the chunks that are sources, or that do not come back. */
int publish_chunks(struct publisher *publisher, struct bytes *records);

#endif
