/* What is known about a checkpoint besides its files: a list as timed.h has it, which travels with
 * the checkpoint. Keys that nothing here knows are kept and merged like the note. */
#ifndef TRACTFS_CHECKPOINT_PROPERTIES_H
#define TRACTFS_CHECKPOINT_PROPERTIES_H

#include "core/catalog/timed.h"

#define NOTE_PROPERTY "note"
/* The checkpoint's name, a NUL, and its name as a slot; see core/library/slot_names.h. */
#define SLOT_PROPERTY "slot"
/* Set if it was named once, and was last made automatic again. */
#define UNPINNED_PROPERTY "unpinned"

/* Whether the bytes are a list of properties, and within the limits for one checkpoint. */
bool checkpoint_properties_fit(struct view list);
/* As timed_merge, but takes nothing if the result would not fit. */
int checkpoint_properties_merge(struct bytes *list, const struct bytes *other);

static inline struct view note_in(const struct bytes *list)
{
    return timed_find(list, NOTE_PROPERTY).value;
}

static inline bool is_unpinned_in(const struct bytes *list)
{
    return timed_find(list, UNPINNED_PROPERTY).value.size && !note_in(list).size;
}

/* The checkpoint's name that a list gives, if its slot was named later than in `other`; or NULL.
 * Valid until the list next changes. */
char *later_name_in(const struct bytes *list, const struct bytes *other);

/* The machine that took a checkpoint. In a store, those that were taken there have none. Its time
 * is 0, so no merge adds or replaces it. Zeroed is none. */
struct machine_label {
    struct view name;
    uint32_t id; /* 0 if that machine gave none */
};

/* Valid until the list next changes. */
struct machine_label machine_in(const struct bytes *list);
/* A list that has no room for it stays as it is. */
int machine_set(struct bytes *list, struct machine_label machine);

#endif
