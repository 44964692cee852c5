/* Moving saves between a store and a remote, by way of a local exchange directory.
 *
 * A remote is a flat set of immutable objects, each named by its hash: NAME.data holds blobs,
 * NAME.keys says which, NAME.root describes one state of one save, and NAME.prune names objects
 * that are about to be deleted. All but the first are its indexes.
 *
 * A transfer goes in rounds. A round works on the store and the exchange directory alone, so a
 * daemon can run it and never wait for a network. transfer_run, in the command, has a driver move
 * objects between the rounds. */
#ifndef TRACTFS_TRANSFER_H
#define TRACTFS_TRANSFER_H

#include "core/base/id_set.h"
#include "core/saves.h"

#define DATA_SUFFIX ".data"
#define KEYS_SUFFIX ".keys"
#define ROOT_SUFFIX ".root"
#define NOTICE_SUFFIX ".prune"

enum transfer_kind {
    TRANSFER_PUSH,
    TRANSFER_PULL,
    TRANSFER_HEAL,    /* replaces the store's damaged blobs */
    TRANSFER_PRUNE,   /* deletes from the remote what the store has dropped */
    TRANSFER_CHECK,   /* reads all that the remote offers, into a store that is thrown away */
    TRANSFER_RELEASE, /* frees what another of these has fetched and no save needs */
    TRANSFER_KINDS
};

enum transfer_outcome {
    TRANSFER_UNCHANGED,
    TRANSFER_CREATED,
    TRANSFER_UPDATED,
    TRANSFER_BEHIND,     /* push: the remote has a later state, and this one is unchanged */
    TRANSFER_DIVERGED,   /* it moved on in both places, and both states are kept */
    TRANSFER_REMOVED,    /* here; so a sync leaves it out, and a prune drops it */
    TRANSFER_BUSY,       /* sync: a game is writing it, or its drive is away */
    TRANSFER_DAMAGED,    /* check: the remote lacks part of it */
    TRANSFER_SPARED,     /* prune: it was removed here, but could still be undeleted */
    TRANSFER_INCOMPLETE, /* pull: the remote lacks part of its files, perhaps only for now */
    TRANSFER_EXCLUDED,   /* sync: it was named, and its setting `push` is off */
    TRANSFER_OUTCOMES
};

struct transferred {
    struct name save;  /* on the remote */
    struct name local; /* the save that holds that state here */
    enum transfer_outcome outcome;
    struct name machine;  /* that pushed the remote's other state, if there is one, */
    int64_t time;         /* and when */
    bool takes_files;     /* a pull brings those, and not only checkpoints */
    uint64_t files_lost;  /* by that, if it is half of them or more */
    uint64_t checkpoints; /* that a prune drops, or that a check or a pull finds only part of */
    uint64_t spared;      /* checkpoints that a prune keeps because they could be undeleted */
    unsigned settings;    /* that a pull changed, as shared_setting_name numbers them */
    uint64_t fingerprint; /* of the local save, if the remote now has all of it; or 0 */
};

struct name_list {
    struct name *items;
    size_t count;
};

struct transferred_list {
    struct transferred *items;
    size_t count;
};

int name_list_add(struct name_list *list, const char *name);
void name_list_free(struct name_list *list);

enum motion {
    MOTION_UPLOAD,
    MOTION_DOWNLOAD,
    MOTION_DELETE
};

/* What a round says. Zeroed is nothing. */
struct round {
    bool done; /* once the objects have moved */
    enum motion motion;
    struct name_list objects;
    struct name_list replacements; /* to read back whole before those are deleted */
    struct transferred_list outcomes;
    struct name_list ignored;  /* objects that are not whole */
    uint64_t lost_checkpoints; /* that a pull left out, because the remote lacks part of them */
    uint64_t pending_bytes;    /* that a dry run would fetch, or that a prune has to leave yet */
    int64_t pending_until;     /* from when a prune may delete all of those */
};

void round_free(struct round *round);

/* What a save says of its game. It may come from anyone. */
struct game_claim {
    const char *save;
    struct view identity, origin;
};

struct entry;

struct transfer {
    enum transfer_kind kind;
    const char *exchange;
    struct disk *lent;        /* stands for the exchange directory, which is then only a name */
    const char *remote;       /* its address, by which the store remembers it */
    const char *const *saves; /* all, if there are none */
    size_t save_count;
    const char *machine; /* the name of this one */
    uint32_t machine_id; /* which tells it from others of that name; or 0 */
    bool dry_run;        /* changes neither the saves nor the remote */
    bool is_sync; /* leaves out what was removed here or is not pushed, and may find nothing */
    bool wants_only_news; /* a pull of the games that the store lacks, and of those of `saves` that
                             have a head which it has not seen */
    uid_t uid;            /* a pull gives all files to this user, unless that is root, */
    gid_t gid;            /* with this group */
    int64_t grace;        /* a prune deletes only what has been retired for this long */
    /* A checkpoint that was removed on one machine is removed on all, and only named ones and prev
     * are sent. That is how a game's slots behave. */
    bool carries_removals;
    struct id_set *explained;       /* data objects that a push's roots list; it adds its own */
    const struct id_set *in_flight; /* those that a prune leaves; either may be NULL */
    /* A check fetches this tree alone, and adds the objects that it misses to the `ignored`. */
    const struct entry *only;
    struct progress *progress;
    struct update_guard *guard; /* may be NULL */
    /* Whether two saves with different identities are of one game all the same. May be NULL. */
    bool (*are_one_game)(const struct game_claim *a, const struct game_claim *b);

