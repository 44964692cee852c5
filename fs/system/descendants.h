/* The processes that have come from this one, as /proc shows them. An orphan stays among them only
 * if this process is a subreaper. */
#ifndef TRACTFS_DESCENDANTS_H
#define TRACTFS_DESCENDANTS_H

#include <stdint.h>

#include "core/base/array.h"
#include "fs/system/processes.h"

struct process {
    pid_t pid, parent, session;
    struct process_name name;
    int64_t children_time; /* the processor time of the children that it has waited for */
};

struct processes {
    struct process *items;
    size_t count;
};

typedef bool process_filter(const void *context, const struct process *process);

/* Those that have not ended. One that `is_left_out` names is left out with all that came from it.
 * The filter may be NULL. */
int descendants_list(process_filter *is_left_out, const void *context, struct processes *found);

/* The processor time that it has used, with that of the children that it has waited for. */
int64_t process_time(const struct process *process);
/* Whether it is a daemon of this very program. */
bool process_is_own_daemon(const struct process *process);

#endif
