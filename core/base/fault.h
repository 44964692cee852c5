/* The one error convention: a function returns 0 or a negative errno, and one that takes a fault
 * also leaves a sentence there for a person. Any fault argument may be NULL. */
#ifndef TRACTFS_FAULT_H
#define TRACTFS_FAULT_H

#include <errno.h>
#include <stdbool.h>

/* Stored bytes are not what was written, as against EIO: the device failed. The kernel's own
 * filesystems use this number for the same thing. A program on a mount sees EIO for both. */
#define ECORRUPT EUCLEAN

/* Whether stored bytes cannot be had, for either of those reasons. */
static inline bool is_damage(int error)
{
    return error == -ECORRUPT || error == -EIO;
}

/* For work that passes over damage: 0 for that, and any other result as it is. */
static inline int unless_damage(int result)
{
    return is_damage(result) ? 0 : result;
}

struct fault {
    char text[1024];
};

void fault_describe(struct fault *fault, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Describes the fault and yields `error`, a negative errno: return fail(fault, -ENOENT, ...). */
#define fail(fault, error, ...) (fault_describe((fault), __VA_ARGS__), (error))

/* What a negative errno means, in a tractfs store. */
const char *fault_reason(int error);

#endif
