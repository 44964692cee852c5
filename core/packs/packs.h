/* The log: numbered packs of records, of which only the last grows.
 *
 * Invariants:
 *   1. A pack is synced before the next one is made, so only the last can have a torn tail.
 *   2. A pack that has an index is sealed, and never changes again.
 *   3. A commit record is appended only after the one before it is durable.
 *   4. Nothing after the last commit record is needed: blobs count once a commit follows them.
 *
 * Locks, outermost first: append_lock, sync_lock, lock; or parity_lock, lock. A reader takes only
 * the last unless it meets damage, so it never waits for a write. */
#ifndef TRACTFS_PACKS_H
#define TRACTFS_PACKS_H

#include "core/disk/health.h"
#include "core/disk/reserve.h"
#include "core/packs/pack_parity.h"
#include "core/packs/record.h"

#define PACK_SIZE_MAX (256 * MIB)

/* A sector that parity has restored. Reads take it in place of what the file has. */
struct patch {
    uint32_t offset, size;
    uint8_t bytes[PARITY_SECTOR];
};

/* The packs' lock guards it. */
struct pack {
    uint32_t id;
    uint32_t size; /* buffered bytes included */
    uint32_t commit_bytes;
    uint32_t durable; /* so many of its bytes no crash can change */
    int file;         /* negative while closed */
    unsigned users;   /* of the file */
    bool removed;
    bool has_grown;   /* since the store was opened */
    uint32_t covered; /* by its parity; 0 until that has been looked at */
    ARRAY(struct patch) patches;
    int64_t heal_after; /* parity_lock; steady */
};

struct packs {
    struct disk *disk;
    struct health *health;
    struct reserve *reserve;
    _Atomic size_t limit; /* a size cap may lower it */

    pthread_mutex_t append_lock;
    uint32_t last_id;   /* append_lock */
    struct bytes index; /* append_lock; what the active pack's index will say */
    uint32_t index_end; /* append_lock; where the last record in `index` ends */

    pthread_mutex_t sync_lock; /* two syncs at once could share one report of failure */

    pthread_mutex_t parity_lock; /* held while a pack is in memory for the sake of its parity */

    pthread_mutex_t lock;
    ARRAY(struct pack *) all; /* lock; by id */
    unsigned open_files;      /* lock */
    /* Changed under both append_lock and lock: */
    struct pack *active; /* NULL until the next append makes one */
    struct bytes buffer; /* the end of the active pack, not yet written */
};

struct pack_name {
    char text[24];
};

struct pack_name pack_name(uint32_t id);
struct pack_name pack_index_name(uint32_t id);
struct pack_name pack_parity_name(uint32_t id);

void packs_init(struct packs *packs, struct disk *disk, struct health *health,
                struct reserve *reserve, size_t limit);
void packs_destroy(struct packs *packs);

/* One blob as a pack lists it. */
struct listed_blob {
    struct member member;
    struct place place;
    uint32_t length; /* of the record */
    uint16_t position;
    uint8_t type, cost;
    bool has_bases;
};

struct log_visitor {
    int (*blob)(struct log_visitor *visitor, const struct listed_blob *blob);
    /* `end` is where the record ends. */
    int (*commit)(struct log_visitor *visitor, struct view payload, struct place end);
};

/* Visits every blob, oldest first, and the commits after `durable`: the end of a commit that is
 * known to have been synced. Unless read-only, cuts off a torn tail, makes what it found durable,
 * and writes the indexes that are missing. `closed` says that the last writer finished cleanly. */
int packs_recover(struct packs *packs, struct place durable, bool closed, bool read_only,
                  struct log_visitor *visitor);

/* Appends an encoded record, setting its frame's checksum. It can be read at once. */
int packs_append(struct packs *packs, uint8_t *encoded, size_t length, struct place *place);
/* Appends a commit record and syncs the log. One caller at a time. */
int packs_commit(struct packs *packs, struct view payload, struct place *end);
/* Seals the active pack if it holds at least this many bytes. */
int packs_seal(struct packs *packs, size_t at_least);

/* -ENOENT if the pack has been removed; -ECORRUPT if it is too short. */
int packs_read(struct packs *packs, struct place place, void *buffer, size_t size);
/* These two heal what they find damaged, if the pack's parity can. */

/* Reads and verifies the record that has this length, into `buffer`. */
int packs_read_record(struct packs *packs, struct place place, uint8_t *buffer, size_t length,
                      struct record *record);
/* Reads no more of a record than its head needs, into `buffer`. */
int packs_read_head(struct packs *packs, struct place place, struct bytes *buffer,
                    struct record *record);

enum pack_protection {
    PACK_COVERED,
    PACK_HAS_GROWN, /* beyond its parity, since the store was opened */
    PACK_UNKNOWN    /* it is older than that, and its parity has not been looked at */
};

struct pack_summary {
    uint32_t id, size, commit_bytes;
    bool sealed;
    bool healed; /* its file is damaged, and it reads well only through its parity */
    enum pack_protection protection;
};

struct pack_summaries {
    struct pack_summary *items;
    size_t count;
};

/* Appends one for each pack, by id. */
int packs_list(struct packs *packs, struct pack_summaries *summaries);
void packs_total(struct packs *packs, uint64_t *count, uint64_t *bytes);
uint64_t packs_bytes(struct packs *packs);
/* Whether nothing has been appended beyond the place. */
bool packs_end_at(struct packs *packs, struct place place);
/* Removes a sealed pack, its index and its parity. With a suffix the pack is renamed instead of
 * deleted. */
int packs_remove(struct packs *packs, uint32_t id, const char *keep_suffix);

/* Makes the parity cover all of the pack that is durable. -ENOENT if the pack has been removed. */
int packs_protect(struct packs *packs, uint32_t id);
/* The same for each pack that has grown. */
int packs_protect_new(struct packs *packs);

struct pack_verdict {
    unsigned restored; /* sectors, by this call or an earlier one */
    bool damaged;      /* some records are beyond that */
    bool missing;      /* its file has gone, though it may still be open */
};

/* Reads the whole pack from the device, and not from the kernel's cache. With `renew` it writes the
 * parity again if that is wrong or missing. */
int packs_verify(struct packs *packs, uint32_t id, bool renew, struct pack_verdict *verdict);

#endif
