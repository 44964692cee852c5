/* The part of <pthread.h> that core/ uses, on Windows' own locks. Unlike those of mingw-w64's
 * library they allocate nothing, and their waits do not depend on the time of day. */
#ifndef TRACTFS_WINDOWS_PTHREAD_H
#define TRACTFS_WINDOWS_PTHREAD_H

/* An SRWLOCK, a CONDITION_VARIABLE and an INIT_ONCE are each one pointer, which starts as NULL. */
typedef struct {
    void *state;
} pthread_mutex_t, pthread_cond_t, pthread_once_t;
#define PTHREAD_MUTEX_INITIALIZER                                                                  \
    {                                                                                              \
        0                                                                                          \
    }
#define PTHREAD_COND_INITIALIZER                                                                   \
    {                                                                                              \
        0                                                                                          \
    }
#define PTHREAD_ONCE_INIT                                                                          \
    {                                                                                              \
        0                                                                                          \
    }

typedef void *pthread_t; /* a HANDLE */

/* The compiler's runtime may link mingw-w64's functions too, so these have other names. */
#define pthread_mutex_init windows_mutex_init
#define pthread_mutex_destroy windows_mutex_destroy
#define pthread_mutex_lock windows_mutex_lock
#define pthread_mutex_trylock windows_mutex_trylock
#define pthread_mutex_unlock windows_mutex_unlock
#define pthread_cond_init windows_mutex_init
#define pthread_cond_destroy windows_mutex_destroy
#define pthread_cond_wait windows_cond_wait
#define pthread_cond_signal windows_cond_signal
#define pthread_cond_broadcast windows_cond_broadcast
#define pthread_once windows_once
#define pthread_join windows_join

int pthread_mutex_init(pthread_mutex_t *mutex, const void *attributes);
int pthread_mutex_destroy(pthread_mutex_t *mutex);
int pthread_mutex_lock(pthread_mutex_t *mutex);
int pthread_mutex_trylock(pthread_mutex_t *mutex);
int pthread_mutex_unlock(pthread_mutex_t *mutex);
int pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex);
int pthread_cond_signal(pthread_cond_t *condition);
int pthread_cond_broadcast(pthread_cond_t *condition);
int pthread_once(pthread_once_t *once, void (*run)(void));
/* It gives no result. */
int pthread_join(pthread_t thread, void **result);

#endif
