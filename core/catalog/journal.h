/* How the catalog reaches the disk and comes back.
 *
 * A commit record in the log is what makes operations durable. Two files, catalog.0 and catalog.1,
 * each repeat a snapshot and the commits since. They spare an open from replaying the whole log,
 * let the catalog outlive the loss of any two of its three copies, and vouch for how far the log
 * was synced. They are written late and without a sync, so they may lag, and never lead.
 *
 * One thread at a time uses a journal. */
#ifndef TRACTFS_JOURNAL_H
#define TRACTFS_JOURNAL_H

#include "core/catalog/catalog.h"

#define MIRRORS 2
extern const char *const mirror_names[MIRRORS];

struct journal {
    struct packs *packs;
    uint64_t sequence;            /* of the last commit */
    struct place end;             /* of that commit in the log */
    uint64_t features;            /* as of that commit */
    uint32_t mirror_format;       /* that their headers give */
    uint64_t size, snapshot_size; /* of each mirror, and of the snapshot in it */
    struct bytes unwritten;       /* frames that the mirrors lack */
    bool stale;                   /* the mirrors take no more frames until they are rewritten */
    bool closed;                  /* the mirrors end by saying that they agree */
    /* Both mirrors and some commits are lost, so what seems an orphan may be a lost save's. Until a
     * repair clears this, nothing is written. */
    atomic_bool incomplete;
};

void journal_destroy(struct journal *journal);

/* Fills an empty catalog, and the blobs, from the disk. -EMEDIUMTYPE: not a store.
 * -EPROTONOSUPPORT: `format` is newer, or has an unknown feature. -ECORRUPT: no copy of the catalog
 * is left. */
int journal_load(struct journal *journal, struct blobs *blobs, struct catalog *catalog,
                 bool read_only, uint32_t *format);

/* Reads the mirrors again, and gives each one's problem or NULL. Any thread may call it. */
int journal_inspect_mirrors(struct disk *disk, bool read_only, const char *problems[MIRRORS]);

/* Whether a directory with this name in it is a store. */
bool journal_is_store_file(const char *name);

int journal_commit(struct journal *journal, uint64_t features, struct view operations);
/* Whether the mirrors had better be rewritten than lengthened. */
bool journal_wants_snapshot(const struct journal *journal);
/* The snapshot must be of the catalog as of the last commit. */
int journal_rewrite(struct journal *journal, struct view snapshot);
/* Brings the mirrors up to date, without a sync. */
int journal_mirror(struct journal *journal);
/* Makes the mirrors durable, then has each say so: from then on a difference is damage. */
int journal_close(struct journal *journal);

/* What journal.c and replay.c share: the bytes of a mirror. */

enum frame_kind {
    FRAME_SNAPSHOT,
    FRAME_COMMIT,
    FRAME_CLOSED
};

/* From format 2 on, stored operations start with this, the format and the features. So the log
 * says so too when both mirrors are gone. */
#define FORMAT_MARK 0xff

#define MIRROR_MAGIC "tractfs\n"
#define MIRROR_MAGIC_SIZE 8
#define MIRROR_HEADER_SIZE 16

#endif
