/* The operations on a box of a Minecraft world: what load and log share, and the log itself. */
#ifndef TRACTFS_BOX_CALLS_H
#define TRACTFS_BOX_CALLS_H

#include "core/boxes.h"
#include "fs/control/call.h"

/* The request is for next of the target's save, and points into `dimension`. It lets the caller
 * read only what ordinary calls could. */
int box_call_request(struct call *call, const struct load_scope *scope, struct name *dimension,
                     struct box_request *request);
/* Puts in the answer which chunks were meant. */
int box_call_answer(struct call *call, const struct box_request *request,
                    const struct box_location *location);

/* The operation log, for a request that has a "box". */
int box_call_log(struct call *call);

#endif
