/* A command's side of a transfer: the driver that core/transfer.h describes. */
#ifndef TRACTFS_EXCHANGE_H
#define TRACTFS_EXCHANGE_H

#include "fs/cli/site.h"
#include "fs/remote/transport.h"

/* What goes to the pulse, for a process that watches this one. */
#define PULSE_REMOTE '.' /* the remote has been heard from, and is being waited for again */
#define PULSE_ROUND 'r'  /* the store is at work */

struct exchange {
    struct transfer_driver driver;
    struct transport transport;

    /* Set these before exchange_open: */
    struct site *site;  /* or NULL, for a remote by itself */
    int pulse;          /* a pipe, or negative */
    bool starts_anew;   /* a remote that the store has used may be missing */
    bool is_unattended; /* nobody asked for it, so a pull changes only games that are known to be
                           idle */
    bool is_dry_run;

    char directory[PATH_MAX], remote[PATH_MAX];
    int lock;
    bool has_listed, was_used;
};

#define EXCHANGE(name, at)                                                                         \
    AUTO(exchange_close)                                                                           \
    struct exchange name = {.site = (at), .pulse = -1, .lock = -1}

/* Enough for exchange_record, and does not reach for the remote. */
void exchange_set_remote(struct exchange *exchange, const char *remote);
/* Waits for any other transfer between the two, and lists the remote. */
int exchange_open(struct exchange *exchange, const char *remote, struct fault *fault);
void exchange_close(struct exchange *exchange);
/* The same, and leaves nothing in the cache. */
void exchange_discard(struct exchange *exchange);

/* Makes an empty store in the exchange directory, for a remote by itself, and gives its path. */
int exchange_make_scratch(const struct exchange *exchange, char path[PATH_MAX],
                          struct fault *fault);
/* Passes on the error of a transfer into that, and says what to do if it was for lack of room. */
int exchange_explain_scratch(const struct exchange *exchange, int error, struct fault *fault);

/* Runs an operation at the site. */
int exchange_ask(struct exchange *exchange, json_t *request, json_t **result, struct fault *fault);
/* Has the store record one of the events of fs/control/remotes.c. */
int exchange_record(struct exchange *exchange, const char *event, struct fault *fault);
/* Has it record that a push, a pull or a prune failed for this reason, as far as it can. */
void exchange_record_failure(struct exchange *exchange, enum transfer_kind kind,
                             const struct fault *fault);

/* The caller sets the transfer's kind, saves and options. The result has "saves", "ignored",
 * "lost_checkpoints", "objects" and "bytes". A push or pull that ends well is recorded. */
int exchange_transfer(struct exchange *exchange, struct transfer *transfer, json_t **result,
                      struct fault *fault);

/* All of that, to replace the damaged blobs that the remote has. */
int exchange_heal(struct site *site, const char *remote, struct fault *fault);

#endif
