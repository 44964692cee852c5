/* Records that are in the log, by their places. The caller holds the store's job. */
#ifndef TRACTFS_STORED_RECORDS_H
#define TRACTFS_STORED_RECORDS_H

#include "core/blobs/blobs.h"

struct stored_record {
    struct place place;
    uint32_t length;
};

/* Whether the blob is inflated from chunks. */
static inline bool slot_is_inflating(const struct slot *slot)
{
    return slot_is_derived(slot) && slot_is_plain(slot);
}

bool blob_lives_at(struct blobs *blobs, uint64_t key, struct place place);

struct stored_records {
    struct stored_record *items;
    size_t count;
    bool failed;
};

void note_record(struct stored_records *list, const struct slot *slot);
/* Also puts them in the order of the log. */
int drop_repeated_records(struct stored_records *list);
int list_inflating_records(struct blobs *blobs, struct stored_records *list);

/* The record points into `stored`. */
int read_stored_record(struct blobs *blobs, struct stored_record where, struct bytes *stored,
                       struct record *record);

#endif
