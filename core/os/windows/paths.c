#include "core/os/windows/paths.h"

#include <wchar.h>

#include "core/base/cleanup.h"

/* ERROR_DISK_QUOTA_EXCEEDED, which some versions of mingw-w64 lack. */
#define QUOTA_EXCEEDED 1295
#define VERBATIM L"\\\\?\\"
#define RETRY_MILLISECONDS 2000

int last_error(void)
{
    switch (GetLastError()) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_DRIVE:
    case ERROR_BAD_NETPATH:
    case ERROR_BAD_NET_NAME:
    case ERROR_DELETE_PENDING:
        return -ENOENT;
    case ERROR_FILE_EXISTS:
    case ERROR_ALREADY_EXISTS:
        return -EEXIST;
    case ERROR_ACCESS_DENIED:
        return -EACCES;
    case ERROR_SHARING_VIOLATION:
    case ERROR_LOCK_VIOLATION:
    case ERROR_USER_MAPPED_FILE:
        return -EBUSY;
    case ERROR_DISK_FULL:
    case ERROR_HANDLE_DISK_FULL:
    case QUOTA_EXCEEDED:
        return -ENOSPC;
    case ERROR_NOT_ENOUGH_MEMORY:
    case ERROR_OUTOFMEMORY:
    case ERROR_NO_SYSTEM_RESOURCES:
        return -ENOMEM;
    case ERROR_WRITE_PROTECT:
        return -EROFS;
    case ERROR_TOO_MANY_OPEN_FILES:
        return -EMFILE;
    case ERROR_DIRECTORY:
        return -ENOTDIR;
    case ERROR_FILENAME_EXCED_RANGE:
        return -ENAMETOOLONG;
    case ERROR_INVALID_NAME:
    case ERROR_BAD_PATHNAME:
    case ERROR_INVALID_PARAMETER:
    case ERROR_NO_UNICODE_TRANSLATION:
        return -EINVAL;
    case ERROR_INVALID_FUNCTION:
    case ERROR_NOT_SUPPORTED:
        return -EOPNOTSUPP;
    default:
        return -EIO;
    }
}

bool should_retry(DWORD *waited)
{
    DWORD error = GetLastError();
    bool may_pass = error == ERROR_SHARING_VIOLATION || error == ERROR_ACCESS_DENIED ||
                    error == ERROR_LOCK_VIOLATION || error == ERROR_USER_MAPPED_FILE;
    if (!may_pass || *waited >= RETRY_MILLISECONDS)
        return false;
    DWORD pause = *waited / 2 + 1;
    Sleep(pause);
    *waited += pause;
    SetLastError(error);
    return true;
}

/* Gives `head`, then `separator`, then the UTF-8 `tail`. */
static int concatenate(const wchar_t *head, const wchar_t *separator, const char *tail,
                       wchar_t **joined)
{
    size_t start = wcslen(head) + wcslen(separator), room = strlen(tail) + 1;
    AUTO_FREE wchar_t *wide = malloc((start + room) * sizeof *wide);
    if (!wide)
        return -ENOMEM;
    wcscat(wcscpy(wide, head), separator);
    TRY(result_of_call(
        MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, tail, -1, wide + start, (int)room)));
    *joined = TAKE(wide);
    return 0;
}

int path_join(const wchar_t *directory, const char *name, wchar_t **wide)
{
    return concatenate(directory, directory[wcslen(directory) - 1] == L'\\' ? L"" : L"\\", name,
                       wide);
}

/* Windows takes a path with \\?\ as it is, so slashes and ".." are resolved first. */
int path_widen(const char *path, wchar_t **wide)
{
    AUTO_FREE wchar_t *given = NULL;
    TRY(concatenate(L"", L"", path, &given));
    DWORD room = GetFullPathNameW(given, 0, NULL, NULL);
    if (!room)
        return last_error();
    AUTO_FREE wchar_t *full = calloc(room, sizeof *full);
    if (!full)
        return -ENOMEM;
    DWORD length = GetFullPathNameW(given, room, full, NULL);
    if (!length || length >= room)
        return length ? -EAGAIN : last_error();
    bool has_two_slashes = wcsncmp(full, L"\\\\", 2) == 0;
    bool has_prefix = has_two_slashes && (full[2] == L'?' || full[2] == L'.') && full[3] == L'\\';
    if (has_prefix)
        return concatenate(VERBATIM, full + 4, "", wide);
    return has_two_slashes ? concatenate(VERBATIM L"UNC", full + 1, "", wide)
                           : concatenate(VERBATIM, full, "", wide);
}

bool path_is_directory(const wchar_t *path)
{
    DWORD error = GetLastError(), attributes = GetFileAttributesW(path);
    SetLastError(error);
    return attributes != INVALID_FILE_ATTRIBUTES && attributes & FILE_ATTRIBUTE_DIRECTORY;
}

/* With MOVEFILE_WRITE_THROUGH the call returns only once the file has moved on the disk. It fails
 * while the file that it would replace is open, which the store's own threads do only briefly. */
int path_move(const wchar_t *from, const wchar_t *to)
{
    for (DWORD waited = 0;
         !MoveFileExW(from, to, MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH);) {
        if (path_is_directory(to))
            return -EISDIR;
        if (!should_retry(&waited))
            return last_error();
    }
    return 0;
}

int path_list_names(const wchar_t *directory, int (*visit)(void *context, const char *name),
                    void *context)
{
    AUTO_FREE wchar_t *pattern = NULL;
    TRY(path_join(directory, "*", &pattern));
    WIN32_FIND_DATAW found;
    HANDLE search =
        FindFirstFileExW(pattern, FindExInfoBasic, &found, FindExSearchNameMatch, NULL, 0);
    /* The root of a drive has no "." to be found. */
    if (search == INVALID_HANDLE_VALUE)
        return GetLastError() == ERROR_FILE_NOT_FOUND ? 0 : last_error();
    int result = 0;
    do {
        char name[3 * MAX_PATH];
        if (WideCharToMultiByte(CP_UTF8, 0, found.cFileName, -1, name, sizeof name, NULL, NULL) &&
            strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
            result = visit(context, name);
    } while (!result && FindNextFileW(search, &found));
    if (!result && GetLastError() != ERROR_NO_MORE_FILES)
        result = last_error();
    FindClose(search);
    return result;
}
