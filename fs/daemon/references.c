#include "fs/daemon/references.h"

#include "core/base/bytes.h"
#include "core/base/cleanup.h"
#include "core/base/locks.h"

/* Multiplying by this spreads addresses over the high bits. */
#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

struct reference {
    struct reference *next;
    void *object;
    uint64_t count;
};

/* The link that leads to the object, or else the one that ends its bucket. */
static struct reference **find(struct references *references, const void *object)
{
    struct reference **link =
        references->buckets + ((uintptr_t)object * GOLDEN_RATIO >> (64 - REFERENCE_BUCKET_BITS));
    while (*link && (*link)->object != object)
        link = &(*link)->next;
    return link;
}

static void remove_at(struct reference **link)
{
    struct reference *removed = *link;
    *link = removed->next;
    free(removed);
}

void references_add(struct references *references, void *object)
{
    LOCKED(&references->lock);
    struct reference **link = find(references, object);
    if (!*link)
        *link = calloc(1, sizeof **link);
    if (!*link)
        return;
    (*link)->object = object;
    (*link)->count++;
}

void references_drop(struct references *references, void *object, uint64_t count)
{
    LOCKED(&references->lock);
    struct reference **link = find(references, object);
    if (*link && (*link)->count > count)
        (*link)->count -= count;
    else if (*link)
        remove_at(link);
}

void references_drain(struct references *references,
                      void (*release)(void *context, void *object, uint64_t count), void *context)
{
    for (size_t i = 0; i < COUNT_OF(references->buckets); i++)
        for (struct reference **link = references->buckets + i; *link; remove_at(link))
            release(context, (*link)->object, (*link)->count);
}
