/* A record, the unit of a pack: one or more blobs encoded together, or a commit.
 *
 * A record is a frame around a head and a payload. The frame's checksum is seeded with the record's
 * place, so a record inside stored data (a store kept in a store) never passes for a real one. */
#ifndef TRACTFS_RECORD_H
#define TRACTFS_RECORD_H

#include "core/base/hash.h"

#define BLOB_MAX (128 * KIB)
#define RECORD_MEMBERS_MAX 16384
#define RECORD_BASES_MAX 4096
#define RECORD_DATA_MAX (8 * MIB) /* the members together; likewise the bases */
#define RECORD_HEAD_MAX (512 * KIB)
#define RECORD_PAYLOAD_MAX (64 * MIB)
#define RECORD_FRAME_MAX 8
#define RECORD_MARK 0xa5
#define SKETCH_FEATURES 4
#define SKETCH_BYTES (3 * SKETCH_FEATURES)

enum codec {
    CODEC_RAW,
    CODEC_LZ4,
    CODEC_ZSTD,
    CODEC_DERIVED /* the members are computed from the bases: core/blobs/derived.h */
};

/* The low two bits are the codec. */
enum record_type {
    RECORD_CODEC = 0x03,
    RECORD_COMMIT = 0x04,   /* no members; the payload is the catalog's */
    RECORD_SKETCHED = 0x08, /* each member has a sketch */
    RECORD_NODES = 0x10,    /* the members are nodes of indexes */
    RECORD_COMPACT = 0x20,  /* written by compaction */
    RECORD_PLAIN = 0x40     /* the members are the inflated content of streams, in no tree */
};

/* The cost of a record that no writer may take as a base. */
#define COST_OF_INFLATED 255

static inline bool record_is_derived(uint8_t type)
{
    return (type & RECORD_CODEC) == CODEC_DERIVED;
}

/* Whether the record holds inflated content, or is rebuilt from some. Only inflation chooses
 * the bases of such records, or takes their members as bases. */
static inline bool record_is_inflated(uint8_t type)
{
    return record_is_derived(type) || type & RECORD_PLAIN;
}

struct place {
    uint32_t pack, offset;
};

/* In the order of the log. */
static inline int place_compare(struct place a, struct place b)
{
    int order = order_of(a.pack, b.pack);
    return order ? order : order_of(a.offset, b.offset);
}

static inline bool place_equal(struct place a, struct place b)
{
    return a.pack == b.pack && a.offset == b.offset;
}

/* 24-bit marks of a blob's content, which similar blobs tend to share. Zero is none. */
struct sketch {
    uint32_t features[SKETCH_FEATURES];
};

struct member {
    uint64_t key;
    uint32_t size;
    struct sketch sketch;
};

/* The views point into the bytes that the record was decoded from, or is to be encoded from. */
struct record {
    uint8_t type;
    uint8_t cost;        /* about how many records a read of this one decodes */
    struct view bases;   /* the keys, 8 bytes each, of the blobs that make up the dictionary */
    struct view members; /* as member_encode writes them */
    struct view payload;
    /* Set by decoding: */
    uint32_t member_count, data_size, payload_check, length;
};

void member_encode(struct bytes *bytes, uint8_t type, const struct member *member);
struct member member_decode(struct reader *reader, uint8_t type);
/* The key at this index in a record's bases. */
uint64_t record_base(struct view bases, size_t index);

/* Appends the record, with its frame's checksum still to be set by record_place. */
int record_encode(struct bytes *bytes, const struct record *record);
void record_place(uint8_t *encoded, size_t length, struct place place);

/* Decodes the frame and the head at the start of the bytes. The payload's data is NULL if the bytes
 * end before it does. -EAGAIN if they end inside the head; -ECORRUPT if this is no record. */
int record_decode_head(struct view bytes, struct place place, struct record *record);
/* Decodes a whole record and verifies its payload. */
int record_decode(struct view bytes, struct place place, struct record *record);
/* The same, for the first record of some that record_encode has made and no pack has yet. */
int record_decode_unplaced(uint8_t *encoded, size_t size, struct record *record);

#endif
