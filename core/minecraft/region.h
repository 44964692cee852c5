/* A region file, r.X.Z.mca, which may be anyone's bytes.
 *
 * It is made of sectors of 4 KiB. The first has the location of each of its 32 by 32 chunks, and
 * the second their times. A chunk's record is a length, a type of compression, and the stream. If
 * the type says so, the stream is in the file c.X.Z.mcc instead. Numbers are big-endian. */
#ifndef TRACTFS_MINECRAFT_REGION_H
#define TRACTFS_MINECRAFT_REGION_H

#include "core/index/overlay.h"

#define REGION_SIDE 32
#define REGION_CHUNKS 1024
#define SECTOR_BYTES (4 * KIB)

enum compression {
    COMPRESSION_GZIP = 1,
    COMPRESSION_ZLIB,
    COMPRESSION_NONE,
    COMPRESSION_LZ4,
    COMPRESSION_CUSTOM = 127,
    COMPRESSION_EXTERNAL = 128 /* added to one of the others */
};

/* Zeroed is empty. */
struct region {
    struct blobs *blobs;
    struct overlay file;
    uint32_t locations[REGION_CHUNKS], times[REGION_CHUNKS]; /* a location of 0 is no chunk */
    bool has_cut_header;
};

#define AUTO_REGION AUTO(region_close)

/* Reads the header of its `file`. What is missing of that counts as zeros. */
int region_read_header(struct region *region);
void region_close(struct region *region);

/* Zeroed is a chunk that is absent. */
struct region_chunk {
    struct bytes record; /* the type and the stream */
    const char *damage;  /* why there is no record though there should be; or NULL */
};

#define AUTO_REGION_CHUNK AUTO(region_chunk_free)

void region_chunk_free(struct region_chunk *chunk);
/* Damage to the region is no failure. */
int region_read_chunk(const struct region *region, unsigned index, struct region_chunk *chunk);
/* Whether another chunk claims any of its sectors. */
bool region_chunk_overlaps(const struct region *region, unsigned index);
/* Marks the chunks for which both surely have the same sectors, or none. It reads no sector. */
int regions_find_shared(const struct region *a, const struct region *b, bool shared[REGION_CHUNKS]);

/* Gives the chunk this record, or removes it if that is empty. It writes only in sectors that no
 * other chunk claims, however damaged the region is. */
int region_put_chunk(struct region *region, unsigned index, struct view record, uint32_t time);

static inline bool record_is_external(struct view record)
{
    return record.size && record.data[0] & COMPRESSION_EXTERNAL;
}

/* Rounds towards the north and the west, as the game does. */
static inline int32_t divide_down(int64_t number, int32_t divisor)
{
    return (int32_t)((number < 0 ? number - divisor + 1 : number) / divisor);
}

static inline uint32_t big_endian(const uint8_t bytes[4])
{
    return (uint32_t)bytes[0] << 24 | (uint32_t)bytes[1] << 16 | (uint32_t)bytes[2] << 8 | bytes[3];
}

#endif
