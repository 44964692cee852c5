/* The exchange directory, as transfer_run tends it between rounds. */
#ifndef TRACTFS_MIRROR_H
#define TRACTFS_MIRROR_H

#include "core/transfer/remote.h"

/* How a remote differs from what was known of it; these combine. */
enum {
    REMOTE_CHANGED = 1 << 0,
    REMOTE_PRUNED = 1 << 1 /* a notice has come, or an object has gone */
};

/* A transfer_mirror that returns those flags. */
int mirror_refresh(struct transfer_driver *driver, const char *exchange, struct fault *fault);
/* Returns those flags from a new listing, and changes nothing. */
int mirror_peek(struct transfer_driver *driver, struct fault *fault);
/* Adds objects of the exchange to the listing, as if the remote had been listed again, and counts
 * them as moved. Deletes those that hold data. */
int mirror_note_sent(struct transfer_driver *driver, const char *exchange,
                     const struct name *objects, size_t count, struct fault *fault);
/* Counts downloaded objects as moved, and returns how many of them did not come. With `damaged`, it
 * moves those that fail their hash from the listing to there. */
int mirror_note_fetched(struct transfer_driver *driver, const char *exchange,
                        const struct name *objects, size_t count, struct name_list *damaged,
                        struct fault *fault);
/* Fetches the objects anew and verifies them. -ENOENT if one did not come, and -ECORRUPT if one is
 * damaged. */
int mirror_read_back(struct transfer_driver *driver, const char *exchange,
                     const struct name *objects, size_t count, struct fault *fault);
/* How many of the objects, from the first on, the exchange has room for. */
int mirror_room_for(const struct transfer_driver *driver, const char *exchange,
                    const struct name_list *objects, struct fault *fault);
/* Deletes the data objects, or only those that an interrupted download left unfinished. */
int mirror_discard_data(const struct transfer_driver *driver, const char *exchange, bool whole_too,
                        struct fault *fault);

#endif
