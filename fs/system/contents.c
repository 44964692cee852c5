#include "fs/system/contents.h"

#include <fcntl.h>
#include <string.h>

#define BLOCK MIB

int contents_open(int directory, const char *name)
{
    int flags = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
    int file = openat(directory, name, flags | O_NOATIME);
    if (file < 0 && errno == EPERM)
        file = openat(directory, name, flags);
    return file < 0 ? -errno : file;
}

int contents_of_file(struct contents *contents, int file, uint64_t size)
{
    *contents =
        (struct contents){.file = file, .size = size, .buffer = malloc(least(size, BLOCK) + 1)};
    return contents->buffer ? 0 : -ENOMEM;
}

int contents_of_area(struct contents *contents, struct store *store, struct node *node,
                     uint64_t size)
{
    struct handle *handle;
    TRY(contents_of_file(contents, -1, size));
    TRY(area_open(store, node, O_RDONLY, 0, &handle));
    contents->store = store;
    contents->handle = handle;
    return 0;
}

void contents_close(struct contents *contents)
{
    if (contents->handle)
        area_release(contents->store, contents->handle);
    free(contents->buffer);
}

/* Where a filesystem cannot find holes, all is data. */
static int64_t seek(const struct contents *contents, uint64_t at, int whence)
{
    if (contents->handle)
        return area_seek(contents->store, contents->handle, at, whence);
    off_t found = lseek(contents->file, (off_t)at, whence);
    if (whence == SEEK_HOLE)
        return found > (off_t)at ? found : (int64_t)contents->size;
    if (found < 0)
        return errno == ENXIO ? -ENXIO : (int64_t)at;
    return found;
}

/* Once `at` has passed the run of data, finds the next. */
static int follow_run(struct contents *contents, uint64_t at)
{
    if (at < contents->run_end)
        return 0;
    contents->run_start = contents->run_end = contents->size;
    int64_t start = at < contents->size ? seek(contents, at, SEEK_DATA) : -ENXIO;
    if (start == -ENXIO)
        return 0;
    int64_t end = start < 0 ? start : seek(contents, start, SEEK_HOLE);
    if (end < 0)
        return (int)end;
    contents->run_start = least(start, contents->size);
    contents->run_end = least(end, contents->size);
    return 0;
}

static ssize_t read_at(const struct contents *contents, size_t size, uint64_t at)
{
    if (contents->handle)
        return area_read(contents->store, contents->handle, contents->buffer, size, at);
    ssize_t length = pread(contents->file, contents->buffer, size, (off_t)at);
    return length < 0 ? -errno : length;
}

int contents_next(struct contents *contents, struct progress *progress, const char *phase)
{
    uint64_t at = contents->offset + contents->data.size;
    TRY(follow_run(contents, at));
    at = greatest(at, contents->run_start);
    if (at == contents->size)
        return 0;
    TRY(progress_report(progress, phase, at, contents->size));
    ssize_t length = read_at(contents, least(BLOCK, contents->run_end - at), at);
    if (length <= 0)
        return length ? (int)length : -EAGAIN;
    contents->data = (struct view){contents->buffer, length};
    contents->offset = at;
    return 1;
}

int contents_equal(struct contents *a, struct contents *b, struct progress *progress,
                   const char *phase)
{
    for (uint64_t at = 0; at < a->size;) {
        TRY(progress_report(progress, phase, at, a->size));
        if (follow_run(a, at) < 0 || follow_run(b, at) < 0)
            return 0;
        /* Only what is a hole in both is passed over. */
        const struct contents *first = a->run_start <= b->run_start ? a : b;
        at = greatest(at, first->run_start);
        if (at == a->size)
            break;
        ssize_t length = read_at(a, least(BLOCK, first->run_end - at), at);
        if (length <= 0 || read_at(b, length, at) != length ||
            memcmp(a->buffer, b->buffer, length) != 0)
            return 0;
        at += length;
    }
    return 1;
}

int file_equals_area(int file, struct store *store, struct node *node, uint64_t size,
                     struct progress *progress)
{
    AUTO_CONTENTS struct contents plain = {0};
    AUTO_CONTENTS struct contents stored = {0};
    TRY(contents_of_file(&plain, file, size));
    TRY(contents_of_area(&stored, store, node, size));
    return contents_equal(&plain, &stored, progress, "comparing");
}
