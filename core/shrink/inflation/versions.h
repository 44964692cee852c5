/* Which old chunks are still to be looked into, and which live areas may be their newer versions.
 */
#ifndef TRACTFS_INFLATION_VERSIONS_H
#define TRACTFS_INFLATION_VERSIONS_H

#include "core/base/array.h"
#include "core/index/content.h"
#include "core/shrink/survey.h"

/* An area, and hashes of its whole path and of that path's two parts. */
struct located_area {
    struct content content;
    uint32_t save;
    uint64_t path, directory, name;
    struct timespec mtime;
};

struct located_areas {
    struct located_area *items;
    size_t count;
};

struct old_chunk {
    uint64_t key, offset;
    uint32_t size;
};

/* A version of an area, with those of its chunks that no newer version has. One with very many is
 * listed in several portions. */
struct old_version {
    struct located_area area;
    uint32_t age;     /* newer versions have lower numbers */
    uint32_t portion; /* from 0 */
    size_t first_chunk, chunk_count;
    uint64_t size; /* of those chunks */
    bool renamed;  /* the live save has no area at this path */
    /* If it is a dormant area, or was at the path of one of a family: that family's newest. */
    const struct candidate *newest;
};

/* Zeroed is empty. */
struct versions {
    struct survey survey;
    bool first_format;
    ARRAY(struct old_chunk) chunks;
    /* Those of families first, by family and time. Then by save, by path unless renamed, and by
     * age. Last portions come first. */
    ARRAY(struct old_version) old;
    struct located_areas same_paths; /* live ones that have old versions, by path */
    struct located_areas others;     /* all live ones of the saves with old versions */
    uint32_t nodes_listed;           /* for those two */
    struct id_set families_listed;   /* each is among the others once for each save */
    struct bytes slow; /* keys, as a record has them: current chunks that are derived */
};

void versions_free(struct versions *versions);
/* Chunks that are already compacted as history have been looked into, unless the pace is thorough,
 * or they are of the first format and `first_format` is set. */
int versions_find(struct versions *versions, struct pace *pace, bool first_format);

/* The newest of its family, or else the live area at its path; NULL if it is renamed. */
const struct content *versions_successor(const struct versions *versions,
                                         const struct old_version *version);
/* Sorts `others` so that those most likely to succeed the renamed version come first. */
void versions_rank_others(struct versions *versions, const struct old_version *version);

#endif
