/* Growing and searching arrays. A typed array is any struct with a pointer `items` and a size_t
 * `count`. Zeroed is empty, and free(items) ends it. */
#ifndef TRACTFS_ARRAY_H
#define TRACTFS_ARRAY_H

#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/cleanup.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): it is a declaration */
#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count;                                                                              \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* Leaves it zeroed. */
#define ARRAY_FREE(array) (free((array)->items), (void)memset((array), 0, sizeof *(array)))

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

/* With no `added`, the new items are left for the caller to fill. */
int array_append_all(void *items, size_t *count, const void *added, size_t more, size_t size);

/* NOLINTBEGIN(bugprone-sizeof-expression): the items may be pointers */

/* These give 0 or -ENOMEM. They append copies of what `item` or `first` points to. */
#define ARRAY_ADD(array, item)                                                                     \
    ((void)sizeof((array)->items == (item)),                                                       \
     array_append(&(array)->items, &(array)->count, (item), sizeof *(array)->items))
#define ARRAY_ADD_ALL(array, first, more)                                                          \
    ((void)sizeof((array)->items == (first)),                                                      \
     array_append_all(&(array)->items, &(array)->count, (first), (more), sizeof *(array)->items))
/* Appends items that the caller fills. */
#define ARRAY_EXTEND(array, more)                                                                  \
    array_append_all(&(array)->items, &(array)->count, NULL, (more), sizeof *(array)->items)

/* An array that also has a bool `failed` can be checked once at the end, as struct bytes is. */
#define ARRAY_PUT(array, item) ((array)->failed |= ARRAY_ADD(array, item) < 0)
#define ARRAY_STATUS(array) ((array)->failed ? -ENOMEM : 0)
#define ARRAY_CLEAR(array) ((array)->count = 0, (array)->failed = false)

#define ARRAY_SORT(array, order)                                                                   \
    array_sort((array)->items, (array)->count, sizeof *(array)->items, (order))

/* NOLINTEND(bugprone-sizeof-expression) */

/* qsort takes no null pointer, even for no items. */
static inline void array_sort(void *items, size_t count, size_t size,
                              int (*order)(const void *, const void *))
{
    if (count > 1)
        qsort(items, count, size, order);
}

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
