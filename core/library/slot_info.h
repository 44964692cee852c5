/* What a load menu shows of a slot. It is kept as areas in a folder of the save, so it goes
 * wherever the slot does, and the window finds the picture as it would any game's. */
#ifndef TRACTFS_SLOT_INFO_H
#define TRACTFS_SLOT_INFO_H

#include "core/library/handles.h"

#define INFO_FOLDER ".slot"

enum info_part {
    INFO_TITLE,
    INFO_PLAY_TIME,
    INFO_PICTURE,
    INFO_EXTRA,
    INFO_PARTS
};

/* Zeroed has nothing. */
struct slot_info {
    struct bytes parts[INFO_PARTS];
};

/* Describes its failure. Free the copy even then. */
int slot_info_copy(struct slot_info *copy, const tractfs_slot_info *given);
void slot_info_free(struct slot_info *info);

/* Gives it to next. The lock and the save's claim are held. */
int slot_info_put(struct store *store, struct save *save, const struct slot_info *info);

/* These read a root that is held, without the lock. */

/* -EINVAL if something is in the way of those areas, so that this root could not be saved again. */
int slot_info_check(struct store *store, const struct entry *root);
/* Appends the part, and a NUL that is not counted. */
int slot_info_read(struct store *store, const struct entry *root, enum info_part part,
                   struct bytes *bytes);
/* Sets the item's size, play time and title, which is in `title`, and adds to its flags. */
int slot_info_describe(struct store *store, const struct entry *root, tractfs_item *item,
                       struct bytes *title);

#endif
