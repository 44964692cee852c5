/* What programs have lately read of the live areas, so that shrinking can keep that fast.
 *
 * Each handle that has only read leaves one use when it is closed. A backup tool reads everything
 * and will not be kept waiting by it, so the loads of a *sweep*, a long run of them, do not count.
 */
#ifndef TRACTFS_USES_H
#define TRACTFS_USES_H

#include <sys/types.h>

#include "core/base/id_set.h"
#include "core/store.h"

/* A smaller area is always stored for fast reading, so its uses are of no interest. */
#define USED_AREA_MIN (8 * KIB)
#define BYTE_RANGES_MAX 8
/* The kernel reads whole pages. */
#define KERNEL_PAGE (4 * KIB)

struct byte_range {
    uint64_t start, end;
};

/* Zeroed is none. */
struct byte_ranges {
    size_t count;
    struct byte_range items[BYTE_RANGES_MAX];
};

/* Joins it to one that it touches, or else adds it if there is room. */
void byte_ranges_add(struct byte_ranges *ranges, struct byte_range range);

enum use_kind {
    USE_LOAD,   /* most of the area was read */
    USE_PEEK,   /* a little of it was, as by a load menu */
    USE_CACHED, /* the kernel had whatever was read, so this may be either */
    USE_SWEPT
};

struct use {
    uint64_t key; /* of the area's content */
    enum use_kind kind;
    pid_t thread;
    int64_t opened, closed; /* wall times */
    uint64_t given;         /* of its start, which the kernel got at the open without asking */
    bool was_uncached;      /* it had nothing but that */
    uint64_t bytes;         /* that it asked for */
    struct byte_ranges ranges;
};

struct use_list {
    struct use *items;
    size_t count;
};

/* A store's, under its lock. Zeroed notes every use. */
struct uses {
    struct use_list list;
    struct id_set watched, dormant; /* keys of contents */
    int64_t watched_at;             /* wall; an area that has changed since then is watched too */
    bool is_owed;                   /* a pass of shrinking should hear of them soon */
};

void uses_free(struct uses *uses);

struct content;
struct handle;

/* With the store's lock held. */
void uses_note_close(const struct handle *handle);
/* Whether the content with this key is an older slot, which is stored small and slow to read. */
bool uses_is_dormant(const struct uses *uses, uint64_t key);

/* These take the store's lock. */

/* Takes over the sets. */
void uses_watch(struct store *store, struct id_set *watched, struct id_set *dormant, int64_t time);
bool uses_are_owed(struct store *store);
/* Moves out the uses so far, with those of sweeps marked. */
void uses_take(struct store *store, struct use_list *list);

#endif
