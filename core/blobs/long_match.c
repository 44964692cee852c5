/* An LZ4 block made only of long matches into a dictionary.
 *
 * The library's encoder goes by five bytes, so in repetitive data it settles for a near, short
 * match and may never find that a chunk is its base with one edit. This one goes by 24. */
#include <string.h>

#include "core/blobs/codec.h"

#define KEY 24
/* Every match of KEY + STRIDE bytes is found. */
#define STRIDE 16
#define TABLE_BITS 12
#define RESUMED_MIN 8 /* a match at the same distance as the last */
/* Such a match of this length is taken without looking for another. */
#define RESUMED_SURE 64
/* In a hurry it looks in at most this many places, and one more for every few bytes that it has
 * passed. Data that needs more is no plain edit of the dictionary. */
#define HURRIED_PROBES 384
#define HURRIED_BYTES_PER_PROBE 12
/* The block format's rules: */
#define MATCH_MIN 4
#define DISTANCE_MAX 65535
#define LAST_LITERALS 5
#define LENGTH_IN_TOKEN 15

struct matcher {
    struct view dictionary, data;
    size_t end;     /* of the data that a match may cover */
    size_t done;    /* where the last match ended in the data, */
    size_t resumed; /* and in the dictionary */
    uint16_t table[1 << TABLE_BITS];
};

struct match {
    size_t from; /* in the dictionary */
    size_t length;
};

static uint64_t word_at(const uint8_t *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static size_t key_at(const uint8_t *bytes)
{
    uint64_t mixed = word_at(bytes) + 3 * word_at(bytes + 8) + 5 * word_at(bytes + 16);
    return mixed * UINT64_C(0x9e3779b97f4a7c15) >> (64 - TABLE_BITS);
}

static void index_dictionary(struct matcher *matcher)
{
    struct view dictionary = matcher->dictionary;
    memset(matcher->table, 0, sizeof matcher->table);
    for (size_t at = 0; at + KEY <= dictionary.size; at += STRIDE)
        matcher->table[key_at(dictionary.data + at)] = at;
}

static size_t common_length(const uint8_t *a, const uint8_t *b, size_t most)
{
    size_t length = 0;
    for (; length + 8 <= most; length += 8) {
        uint64_t difference = le64toh(word_at(a + length) ^ word_at(b + length));
        if (difference)
            return length + __builtin_ctzll(difference) / 8;
    }
    while (length < most && a[length] == b[length])
        length++;
    return length;
}

/* The length is 0 unless at least `shortest` bytes match, which is 8 or more. */
static inline struct match match_at(const struct matcher *matcher, size_t from, size_t at,
                                    size_t shortest)
{
    struct view dictionary = matcher->dictionary;
    if (from + shortest > dictionary.size ||
        word_at(dictionary.data + from) != word_at(matcher->data.data + at) ||
        dictionary.size - from + at > DISTANCE_MAX)
        return (struct match){0};
    size_t most = least(dictionary.size - from, matcher->end - at);
    size_t length = common_length(dictionary.data + from, matcher->data.data + at, most);
    return (struct match){from, length >= shortest ? length : 0};
}

static void put_rest_of_length(struct bytes *out, size_t length)
{
    if (length < LENGTH_IN_TOKEN)
        return;
    size_t rest = length - LENGTH_IN_TOKEN;
    uint8_t *room = bytes_extend(out, rest / 255 + 1);
    if (room) {
        memset(room, 255, rest / 255);
        room[rest / 255] = rest % 255;
    }
}

/* A length of 0 ends the block. */
static void put_sequence(struct bytes *out, struct view literals, size_t distance, size_t length)
{
    size_t match_token = length ? least(length - MATCH_MIN, LENGTH_IN_TOKEN) : 0;
    bytes_put_fixed(out, least(literals.size, LENGTH_IN_TOKEN) << 4 | match_token, 1);
    put_rest_of_length(out, literals.size);
    bytes_put(out, literals.data, literals.size);
    if (length) {
        bytes_put_fixed(out, distance, 2);
        put_rest_of_length(out, length - MATCH_MIN);
    }
}

/* Lengthens the match backwards, and puts it with the literals before it. */
static void put_match(struct matcher *matcher, struct match match, size_t at, struct bytes *out)
{
    const uint8_t *data = matcher->data.data;
    while (at > matcher->done && match.from > 0 &&
           matcher->dictionary.data[match.from - 1] == data[at - 1]) {
        at--;
        match.from--;
        match.length++;
    }
    struct view literals = {data + matcher->done, at - matcher->done};
    put_sequence(out, literals, matcher->dictionary.size - match.from + at, match.length);
    matcher->done = at + match.length;
    matcher->resumed = match.from + match.length;
}

static struct match find_match(const struct matcher *matcher, size_t at)
{
    struct match resumed =
        match_at(matcher, matcher->resumed + (at - matcher->done), at, RESUMED_MIN);
    if (resumed.length >= RESUMED_SURE)
        return resumed;
    struct match other =
        match_at(matcher, matcher->table[key_at(matcher->data.data + at)], at, KEY);
    return other.length > resumed.length ? other : resumed;
}

/* A match is lengthened backwards, and an odd step meets every place in a stride. So a longer step
 * loses only the shortest matches. */
static size_t step_after(size_t unmatched, bool hurried)
{
    if (hurried)
        return unmatched < 2 * STRIDE ? 3 : 5;
    return unmatched < 4 * STRIDE ? 1 : 3;
}

int codec_long_matches(struct view dictionary, struct view data, size_t most, bool hurried,
                       struct bytes *out)
{
    bytes_rewind(out, 0);
    if (dictionary.size < KEY || dictionary.size > DISTANCE_MAX || data.size < 2 * KEY)
        return -E2BIG;
    struct matcher matcher;
    matcher.dictionary = dictionary;
    matcher.data = data;
    matcher.end = data.size - LAST_LITERALS;
    matcher.done = 0;
    matcher.resumed = 0;
    index_dictionary(&matcher);

    size_t probes = 0;
    for (size_t at = 0; at + KEY <= matcher.end && out->size + (at - matcher.done) <= most;) {
        probes++;
        if (hurried && probes > HURRIED_PROBES + at / HURRIED_BYTES_PER_PROBE)
            return -E2BIG;
        struct match match = find_match(&matcher, at);
        if (match.length) {
            put_match(&matcher, match, at, out);
            at = matcher.done;
        } else {
            at += step_after(at - matcher.done, hurried);
        }
    }
    struct view rest = {data.data + matcher.done, data.size - matcher.done};
    if (out->size + rest.size > most)
        return -E2BIG;
    put_sequence(out, rest, 0, 0);
    TRY(bytes_status(out));
    return out->size > most ? -E2BIG : 0;
}
