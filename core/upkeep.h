/* Work on a whole store. All of it runs while games write; one such job runs at a time, and a
 * second waits for the first. A cancelled job gives -ECANCELED and leaves the store sound. */
#ifndef TRACTFS_UPKEEP_H
#define TRACTFS_UPKEEP_H

#include <sys/stat.h>

#include "core/saves.h"

struct reclaim_options {
    bool dry_run;
    bool compact;
    const char *unlisted_prefix; /* tombstones whose names begin so are not counted; may be NULL */
};

struct reclaimed {
    uint64_t orphans;             /* blobs */
    uint64_t removed_saves;       /* tombstones dropped */
    uint64_t removed_checkpoints; /* of saves that stay */
    uint64_t freed;               /* bytes; an estimate in a dry run */
    uint64_t before, after;       /* bytes in the store's files, but for the reserve */
    uint64_t left;                /* bytes of garbage that the last sweep left */
    uint64_t stubborn;            /* those that lie too thinly to be worth a sweep */
    uint64_t compacted;           /* blobs re-encoded */
};

/* Forgets every tombstone and dropped checkpoint, and frees every orphan. Deletes nothing if it
 * cannot read an index. */
int store_reclaim(struct store *store, const struct reclaim_options *options,
                  struct progress *progress, struct reclaimed *reclaimed, struct fault *fault);

/* A store looks after itself: it commits, takes checkpoints, reclaims, shrinks, keeps its limits
 * and guards against rot. Its host chooses one of the next two ways. The observer hears of every
 * failure. */

/* Does what is owed. Returns the steady time at which to call again, or NEVER; the observer's
 * `wake` brings that forward. One thread calls it. */
int64_t store_work(struct store *store);
/* Has threads of the store's own do that. The store must have the system's clock. */
int store_start_work(struct store *store);
/* Ends them all, cutting short what they are doing; store_close does too. */
void store_stop_work(struct store *store);

/* Call before store_start_work. The threads then commit when they must, but do the rest only within
 * store_allow_work, and do not wait for games to rest. */
void store_ration_work(struct store *store);
/* Waits while the threads work, for this long or with NEVER until nothing is due. Returns whether
 * more is. */
bool store_allow_work(struct store *store, int64_t time);
/* Brackets a job of the caller's own, such as a transfer, which would else wait for ever behind one
 * that is rationed. */
void store_lift_ration(struct store *store, bool is_lifted);
/* Makes a pass of shrinking and then a tidy due now. */
void store_hurry_work(struct store *store);
/* Whether it has grown by much since it was last tidied, or its threads started. */
bool store_has_grown(struct store *store);
/* For a store that is about to close: stops its threads, and tidies if that is due or it has grown.
 */
void store_tidy_last(struct store *store);

/* A game is reading, so shrinking should keep out of its way. Quick. */
void store_note_read(struct store *store);

/* Before a write of this many bytes, or with 0 before any other change that needs room. It may wait
 * for a reclaim. Room that it finds is promised to this thread until the end of the scope. */
#define PREPARE_ROOM(holder, size)                                                                 \
    AUTO(store_release_room)                                                                       \
    __attribute__((unused)) struct store *room_holder = store_prepare_room((holder), (size))
struct store *store_prepare_room(struct store *store, size_t size);
void store_release_room(struct store **store);

/* The single steps of that work follow. */

/* The steady time from which store_tidy would have work if nothing more is written, or NEVER. */
int64_t store_tidy_due(struct store *store);
/* The reclaim that a store runs by itself. It thins, spares young tombstones, rewrites only sparse
 * packs, and enforces the limits on size. */
int store_tidy(struct store *store, struct progress *progress, struct reclaimed *reclaimed,
               struct fault *fault);

enum pressure {
    PRESSURE_NONE,
    PRESSURE_DUE,    /* store_tidy has work now */
    PRESSURE_OUTRUN, /* and the writer should let it catch up, or the store will pass its cap */
    PRESSURE_FULL    /* the write would get -ENOSPC, and store_make_room may prevent that */
};

/* Call before each write of this many bytes, or with 0 before any other change that needs room. It
 * is quick, and looks beyond a full disk only now and then. */
enum pressure store_pressure(struct store *store, size_t size);
/* Whether writers are still ahead of the tidy. */
bool store_is_outrun(struct store *store);
/* A tidy for the sake of that write. If that is not enough, the oldest dropped checkpoints go. */
int store_make_room(struct store *store, size_t size, struct progress *progress,
                    struct reclaimed *reclaimed, struct fault *fault);

struct cap_list {
    bool of_store;
    struct name *saves; /* that have caps of their own */
    size_t save_count;
};

struct size_report {
    uint64_t reserve;        /* bytes of the disk that are held for when it is full */
    uint64_t cap;            /* the store's max-size */
    struct cap_list unmet;   /* all that they may take has gone, and that is not enough */
    struct cap_list thinned; /* they have taken checkpoints that the schedule would keep */
};

void size_report_free(struct size_report *report);
/* Free the report even after a failure. */
int store_size_report(struct store *store, struct size_report *report);

