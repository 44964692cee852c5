/* Windows' paths and errors, from and to those of core/. */
#ifndef TRACTFS_WINDOWS_PATHS_H
#define TRACTFS_WINDOWS_PATHS_H

#include <stdbool.h>
#include <windows.h>

/* The negative errno for GetLastError. */
int last_error(void);

static inline int result_of_call(BOOL succeeded)
{
    return succeeded ? 0 : last_error();
}

/* Virus scanners, indexers and backups open files for a moment, and until they close them a call
 * can fail with a sharing violation or a denial. After such a failure this pauses and returns true,
 * for some seconds in all. It keeps the last error. `waited` starts at 0. */
bool should_retry(DWORD *waited);

/* From UTF-8 to a full path that starts with \\?\, which frees it from the limit of 260 characters
 * and from later changes of the current directory. The caller frees it. */
int path_widen(const char *path, wchar_t **wide);
/* Likewise for a name in a directory that has such a path. */
int path_join(const wchar_t *directory, const char *name, wchar_t **wide);
/* It keeps the last error. */
bool path_is_directory(const wchar_t *path);
/* Durably, and in place of any file that is there. */
int path_move(const wchar_t *from, const wchar_t *to);
/* Visits the names in UTF-8, but for "." and "..". Stops at, and returns, any result but 0. */
int path_list_names(const wchar_t *directory, int (*visit)(void *context, const char *name),
                    void *context);

#endif
