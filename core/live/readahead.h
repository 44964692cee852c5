/* Decodes ahead of a program that reads a large area from start to end, on a thread of its own and
 * on the reader's. What it holds is named by content, so no write can make it stale.
 *
 * It works in slices of the area. After shrinking, one group of blobs holds several slices, and a
 * thread that needs the group that the other is decoding goes on to a later slice. */
#ifndef TRACTFS_READAHEAD_H
#define TRACTFS_READAHEAD_H

#include "core/base/task.h"
#include "core/files.h"
#include "core/live/pieces.h"

#define READAHEAD_SLICE (256 * KIB)
#define READAHEAD_SLICES 16
/* Its own thread and one reader. */
#define READAHEAD_THREADS 2
/* A group that it has decoded leaves the cache when this many more have come. */
#define READAHEAD_GROUPS 4

enum slice_state {
    SLICE_EMPTY,
    SLICE_WANTED,
    SLICE_BUSY,
    SLICE_READY
};

struct slice {
    struct content content;
    uint64_t index;
    enum slice_state state;
    struct pieces decoded; /* its start, or all of it */
    struct place awaited;  /* the group that it last had to wait for, or zeros */
};

struct readahead {
    struct blobs *blobs;
    struct task task;
    uint8_t *buffers; /* NULL until it is started */

    pthread_mutex_t lock; /* what follows; only the cache's and the task's are taken under it */
    pthread_cond_t progress, returned;
    bool in_use;            /* by a reader, who alone may then reuse a slice */
    bool lent_end;          /* that reader has the last bytes of its area */
    struct content lent;    /* the area of the reader that has it in use */
    struct content stream;  /* the area that it serves */
    uint64_t stream_offset; /* of the stream's last read */
    unsigned refusals;      /* of other readers, since that read */
    int64_t stream_until;   /* steady; 0 once the stream has ended */
    int64_t finished_at;    /* steady: when a read last ended an area */
    struct slice slices[READAHEAD_SLICES];
    struct place decoding[READAHEAD_THREADS]; /* by thread: a group, or zeros */
    struct place decoded[READAHEAD_GROUPS];
    size_t decoded_count;
    bool in_run;       /* the stream was opened just after another area was read whole */
    uint64_t last_key; /* of the stream's last chunk, if the group after it is wanted; or 0 */
    struct content jumped_in; /* the last area in which a reader jumped about */
    uint64_t jumped_done;     /* the offset up to which its groups were decoded */
};

int readahead_start(struct readahead *readahead, struct blobs *blobs);
/* Harmless if it is zeroed and was never started. */
void readahead_stop(struct readahead *readahead);

/* Asks it to serve this read, which goes on from the one before. False if it will not: it serves
 * one stream at a time, or two readers would evict each other's slices. */
bool readahead_join(struct readahead *readahead, const struct content *content, uint64_t offset,
                    size_t size);
/* Starts on the area at once if another has only just been read to its end. */
void readahead_note_open(struct readahead *readahead, const struct content *content);
/* A reader jumps about in the area, and would wait for its groups one by one. */
void readahead_note_jumps(struct readahead *readahead, const struct content *content);
/* After joining. False if it does not lend the range, for whatever reason: the caller then reads
 * it. Until the loan is returned, the next one of the same area waits. */
bool readahead_lend(struct readahead *readahead, const struct content *content, uint64_t offset,
                    size_t size, struct loan *loan);
void readahead_take_back(struct readahead *readahead);

#endif
