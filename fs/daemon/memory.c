#include "fs/daemon/memory.h"

#include <malloc.h>
#include <string.h>

#include "core/base/bytes.h"

/* About what one large read or write has in hand at a time. */
#define WARM_BLOCKS 10
#define WARM_BLOCK MIB

/* A page is slow to touch for the first time, above all in a virtual machine. So the mount pays for
 * that, and not a game's first save. */
static void warm_heap(void)
{
    void *blocks[WARM_BLOCKS];
    for (size_t i = 0; i < WARM_BLOCKS; i++) {
        blocks[i] = malloc(WARM_BLOCK);
        /* A compiler may leave out a memset of what is then freed. */
        if (blocks[i])
            explicit_bzero(blocks[i], WARM_BLOCK);
    }
    for (size_t i = 0; i < WARM_BLOCKS; i++)
        free(blocks[i]);
}

void memory_prepare(void)
{
    /* Request buffers come and go all the time, and must not each cost a mapping and its faults. */
    mallopt(M_MMAP_THRESHOLD, 2 * MIB);
    mallopt(M_TRIM_THRESHOLD, 16 * MIB);
    /* Any further arena grows by a system call for every few pages. */
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_TOP_PAD, 4 * MIB);
    warm_heap();
}

void memory_give_back(void)
{
    malloc_trim(0);
    warm_heap();
}