    /* transfer_run sets these for each round: */
    bool doubts_listing; /* a part that is missing gives -ESTALE */
    bool has_planned;    /* a prune has written its notice */

    struct round round; /* the last one; free it even after a failure */
};

/* Runs one round. Holds the store's job meanwhile. */
int transfer_round(struct store *store, struct transfer *transfer, struct fault *fault);

#define OBJECT_NAME_SIZE 40

struct remote_object {
    char name[OBJECT_NAME_SIZE];
    uint64_t size;
    int64_t time; /* at which it was written */
};

struct inventory {
    struct remote_object *items; /* by name, once transfer_mirror has them */
    size_t count;
};

/* Passes over a name that is no object's. */
int inventory_add(struct inventory *listing, const char *name, uint64_t size, int64_t time);
void inventory_free(struct inventory *listing);
uint64_t inventory_size(const struct inventory *listing);

/* What transfer_run needs from its caller: a way to reach one remote, and the store. */
struct transfer_driver {
    /* A remote that is missing has no objects. */
    int (*list)(struct transfer_driver *driver, struct inventory *listing, struct fault *fault);
    /* In any order. An object that is not on the remote is no failure to download or delete. */
    int (*move)(struct transfer_driver *driver, enum motion motion, const struct name *objects,
                size_t count, struct fault *fault);
    /* Has transfer_round run, here or elsewhere. */
    int (*round)(struct transfer_driver *driver, struct transfer *transfer, struct fault *fault);

    struct disk *lent;        /* as in struct transfer */
    struct inventory listing; /* the remote as it is known; the caller frees it */
    uint64_t objects, bytes;  /* that the last run moved, or in a dry run would send */
};

/* Lists the remote, and makes the exchange directory hold that list and exactly its indexes. */
int transfer_mirror(struct transfer_driver *driver, const char *exchange, struct fault *fault);
/* Runs rounds until one is done, after a transfer_mirror or an earlier run. */
int transfer_run(struct transfer_driver *driver, struct transfer *transfer, struct fault *fault);

/* One state of a save that a pull would bring. */
struct offered_save {
    struct name name, machine;
    int64_t time;
    uint64_t areas, size, checkpoints;
    bool diverged; /* the save has another such state */
};

struct offered_saves {
    struct offered_save *items;
    size_t count;
};

/* After a transfer_mirror; needs no store. Free the items even after a failure. */
int transfer_list(struct transfer *transfer, struct offered_saves *saves, struct fault *fault);

/* What a remote has of one save, for a reader that has no store. */

/* A checkpoint, or the files as they were at a push, which have no name or sequence. */
struct offered_state {
    struct checkpoint_info info;
    struct entry *root;
    struct name machine;
    char *note;         /* or NULL */
    bool is_other_side; /* of a save that has diverged: the chosen head does not have it */
};

struct offered_states {
    struct offered_state *items;
    size_t count;
};

struct offered_history {
    struct name save;
    struct offered_states heads;       /* newest first; more than one if it has diverged */
    size_t chosen;                     /* among those */
    struct offered_states checkpoints; /* of all the heads, by sequence */
};

#define AUTO_HISTORY AUTO(offered_history_free)

/* After a transfer_mirror. The name is a save's, which chooses its newest head, or a head's own as
 * offered_head_name gives it. Free the history even after a failure. */
int transfer_history(struct transfer *transfer, const char *name, struct offered_history *history,
                     struct fault *fault);
void offered_history_free(struct offered_history *history);

/* SAVE.from-MACHINE, with a number after it if a newer head is of the same machine. */
struct name offered_head_name(const struct offered_history *history, size_t head);

/* These give NULL if there is none. A name means the chosen head's checkpoint if that has one. */
const struct offered_state *offered_by_name(const struct offered_history *history,
                                            const char *name);
const struct offered_state *offered_by_id(const struct offered_history *history, int64_t sequence);
/* The chosen head's newest at that time. */
int offered_at(const struct offered_history *history, int64_t time, int64_t now,
               const struct offered_state **found);

/* Records the fingerprints of a transfer's outcomes, once it has ended well. Does not commit. */
int transfer_note_sent(struct store *store, const char *remote, const uint64_t *fingerprints,
                       size_t count);
/* The saves that have something which that remote has not been sent. */
int transfer_unsent(struct store *store, const char *remote, struct name_list *saves);

#endif
