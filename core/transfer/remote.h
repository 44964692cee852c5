/* What a remote holds, as its indexes say.
 *
 * Invariants of a remote:
 *   1. An object is written after all that it needs, and deleted before any of that.
 *   2. An object that a notice names is retired for good. Nothing new may need it.
 *   3. A retired object is deleted only when every other manifest can do without it.
 *
 * A folder that another program carries between machines keeps none of these orders for a while.
 * So a reader expects any object to be late, and prune.h says how a prune waits. */
#ifndef TRACTFS_REMOTE_H
#define TRACTFS_REMOTE_H

#include "core/saves/replicas.h"
#include "core/saves/shared_settings.h"
#include "core/transfer.h"

#define OBJECT_SIZE_MAX (64 * MIB)

/* Beside the save's own properties, a manifest has this if a prune wrote it. The value makes it
 * unlike any other. */
#define PRUNED_KEY "pruned"
/* And this is a list of the save's settings; see core/saves/shared_settings.h. */
#define SETTINGS_KEY "settings"
/* And this is a u32 that tells the machine that pushed it from others of the same name. */
#define MACHINE_KEY "machine"
/* And this lists the data objects that came with it or before it; see core/transfer/cloud.c. */
#define DATA_KEY "data"

enum bundle_health {
    BUNDLE_SOUND,
    BUNDLE_STRANDED, /* no sound bundle has one of its bases */
    BUNDLE_LOST      /* the data object is missing, or has the wrong size */
};

/* One data object. Every base that it needs is in itself, or in one of a lower rank. */
struct bundle {
    struct ref name;
    uint64_t rank, size;
    uint64_t features;  /* that its records need */
    struct bytes bases; /* keys, 8 bytes each, of the blobs that it needs from others */

    /* Not stored: */
    struct ref keys_name;
    enum bundle_health health;
    bool lasts; /* it is sound, and neither it nor any that it needs is retired */
};

struct remote_blob {
    uint64_t key; /* first, for order_uint64 */
    uint32_t rank, bundle;
};

/* The roots of trees. */
struct entries {
    struct entry *items;
    size_t count;
};

/* One state of a save, with the checkpoints that the remote did not have yet. */
struct manifest {
    struct name save, machine, prev;
    uint64_t state;
    int64_t time;
    uint64_t next_file_id;
    struct entry root;
    struct id_set parents; /* states that came before, the nearest first */
    struct id_set dropped; /* the sequences of checkpoints that were replaced or pruned */
    struct checkpoint_list checkpoints;
    bool has_parentage; /* for its root and its checkpoints; older releases wrote none */
    struct parentage parentage;
    struct bytes properties; /* those of the save that mean the same on every machine */

    /* Not stored: */
    struct ref name;
    bool is_head;
    bool is_plain; /* the only one of its state, and written by a push */
};

struct manifest_list {
    struct manifest **items;
    size_t count;
};

struct offer {
    const struct checkpoint *checkpoint;
    const struct manifest *manifest; /* that lists it */
};

struct offers {
    struct offer *items; /* by sequence */
    size_t count;
};

/* The manifests of one save, whatever names it has on the machines that push it. */
struct remote_game {
    struct bytes identity;
    bool has_identity;              /* else that is made up from its name */
    struct manifest_list manifests; /* oldest first */
    struct manifest_list by_state;
    struct id_set states;  /* of the manifests, and their parents */
    struct id_set dropped; /* by any of the manifests */
    struct bytes settings; /* the latest of each, from all the manifests */
    struct offers listed;  /* every checkpoint of every manifest */
};

/* What one prune retired. Objects go by the low halves of their hashes. */
struct notice {
    int64_t time;               /* at which it was written; 0 from older releases */
    struct id_set retired;      /* manifests and data objects */
    struct id_set replacements; /* the manifests that were written for the retired ones */

    /* Not stored: */
    uint64_t id;
    bool is_in_force; /* the replacements have arrived; until then its manifests still count */
    bool is_spent;    /* all that it retired has been deleted */
    int64_t seen_at;  /* since when the store has known it so; set by ledger_load */
};

struct remote {
    struct disk *exchange;
    struct inventory listing;
    ARRAY(struct notice) notices;
    struct id_set retired;          /* by any notice */
    struct id_set retired_in_force; /* by one that is in force */
    ARRAY(struct bundle) bundles;
    ARRAY(struct remote_blob) blobs; /* by key and then by rank */
    uint64_t next_rank;
    ARRAY(struct manifest) manifests; /* oldest first; none is retired */
    ARRAY(struct remote_game) games;
};

/* remote.c */

/* The disk that is lent, or else the directory. Destroy it in either case. */
int exchange_disk_open(const char *path, struct disk *lent, struct disk **disk,
                       struct fault *fault);
/* Call remote_close even after a failure. */
int remote_open(struct remote *remote, struct transfer *transfer, struct fault *fault);
void remote_close(struct remote *remote);

static inline struct bundle *bundle_at(const struct remote *remote, size_t position)
{
    return remote->bundles.items + position;
}

/* The earliest sound bundle that holds the blob, else a stranded one, else NULL. */
const struct bundle *remote_bundle_with(const struct remote *remote, uint64_t key);
/* The earliest that lists it, though its data may be lost; or NULL. */
const struct bundle *remote_first_holder(const struct remote *remote, uint64_t key);
/* The earliest that holds it and lasts, or NULL. */
const struct bundle *remote_lasting_holder(const struct remote *remote, uint64_t key);
/* Whether a machine that has nothing could get the blob, now and after any prune in progress. */
bool remote_holds(const struct remote *remote, uint64_t key);
/* Sets each bundle's `lasts` anew, from its health and the objects that are to go. */
int remote_find_lasting(struct remote *remote, const struct id_set *going);

