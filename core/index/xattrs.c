#include "core/index/xattrs.h"

#include <string.h>

int xattrs_open(struct xattrs *xattrs, struct blobs *blobs, const struct entry *entry)
{
    *xattrs = (struct xattrs){0};
    if (!entry_has_xattrs(entry))
        return 0;
    TRY(blobs_get(blobs, entry->xattrs, &xattrs->blob));
    xattrs->rest = reader_of(xattrs->blob.data);
    struct view previous = {0}, name, value;
    for (; xattrs_next(xattrs, &name, &value); previous = name)
        reader_require(&xattrs->rest,
                       view_compare(previous, name) < 0 && !memchr(name.data, 0, name.size));
    TRY(reader_finish(&xattrs->rest));
    xattrs->rest = reader_of(xattrs->blob.data);
    return 0;
}

void xattrs_close(struct xattrs *xattrs)
{
    blob_release(&xattrs->blob);
}

bool xattrs_next(struct xattrs *xattrs, struct view *name, struct view *value)
{
    if (!xattrs->rest.rest.size)
        return false;
    *name = reader_view(&xattrs->rest, XATTR_NAME_MAX);
    *value = reader_view(&xattrs->rest, XATTR_SIZE_MAX);
    return !xattrs->rest.failed;
}

static void put_pair(struct bytes *bytes, struct view name, const struct view *value)
{
    if (value) {
        bytes_put_view(bytes, name);
        bytes_put_view(bytes, *value);
    }
}

int xattrs_change(struct blobs *blobs, const struct entry *entry, struct view name,
                  const struct view *value, int flags, struct ref *changed)
{
    if (!name.size || name.size > XATTR_NAME_MAX)
        return -ERANGE;
    AUTO(xattrs_close) struct xattrs old = {0};
    AUTO_BYTES struct bytes bytes = {0};
    TRY(xattrs_open(&old, blobs, entry));
    bool existed = false, placed = false;
    for (struct view other, other_value; xattrs_next(&old, &other, &other_value);) {
        int order = view_compare(other, name);
        if (order >= 0 && !placed)
            put_pair(&bytes, name, value);
        if (order >= 0)
            placed = true;
        if (order == 0)
            existed = true;
        else
            put_pair(&bytes, other, &other_value);
    }
    if (!placed)
        put_pair(&bytes, name, value);
    TRY(bytes_status(&bytes));
    if (existed && flags & XATTR_CREATE)
        return -EEXIST;
    if (!existed && (!value || flags & XATTR_REPLACE))
        return -ENODATA;
    if (bytes.size > BLOB_MAX || (value && value->size > XATTR_SIZE_MAX))
        return -E2BIG;
    *changed = (struct ref){0};
    struct hint hint = {.bases = {entry->xattrs.key}, .base_count = entry_has_xattrs(entry)};
    return bytes.size ? blobs_put(blobs, bytes_view(&bytes), &hint, changed) : 0;
}
