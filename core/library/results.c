#include "core/library/results.h"

#include <string.h>

#include "core/live/parts.h"

/* No version's struct comes near this, so a larger size was never set. */
#define STRUCT_SIZE_MAX 4096

static _Thread_local struct fault thread_fault;

struct fault *library_fault(void)
{
    return &thread_fault;
}

const char *tractfs_message(void)
{
    return thread_fault.text;
}

const char *tractfs_version(void)
{
    return TRACTFS_VERSION;
}

void tractfs_free(void *memory)
{
    free(memory);
}

/* A player may read these, and has no commands to run. */
static const char *reason_of(int error)
{
    switch (-error) {
    case ENOSPC:
        return "the disk is full";
    case ECORRUPT:
        return "the store is damaged there";
    case EIO:
        return "the disk is failing";
    default:
        return fault_reason(error);
    }
}

int describe(struct store *store, int error, const char *action, const char *name)
{
    if (error >= 0)
        return 0;
    struct fault why;
    bool may_be_stopped = store && (error == -EIO || error == -EROFS);
    if (may_be_stopped && health_is_stopped(store_health(store), &why))
        return refuse(-EIO, "cannot %s '%.400s': %s", action, name, why.text);
    return refuse(error, "cannot %s '%.400s': %s", action, name, reason_of(error));
}

int finish(int error)
{
    if (error >= 0)
        return TRACTFS_OK;
    switch (-error) {
    case ENOENT:
        return TRACTFS_NOT_FOUND;
    case EEXIST:
        return TRACTFS_EXISTS;
    case EINVAL:
    case E2BIG:
    case EFBIG:
    case EISDIR:
    case ENOTDIR:
    case ENOTEMPTY:
    case ENAMETOOLONG:
    case EMEDIUMTYPE:
        return TRACTFS_INVALID;
    case ENOSPC:
    case EDQUOT:
        return TRACTFS_FULL;
    case EBUSY:
    case EUSERS:
        return TRACTFS_BUSY;
    case ECORRUPT:
        return TRACTFS_DAMAGED;
    case ENOMEM:
        return TRACTFS_NO_MEMORY;
    case EROFS:
        return TRACTFS_READ_ONLY;
    case EPROTONOSUPPORT:
        return TRACTFS_TOO_NEW;
    case ESTALE:
        return TRACTFS_STALE;
    case EPENDING:
        return TRACTFS_PENDING;
    case EOVERQUOTA:
        return TRACTFS_OVER_QUOTA;
    default:
        return TRACTFS_IO;
    }
}

int take_struct(void *own, size_t size, const void *given, const char *type)
{
    memset(own, 0, size);
    if (!given)
        return 0;
    size_t given_size = *(const size_t *)given;
    if (given_size < sizeof given_size || given_size > STRUCT_SIZE_MAX)
        return refuse(-EINVAL, "set the struct_size of the %s to its sizeof", type);
    if (given_size > size &&
        !view_is_zeros((struct view){(const uint8_t *)given + size, given_size - size}))
        return refuse(-EINVAL, "the %s sets a field that is newer than this libtractfs, %s", type,
                      TRACTFS_VERSION);
    memcpy(own, given, least(size, given_size));
    return 0;
}
