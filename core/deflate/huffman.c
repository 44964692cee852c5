#include "core/deflate/huffman.h"

#include <string.h>

#define NODES_MAX (2 * LITERAL_SYMBOLS)
/* A node's rank is its weight, then its height, which has this many bits. */
#define HEIGHT_BITS 8

/* Nodes are numbered: the symbols, then the inner ones as they are made. */
struct huffman_tree {
    size_t symbols;
    uint32_t ranks[NODES_MAX];
    uint16_t parents[NODES_MAX];
    uint16_t heap[LITERAL_SYMBOLS + 1]; /* from 1 */
    size_t heap_size;
    uint16_t merged[NODES_MAX]; /* in the order in which they left the heap; the root is last */
    size_t merged_count;
};

static void sift_down(struct huffman_tree *tree, size_t at)
{
    uint16_t *heap = tree->heap;
    uint16_t node = heap[at];
    for (size_t child = 2 * at; child <= tree->heap_size; child = 2 * at) {
        if (child < tree->heap_size && tree->ranks[heap[child + 1]] <= tree->ranks[heap[child]])
            child++;
        if (tree->ranks[node] <= tree->ranks[heap[child]])
            break;
        heap[at] = heap[child];
        at = child;
    }
    heap[at] = node;
}

static void add_leaf(struct huffman_tree *tree, size_t symbol, uint32_t weight)
{
    tree->ranks[symbol] = weight << HEIGHT_BITS;
    tree->heap[++tree->heap_size] = symbol;
}

/* Returns one more than the highest symbol that gets a code. */
static size_t add_leaves(struct huffman_tree *tree, const uint32_t *weights)
{
    size_t end = 0;
    for (size_t symbol = 0; symbol < tree->symbols; symbol++) {
        if (weights[symbol]) {
            add_leaf(tree, symbol, weights[symbol]);
            end = symbol + 1;
        }
    }
    /* A complete code has two symbols at least. */
    while (tree->heap_size < 2) {
        size_t symbol = 0;
        if (end < 3) {
            symbol = end;
            end++;
        }
        add_leaf(tree, symbol, 1);
    }
    return end;
}

static void merge_all(struct huffman_tree *tree)
{
    for (size_t at = tree->heap_size / 2; at; at--)
        sift_down(tree, at);
    for (size_t node = tree->symbols; tree->heap_size > 1; node++) {
        uint16_t first = tree->heap[1];
        tree->heap[1] = tree->heap[tree->heap_size--];
        sift_down(tree, 1);
        uint16_t second = tree->heap[1];
        uint32_t weight =
            (tree->ranks[first] >> HEIGHT_BITS) + (tree->ranks[second] >> HEIGHT_BITS);
        uint32_t height = greatest((uint8_t)tree->ranks[first], (uint8_t)tree->ranks[second]) + 1;
        tree->ranks[node] = weight << HEIGHT_BITS | height;
        tree->parents[first] = node;
        tree->parents[second] = node;
        tree->merged[tree->merged_count++] = first;
        tree->merged[tree->merged_count++] = second;
        tree->heap[1] = node;
        sift_down(tree, 1);
    }
    tree->merged[tree->merged_count++] = tree->heap[1];
}

/* Makes room for the leaves that were too deep, then deals the lengths out again, the longest to
 * the rarest. */
static void shorten(const struct huffman_tree *tree, unsigned *counts, unsigned too_deep,
                    unsigned limit, uint8_t *lengths)
{
    for (unsigned moves = (too_deep + 1) / 2; moves; moves--) {
        unsigned length = limit - 1;
        while (!counts[length])
            length--;
        counts[length]--;
        counts[length + 1] += 2;
        counts[limit]--;
    }
    unsigned length = limit;
    for (size_t i = 0; i < tree->merged_count; i++) {
        if (tree->merged[i] >= tree->symbols)
            continue;
        while (!counts[length])
            length--;
        counts[length]--;
        lengths[tree->merged[i]] = length;
    }
}

/* Returns one more than the highest symbol that has a length. */
static size_t choose_lengths(const uint32_t *weights, size_t symbols, unsigned limit,
                             uint8_t *lengths)
{
    struct huffman_tree tree = {.symbols = symbols};
    size_t end = add_leaves(&tree, weights);
    merge_all(&tree);
    uint8_t depths[NODES_MAX] = {0};
    unsigned counts[CODE_BITS_MAX + 1] = {0}, too_deep = 0;
    for (size_t i = tree.merged_count - 1; i--;) {
        size_t node = tree.merged[i];
        unsigned depth = depths[tree.parents[node]] + 1;
        if (depth > limit)
            too_deep++;
        depths[node] = least(depth, limit);
        if (node < symbols)
            counts[depths[node]]++;
    }
    memcpy(lengths, depths, symbols);
    if (too_deep)
        shorten(&tree, counts, too_deep, limit, lengths);
    return end;
}

void predict_lengths(struct block_header *header, const struct token *tokens, size_t count,
                     const uint8_t *plain)
{
    uint32_t literals[LITERAL_SYMBOLS] = {[END_OF_BLOCK] = 1}, distances[DISTANCE_SYMBOLS] = {0};
    for (size_t i = 0; i < count; i++) {
        if (tokens[i].distance) {
            literals[FIRST_LENGTH_SYMBOL + length_symbol(tokens[i].length)]++;
            distances[distance_symbol(tokens[i].distance)]++;
        } else {
            literals[*plain]++;
        }
        plain += tokens[i].length;
    }
    memset(header->lengths, 0, sizeof header->lengths);
    header->literal_count =
        choose_lengths(literals, LITERAL_SYMBOLS, CODE_BITS_MAX, header->lengths);
    header->distance_count = choose_lengths(distances, DISTANCE_SYMBOLS, CODE_BITS_MAX,
                                            header->lengths + header->literal_count);
}

static void add_run(struct block_header *header, unsigned symbol, size_t count)
{
    header->runs[header->run_count++] = (struct code_run){symbol, count};
}

static void add_equal_lengths(struct block_header *header, unsigned length, size_t count)
{
    if (length) {
        add_run(header, length, 1);
        count--;
    }
    while (count >= 3) {
        size_t taken = least(count, length ? 6 : 138);
        if (length)
            add_run(header, RUN_REPEAT, taken);
        else
            add_run(header, taken <= 10 ? RUN_FEW_ZEROS : RUN_MANY_ZEROS, taken);
        count -= taken;
    }
    for (; count; count--)
        add_run(header, length, 1);
}

static void add_runs(struct block_header *header, const uint8_t *lengths, size_t count)
{
    for (size_t first = 0, end = 1; first < count; first = end++) {
        while (end < count && lengths[end] == lengths[first])
            end++;
        add_equal_lengths(header, lengths[first], end - first);
    }
}

void predict_runs(struct block_header *header)
{
    header->run_count = 0;
    add_runs(header, header->lengths, header->literal_count);
    add_runs(header, header->lengths + header->literal_count, header->distance_count);
}

void predict_run_lengths(struct block_header *header)
{
    uint32_t weights[RUN_SYMBOLS] = {0};
    for (size_t i = 0; i < header->run_count; i++)
        weights[header->runs[i].symbol]++;
    choose_lengths(weights, RUN_SYMBOLS, RUN_BITS_MAX, header->run_lengths);
    header->run_length_count = RUN_SYMBOLS;
    while (header->run_length_count > 4 &&
           !header->run_lengths[run_order[header->run_length_count - 1]])
        header->run_length_count--;
}
