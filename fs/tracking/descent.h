/* Which goes on when a save is connected to paths that hold files already: the files, or the
 * store's state.
 *
 * `untrack` and `eject` record the state that they leave at each path. The side that has moved on
 * from it wins. With no record, the files win if they plainly came from the store's state. */
#ifndef TRACTFS_DESCENT_H
#define TRACTFS_DESCENT_H

#include "core/tracking.h"
#include "fs/tracking/connection.h"

/* The checkpoint of files that gave way to the store's. */
#define FOUND_NAME "found-here"

/* Records that next is what these roots hold now. With none, it forgets the record. */
int descent_record(struct store *store, const char *save, const struct root *roots, size_t count,
                   struct fault *fault);
/* Whether `untrack` or `eject` has left the save on this machine. */
bool descent_is_recorded(struct store *store, const char *save);
/* For roots that are connected again: from now on both sides move on together. */
int descent_forget(struct store *store, const struct connection *connection, struct fault *fault);

enum winner {
    WINNER_UNKNOWN, /* the two are unrelated, or both have moved on */
    WINNER_STORE,
    WINNER_FILES
};

/* The caller fills in the first part, and zeroes the rest. */
struct descent {
    struct store *store;
    const char *save;
    const char *draft; /* a save that holds the files */
    const struct root *roots;
    uint64_t compared;  /* a bit for each root that has files */
    enum winner choice; /* the user's, which settles it; or WINNER_UNKNOWN */
    bool may_ask;       /* else the store wins where that is not known */

    enum winner winner;
    /* If that is unknown: {"save", "here", "store", "files", "file_count"}. Each side has "files",
     * "size" and "time". The caller frees it. */
    json_t *question;
};

/* If the files win, next is now in a checkpoint, to be their parent. Unless they are known to go on
 * from it in the same directory, the next sync will see two sides. */
int descent_decide(struct descent *descent, struct fault *fault);
/* Fills in `choice` and `may_ask` from a request's "keep" and "ask". */
void descent_read_request(struct descent *descent, const json_t *request);

#endif
