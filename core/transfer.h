/* Moving saves between a store and a remote, by way of a local exchange directory.
 *
 * A remote is a flat set of immutable objects, each named by its hash: NAME.data holds blobs,
 * NAME.keys says which, and NAME.root describes one state of one save. The caller does the
 * transport. It first makes the exchange directory hold exactly the remote's .keys and .root
 * objects and the list of its .data objects, and then calls one of these until it says that it is
 * done, moving objects in between. */
#ifndef TRACTFS_TRANSFER_H
#define TRACTFS_TRANSFER_H

#include "core/saves.h"

#define DATA_SUFFIX ".data"
#define KEYS_SUFFIX ".keys"
#define ROOT_SUFFIX ".root"
/* A line "NAME.data;SIZE" for each, listed after the others were fetched. */
#define DATA_LIST_NAME "data.list"

enum transfer_outcome {
    TRANSFER_UNCHANGED,
    TRANSFER_CREATED,
    TRANSFER_UPDATED,
    TRANSFER_BEHIND,  /* push: the remote has a later state, and this one is unchanged */
    TRANSFER_DIVERGED /* it moved on in both places, and both states are kept */
};

struct transferred {
    struct name save;
    struct name local; /* the save that holds the remote's state, after a pull */
    enum transfer_outcome outcome;
};

struct transfer {
    const char *exchange;
    const char *const *saves; /* all, if there are none */
    size_t save_count;
    const char *machine; /* names this side, if it turns out to have diverged */
    struct progress *progress;

    bool done;
    struct bytes objects;      /* struct name: to upload in this order, or to download */
    struct bytes outcomes;     /* struct transferred, once it is done */
    struct bytes ignored;      /* struct name: .keys and .root objects that are not whole */
    uint64_t lost_checkpoints; /* that a pull left out, because the remote lacks part of them */
};

void transfer_free(struct transfer *transfer);

/* Deletes the data objects that an interrupted download left unfinished. */
int transfer_tidy(const char *exchange, struct fault *fault);

/* When it is done, the objects that it names are the last. */
int transfer_push(struct store *store, struct transfer *transfer, struct fault *fault);
/* Each takes in the data objects that it asked for, and deletes them. */
int transfer_pull(struct store *store, struct transfer *transfer, struct fault *fault);
/* Replaces the damaged blobs that the remote has. */
int transfer_heal(struct store *store, struct transfer *transfer, struct fault *fault);

#endif
