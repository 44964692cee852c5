/* One place in a Minecraft world: bringing it back from a checkpoint, and finding when it changed.
 * Here a chunk is Minecraft's: a column of 16 by 16 blocks. */
#ifndef TRACTFS_BOXES_H
#define TRACTFS_BOXES_H

#include "core/saves.h"

/* In chunks, with both ends included. */
struct box {
    int32_t west, north, east, south;
};

struct box_text {
    char text[64];
};

/* From "X1,Z1,X2,Z2": any two opposite corners, in blocks. */
int box_parse(const char *text, struct box *box, struct fault *fault);
/* The blocks at its corners, in that form. */
struct box_text box_format(struct box box);
/* From a name as people type it, to an id such as "minecraft:the_nether". */
int dimension_parse(const char *typed, struct name *id, struct fault *fault);

struct box_request {
    /* The path is a world, a directory that holds just one, or a dimension's directory. */
    struct state state;
    const char *dimension; /* an id; NULL for the path's own, or else the overworld */
    struct box box;
    struct progress *progress;
    /* Asked of each file whose chunks would be shown or moved, with no lock or claim held. NULL
     * allows all. */
    bool (*may_read)(void *context, const struct state *state);
    void *context;
};

/* The folders region, entities and poi. */
#define BOX_FOLDERS 3

/* Where the box turned out to be. */
struct box_location {
    struct name dimension;
    char directory[PATH_MAX]; /* of that, in the save */
    char folders[BOX_FOLDERS][PATH_MAX];
};

struct box_patched {
    struct box_location next, source;
    uint64_t chunks;  /* that differ, in any of the folders */
    uint64_t removed; /* of those: the source has no terrain there */
};

/* Builds next with the box as the state's checkpoint has it, for save_load_parts to load the
 * folders from. `flags` are that load's. -EBADMSG, naming the chunk, if the source is damaged. */
int box_patch(struct store *store, const struct box_request *request, unsigned flags,
              struct patched_state **patch, struct box_patched *patched, struct fault *fault);

struct box_change {
    struct checkpoint_info checkpoint; /* the name is empty for next */
    uint64_t chunks;                   /* that differ from the state before */
    uint64_t damaged;                  /* of those: their region file cannot give them */
    bool is_unreadable;                /* the store is damaged here, and nothing is counted */
};

struct box_changes {
    struct box_change *items;
    size_t count;
};

/* Appends each checkpoint in which the contents of the box differ from those in the one before it,
 * oldest first, and then next if it differs. */
int box_history(struct store *store, const struct box_request *request, struct box_changes *changes,
                struct box_location *location, struct fault *fault);

#endif
