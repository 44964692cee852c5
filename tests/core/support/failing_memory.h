/* Makes one chosen allocation fail. Only a test program's main file includes this, and rules.mk
 * must wrap the allocators for that program. */
#ifndef TRACTFS_FAILING_MEMORY_H
#define TRACTFS_FAILING_MEMORY_H

#include "tests/core/support/sim_disk.h"

/* The count so far, and the number of the one that fails; while that is 0, none is counted. */
static _Atomic uint64_t allocations, fail_allocation_at;

static bool allocation_fails(void)
{
    return fail_allocation_at && !sim_disk_is_allocating && ++allocations == fail_allocation_at;
}

#define WRAP(type, name, parameters, arguments)                                                    \
    type __real_##name parameters, __wrap_##name parameters;                                       \
    type __wrap_##name parameters                                                                  \
    {                                                                                              \
        return allocation_fails() ? NULL : __real_##name arguments;                                \
    }

typedef void *memory;
typedef char *string;
WRAP(memory, malloc, (size_t size), (size))
WRAP(memory, calloc, (size_t count, size_t size), (count, size))
WRAP(memory, realloc, (void *old, size_t size), (old, size))
WRAP(string, strdup, (const char *text), (text))
WRAP(string, strndup, (const char *text, size_t size), (text, size))

#endif
