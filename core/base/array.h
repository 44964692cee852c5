/* Growing and searching arrays. A typed array is any struct with a pointer `items` and a size_t
 * `count`. Zeroed is empty, and free(items) ends it. */
#ifndef TRACTFS_ARRAY_H
#define TRACTFS_ARRAY_H

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/cleanup.h"

/* Frees a typed array whose first field is `items` at the end of the block. */
#define AUTO_ARRAY AUTO_FREE

/* The capacity is not stored: it doubles whenever the count reaches a power of two. */
static inline int array_append(void *items, size_t *count, const void *item, size_t size)
{
    char *block = *(char **)items;
    if ((*count & (*count - 1)) == 0) {
        block = realloc(block, (*count ? 2 * *count : 1) * size);
        if (!block)
            return -ENOMEM;
        *(char **)items = block;
    }
    memcpy(block + *count * size, item, size);
    ++*count;
    return 0;
}

/* Appends a copy of what `item` points to. Gives 0 or -ENOMEM. */
/* NOLINTBEGIN(bugprone-sizeof-expression): the items may be pointers */
#define ARRAY_ADD(array, item)                                                                     \
    ((void)sizeof((array)->items == (item)),                                                       \
     array_append(&(array)->items, &(array)->count, (item), sizeof *(array)->items))
/* NOLINTEND(bugprone-sizeof-expression) */

static inline void array_remove(void *items, size_t *count, size_t position, size_t size)
{
    char *item = (char *)items + position * size;
    --*count;
    memmove(item, item + size, (*count - position) * size);
}

/* Takes out the item that `item` points to, and keeps the order of the others. */
/* NOLINTBEGIN(bugprone-sizeof-expression): the items may be pointers */
#define ARRAY_REMOVE(array, item)                                                                  \
    array_remove((array)->items, &(array)->count, (item) - (array)->items, sizeof *(array)->items)
/* NOLINTEND(bugprone-sizeof-expression) */

/* The position of the first item that is not before the key, or `count`. The items are sorted, and
 * `order` compares the key with one of them, as for bsearch. */
static inline size_t array_lower_bound(const void *key, const void *items, size_t count,
                                       size_t size, int (*order)(const void *key, const void *item))
{
    size_t low = 0;
    size_t high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (order(key, (const char *)items + middle * size) > 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

#endif
