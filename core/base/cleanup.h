/* The one cleanup style: a variable that owns something says so, and leaving its scope frees it. */
#ifndef TRACTFS_CLEANUP_H
#define TRACTFS_CLEANUP_H

#include <pthread.h>
#include <stdlib.h>

#include "core/os/os.h"

#define AUTO(function) __attribute__((cleanup(function)))
#define AUTO_FREE AUTO(cleanup_free)
#define AUTO_CLOSE AUTO(cleanup_close)

/* Holds the mutex until the end of the enclosing block. */
#define LOCKED(mutex) LOCKED_AS(CLEANUP_NAME(locked_, __LINE__), mutex)
/* NOLINTBEGIN(bugprone-macro-parentheses): it is a declaration */
#define LOCKED_AS(name, mutex)                                                                     \
    __attribute__((cleanup(cleanup_unlock), unused)) pthread_mutex_t *name = cleanup_lock(mutex)
/* NOLINTEND(bugprone-macro-parentheses) */
#define CLEANUP_NAME(prefix, line) CLEANUP_JOIN(prefix, line)
#define CLEANUP_JOIN(prefix, line) prefix##line

/* Returns from the calling function if the call failed. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        int try_error = (call);                                                                    \
        if (try_error < 0)                                                                         \
            return try_error;                                                                      \
    } while (0)

/* Passes a pointer's ownership on, leaving NULL behind. */
#define TAKE(pointer) cleanup_take(&(pointer))

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

static inline void cleanup_free(void *pointer)
{
    free(*(void **)pointer);
}

static inline void cleanup_close(const int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
}

static inline pthread_mutex_t *cleanup_lock(pthread_mutex_t *mutex)
{
    pthread_mutex_lock(mutex);
    return mutex;
}

static inline void cleanup_unlock(pthread_mutex_t **mutex)
{
    pthread_mutex_unlock(*mutex);
}

static inline void *cleanup_take(void *pointer)
{
    void *taken = *(void **)pointer;
    *(void **)pointer = NULL;
    return taken;
}

/* As TAKE, for a descriptor: it leaves -1 behind. */
static inline int take_descriptor(int *descriptor)
{
    int taken = *descriptor;
    *descriptor = -1;
    return taken;
}

#endif
