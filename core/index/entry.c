#include "core/index/entry.h"

#include <string.h>

#include "core/base/clock.h"

enum entry_flag {
    ENTRY_SHAPE = 0x03,
    ENTRY_XATTRS = 0x04,
    ENTRY_CTIME = 0x08, /* it is not the mtime */
    ENTRY_ATIME = 0x10,
    ENTRY_FLAGS = 0x1f
};

static void time_encode(struct bytes *bytes, struct timespec time, int64_t origin)
{
    bytes_put_signed(bytes, (int64_t)((uint64_t)time.tv_sec - (uint64_t)origin));
    bytes_put_fixed(bytes, time.tv_nsec, 4);
}

static struct timespec time_decode(struct reader *reader, int64_t origin)
{
    struct timespec time;
    time.tv_sec = (int64_t)((uint64_t)reader_signed(reader) + (uint64_t)origin);
    time.tv_nsec = (long)reader_fixed(reader, 4);
    reader_require(reader, time.tv_nsec >= 0 && time.tv_nsec < SECOND);
    return time;
}

void entry_encode(struct bytes *bytes, const struct entry *entry)
{
    const struct content *content = &entry->content;
    unsigned flags = content->shape;
    if (entry_has_xattrs(entry))
        flags |= ENTRY_XATTRS;
    if (!time_equal(entry->ctime, entry->mtime))
        flags |= ENTRY_CTIME;
    if (!time_equal(entry->atime, entry->mtime))
        flags |= ENTRY_ATIME;
    bytes_put_fixed(bytes, flags, 1);
    bytes_put_fixed(bytes, entry->mode, 2);
    bytes_put_varint(bytes, entry->uid);
    bytes_put_varint(bytes, entry->gid);
    bytes_put_varint(bytes, entry->id);
    time_encode(bytes, entry->mtime, 0);
    if (flags & ENTRY_CTIME)
        time_encode(bytes, entry->ctime, entry->mtime.tv_sec);
    if (flags & ENTRY_ATIME)
        time_encode(bytes, entry->atime, entry->mtime.tv_sec);
    bytes_put_varint(bytes, content->size);
    if (content->shape >= SHAPE_CHUNK)
        ref_encode(bytes, content->ref);
    if (flags & ENTRY_XATTRS)
        ref_encode(bytes, entry->xattrs);
    if (S_ISREG(entry->mode)) {
        bytes_put_varint(bytes, entry->version);
        if (content->shape == SHAPE_TREE)
            bytes_put_varint(bytes, content->size - content->filled);
    } else if (S_ISDIR(entry->mode)) {
        bytes_put_varint(bytes, entry->names);
        bytes_put_varint(bytes, entry->subdirectories);
        bytes_put_varint(bytes, entry->descendants);
        bytes_put_varint(bytes, entry->areas);
    } else if (!S_ISLNK(entry->mode)) {
        bytes_put_varint(bytes, entry->device);
    }
}

static void decode_by_type(struct reader *reader, struct entry *entry)
{
    struct content *content = &entry->content;
    switch (entry->mode & S_IFMT) {
    case S_IFREG:
        entry->version = reader_varint(reader, INT64_MAX);
        content->filled = content->shape == SHAPE_HOLE ? 0 : content->size;
        if (content->shape == SHAPE_TREE)
            content->filled -= reader_varint(reader, content->size);
        reader_require(reader,
                       content->size <= (content->shape == SHAPE_CHUNK ? BLOB_MAX : AREA_SIZE_MAX));
        break;
    case S_IFDIR:
        entry->names = reader_varint(reader, INT64_MAX);
        entry->subdirectories = reader_varint(reader, entry->names);
        entry->descendants = reader_varint(reader, INT64_MAX);
        entry->areas = reader_varint(reader, entry->descendants);
        reader_require(reader, content->shape == (entry->names ? SHAPE_TREE : SHAPE_HOLE));
        break;
    case S_IFLNK:
        content->filled = content->size;
        reader_require(reader,
                       content->shape == SHAPE_CHUNK && content->size && content->size < PATH_MAX);
        break;
    case S_IFIFO:
    case S_IFSOCK:
    case S_IFCHR:
    case S_IFBLK:
        entry->device = reader_varint(reader, UINT32_MAX);
        reader_require(reader, content->shape == SHAPE_HOLE && !content->size);
        break;
    default:
        reader_require(reader, false);
    }
}

void entry_decode(struct reader *reader, struct entry *entry)
{
    *entry = (struct entry){0};
    unsigned flags = reader_fixed(reader, 1);
    reader_require(reader, flags <= ENTRY_FLAGS);
    entry->mode = reader_fixed(reader, 2);
    entry->uid = reader_varint(reader, UINT32_MAX);
    entry->gid = reader_varint(reader, UINT32_MAX);
    entry->id = reader_varint(reader, (UINT64_C(1) << FILE_ID_BITS) - 1);
    entry->mtime = time_decode(reader, 0);
    entry->ctime = flags & ENTRY_CTIME ? time_decode(reader, entry->mtime.tv_sec) : entry->mtime;
    entry->atime = flags & ENTRY_ATIME ? time_decode(reader, entry->mtime.tv_sec) : entry->mtime;
    entry->content.shape = flags & ENTRY_SHAPE;
    entry->content.size = reader_varint(reader, UINT64_MAX);
    if (entry->content.shape >= SHAPE_CHUNK)
        entry->content.ref = ref_decode(reader);
    if (flags & ENTRY_XATTRS)
        entry->xattrs = ref_decode(reader);
    decode_by_type(reader, entry);
}

bool entry_same_attributes(const struct entry *a, const struct entry *b)
{
    return a->mode == b->mode && a->uid == b->uid && a->gid == b->gid && a->device == b->device &&
           a->version == b->version && time_equal(a->mtime, b->mtime) &&
           ref_equal(a->xattrs, b->xattrs);
}

bool entry_identical(const struct entry *a, const struct entry *b)
{
    return entry_same_attributes(a, b) && a->id == b->id && time_equal(a->atime, b->atime) &&
           time_equal(a->ctime, b->ctime) && content_identical(&a->content, &b->content);
}

bool name_is_legal(struct view name)
{
    if (!name.size || name.size > NAME_MAX)
        return false;
    /* It is "." or "..". */
    if (name.size <= 2 && memcmp(name.data, "..", name.size) == 0)
        return false;
    return !memchr(name.data, '/', name.size) && !memchr(name.data, 0, name.size);
}
