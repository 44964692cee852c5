/* Where a path on the command line leads, and running operations there: in the daemon of a mount,
 * or in this process for an unmounted store. */
#ifndef TRACTFS_SITE_H
#define TRACTFS_SITE_H

#include "fs/commands/command.h"
#include "fs/control/mount_table.h"
#include "fs/control/operations.h"

#define LINKS_MAX 40

enum site_use {
    SITE_READS,
    SITE_WRITES,
    SITE_WRITES_IF_ALLOWED
};

struct site {
    char store_path[PATH_MAX];
    char path[PATH_MAX];      /* in the store: from `directory`, or from the top after a slash */
    char real_path[PATH_MAX]; /* the given path, absolute and with its links followed */
    int directory;            /* open in a mount; or negative */
    bool read_only;           /* that mount is */
    struct store *store;      /* once an unmounted one is opened */
};

#define SITE(name) AUTO(site_abandon) struct site name = {.directory = -1}

int site_find(struct site *site, const char *path, struct fault *fault);
/* Opens the store, unless it is mounted. */
int site_open(struct site *site, enum site_use use, struct fault *fault);
/* Adds "path" to the request if it has none. */
int site_call(struct site *site, json_t *request, json_t **result, struct fault *fault);
/* Makes what was done to an unmounted store durable. */
int site_close(struct site *site, struct fault *fault);
void site_abandon(struct site *site);

/* Puts under `key` the path of a second place, which must be in the same store. */
int site_add_other(const struct site *site, const char *path, json_t *request, const char *key,
                   struct fault *fault);

/* A request with the invocation's flags, and any --at. Returns an exit status or an error. */
int request_new(struct invocation *invocation, const char *operation, json_t **request);
/* Does nothing if the text is NULL. */
void request_set(json_t *request, const char *key, const char *text);

/* Runs the request at the first operand. With --json it prints the result and gives NULL. */
int run_request(struct invocation *invocation, enum site_use use, json_t *request,
                const char *other_key, json_t **result);
/* Both of those, for a request that needs no more than the second operand, under `name_key`. */
int run_simple(struct invocation *invocation, const char *operation, enum site_use use,
               const char *name_key, json_t **result);

/* ${XDG_DATA_HOME:-~/.local/share}/tractfs/NAME, with its links followed; likewise in the cache. */
int default_path(const char *name, char path[PATH_MAX], struct fault *fault);
int cache_path(const char *name, char path[PATH_MAX], struct fault *fault);
/* Follows links as far as the path exists, dangling ones too. `existing` is the length of the part
 * that is a directory. */
int path_resolve(const char *path, char resolved[PATH_MAX], size_t *existing);
int make_directories(const char *path, struct fault *fault);

#endif
