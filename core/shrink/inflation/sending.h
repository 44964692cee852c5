/* Sending derived chunks in their small form: their records, after all that those stand on.
 * The caller holds the store's job. */
#ifndef TRACTFS_SENDING_H
#define TRACTFS_SENDING_H

#include "core/base/progress.h"
#include "core/blobs/marks.h"
#include "core/blobs/records.h"

/* Set the first five, and the marks' `blobs`. A failure of a call ends the sending. */
struct sender {
    struct blobs *blobs;
    struct progress *progress;
    /* Whether the other side has the blob, or has been sent it. */
    bool (*has)(struct sender *sender, uint64_t key);
    /* Sends a chunk in the ordinary way. */
    int (*send_chunk)(struct sender *sender, uint64_t key);
    /* The other side has all of the record's bases, and none of its members. */
    int (*send_record)(struct sender *sender, struct view encoded, const struct record *record);

    struct marks wanted;
    struct stored_records records; /* those of the wanted chunks */
    struct compressor compressor;
};

void sender_free(struct sender *sender);
/* Takes note of a derived chunk, so that each record can be sent once with all that is wanted. */
int sender_add(struct sender *sender, const struct slot *slot);
int sender_flush(struct sender *sender);

#endif