struct scrub_report {
    int64_t time;      /* when it ended, by the wall clock; 0 if there has been none */
    uint64_t packs;    /* that it read */
    uint64_t repaired; /* of those, with nothing lost */
    uint64_t damaged;  /* beyond what their parity could undo */
};

struct scrub {
    struct scrub_report last, running;
    uint32_t reached, final; /* packs; both 0 between rounds */
};

/* What store_guard remembers between calls. It starts as zeros. Times are steady. */
struct guard {
    int64_t cover_at, last_read, retry_at;
    int last_error;
    struct scrub scrub;
};

/* Takes one step against rot: it keeps parity up to date, repairs the packs that reads have healed,
 * and when the store is idle scrubs each pack once a month. It logs its own failures. Returns the
 * steady time at which to call again; call it too after commits and warnings. One thread calls it.
 */
int64_t store_guard(struct store *store, struct guard *guard);
void store_last_scrub(struct store *store, struct scrub_report *report);

/* Something that a check found hurt. */
struct damage {
    const char *problem;    /* NULL for a path that is simply damaged */
    const char *file;       /* one of the store's own files; or else: */
    const char *save;       /* "" for a loose file */
    const char *checkpoint; /* NULL for next */
    const char *path;
    bool directory, removed; /* removed: the save is a tombstone */
    bool repaired;           /* the file has been rebuilt or set aside */
    bool healed;             /* it is in a pack, and parity restores all of it */
    bool harmless;           /* it is in a pack, and no save needs that part */
};

/* Called with no lock held. A failure ends the work. */
typedef int damage_visitor(void *context, const struct damage *damage);

struct checked {
    uint64_t blobs, bytes;
    uint64_t damaged; /* what was visited, and is not repaired, healed or harmless */
    bool truncated;   /* there was too much damage to name it all */
};

/* Reads every pack from the device, and every reachable blob once. Finding damage is a success. A
 * repair rewrites the catalogs, and copies all that is sound out of damaged packs, which it renames
 * to *.damaged. */
int store_check(struct store *store, bool repair, struct progress *progress, damage_visitor *visit,
                void *context, struct checked *checked, struct fault *fault);

struct usage {
    struct name name; /* of a save or a checkpoint; empty for next */
    int64_t time;
    uint64_t areas, size;
    uint64_t stored; /* bytes of the store that it needs */
    /* Those that nothing else needs, which its removal would let a reclaim free. */
    uint64_t exclusive;
    /* What it and the states before it take in the store, and what they would as plain copies. A
     * save's are of all its states. */
    uint64_t history, copies;
    /* Of a save or its next: why its history shares little, as "xz" or "unknown"; or NULL. */
    const char *packing;
};

struct usage_report {
    struct usage *items;
    size_t count;
    uint64_t total;       /* bytes in the store's files, but for the reserve */
    uint64_t parity;      /* of those */
    uint64_t reclaimable; /* what a reclaim would free now */
    uint64_t reserve;     /* bytes of the disk that are held for when it is full */
};

void usage_report_free(struct usage_report *report);

/* Gives an item for each save with its checkpoints; or, given a save, for each of its checkpoints
 * and then next. Free the report even after a failure. */
int usage_measure(struct store *store, const char *save, struct usage_report *report,
                  struct progress *progress, struct fault *fault);

struct extracted {
    uint64_t areas, bytes, lost;
};

/* Makes a tree outside the store. Each entry is begun and then ended. Between the two come a file's
 * data in rising order, or a directory's entries. */
struct tree_writer {
    const char *path; /* of the top directory */
    /* Begins the top, which must be new or empty. It need not be ended. */
    int (*open)(struct tree_writer *writer, struct fault *fault);
    int (*begin)(struct tree_writer *writer, const char *name, const struct stat *status,
                 const char *link_text);
    /* What is not written is a hole. */
    int (*write)(struct tree_writer *writer, struct view data, uint64_t offset);
    /* `xattrs` has a view of each name, with its NUL, and a view of its value. */
    int (*end)(struct tree_writer *writer, const struct stat *status, struct view xattrs);
    /* In place of `end`: gives a file a name that is free, or with NULL removes it. After a failure
     * the file is still begun. */
    int (*abandon)(struct tree_writer *writer, const char *new_name);
};

/* Hands the state, or its path, to the writer, and visits what it cannot read. With `partial`, what
 * is left of a damaged area goes to NAME.partial, with zeros in the gaps. */
int store_extract(struct store *store, const struct state *state, struct tree_writer *writer,
                  bool partial, struct progress *progress, damage_visitor *visit, void *context,
                  struct extracted *extracted, struct fault *fault);
/* The same for a tree that is in no save, and that nothing can reclaim meanwhile. Of the state only
 * the path counts, and the rest is for what is visited. */
struct entry;
int store_extract_root(struct store *store, const struct entry *root, const struct state *state,
                       struct tree_writer *writer, bool partial, struct progress *progress,
                       damage_visitor *visit, void *context, struct extracted *extracted,
                       struct fault *fault);

#endif
