/* A group: many blobs compressed as one record, with other blobs as the dictionary. */
#ifndef TRACTFS_GROUP_H
#define TRACTFS_GROUP_H

#include "core/blobs/codec.h"

/* What the `cost` byte of a group says. It guides later compactions, and no read depends on it. */
enum group_role {
    GROUP_TIER = 0x0f,     /* of history: it was merged with about 2^tier full groups */
    GROUP_COPIES = 0x10,   /* some members were current, in areas that repeat others */
    GROUP_THOROUGH = 0x20, /* compressed as hard as this program can */
    GROUP_HISTORY = 0x40,  /* stored for size; any other group is stored for fast reading */
    GROUP_HAS_ROLE = 0x80  /* without it the other bits mean nothing */
};

/* The role of a group whose record has this type and cost. */
static inline uint8_t group_role(uint8_t type, uint8_t cost)
{
    if (cost & GROUP_HAS_ROLE)
        return cost;
    /* Before there were roles, only current chunks had sketches. */
    uint8_t role = GROUP_HAS_ROLE | GROUP_THOROUGH;
    return type & RECORD_SKETCHED ? role : role | GROUP_HISTORY | GROUP_COPIES | GROUP_TIER;
}

/* For a record of any kind. */
static inline bool group_is_history(uint8_t type, uint8_t cost)
{
    return type & RECORD_COMPACT && group_role(type, cost) & GROUP_HISTORY;
}

/* Zeroed is empty. A failure to add shows at group_encode. */
struct group {
    struct {
        struct member *items;
        size_t count;
        bool failed;
    } members;
    struct bytes data;       /* the members' bytes */
    struct bytes bases;      /* keys, as a record has them */
    struct bytes dictionary; /* the bases' bytes */
    uint8_t cost;            /* for the record; 0 gives the usual one */
};

void group_free(struct group *group);
/* Empties it, and keeps its memory and its cost. */
void group_clear(struct group *group);
void group_add_member(struct group *group, uint64_t key, struct view data,
                      const struct sketch *sketch);
void group_add_base(struct group *group, uint64_t key, struct view data);
bool group_has_base(const struct group *group, uint64_t key);
/* Until it is full it has room for one more member, with a few bases. */
bool group_is_full(const struct group *group, size_t limit);

/* Compresses the members with zstd. -E2BIG if that and the bases' keys save nothing. */
int group_compress(const struct group *group, struct compressor *compressor, int level,
                   struct bytes *payload);
/* Appends the record to `encoded`. An empty payload stores the members raw, with no bases. */
int group_frame(const struct group *group, uint8_t type, enum codec codec, struct view payload,
                struct bytes *encoded);
/* Does both, if there are any members, and empties the group. */
int group_encode(struct group *group, struct compressor *compressor, uint8_t type, int level,
                 struct bytes *encoded);

#endif
