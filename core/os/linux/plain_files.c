#include "core/os/plain_files.h"

#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>

#include "core/os/linux/directory_disk.h"

static int stream_of(int *descriptor, const char *mode, FILE **file)
{
    *file = fdopen(*descriptor, mode);
    if (!*file)
        return -errno;
    take_descriptor(descriptor);
    return 0;
}

int os_open_file(const char *path, FILE **file)
{
    /* Opening a FIFO would else wait for a writer. */
    AUTO_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    struct stat status;
    TRY(result_of_call(descriptor));
    TRY(result_of_call(fstat(descriptor, &status)));
    if (!S_ISREG(status.st_mode))
        return S_ISDIR(status.st_mode) ? -EISDIR : -EINVAL;
    return stream_of(&descriptor, "rb", file);
}

int os_create_file(const char *path, FILE **file)
{
    AUTO_CLOSE int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    TRY(result_of_call(descriptor));
    return stream_of(&descriptor, "wb", file);
}

int os_close_durably(FILE *file)
{
    int error = fflush(file) == 0 && fsync(fileno(file)) == 0 ? 0 : -errno;
    return fclose(file) == 0 || error ? error : -errno;
}

int os_rename_file(const char *from, const char *to)
{
    TRY(result_of_call(rename(from, to)));
    AUTO_FREE char *copy = strdup(to);
    AUTO_CLOSE int directory = copy ? open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (directory >= 0)
        fsync(directory);
    return 0;
}

int os_remove_file(const char *path)
{
    return result_of_call(unlink(path));
}
