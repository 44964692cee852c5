/* Where a path on the command line leads, and running operations there: in the store's daemon,
 * or in this process if it has none. */
#ifndef TRACTFS_SITE_H
#define TRACTFS_SITE_H

#include "fs/cli/command.h"
#include "fs/cli/fields.h"
#include "fs/control/client.h"
#include "fs/control/operations.h"
#include "fs/system/paths.h"
#include "fs/tracking/connection.h"

enum site_use {
    SITE_READS,
    SITE_WRITES,
    SITE_WRITES_IF_ALLOWED
};

struct site {
    char store_path[PATH_MAX];
    char path[PATH_MAX];      /* in the store: from the channel's directory, or from the top after a
                                 slash */
    char real_path[PATH_MAX]; /* the given path, absolute and with its links followed */
    struct channel channel;   /* to the daemon, if it is open */
    bool read_only;           /* the daemon's mount is */
    struct store *store;      /* once an unmounted one is opened */
    struct tracker *tracker;  /* likewise, if it is the default store */
    bool tracked;             /* the given path is among a tracked save's plain files */
    struct tracked_path tracked_path; /* and where */
    struct item_stream
        *stream; /* takes the items of long answers; NULL leaves them in the result */
};

#define SITE(name) AUTO(site_abandon) struct site name = {.channel.descriptor = -1}

int site_find(struct site *site, const char *path, struct fault *fault);
/* Opens the store, or a channel to the daemon that has it. */
int site_open(struct site *site, enum site_use use, struct fault *fault);
/* Adds "path" to the request if it has none. */
int site_call(struct site *site, json_t *request, json_t **result, struct fault *fault);
/* Makes what was done to an unmounted store durable. */
int site_close(struct site *site, struct fault *fault);
void site_abandon(struct site *site);

/* Prints an array from fs/tracking/problems.h on standard error. */
void print_problems(const json_t *problems);

/* Gives the site's path from the top of the store, with a slash before it. */
int site_locate(struct site *site, char path[PATH_MAX], struct fault *fault);
/* Puts under `key` a second path, which must be in the same store. */
int site_add_other(struct site *site, const char *path, json_t *request, const char *key,
                   struct fault *fault);

/* Opens the site, makes one call, and closes it. `result` may be NULL. */
int site_call_once(struct site *site, enum site_use use, json_t *request, json_t **result,
                   struct fault *fault);
/* The same at the site of a path, for writing. It takes the request. */
int site_call_at(const char *path, json_t *request, json_t **result, struct fault *fault);

#endif
