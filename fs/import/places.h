/* Which folders of a backup are the save.
 *
 * A save has one place, its top, unless it is a tracked game with files in several directories (see
 * fs/tracking/places.h). A place's folder is the one at the game's own path, as in Ludusavi's
 * backups, or else the one with most of the names that the save has. Failing both it is the one
 * world in the backup, or what is left when folders that hold only a folder are taken off. */
#ifndef TRACTFS_IMPORT_PLACES_H
#define TRACTFS_IMPORT_PLACES_H

#include "core/base/id_set.h"
#include "core/saves.h"
#include "fs/import/members.h"
#include "fs/text/texts.h"

struct save_place {
    char *name; /* "" for the top */
    char *key;  /* its portable path, or NULL */
    char *base; /* its plain directory on this machine, or NULL */
    struct texts globs;
    struct bytes marks;
    struct id_set paths; /* hashes of some that it has, one and two names deep */
};

/* What the backups are imported into. */
struct destination {
    struct name save, title;
    bool exists;
    bool has_archives; /* of its own, at the top of a place, as Factorio's saves are */
    ARRAY(struct save_place) places;
    struct id_set stamps; /* of the archives that it has */
    const char *inside;   /* the folder that the user named, or NULL */
};

/* From the answer of the operation "import-target". */
int destination_read(struct destination *destination, const json_t *answer);
void destination_free(struct destination *destination);
/* Whether the top of any place has it. */
bool destination_has_name(const struct destination *destination, const char *name);
/* Whether a path of a backup lies where the game keeps files, by the game's own paths. */
bool destination_has_path(const struct destination *destination, const char *path);

/* The first few, quoted, for a message. */
struct fault list_candidates(const struct texts *candidates);

/* Whether a file of this name makes its folder a world. */
bool name_marks_world(const char *name);

/* All that a backup has, with the directories that its paths imply. The first is its top, "". */
struct outline {
    ARRAY(struct outline_item) items;
};

struct outline_item {
    char *path;
    size_t parent;
    bool is_directory;
};

/* Zeroed is empty. */
struct placement {
    ARRAY(char *) folders; /* for each place; NULL if the backup has none of it */
    bool is_guess;         /* the save has files, and the backup has none of their names */
};

/* -ENOTUNIQ, naming the candidates, if it is in doubt. */
int placement_find(const struct destination *destination, const struct outline *outline,
                   struct placement *placement, struct fault *fault);
void placement_free(struct placement *placement);

enum fate {
    MEMBER_OUTSIDE, /* it is no part of the save */
    MEMBER_TAKEN,
    MEMBER_UNSAFE /* a device or the like, or a symlink that leads out of the save */
};

/* Gives the path in the save of one that is taken. */
enum fate placement_apply(const struct destination *destination, const struct placement *placement,
                          const struct member *member, char path[PATH_MAX]);

#endif
