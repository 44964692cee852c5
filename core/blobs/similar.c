#include "core/blobs/similar.h"

#include <string.h>

/* A feature's low 20 bits choose a cell, which holds its other 4 bits above a slot's number. */
#define CELL_BITS 20
#define CELL_MASK ((UINT32_C(1) << CELL_BITS) - 1)
#define SLOT_BITS 28
#define SLOT_MASK ((UINT32_C(1) << SLOT_BITS) - 1)
#define WINDOW 32
/* Content decides where chunks end, so similar chunks have similar ends, and those are enough. */
#define END (2 * KIB)

static void keep_if_new(uint64_t smallest[SKETCH_FEATURES], uint64_t hash)
{
    for (size_t i = 0; i < SKETCH_FEATURES; i++)
        if (smallest[i] == hash)
            return;
    size_t at = SKETCH_FEATURES - 1;
    for (; at && smallest[at - 1] > hash; at--)
        smallest[at] = smallest[at - 1];
    smallest[at] = hash;
}

static void scan(const uint8_t *data, size_t size, uint64_t smallest[SKETCH_FEATURES])
{
    const uint64_t *gears = hash_gears();
    uint64_t hash = 0;
    uint64_t largest_kept = smallest[SKETCH_FEATURES - 1];
    size_t at = 0;
    for (; at < WINDOW && at < size; at++)
        hash = (hash << 2) + gears[data[at]];
    for (; at < size; at++) {
        hash = (hash << 2) + gears[data[at]];
        if (__builtin_expect(hash < largest_kept, 0)) {
            keep_if_new(smallest, hash);
            largest_kept = smallest[SKETCH_FEATURES - 1];
        }
    }
}

struct sketch sketch_of(struct view data)
{
    uint64_t smallest[SKETCH_FEATURES];
    for (size_t i = 0; i < SKETCH_FEATURES; i++)
        smallest[i] = UINT64_MAX;
    size_t head = least(data.size, END);
    size_t tail = least(data.size - head, END);
    scan(data.data, head, smallest);
    scan(data.data + data.size - tail, tail, smallest);
    struct sketch sketch = {0};
    for (size_t i = 0; i < SKETCH_FEATURES && smallest[i] != UINT64_MAX; i++)
        sketch.features[i] = smallest[i] * UINT64_C(0x9e3779b97f4a7c15) >> 40;
    return sketch;
}

int similar_init_within(struct similar *similar, size_t memory)
{
    similar->mask = CELL_MASK;
    while (similar->mask * sizeof *similar->cells > memory / 16)
        similar->mask >>= 1;
    similar->cells = calloc(similar->mask + 1, sizeof *similar->cells);
    return similar->cells ? 0 : -ENOMEM;
}

int similar_init(struct similar *similar)
{
    return similar_init_within(similar, SIZE_MAX);
}

int similar_init_for(struct similar *similar, size_t blobs)
{
    /* Far more cells than features, since a cell keeps only four bits to tell them apart. */
    return similar_init_within(similar, (blobs + 1) * 16 * KIB);
}

int similar_init_copy(struct similar *similar, const struct similar *original)
{
    size_t size = (original->mask + 1) * sizeof *original->cells;
    *similar = (struct similar){.cells = malloc(size), .mask = original->mask};
    if (!similar->cells)
        return -ENOMEM;
    memcpy(similar->cells, original->cells, size);
    return 0;
}

void similar_warm(struct similar *similar)
{
    volatile uint32_t *cells = similar->cells;
    for (size_t i = 0; i <= similar->mask; i += 4 * KIB / sizeof *cells)
        cells[i] += 0;
}

void similar_destroy(struct similar *similar)
{
    free(similar->cells);
}

void similar_add(struct similar *similar, const struct sketch *sketch, uint32_t slot)
{
    for (size_t i = 0; i < SKETCH_FEATURES && slot <= SLOT_MASK; i++) {
        uint32_t feature = sketch->features[i];
        if (feature)
            similar->cells[feature & similar->mask] = feature >> CELL_BITS << SLOT_BITS | slot;
    }
}

size_t similar_find(const struct similar *similar, const struct sketch *sketch,
                    struct resemblance found[SKETCH_FEATURES])
{
    size_t count = 0;
    for (size_t i = 0; i < SKETCH_FEATURES; i++) {
        uint32_t feature = sketch->features[i];
        uint32_t cell = similar->cells[feature & similar->mask];
        if (!feature || !cell || cell >> SLOT_BITS != feature >> CELL_BITS)
            continue;
        /* Counts the vote, and keeps the list in order. */
        struct resemblance match = {cell & SLOT_MASK, 1};
        size_t at = 0;
        while (at < count && found[at].slot != match.slot)
            at++;
        if (at < count)
            match.votes += found[at].votes;
        else
            count++;
        for (; at && found[at - 1].votes < match.votes; at--)
            found[at] = found[at - 1];
        found[at] = match;
    }
    return count;
}
