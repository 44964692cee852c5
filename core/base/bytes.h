/* Growing buffers for encoders, and the bounds-checked reader that every decoder uses.
 *
 * Both fail stickily: after the first failure further calls do nothing, and the caller checks once
 * at the end. Integers are little-endian; a varint is unsigned LEB128. */
#ifndef TRACTFS_BYTES_H
#define TRACTFS_BYTES_H

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "core/base/array.h"
#include "core/base/fault.h"

#define KIB ((size_t)1024)
#define MIB (1024 * KIB)

/* Bytes that belong to someone else. */
struct view {
    const uint8_t *data;
    size_t size;
};

/* Zeroed is empty. */
struct bytes {
    uint8_t *data;
    size_t size, capacity;
    bool failed;
};

#define AUTO_BYTES AUTO(bytes_free)

void bytes_free(struct bytes *bytes);
/* Makes room for `size` more bytes and returns where they go, without counting them; or NULL. */
uint8_t *bytes_room(struct bytes *bytes, size_t size);
/* As bytes_room, and counts them. */
void *bytes_extend(struct bytes *bytes, size_t size);
/* Drops everything from `size` on, and forgets a failure. */
void bytes_rewind(struct bytes *bytes, size_t size);
void bytes_put(struct bytes *bytes, const void *data, size_t size);
void bytes_put_fixed(struct bytes *bytes, uint64_t value, size_t width);
void bytes_put_varint(struct bytes *bytes, uint64_t value);
/* A varint of 0, -1, 1, -2 and so on as 0, 1, 2, 3. */
void bytes_put_signed(struct bytes *bytes, int64_t value);
/* A varint length, then the bytes. */
void bytes_put_view(struct bytes *bytes, struct view view);
/* For items that are pointers to strings, or start with one. */
int order_strings(const void *a, const void *b);

static inline int bytes_status(const struct bytes *bytes)
{
    return bytes->failed ? -ENOMEM : 0;
}

static inline struct view bytes_view(const struct bytes *bytes)
{
    return (struct view){bytes->data, bytes->size};
}

struct view view_of_string(const char *string);
bool view_is_zeros(struct view view);
bool has_prefix(const char *text, const char *prefix);

struct reader {
    struct view rest;
    bool failed;
};

static inline struct reader reader_of(struct view view)
{
    return (struct reader){view, false};
}

/* Fails the reader unless the condition holds. Returns whether the reader is still sound. */
static inline bool reader_require(struct reader *reader, bool condition)
{
    if (!condition) {
        reader->failed = true;
        reader->rest.size = 0;
    }
    return !reader->failed;
}

/* After a failure these give zero or an empty view. They are inline because finding a name in an
 * index is little else. */

static inline struct view reader_take(struct reader *reader, uint64_t size)
{
    struct view taken = {reader->rest.data, 0};
    if (reader_require(reader, size <= reader->rest.size) && size) {
        taken.size = size;
        reader->rest.data += size;
        reader->rest.size -= size;
    }
    return taken;
}

/* The width is at most 8. */
static inline uint64_t reader_fixed(struct reader *reader, size_t width)
{
    struct view taken = reader_take(reader, width);
    uint64_t value = 0;
    if (taken.size)
        memcpy(&value, taken.data, width);
    return le64toh(value);
}

uint64_t reader_long_varint(struct reader *reader, uint64_t most);

static inline uint64_t reader_varint(struct reader *reader, uint64_t most)
{
    if (!reader->rest.size || reader->rest.data[0] >= 0x80 || reader->rest.data[0] > most)
        return reader_long_varint(reader, most);
    reader->rest.size--;
    return *reader->rest.data++;
}

static inline struct view reader_view(struct reader *reader, size_t most)
{
    return reader_take(reader, reader_varint(reader, most));
}

int64_t reader_signed(struct reader *reader);
/* -ECORRUPT unless the reader is sound and has read everything. */
int reader_finish(const struct reader *reader);

static inline uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t greatest(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* -1, 0 or 1, as a is below, at or above b. */
static inline int order_of(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

/* Orders as memcmp does, a prefix first. */
static inline int view_compare(struct view a, struct view b)
{
    size_t shared = least(a.size, b.size);
    int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : order_of(a.size, b.size);
}

/* For sorting and searching items that are such numbers, or start with one. */
static inline int order_uint32(const void *a, const void *b)
{
    return order_of(*(const uint32_t *)a, *(const uint32_t *)b);
}

static inline int order_uint64(const void *a, const void *b)
{
    return order_of(*(const uint64_t *)a, *(const uint64_t *)b);
}

#endif
