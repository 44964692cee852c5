#include "core/base/array.h"

/* The least that an array of this many items has room for. */
static size_t capacity_for(size_t count)
{
    size_t capacity = 1;
    while (capacity < count)
        capacity *= 2;
    return capacity;
}

int array_append_all(void *items, size_t *count, const void *added, size_t more, size_t size)
{
    if (!more)
        return 0;
    if (more > SIZE_MAX / 4 / size)
        return -ENOMEM;
    char *block = *(char **)items;
    if (!*count || *count + more > capacity_for(*count)) {
        block = realloc(block, capacity_for(*count + more) * size);
        if (!block)
            return -ENOMEM;
        *(char **)items = block;
    }
    if (added)
        memcpy(block + *count * size, added, more * size);
    *count += more;
    return 0;
}
