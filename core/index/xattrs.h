/* An entry's extended attributes: one blob of names and values, in the order of the names. */
#ifndef TRACTFS_XATTRS_H
#define TRACTFS_XATTRS_H

#include "core/index/entry.h"

struct xattrs {
    struct blob blob;
    struct reader rest;
};

/* Reads and validates them all. */
int xattrs_open(struct xattrs *xattrs, struct blobs *blobs, const struct entry *entry);
void xattrs_close(struct xattrs *xattrs);
bool xattrs_next(struct xattrs *xattrs, struct view *name, struct view *value);

/* Gives the ref of the entry's attributes with this one set, or removed if `value` is NULL. Takes
 * XATTR_CREATE and XATTR_REPLACE. -E2BIG if together they outgrow a blob. */
int xattrs_change(struct blobs *blobs, const struct entry *entry, struct view name,
                  const struct view *value, int flags, struct ref *changed);

#endif
