/* From the store's errors to the library's codes and messages.
 *
 * Inside the library, as in all of core/, a function gives a negative errno and describes a fault.
 * That fault is always the calling thread's own, and a public function ends with `finish`. */
#ifndef TRACTFS_RESULTS_H
#define TRACTFS_RESULTS_H

#include "core/store.h"
#include "core/tractfs.h"

/* The errors that stand for codes which the store has no use for. */
#define EPENDING EINPROGRESS
#define EOVERQUOTA EMSGSIZE

/* The calling thread's. */
struct fault *library_fault(void);

#define refuse(error, ...) fail(library_fault(), (error), __VA_ARGS__)
/* Returns from the calling function if the argument is NULL. */
#define REQUIRE(argument) TRY((argument) ? 0 : refuse(-EINVAL, "'" #argument "' is NULL"))

/* Says that the action failed on the named thing, and why. Passes 0 through, and the store may be
 * NULL. */
int describe(struct store *store, int error, const char *action, const char *name);

/* Gives the code for a result that has been described. */
int finish(int error);

/* Fills `own`, which has that size, from a caller's struct of any version, or with zeros for NULL.
 */
int take_struct(void *own, size_t size, const void *given, const char *type);
#define TAKE_STRUCT(type, own, given) take_struct((type *){own}, sizeof(type), (given), #type)

#endif
