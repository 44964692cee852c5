/* Which old chunks are still to be looked into, and which live areas may be their newer versions.
 */
#ifndef TRACTFS_SURVEY_H
#define TRACTFS_SURVEY_H

#include "core/blobs/marks.h"
#include "core/index/content.h"
#include "core/shrink/pace.h"

enum survey_mark {
    MARK_LIVE = 1,
    MARK_SEEN = 2, /* a tree refers to it */
    MARK_WALKED = 4
};

/* An area, and hashes of its whole path and of that path's two parts. */
struct located_area {
    struct content content;
    uint32_t save;
    uint64_t path, directory, name;
    int64_t mtime;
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
};

struct survey {
    struct marks marks;
    struct bytes chunks; /* struct old_chunk */
    /* struct old_version: by save, by path unless renamed, by age, and last portions first. */
    struct bytes versions;
    struct bytes same_paths; /* struct located_area: live ones that have old versions, by path */
    struct bytes others;     /* struct located_area: all live ones of the saves with old versions */
    struct bytes slow;       /* keys, as a record has them: live chunks that a load left derived */
};

void survey_free(struct survey *survey);
/* Chunks that are already compacted as history have been looked into, unless the pace is thorough,
 * or they are of the first format and `first_format` is set. */
int survey_take(struct survey *survey, struct pace *pace, bool first_format);

/* The live area at the version's path; NULL if it is renamed. */
const struct located_area *survey_successor(const struct survey *survey,
                                            const struct old_version *version);
/* Sorts `others` so that those most likely to succeed the renamed version come first. */
void survey_rank_others(struct survey *survey, const struct old_version *version);

#endif
