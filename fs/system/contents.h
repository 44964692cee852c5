/* Reading and comparing the bytes of a plain file or of an area. Holes are not read. */
#ifndef TRACTFS_CONTENTS_H
#define TRACTFS_CONTENTS_H

#include "core/files.h"

/* Opens a plain file without waiting, or touching its atime where that can be helped. Gives a
 * descriptor. */
int contents_open(int directory, const char *name);

/* Zeroed is closed. */
struct contents {
    int file; /* the caller's; or else: */
    struct store *store;
    struct handle *handle;
    uint64_t size;
    uint64_t run_start, run_end; /* of the data that is being read; the size after the last */
    uint8_t *buffer;

    /* The piece that contents_next read last: */
    struct view data;
    uint64_t offset;
};

#define AUTO_CONTENTS AUTO(contents_close)

int contents_of_file(struct contents *contents, int file, uint64_t size);
int contents_of_area(struct contents *contents, struct store *store, struct node *node,
                     uint64_t size);
void contents_close(struct contents *contents);

/* Reads the next piece and returns 1, or returns 0 at the end. -EAGAIN if the file is shorter than
 * its size. */
int contents_next(struct contents *contents, struct progress *progress, const char *phase);
/* Both have one size. Returns whether they are equal; what cannot be read is not. */
int contents_equal(struct contents *a, struct contents *b, struct progress *progress,
                   const char *phase);
/* The same for a plain file and an area. */
int file_equals_area(int file, struct store *store, struct node *node, uint64_t size,
                     struct progress *progress);

#endif
