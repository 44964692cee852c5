#include "core/deflate/range_coder.h"

#define HALF 32768
/* Odds learn fast at first, and in the end move by this share of their error. */
#define SLOWEST_RATE 128

struct range_coder coder_writing(struct bytes *out)
{
    return (struct range_coder){.out = out, .start = out->size, .high = UINT32_MAX};
}

static void take_byte(struct range_coder *coder)
{
    coder->code <<= 8;
    if (coder->in.size) {
        coder->code |= *coder->in.data++;
        coder->in.size--;
    }
}

struct range_coder coder_reading(struct view in)
{
    struct range_coder coder = {.in = in, .high = UINT32_MAX};
    for (size_t i = 0; i < sizeof coder.code; i++)
        take_byte(&coder);
    return coder;
}

int coder_finish(struct range_coder *coder)
{
    struct bytes *out = coder->out;
    /* The ends differ in their first byte, so one byte and the reader's zeros lie between. */
    if (coder->low)
        bytes_put_fixed(out, (coder->low >> 24) + 1, 1);
    while (out->size > coder->start && !out->data[out->size - 1])
        out->size--;
    return bytes_status(out);
}

static inline bool code_with_chance(struct range_coder *coder, uint32_t chance, bool bit)
{
    uint32_t middle = coder->low + (uint32_t)((uint64_t)(coder->high - coder->low) * chance >> 16);
    if (!coder->out)
        bit = coder->code <= middle;
    if (bit)
        coder->high = middle;
    else
        coder->low = middle + 1;
    while (coder->low >> 24 == coder->high >> 24) {
        if (coder->out)
            bytes_put_fixed(coder->out, coder->low >> 24, 1);
        else
            take_byte(coder);
        coder->low <<= 8;
        coder->high = coder->high << 8 | 0xff;
    }
    return bit;
}

bool code_bit(struct range_coder *coder, struct odds *odds, bool bit)
{
    uint32_t chance = HALF + odds->lean;
    uint32_t rate = odds->seen + 2;
    bit = code_with_chance(coder, chance, bit);
    if (bit)
        chance += (2 * HALF - chance) / rate;
    else
        chance -= chance / rate;
    odds->lean = (int16_t)((int32_t)chance - HALF);
    if (rate < SLOWEST_RATE)
        odds->seen++;
    return bit;
}

unsigned code_even(struct range_coder *coder, unsigned bits, unsigned value)
{
    unsigned result = 0;
    while (bits--)
        result = result << 1 | code_with_chance(coder, HALF, value >> bits & 1);
    return result;
}

unsigned code_symbol(struct range_coder *coder, struct odds *odds, unsigned bits, unsigned value)
{
    unsigned path = 1;
    for (unsigned left = bits; left--;)
        path = path << 1 | code_bit(coder, odds + path, value >> left & 1);
    return path - (1U << bits);
}

/* One more than the value goes as its length in unary, its second bit by the odds, and the rest
 * even. */
unsigned code_number(struct range_coder *coder, struct number_odds *odds, unsigned value)
{
    unsigned number = value + 1, bits = 0; /* after its leading 1 */
    while (bits < NUMBER_BITS - 1 && code_bit(coder, odds->longer + bits, number >> bits > 1))
        bits++;
    if (!bits)
        return 0;
    unsigned top = 2 | code_bit(coder, odds->second + bits, number >> (bits - 1) & 1);
    return (top << (bits - 1) | code_even(coder, bits - 1, number)) - 1;
}
