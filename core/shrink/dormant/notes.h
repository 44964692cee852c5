/* What is known of the live areas' contents, and is slow or impossible to find out again.
 *
 * The notes are in the store's file "areas". No read depends on them: without the file the areas
 * are inspected again, and their uses are forgotten. The caller holds the store's job. */
#ifndef TRACTFS_DORMANT_NOTES_H
#define TRACTFS_DORMANT_NOTES_H

#include "core/live/uses.h"

#define NOTES_MAX 16384
#define FINGERPRINT_BINS 96

/* A MinHash of plain bytes. The share of bins in which two are equal is about the share of their
 * content that they have in common. An empty bin is 0. */
struct fingerprint {
    uint8_t bins[FINGERPRINT_BINS];
};

enum note_flag {
    NOTE_INSPECTED = 1,
    NOTE_PACKED = 2, /* it may be a compressed slot, and has a fingerprint */
    NOTE_SHRUNK = 4  /* it is dormant, and a whole pass has looked into it as such */
};

struct note {
    uint64_t key; /* of the content */
    uint8_t flags;
    int64_t used_at;         /* wall seconds, or 0 */
    uint64_t shared_family;  /* if its family is in several saves, the newest's key; else 0 */
    struct byte_ranges menu; /* what a load menu reads, beyond the usual */
    struct fingerprint fingerprint;
};

/* Zeroed is none. */
struct notes {
    struct note *items; /* in the order of their keys */
    size_t count;
    struct bytes stored; /* the file, as it was read or written */
};

void notes_free(struct notes *notes);
/* A file that is missing or damaged gives none. */
int notes_read(struct notes *notes, struct store *store);
/* Writes only if they have changed. A full disk is no failure. */
int notes_write(struct notes *notes, struct store *store);
/* NULL if there is none. */
struct note *notes_find(const struct notes *notes, uint64_t key);
/* Moves the store's uses into the notes. */
int notes_take_uses(struct notes *notes, struct store *store);

/* For a store that is being opened: tells it which areas were dormant, as far as it can. */
void notes_recall_dormant(struct store *store);
/* For a store that is being closed: takes its uses, and writes them. */
int notes_keep_uses(struct store *store);

#endif
