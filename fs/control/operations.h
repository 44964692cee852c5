/* The operations behind the commands, as JSON in and JSON out. The daemon runs them for a mounted
 * store and the command itself for an unmounted one, so both behave alike. */
#ifndef TRACTFS_OPERATIONS_H
#define TRACTFS_OPERATIONS_H

#include <jansson.h>
#include <stdatomic.h>

#include "core/files.h"
#include "fs/control/upload.h"

/* Starts the name that adopt gives a save until the copy is whole. */
#define ADOPTION_DRAFT_PREFIX ".adopting-"
/* What it calls the first checkpoint. */
#define ADOPTION_CHECKPOINT "adopted"

/* A longer pause between two checkpoints ends a play session. */
#define SESSION_GAP (30 * MINUTE)

static inline bool are_of_one_session(int64_t time, int64_t other)
{
    return llabs(time - other) <= SESSION_GAP;
}

/* What a daemon adds to an operation. */
struct operation_host {
    atomic_bool has_mount;
    /* Makes the kernel write back the dirty mapped pages of a save, or of all if it is NULL.
     * Then frees space if the disk is full, since a checkpoint may follow. */
    void (*drain_mappings)(struct operation_host *host, const char *save);
    /* Waits a moment for releases that the kernel has queued; false once that is pointless. */
    bool (*await_releases)(struct operation_host *host, unsigned attempt);
    /* Whether some mount shows this save alone. */
    bool (*is_mount_root)(struct operation_host *host, const char *save);
    /* Adds the area cache's figures to an object. */
    int (*add_stats)(struct operation_host *host, json_t *stats);
    /* Of the area at a path from the top. */
    double (*juice)(struct operation_host *host, const char *path, bool *is_player);
};

struct operation_context {
    struct store *store;
    const char *store_path;
    struct operation_host *host; /* NULL if the command has opened the store itself */
    struct tracker *tracker;     /* NULL for any store but the default one */
    struct caller caller;
    bool privileged;       /* the caller is root or the user who runs the daemon */
    const char *only_save; /* the save that is the root of the mount, or NULL */
    const char *at;        /* the path, from the top of the store, that request paths start from */
    struct progress *progress;
    struct item_stream *stream; /* takes the items of long arrays (protocol.h); or NULL */
    struct upload *upload;      /* what the command sends besides its request; or NULL */
    uint64_t frozen; /* a freeze's token, which the daemon thaws when the caller goes; or 0 */
};

/* What a request's path may name; these combine. */
enum {
    TARGET_TOP = 1 << 0,
    TARGET_SAVE = 1 << 1,
    TARGET_CHECKPOINT = 1 << 2,
    TARGET_CHECKPOINTS_DIRECTORY = 1 << 3,
    TARGET_INSIDE = 1 << 4, /* a path in the save or checkpoint */
    TARGET_ANY = (1 << 5) - 1
};

enum audience {
    PRIVILEGED, /* root, and the user who runs the daemon */
    SAVE_OWNER, /* also the owner of the target's save; the operation guards the top itself */
    ANYONE      /* the operation makes its own checks */
};

enum length {
    BRIEF,
    LONG_IF_TRACKED, /* it copies plain files, if the request says that any save is tracked */
    LONG             /* it reports progress, and can be cancelled */
};

/* What is done about the plain files of a tracked save. */
enum file_use {
    NO_SCAN,     /* nothing, or the operation does it */
    TRY_SCAN,    /* next is first brought up to date if it can be, unless "no_scan" is set */
    SAVES_FILES, /* it must be, and stays so while the operation runs */
    LOADS_FILES, /* likewise, and the operation writes the files */
    DISCONNECTS  /* nothing, and the store need not be connected to them any more */
};

/* What a path means if `track` was given that single file. */
enum single_file {
    ITS_SAVE,
    ITSELF,
    ITSELF_OR_SAVE /* the save if that has no other file */
};

struct call;
typedef int operation_function(struct call *call);

struct operation {
    const char *name;
    operation_function *run;
    unsigned shapes; /* TARGET_ flags */
    enum audience audience;
    enum length length;
    enum file_use file_use;
    enum single_file single_file;
};

/* A request is an object whose "op" names the operation and whose "path" is relative to `at`. */
int operation_run(struct operation_context *context, json_t *request, json_t **result,
                  struct fault *fault);

/* NULL if it names none. */
const struct operation *operation_find(const json_t *request);
/* Whether it may take long enough to want a progress report. */
bool operation_is_long(json_t *request);

/* Runs one line written to the .control file of the save that `at` names, and gives a line of text
 * for the writer to read back, which the caller frees. */
int operation_run_line(struct operation_context *context, const char *line, char **answer,
                       struct fault *fault);

#endif
