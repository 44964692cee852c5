/* Two states of a folder of region files, side by side within a box. */
#ifndef TRACTFS_MINECRAFT_FOLDERS_H
#define TRACTFS_MINECRAFT_FOLDERS_H

#include "core/base/id_set.h"
#include "core/minecraft/region.h"
#include "core/minecraft/streams.h"
#include "core/minecraft/worlds.h"

/* Of a region, or of a chunk. */
struct position {
    int32_t x, z;
};

/* One state of a region. */
struct region_side {
    const struct entry *folder;
    struct entry file;
    struct region region;
};

struct region_pair {
    struct position position;
    struct name name;
    bool has_external_files; /* false if none of its .mcc files differs */
    struct region_side old, new;
    bool is_shared[REGION_CHUNKS]; /* see regions_find_shared */
};

typedef int region_visitor(void *context, struct region_pair *pair);

struct folder_walk {
    struct blobs *blobs;
    struct box box;
    bool visits_equal; /* else only the regions whose files differ */
    region_visitor *visit;
    void *context;
};

/* Visits each region that meets the box, and of which either folder has a file. */
int folders_walk(const struct folder_walk *walk, const struct entry *old, const struct entry *new);

/* Gives the position of a chunk of the region, and returns whether that is in the box. */
bool chunk_is_in_box(const struct region_pair *pair, unsigned index, struct box box,
                     struct position *chunk);
struct name external_name(struct position chunk);
/* Counts each position once. */
int positions_add(struct id_set *set, struct position position);

/* A chunk with its stream, wherever that lies. */
struct whole_chunk {
    struct region_chunk own;
    struct bytes external;
    struct chunk_stream stream; /* empty if it is absent or damaged */
};

#define AUTO_WHOLE_CHUNK AUTO(whole_chunk_free)

void whole_chunk_free(struct whole_chunk *chunk);
/* `chunk` is zeroed. */
int whole_chunk_read(const struct region_side *side, unsigned index, struct position position,
                     struct whole_chunk *chunk);

#endif
