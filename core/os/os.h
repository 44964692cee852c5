/* What core/ needs of the operating system, beyond ISO C and pthread.h. Each system has a directory
 * here, which also has system_clock, and the functions of core/disk/disk.h that take a path.
 *
 * The store's calls are those of a POSIX filesystem, so this header supplies their vocabulary too.
 * Where the system lacks one of these, a port defines it, as windows/posix.h does:
 * - the limits NAME_MAX, PATH_MAX, XATTR_NAME_MAX and XATTR_SIZE_MAX;
 * - the flags XATTR_*, RENAME_*, FALLOC_FL_* and UTIME_NOW, and the names of Linux's errors;
 * - uid_t, gid_t, struct statvfs, and the mode bits and fields of struct stat;
 * - le64toh and htole64;
 * - GNU's basename, memmem, mempcpy, memrchr, qsort_r, strchrnul and strndup.
 *
 * Times are in nanoseconds. */
#ifndef TRACTFS_OS_H
#define TRACTFS_OS_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <time.h>
#include <unistd.h>

#ifndef _WIN32
#include <endian.h>
#include <linux/limits.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#endif

/* Positive, and never goes back. */
int64_t os_steady_time(void);
/* The processor time that this thread has used. */
int64_t thread_time(void);
void sleep_for(int64_t time);
/* In the user's time zone. */
struct tm os_local_time(int64_t wall_time);

/* Like pthread_cond_wait, but gives up at the steady time, and then returns false. */
bool os_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t time);
/* False if the mutex is still taken at the steady time. */
bool os_lock_until(pthread_mutex_t *mutex, int64_t time);

/* As pthread_create, with a negative errno. The thread takes none of the process's signals. */
int os_start_thread(pthread_t *thread, void *(*run)(void *), void *argument);
/* Of the calling thread; never 0. */
pid_t os_thread_id(void);
/* These four are hints, which a system may ignore. */
void os_name_thread(pthread_t thread, const char *name);
/* It keeps a normal share of the processor, but never interrupts a thread that is running. */
void os_make_batch_thread(pthread_t thread);
/* Lets a thread run that is waiting for this processor. */
void os_yield(void);
/* Whether the calling thread's I/O should wait for everyone else's. */
void os_lower_io_priority(bool lowered);

/* What may stand between the names in a path. */
#ifdef _WIN32
#define OS_SEPARATORS "/\\"
#else
#define OS_SEPARATORS "/"
#endif
/* The permissions that the library leaves out of the areas and folders that it makes. */
#define OS_UMASK 022
/* Who the process acts as. */
uid_t os_user(void);
gid_t os_group(void);
/* The user and the group of what is made on a system that has no such numbers, as Windows has none.
 * It is shown as belonging to whoever has the store open. */
#define OS_NO_OWNER UINT32_MAX

static inline uid_t os_shown_user(uid_t stored)
{
    return stored == OS_NO_OWNER ? os_user() : stored;
}

static inline gid_t os_shown_group(gid_t stored)
{
    return stored == OS_NO_OWNER ? os_group() : stored;
}

/* False too if that cannot be found out. */
bool os_belongs_to_another(const char *path, uid_t user);

/* False if the system has no randomness yet. */
bool os_random(uint64_t *value);

/* Whether one name matches a shell's glob. */
bool os_glob_matches(const char *glob, const char *name, bool any_case);

#endif
