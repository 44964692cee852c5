#include "fs/system/file_writes.h"

#include <errno.h>
#include <unistd.h>

int file_write_all(int file, struct view data, uint64_t offset)
{
    for (size_t done = 0; done < data.size;) {
        ssize_t length = pwrite(file, data.data + done, data.size - done, (off_t)(offset + done));
        if (length < 0)
            return -errno;
        done += length;
    }
    return 0;
}
