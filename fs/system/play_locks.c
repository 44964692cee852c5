#include "fs/system/play_locks.h"

#include <fcntl.h>

#include "core/base/hash.h"

static struct flock lock_for(short type, const char *store, const char *save)
{
    uint64_t hash = hash_short(view_of_string(save), hash_short(view_of_string(store), 0));
    return (struct flock){
        .l_type = type, .l_whence = SEEK_SET, .l_start = (off_t)(hash >> 2), .l_len = 1};
}

void playing_mark(int file, const char *store, const char *save)
{
    struct flock lock = lock_for(F_RDLCK, store, save);
    fcntl(file, F_OFD_SETLK, &lock);
}

bool playing_is_marked(const char *path, const char *store, const char *save)
{
    struct flock lock = lock_for(F_WRLCK, store, save);
    AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return file >= 0 && fcntl(file, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}
