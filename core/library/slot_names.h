/* A slot is a named checkpoint. Not every text can name one of those, so a slot whose name cannot
 * has a stand-in, and each has its own name in a property. Another property says which ring it is
 * in. A checkpoint that a command renames loses both, since they vouch for the name that it had.
 *
 * The store's lock is held, and for a change the save's claim. */
#ifndef TRACTFS_SLOT_NAMES_H
#define TRACTFS_SLOT_NAMES_H

#include "core/library/handles.h"

#define SLOT_NAME_MAX 4096
/* A ring's name, and the number after it. */
#define SLOT_NAME_SIZE (SLOT_NAME_MAX + 32)

/* For a name that is being given. It describes its failure, and needs no lock. */
int slot_check_name(const char *slot);

static inline bool checkpoint_is_slot(const struct checkpoint *checkpoint)
{
    return checkpoint->kind == CHECKPOINT_NAMED;
}

void slot_name_of(const struct checkpoint *checkpoint, char slot[SLOT_NAME_SIZE]);
bool slot_has_name(const struct checkpoint *checkpoint, const char *slot);
/* With NULL, whether it is in any ring. */
bool slot_is_in_ring(const struct checkpoint *checkpoint, const char *ring);

/* NULL if there is none. */
struct checkpoint *slot_named(const struct save *save, const char *slot);
/* The same, with the failure described. A NULL save has no slots. */
int slot_find(const tractfs_game *game, const struct save *save, const char *slot,
              struct checkpoint **checkpoint);

/* Gives the checkpoint this name as a slot, in that ring or for NULL in none. */
int slot_set_name(struct store *store, struct save *save, const struct checkpoint *checkpoint,
                  const char *slot, const char *ring);
/* Renames it "NAME (REMARK)", or the like that is free here and in `other`, which may be NULL. It
 * stays in its ring. */
int slot_step_aside(struct store *store, struct save *save, const struct save *other,
                    const struct checkpoint *checkpoint, const char *remark);
/* If a pull found its checkpoint's name taken, and that is free now, gives it that. */
int slot_take_name_back(struct store *store, struct save *save,
                        const struct checkpoint *checkpoint);
/* Adds a slot whose name is free, as the newest checkpoint. Next and prev stay as they are. */
int slot_add(struct store *store, struct save *save, const char *slot, const char *ring,
             const struct entry *root, const struct parentage *parentage);

#endif
