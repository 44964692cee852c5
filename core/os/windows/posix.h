/* The vocabulary that core/os/os.h lists, on Windows. The compiler reads this before each file.
 *
 * It reads the C library's headers first, and then overrides what is too narrow there or differs
 * from the stored format, which has Linux's mode bits. */
#ifndef TRACTFS_WINDOWS_POSIX_H
#define TRACTFS_WINDOWS_POSIX_H

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/types.h>
#include <time.h>
#include <unistd.h>

/* These limit names in a store, and not the system's own paths. */
#undef PATH_MAX
#define PATH_MAX 4096
#define NAME_MAX 255
#define XATTR_NAME_MAX 255
#define XATTR_SIZE_MAX 65536

#define XATTR_CREATE 1
#define XATTR_REPLACE 2
#define RENAME_NOREPLACE 1
#define RENAME_EXCHANGE 2
#define FALLOC_FL_KEEP_SIZE 1
#define FALLOC_FL_PUNCH_HOLE 2
#define FALLOC_FL_ZERO_RANGE 16
#define SEEK_DATA 3
#define SEEK_HOLE 4
#define UTIME_NOW ((1 << 30) - 1)

/* No error's number is stored, so these need only differ from the C library's, which end at 140. */
#define EDQUOT 201
#define EMEDIUMTYPE 202
#define ENOTUNIQ 203
#define EREMOTEIO 204
#define ERESTART 205
#define ESTALE 206
#define EUCLEAN 207
#define EUSERS 208
#define EXFULL 209

#undef S_IFBLK
#define S_IFBLK 0060000
#define S_IFLNK 0120000
#define S_IFSOCK 0140000
#define S_ISUID 04000
#define S_ISGID 02000
#define S_ISVTX 01000
#define S_ISLNK(mode) (((mode)&S_IFMT) == S_IFLNK)
#define S_ISSOCK(mode) (((mode)&S_IFMT) == S_IFSOCK)
_Static_assert(S_IFMT == 0170000 && S_IFREG == 0100000 && S_IFDIR == 0040000 &&
                   S_IFCHR == 0020000 && S_IFIFO == 0010000 && S_IWUSR == 0200,
               "the mode bits are those of the format");
_Static_assert(sizeof(off_t) == 8 && sizeof(time_t) == 8, "sizes and times have 64 bits");

typedef uint32_t uid_t, gid_t;
typedef uint64_t nlink_t;
typedef int64_t blkcnt_t;
#define mode_t uint32_t
#define dev_t uint64_t

#undef stat
#define stat posix_stat
struct stat {
    uint64_t st_ino;
    mode_t st_mode;
    nlink_t st_nlink;
    uid_t st_uid;
    gid_t st_gid;
    dev_t st_rdev;
    off_t st_size;
    int64_t st_blksize;
    blkcnt_t st_blocks;
    struct timespec st_atim, st_mtim, st_ctim;
};

struct statvfs {
    uint64_t f_frsize, f_blocks, f_bavail, f_namemax;
};

/* Every Windows is little-endian. */
#define le64toh(number) ((uint64_t)(number))
#define htole64(number) ((uint64_t)(number))

/* To gcc here, format(printf, ...) means Microsoft's dialect. _GNU_SOURCE has chosen mingw-w64's
 * own snprintf, which speaks the standard one. */
#ifndef __clang__
#define printf gnu_printf
#endif

/* posix.c */

char *basename(const char *path);
void *memmem(const void *data, size_t size, const void *wanted, size_t wanted_size);
void *memrchr(const void *data, int byte, size_t size);
#define qsort posix_qsort
void qsort(void *items, size_t count, size_t size, int (*order)(const void *a, const void *b));
void qsort_r(void *items, size_t count, size_t size,
             int (*order)(const void *a, const void *b, void *context), void *context);
char *strchrnul(const char *text, int character);
char *strndup(const char *text, size_t most);
/* The C library has no words for most of POSIX's errors. */
#define strerror posix_strerror
const char *posix_strerror(int error);

#endif
