/* Saves as push and pull see them: copies of what the catalog says, to work on without the lock,
 * and the short steps that change the catalog afterwards. Each call takes the store's lock, and
 * none commits. The caller holds the store's job, so that the blobs of a replica stay. */
#ifndef TRACTFS_REPLICAS_H
#define TRACTFS_REPLICAS_H

#include "core/base/id_set.h"
#include "core/catalog/catalog.h"
#include "core/saves.h"

/* The properties that say which game a save is. */
#define IDENTITY_KEY "identity"
#define ORIGIN_KEY "origin"
/* The last state that the save had before it recorded which checkpoints it deletes; 8 bytes. */
#define UNRECORDED_KEY "unrecorded-until"

void checkpoint_list_sort(struct checkpoint_list *list);
/* In a list that is by sequence: where the first is that has that one or a higher, and the one that
 * has it, or NULL. */
size_t checkpoint_list_position(const struct checkpoint_list *list, int64_t sequence);
const struct checkpoint *checkpoint_list_find(const struct checkpoint_list *list, int64_t sequence);

struct replica {
    uint32_t tree;
    struct name name;
    struct name prev; /* may be empty */
    bool removed;
    bool is_excluded;        /* its setting `push` is off */
    int stuck;               /* why its changes could not be stored, or 0 */
    struct entry root;       /* with no half-written file */
    uint64_t state;          /* that it was last pushed or pulled in, or 0 */
    bool changed;            /* since then; true if it has no state */
    bool has_merged;         /* its files do not come from that state alone, as after a resolve */
    uint64_t fingerprint;    /* changes whenever a push would have something to send */
    ARRAY(uint64_t) lineage; /* its states, oldest first */
    struct bytes properties;
    struct bytes settings;      /* a list, as shared_settings.h has it */
    struct parentage parentage; /* of its root */

    /* Empty until replica_take_history: */
    struct checkpoint_list checkpoints; /* by sequence */
    struct checkpoint_list dropped;     /* likewise; these can be undeleted */
    struct id_set deleted;              /* as struct save has them */
};

struct replicas {
    struct replica *items; /* oldest first, with the tombstones */
    size_t count;
    uint64_t next_file_id;
    bool read_only;
};

#define AUTO_REPLICAS AUTO(replicas_free)

/* Flushes, and replaces the replicas with those of now. Free them even after a failure. */
int replicas_take(struct store *store, struct replicas *replicas);
void replicas_free(struct replicas *replicas);
int replica_take_history(struct store *store, struct replica *replica);

/* These need no store, and take no lock. The first two give NULL if there is none. */
struct replica *replica_named(const struct replicas *replicas, const char *name, bool removed);
const struct checkpoint *replica_checkpoint(const struct replica *replica, int64_t sequence);
bool replica_went_through(const struct replica *replica, uint64_t state);
struct view replica_property(const struct replica *replica, const char *key);
/* As UNRECORDED_KEY says, or 0 if the save has always recorded them. */
uint64_t replica_last_unrecorded_state(const struct replica *replica);
/* Appends the properties that mean the same on every machine, but for the identity. */
int replica_portable_properties(const struct replica *replica, struct bytes *properties);

/* The id of its root as it is: its state, or a new one if it has changed. */
int replica_present_state(const struct replica *replica, uint64_t *state);
/* Records that the save was in this state when the replica was taken. */
int replica_record_state(struct store *store, const struct replica *replica, uint64_t state);
/* With no replica, one of the store's. */
int replica_set_property(struct store *store, struct replica *replica, const char *key,
                         struct view value);
/* Makes all of this durable. */
int replicas_commit(struct store *store);

/* What a pull brings to one save. */
struct update {
    const struct entry *root;       /* NULL to leave the files alone */
    uint64_t state;                 /* that the save is in afterwards; 0 to leave it */
    const struct id_set *ancestors; /* more states that it has behind it then, newest first */
    bool moves_on;                  /* the save keeps changes that come after that state */
    const char *prev;
    uint64_t next_file_id;
    struct checkpoint_list checkpoints;
    const struct id_set *replaced;     /* sequences that give their names up to those checkpoints */
    const struct id_set *removed;      /* sequences that the save drops; may be NULL */
    const struct bytes *properties;    /* NULL if it brings only checkpoints */
    const struct bytes *settings;      /* the remote's list, along with the properties */
    unsigned *changed_settings;        /* gets what shared_settings_take returns */
    const struct parentage *parentage; /* for the save's root; NULL to leave it */
    struct checkpoint_list relinked;   /* that the save has, each with a better parentage */
    struct view identity;              /* for a save that has none */
    struct view copy_of;               /* for a copy */
};

/* Frees its lists of checkpoints. The rest is borrowed. */
void update_free(struct update *update);

/* Returns whether any checkpoint was new. -EAGAIN, with nothing done, if the update depends on a
 * root that the save has left since the replica was taken. */
int replica_update(struct store *store, const struct replica *replica, const struct update *update,
                   struct fault *fault);
/* -EEXIST if the name is taken, if only by a removed save of another game. */
int replica_create(struct store *store, const char *name, const struct update *update,
                   struct fault *fault);

/* With the lock and the save's claim: adds those that the save neither has nor has dropped, pins
 * those that are pinned in the list, and takes later properties and slots' names. Returns whether
 * there were any. `replaced` may be NULL. */
int checkpoints_merge(struct store *store, struct save *save, const struct checkpoint_list *list,
                      const struct id_set *replaced);

#endif
