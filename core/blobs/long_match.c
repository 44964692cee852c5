/* An LZ4 block made only of long matches into a dictionary.
 *
 * The library's encoder goes by five bytes, so in repetitive data it settles for a near, short
 * match and may never find that a chunk is its base with one edit. This one goes by 24. */
#include <string.h>

#include "core/blobs/codec.h"

#define KEY 24
#define STRIDE 8
#define TABLE_BITS 13
#define RESUMED_MIN 8 /* a match at the same distance as the last */
/* The block format's rules: */
#define MATCH_MIN 4
#define DISTANCE_MAX 65535
#define LAST_LITERALS 5

static uint64_t word_at(const uint8_t *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static size_t key_at(const uint8_t *bytes)
{
    const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
    return ((word_at(bytes) * odd + word_at(bytes + 8)) * odd + word_at(bytes + 16)) * odd >>
           (64 - TABLE_BITS);
}

static size_t common_length(const uint8_t *a, const uint8_t *b, size_t most)
{
    size_t length = 0;
    while (length + 8 <= most && word_at(a + length) == word_at(b + length))
        length += 8;
    while (length < most && a[length] == b[length])
        length++;
    return length;
}

static void put_rest_of_length(struct bytes *out, size_t length)
{
    if (length < 15)
        return;
    uint8_t *room = bytes_extend(out, (length - 15) / 255 + 1);
    if (room) {
        memset(room, 255, (length - 15) / 255);
        room[(length - 15) / 255] = (length - 15) % 255;
    }
}

/* A length of 0 ends the block. */
static void put_sequence(struct bytes *out, struct view literals, size_t distance, size_t length)
{
    bytes_put_fixed(
        out, least(literals.size, 15) << 4 | (length ? least(length - MATCH_MIN, 15) : 0), 1);
    put_rest_of_length(out, literals.size);
    bytes_put(out, literals.data, literals.size);
    if (length) {
        bytes_put_fixed(out, distance, 2);
        put_rest_of_length(out, length - MATCH_MIN);
    }
}

int codec_long_matches(struct view dictionary, struct view data, size_t most, struct bytes *out)
{
    bytes_rewind(out, 0);
    if (dictionary.size < KEY || dictionary.size > DISTANCE_MAX || data.size < 2 * KEY)
        return -E2BIG;
    uint16_t table[1 << TABLE_BITS] = {0};
    for (size_t at = 0; at + KEY <= dictionary.size; at += STRIDE)
        table[key_at(dictionary.data + at)] = at;

    size_t done = 0, resumed = 0, end = data.size - LAST_LITERALS;
    for (size_t at = 0; at + KEY <= end && out->size + (at - done) <= most;) {
        size_t from = resumed + (at - done);
        if (from + RESUMED_MIN > dictionary.size ||
            word_at(dictionary.data + from) != word_at(data.data + at))
            from = SIZE_MAX;
        size_t length = from == SIZE_MAX ? 0
                                         : common_length(dictionary.data + from, data.data + at,
                                                         least(dictionary.size - from, end - at));
        size_t other = table[key_at(data.data + at)];
        size_t other_length = common_length(dictionary.data + other, data.data + at,
                                            least(dictionary.size - other, end - at));
        if (other_length >= KEY && other_length > length) {
            from = other;
            length = other_length;
        }
        if (!length || dictionary.size - from + at > DISTANCE_MAX) {
            at++;
            continue;
        }
        for (; at > done && from && dictionary.data[from - 1] == data.data[at - 1]; length++)
            at--, from--;
        put_sequence(out, (struct view){data.data + done, at - done}, dictionary.size - from + at,
                     length);
        done = at += length;
        resumed = from + length;
    }
    if (out->size + (data.size - done) > most)
        return -E2BIG;
    put_sequence(out, (struct view){data.data + done, data.size - done}, 0, 0);
    return out->failed ? -ENOMEM : out->size > most ? -E2BIG : 0;
}
