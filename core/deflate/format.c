#include "core/deflate/format.h"

#include <string.h>

const struct symbol_range length_ranges[] = {
    {3, 0},  {4, 0},  {5, 0},  {6, 0},   {7, 0},   {8, 0},   {9, 0},   {10, 0},  {11, 1}, {13, 1},
    {15, 1}, {17, 1}, {19, 2}, {23, 2},  {27, 2},  {31, 2},  {35, 3},  {43, 3},  {51, 3}, {59, 3},
    {67, 4}, {83, 4}, {99, 4}, {115, 4}, {131, 5}, {163, 5}, {195, 5}, {227, 5}, {258, 0}};

const struct symbol_range distance_ranges[] = {
    {1, 0},     {2, 0},     {3, 0},     {4, 0},      {5, 1},      {7, 1},
    {9, 2},     {13, 2},    {17, 3},    {25, 3},     {33, 4},     {49, 4},
    {65, 5},    {97, 5},    {129, 6},   {193, 6},    {257, 7},    {385, 7},
    {513, 8},   {769, 8},   {1025, 9},  {1537, 9},   {2049, 10},  {3073, 10},
    {4097, 11}, {6145, 11}, {8193, 12}, {12289, 12}, {16385, 13}, {24577, 13}};

const struct symbol_range run_ranges[] = {{3, 2}, {3, 3}, {11, 7}};

const uint8_t run_order[] = {16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15};

void parse_free(struct parse *parse)
{
    ARRAY_FREE(&parse->blocks);
    ARRAY_FREE(&parse->tokens);
}

void fixed_code_lengths(uint8_t literals[FIXED_LITERAL_SYMBOLS],
                        uint8_t distances[DISTANCE_SYMBOLS])
{
    memset(literals, 8, FIXED_LITERAL_SYMBOLS);
    memset(literals + 144, 9, 256 - 144);
    memset(literals + 256, 7, 280 - 256);
    memset(distances, 5, DISTANCE_SYMBOLS);
}

static uint16_t reverse_bits(unsigned code, unsigned length)
{
    code = (code & 0x5555) << 1 | (code >> 1 & 0x5555);
    code = (code & 0x3333) << 2 | (code >> 2 & 0x3333);
    code = (code & 0x0f0f) << 4 | (code >> 4 & 0x0f0f);
    code = (code & 0x00ff) << 8 | code >> 8;
    return code >> (16 - length);
}

void assign_codes(const uint8_t *lengths, size_t count, uint16_t *codes)
{
    unsigned counts[CODE_BITS_MAX + 1] = {0};
    for (size_t i = 0; i < count; i++)
        counts[lengths[i]]++;
    unsigned next[CODE_BITS_MAX + 1] = {0};
    for (unsigned length = 2; length <= CODE_BITS_MAX; length++)
        next[length] = (next[length - 1] + counts[length - 1]) << 1;
    for (size_t i = 0; i < count; i++)
        codes[i] = lengths[i] ? reverse_bits(next[lengths[i]]++, lengths[i]) : 0;
}
