/* What the files of this directory share, and what checking a pack needs. */
#ifndef TRACTFS_PACK_FILE_H
#define TRACTFS_PACK_FILE_H

#include "core/packs/packs.h"

/* The id must be the highest yet. */
int packs_add(struct packs *packs, uint32_t id, uint32_t size, struct pack **added);
/* Call once a commit or a seal has synced it so far. */
void packs_note_durable(struct packs *packs, struct pack *pack, uint32_t size);
/* Keeps the pack in memory, by a `users++`. -ENOENT if it has been removed. */
int packs_hold(struct packs *packs, uint32_t id, struct pack **held);
/* Undoes a `users++`. */
void packs_release_file(struct packs *packs, struct pack *pack);

/* Adds a record to the items of an index. `end` is where the one before it ended, and is moved. */
void pack_index_add(struct bytes *items, uint32_t *end, uint32_t offset,
                    const struct record *record);
/* Drops the items of the records from this offset on. */
void pack_index_truncate(struct bytes *items, uint32_t offset);
int pack_index_write(struct packs *packs, uint32_t id, uint32_t size, struct view items);
/* Reads and verifies the index into `contents`; `size` is the pack's when it was sealed. */
int pack_index_read(struct packs *packs, uint32_t id, struct bytes *contents, struct view *items,
                    uint32_t *size);
/* Reads it from the device. Returns 1 if so, and 0 if it is sound or there is none. */
int pack_index_is_damaged(struct packs *packs, uint32_t id);

enum index_item_kind {
    INDEX_BLOB,  /* described by the item itself */
    INDEX_GROUP, /* described by its record's head */
    INDEX_COMMIT
};

struct index_item {
    enum index_item_kind kind;
    struct listed_blob blob; /* the place and the length hold for every kind */
};

/* Decodes the item after `item`, which starts as zeros but for its pack. False at the end. */
bool pack_index_next(struct reader *items, struct index_item *item);

/* A stretch of a pack: one sound record, or a gap where there is none. */
struct stretch {
    struct place place;
    uint32_t length;
    const struct record *record; /* NULL for a gap */
    struct view bytes;
};

typedef int stretch_visitor(void *context, const struct stretch *stretch);

/* Reads a whole pack, verifying every checksum and finding the records again after a gap.
 * Returns what pack_read_leniently does. */
int pack_scan(struct packs *packs, uint32_t id, uint32_t size, stretch_visitor *visit,
              void *context);
/* The same for one that is in memory. */
int pack_scan_bytes(uint32_t id, struct view contents, stretch_visitor *visit, void *context);
/* Reads a pack's first bytes, with zeros for those that the disk lacks or will not give up.
 * Returns where the last that it would not give up ends, or 0. */
int pack_read_leniently(struct packs *packs, uint32_t id, uint8_t *contents, uint32_t size);

/* Restores what the pack's parity can. Returns whether anything in it has ever been restored, so
 * that a failed read is worth another try. */
int pack_heal(struct packs *packs, uint32_t id);

/* Calls `visitor->blob` for each member. */
int pack_list_members(const struct record *record, struct place place, struct log_visitor *visitor);

#endif