/* Compares pointers to bundles by rank. */
int order_bundles(const void *a, const void *b);

/* games.c */

/* Sorts the manifests into games, and finds their heads. */
int games_gather(struct remote *remote);
void remote_game_free(struct remote_game *game);
/* The identity of a save that has none but its name. */
void identity_of_name(struct bytes *identity, const char *name);
/* These give NULL if there is none. */
struct remote_game *game_with_identity(const struct remote *remote, struct view identity);
/* The latest manifest of the state. */
const struct manifest *game_manifest_of(const struct remote_game *game, uint64_t state);
/* The one of the same state that was written before this. */
const struct manifest *game_manifest_before(const struct remote_game *game,
                                            const struct manifest *manifest);
const struct manifest *game_newest_head(const struct remote_game *game);
bool game_has_name(const struct remote_game *game, const char *name);
/* Adds the state, and then every state that the game knows to have come before, the nearer ones
 * first. It goes no further back from a state that the set has already, so only this call may add
 * to the set. */
int game_ancestry(const struct remote_game *game, uint64_t state, struct id_set *states);
/* Adds the sequences that the state, or one before it, says were removed. */
int game_removals(const struct remote_game *game, uint64_t state, struct id_set *removed);

void offers_free(struct offers *offers);
/* Appends one for each checkpoint that the manifest lists. */
int offers_add(struct offers *offers, const struct manifest *manifest);
/* The checkpoints in a state's history, each once, and none that was replaced. */
int game_offers(const struct remote_game *game, uint64_t state, struct offers *offers);
/* Appends the root of each of those checkpoints, and then the head's own. */
int head_list_roots(const struct remote_game *game, const struct manifest *head,
                    struct entries *entries);
/* The same for every head. */
int game_list_roots(const struct remote_game *game, struct entries *entries);

/* remarks.c */

struct machine_label manifest_machine(const struct manifest *manifest);
struct machine_label transfer_machine(const struct transfer *transfer);
/* Fills an empty list with the latest of each that any manifest gives the checkpoint, and with the
 * machine that took it. */
int game_properties_of(const struct remote_game *game, int64_t sequence, struct bytes *properties);
/* Gives a borrowed copy of a checkpoint these properties, and with them any later name that they
 * have for it. It borrows them too. */
void checkpoint_take_properties(struct checkpoint *checkpoint, const struct bytes *properties);
/* Returns whether the store's checkpoint has a later one than those. */
int game_lacks_properties(const struct remote_game *game, const struct checkpoint *own);
/* Lists a copy. `otherwise` took it if its properties name no machine. Set the manifest's own
 * machine first. */
int manifest_add_checkpoint(struct manifest *manifest, const struct checkpoint *checkpoint,
                            struct machine_label otherwise);

/* inventory.c */

bool name_has_suffix(const char *name, const char *suffix);
/* The low half of the hash in an object's name. */
uint64_t object_id(const char *name);
void inventory_sort(struct inventory *listing);
const struct remote_object *inventory_find(const struct inventory *listing, const char *name);
/* To and from the exchange directory. */
int inventory_write(const struct inventory *listing, struct disk *exchange);
int inventory_read(struct inventory *listing, struct disk *exchange);

/* objects.c */

struct name object_name(struct ref hash, const char *suffix);
/* -ECORRUPT unless the contents have the name's hash. */
int object_load(struct disk *exchange, const char *name, struct bytes *contents);
/* Makes a file of the exchange directory. It is not synced, since all of them can be made again. */
int exchange_write(struct disk *exchange, const char *name, struct view contents);
/* Adds the object's name to those that the round moves. */
int object_write(const struct remote *remote, struct transfer *transfer,
                 const struct bytes *contents, const char *suffix);
/* Names and ranks the bundle, and writes its two objects. It may add a record to the data. */
int bundle_write(struct remote *remote, struct transfer *transfer, struct bundle *bundle,
                 struct bytes *data, struct view keys);
/* Also sets the manifest's name. */
int manifest_write(const struct remote *remote, struct transfer *transfer,
                   struct manifest *manifest);

void keys_encode(struct bytes *bytes, const struct bundle *bundle, struct view keys);
/* The keys point into the contents. */
int keys_decode(struct view contents, struct bundle *bundle, struct view *keys);
void manifest_encode(struct bytes *bytes, const struct manifest *manifest);
/* Call manifest_free even after a failure. */
int manifest_decode(struct view contents, struct manifest *manifest);
void manifest_free(struct manifest *manifest);
/* For a list that owns its manifests. */
void manifest_list_free(struct manifest_list *list);
/* Moves the manifest into such a list, and leaves it zeroed. After a failure it is as it was. */
int manifest_list_take(struct manifest_list *list, struct manifest *manifest);
void notice_encode(struct bytes *bytes, const struct notice *notice);
/* Call notice_free even after a failure. */
int notice_decode(struct view contents, struct notice *notice);
void notice_free(struct notice *notice);

static inline struct view manifest_property(const struct manifest *manifest, const char *key)
{
    return properties_find(&manifest->properties, view_of_string(key));
}

#endif
