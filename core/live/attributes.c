/* Modes, owners, sizes, times, symlink targets and extended attributes. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "core/index/xattrs.h"
#include "core/live/state.h"

static int require_blobs(const struct node *node)
{
    return node_has_blobs(node) ? 0 : -ESTALE;
}

static int resize(struct node *node, uint64_t size)
{
    if (!S_ISREG(node->entry.mode))
        return S_ISDIR(node->entry.mode) ? -EISDIR : -EINVAL;
    struct area *area;
    TRY(require_blobs(node));
    TRY(area_of(node, &area));
    int error = area_settle_if_closed(area);
    if (!error || !size)
        error = area_truncate(area, size);
    area_update_or_abandon(area);
    return error;
}

int node_change(struct store *store, struct node *node, unsigned fields, const struct stat *wanted,
                struct stat *status)
{
    CLAIM(claim, store);
    claim_nodes(&claim, node, NULL);
    struct entry *entry = &node->entry;
    TRY(live_begin(node, fields & CHANGE_SIZE ? CHANGE_EMPTIES : CHANGE_LABELS, 0));
    if (fields & CHANGE_SIZE)
        TRY(resize(node, wanted->st_size));
    node_describe(node, status);
    entry->mtime = status->st_mtim;
    live_changed(node, false);
    if (fields & CHANGE_MODE)
        entry->mode = (entry->mode & S_IFMT) | (wanted->st_mode & 07777);
    if (fields & CHANGE_UID)
        entry->uid = wanted->st_uid;
    if (fields & CHANGE_GID)
        entry->gid = wanted->st_gid;
    if (fields & CHANGE_ATIME)
        entry->atime = wanted->st_atim.tv_nsec == UTIME_NOW ? entry->ctime : wanted->st_atim;
    if (fields & CHANGE_MTIME)
        entry->mtime = wanted->st_mtim.tv_nsec == UTIME_NOW ? entry->ctime : wanted->st_mtim;
    live_note(node, fields & CHANGE_SIZE ? FILE_REWRITTEN : FILE_TOUCHED);
    node_describe(node, status);
    return 0;
}

int node_readlink(struct store *store, struct node *node, char **target)
{
    CLAIM(claim, store);
    claim_nodes(&claim, node, NULL);
    const struct content *content = &node->entry.content;
    if (!S_ISLNK(node->entry.mode))
        return -EINVAL;
    TRY(require_blobs(node));
    AUTO_FREE char *text = calloc(content->size + 1, 1);
    if (!text)
        return -ENOMEM;
    TRY(OUTSIDE_LOCK(store,
                     content_read(&store->blobs, content, 0, (uint8_t *)text, content->size)));
    *target = TAKE(text);
    return 0;
}

static int get_version(struct node *node, struct bytes *value)
{
    if (!S_ISREG(node->entry.mode) || node->kind == NODE_CONTROL)
        return -ENODATA;
    struct entry entry;
    TRY(node_current(node, &entry));
    char text[24];
    bytes_put(value, text, snprintf(text, sizeof text, "%" PRIu64, entry.version));
    return bytes_status(value);
}

static int open_xattrs(struct node *node, struct xattrs *xattrs)
{
    if (entry_has_xattrs(&node->entry))
        TRY(require_blobs(node));
    return OUTSIDE_LOCK(node->store, xattrs_open(xattrs, &node->store->blobs, &node->entry));
}

int node_get_xattr(struct store *store, struct node *node, const char *name, struct bytes *value)
{
    CLAIM(claim, store);
    claim_nodes(&claim, node, NULL);
    if (strcmp(name, VERSION_XATTR) == 0)
        return get_version(node, value);
    AUTO(xattrs_close) struct xattrs xattrs = {0};
    TRY(open_xattrs(node, &xattrs));
    for (struct view other, stored; xattrs_next(&xattrs, &other, &stored);) {
        if (view_compare(other, view_of_string(name)) == 0) {
            bytes_put(value, stored.data, stored.size);
            return bytes_status(value);
        }
    }
    return -ENODATA;
}

int node_list_xattrs(struct store *store, struct node *node, struct bytes *names)
{
    CLAIM(claim, store);
    claim_nodes(&claim, node, NULL);
    AUTO(xattrs_close) struct xattrs xattrs = {0};
    TRY(open_xattrs(node, &xattrs));
    for (struct view name, value; xattrs_next(&xattrs, &name, &value);) {
        bytes_put(names, name.data, name.size);
        bytes_put_fixed(names, 0, 1);
    }
    return bytes_status(names);
}

static int change_xattr(struct store *store, struct node *node, const char *name,
                        const struct view *value, int flags)
{
    if (has_prefix(name, OWN_XATTR_PREFIX))
        return -EPERM;
    /* Storing an access list that nothing enforces would be a lie. */
    if (!has_prefix(name, "user.") && !has_prefix(name, "trusted.") &&
        !has_prefix(name, "security."))
        return -EOPNOTSUPP;
    CLAIM(claim, store);
    claim_nodes(&claim, node, NULL);
    TRY(require_blobs(node));
    TRY(live_begin(node, CHANGE_LABELS, value ? value->size : 0));
    struct ref changed;
    TRY(OUTSIDE_LOCK(store, xattrs_change(&store->blobs, &node->entry, view_of_string(name), value,
                                          flags, &changed)));
    node->entry.xattrs = changed;
    live_changed(node, false);
    live_note(node, FILE_TOUCHED);
    return 0;
}

int node_set_xattr(struct store *store, struct node *node, const char *name, struct view value,
                   int flags)
{
    return change_xattr(store, node, name, &value, flags);
}

int node_remove_xattr(struct store *store, struct node *node, const char *name)
{
    return change_xattr(store, node, name, NULL, 0);
}
