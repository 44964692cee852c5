/* Reading and writing bits, the lowest of each byte first. */
#ifndef TRACTFS_DEFLATE_BITS_H
#define TRACTFS_DEFLATE_BITS_H

#include <string.h>

#include "core/base/bytes.h"

static inline uint64_t load_word(const uint8_t *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return le64toh(word);
}

/* Reads zeros beyond the end; its user asks bits_overrun before believing what it read. */
struct bit_reader {
    struct view input;
    size_t position;
};

/* At least the next 57 bits. */
static inline uint64_t bits_peek(const struct bit_reader *reader)
{
    size_t byte = reader->position / 8;
    if (byte + 8 <= reader->input.size)
        return load_word(reader->input.data + byte) >> reader->position % 8;
    uint8_t tail[8] = {0};
    if (byte < reader->input.size)
        memcpy(tail, reader->input.data + byte, reader->input.size - byte);
    return load_word(tail) >> reader->position % 8;
}

static inline unsigned low_bits(uint64_t word, unsigned count)
{
    return word & ((1U << count) - 1);
}

static inline unsigned bits_take(struct bit_reader *reader, unsigned count)
{
    unsigned value = low_bits(bits_peek(reader), count);
    reader->position += count;
    return value;
}

static inline bool bits_overrun(const struct bit_reader *reader)
{
    return reader->position > 8 * reader->input.size;
}

/* Its user makes the room, with 8 bytes to spare. */
struct bit_writer {
    uint8_t *next;
    uint64_t pending;
    unsigned count; /* of the pending bits, below 8. They are at `next` too */
};

/* At most 56 bits. */
static inline void bits_put(struct bit_writer *writer, uint64_t value, unsigned count)
{
    writer->pending |= value << writer->count;
    writer->count += count;
    uint64_t word = htole64(writer->pending);
    memcpy(writer->next, &word, sizeof word);
    writer->next += writer->count / 8;
    writer->pending >>= writer->count / 8 * 8;
    writer->count %= 8;
}

#endif
