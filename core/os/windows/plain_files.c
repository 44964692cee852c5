#include "core/os/plain_files.h"

#include <io.h>

#include "core/os/windows/open_files.h"

static int open_stream(const char *path, bool creates, FILE **file)
{
    AUTO_FREE wchar_t *wide = NULL;
    TRY(path_widen(path, &wide));
    int number = creates ? open_file_at(wide, GENERIC_WRITE, SHARE_ALL, CREATE_NEW, 0)
                         : open_file_at(wide, GENERIC_READ, SHARE_ALL, OPEN_EXISTING, 0);
    if (number == -ECORRUPT)
        return creates ? -EEXIST : -EISDIR;
    TRY(number);
    HANDLE handle = handle_of(number);
    bool is_regular = GetFileType(handle) == FILE_TYPE_DISK;
    int descriptor = is_regular ? _open_osfhandle(number, creates ? O_WRONLY : O_RDONLY) : -1;
    if (descriptor < 0) {
        CloseHandle(handle);
        return is_regular ? -EMFILE : -EINVAL;
    }
    *file = _fdopen(descriptor, creates ? "wb" : "rb");
    if (!*file)
        close(descriptor);
    return *file ? 0 : -EMFILE;
}

int os_open_file(const char *path, FILE **file)
{
    return open_stream(path, false, file);
}

int os_create_file(const char *path, FILE **file)
{
    return open_stream(path, true, file);
}

int os_close_durably(FILE *file)
{
    int error = fflush(file) == 0
                    ? open_file_sync(NULL, (int)_get_osfhandle(_fileno(file)), SYNC_SPARE)
                    : -errno;
    return fclose(file) == 0 || error ? error : -errno;
}

int os_rename_file(const char *from, const char *to)
{
    AUTO_FREE wchar_t *source = NULL;
    AUTO_FREE wchar_t *target = NULL;
    TRY(path_widen(from, &source));
    TRY(path_widen(to, &target));
    return path_move(source, target);
}

int os_remove_file(const char *path)
{
    AUTO_FREE wchar_t *wide = NULL;
    TRY(path_widen(path, &wide));
    for (DWORD waited = 0; !DeleteFileW(wide);)
        if (!should_retry(&waited))
            return last_error();
    return 0;
}
