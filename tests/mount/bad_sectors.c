/* bad_sectors IMAGE RANGE VIEW: shows IMAGE at the file VIEW, as a failing disk would. A read that
 * touches the bytes which the file RANGE names, as "OFFSET SIZE", gives EIO. */
#define FUSE_USE_VERSION 31

#include <errno.h>
#include <fcntl.h>
#include <fuse.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int image, range;

static int on_getattr(const char *path, struct stat *status, struct fuse_file_info *file)
{
    (void)path;
    (void)file;
    return fstat(image, status) < 0 ? -errno : 0;
}

static int on_open(const char *path, struct fuse_file_info *file)
{
    (void)path;
    file->direct_io = 1;
    return 0;
}

static int on_read(const char *path, char *bytes, size_t size, off_t offset,
                   struct fuse_file_info *file)
{
    (void)path;
    (void)file;
    char text[64] = "", *rest;
    if (pread(range, text, sizeof text - 1, 0) < 0)
        return -errno;
    off_t start = strtoll(text, &rest, 10);
    off_t end = start + strtoll(rest, NULL, 10);
    if (offset < end && offset + (off_t)size > start)
        return -EIO;
    return (int)pread(image, bytes, size, offset);
}

static int on_write(const char *path, const char *bytes, size_t size, off_t offset,
                    struct fuse_file_info *file)
{
    (void)path;
    (void)file;
    return (int)pwrite(image, bytes, size, offset);
}

int main(int count, char **words)
{
    static const struct fuse_operations operations = {
        .getattr = on_getattr, .open = on_open, .read = on_read, .write = on_write};
    if (count != 4)
        return 2;
    image = open(words[1], O_RDWR);
    range = open(words[2], O_RDONLY);
    if (image < 0 || range < 0)
        return 1;
    return fuse_main(2, ((char *[]){words[0], words[3], NULL}), &operations, NULL);
}
