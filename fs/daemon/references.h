/* Counting the nodes or the handles that one mount's kernel holds. The kernel gives none of them
 * back at an unmount, and the store may go on serving another mount. Safe from any thread. */
#ifndef TRACTFS_REFERENCES_H
#define TRACTFS_REFERENCES_H

#include <pthread.h>
#include <stdint.h>

#define REFERENCE_BUCKET_BITS 14

/* Zeroed is empty. */
struct references {
    pthread_mutex_t lock; /* a leaf */
    struct reference *buckets[1 << REFERENCE_BUCKET_BITS];
};

/* Without memory it goes uncounted, and so stays until the store is closed. */
void references_add(struct references *references, void *object);
void references_drop(struct references *references, void *object, uint64_t count);
/* Takes each object out, with its count. For when no other thread is left to use them. */
void references_drain(struct references *references,
                      void (*release)(void *context, void *object, uint64_t count), void *context);

#endif
