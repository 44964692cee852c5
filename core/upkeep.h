/* Work on a whole store. All of it runs while games write; one such job runs at a time, and a
 * second waits for the first. A cancelled job gives -ECANCELED and leaves the store sound. */
#ifndef TRACTFS_UPKEEP_H
#define TRACTFS_UPKEEP_H

#include "core/saves.h"

struct reclaim_options {
    bool dry_run;
    bool compact;
};

struct reclaimed {
    uint64_t orphans;       /* blobs */
    uint64_t removed_saves; /* tombstones dropped */
    uint64_t freed;         /* bytes; an estimate in a dry run */
    uint64_t before, after; /* bytes in the store's files, but for the reserve */
    uint64_t compacted;     /* blobs re-encoded */
};

/* Drops every tombstone and frees every orphan. Deletes nothing if it cannot read an index. */
int store_reclaim(struct store *store, const struct reclaim_options *options,
                  struct progress *progress, struct reclaimed *reclaimed, struct fault *fault);

/* The steady time from which store_tidy would have work if nothing more is written, or NEVER. */
int64_t store_tidy_due(struct store *store);
/* The reclaim that a daemon runs by itself: it spares young tombstones, rewrites only sparse packs,
 * and enforces the size cap. */
int store_tidy(struct store *store, struct progress *progress, struct reclaimed *reclaimed,
               struct fault *fault);

/* Something that a check found hurt. */
struct damage {
    const char *problem;    /* NULL for a path that is simply damaged */
    const char *file;       /* one of the store's own files; or else: */
    const char *save;       /* "" for a loose file */
    const char *checkpoint; /* NULL for next */
    const char *path;
    bool directory, removed; /* removed: the save is a tombstone */
    bool repaired;           /* the file has been rebuilt or set aside */
    bool harmless;           /* it is in a pack, and no save needs that part */
};

/* Called with no lock held. A failure ends the work. */
typedef int damage_visitor(void *context, const struct damage *damage);

struct checked {
    uint64_t blobs, bytes;
    uint64_t damaged; /* what was visited, and is neither repaired nor harmless */
    bool truncated;   /* there was too much damage to name it all */
};

/* Reads back every reachable blob, once. Finding damage is a success. A repair rewrites the
 * catalogs, and copies all that is sound out of damaged packs, which it renames to *.damaged. */
int store_check(struct store *store, bool repair, struct progress *progress, damage_visitor *visit,
                void *context, struct checked *checked, struct fault *fault);

struct usage {
    struct name name; /* of a save or a checkpoint; empty for next */
    int64_t time;
    uint64_t areas, size;
    uint64_t stored; /* bytes of the store that it needs */
    uint64_t
        exclusive; /* those that nothing else needs, which its removal would let reclaim free */
};

struct store_usage {
    uint64_t total;       /* bytes in the store's files, but for the reserve */
    uint64_t reclaimable; /* what a reclaim would free now */
};

/* Appends a struct usage for each save with its checkpoints; or, given a save, for each of its
 * checkpoints and then next. */
int store_usage(struct store *store, const char *save, struct bytes *usages,
                struct store_usage *whole, struct progress *progress, struct fault *fault);

struct extracted {
    uint64_t areas, bytes, lost;
};

/* Writes the state, or its path, into a new or empty directory, and visits what it cannot read.
 * With `partial`, what is left of a damaged area goes to NAME.partial, with zeros in the gaps. */
int store_extract(struct store *store, const struct state *state, const char *directory,
                  bool partial, struct progress *progress, damage_visitor *visit, void *context,
                  struct extracted *extracted, struct fault *fault);

#endif
