#include "fs/commands/default_store.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>

#include "fs/commands/terminal.h"
#include "fs/control/store_access.h"
#include "fs/daemon/daemon.h"

int default_store_mount(bool create, char directory[PATH_MAX], struct fault *fault)
{
    char store[PATH_MAX], home[PATH_MAX];
    TRY(default_path("store", store, fault));
    TRY(default_path("mnt", directory, fault));
    TRY(default_path("", home, fault));
    if (!create && !store_exists(store))
        return fail(fault, -ENOENT, "there is no default store in %s; 'tractfs adopt' makes it",
                    store);
    TRY(make_directories(home, fault));
    /* Two games may start at once. */
    AUTO_CLOSE int lock = open(home, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    flock(lock, LOCK_EX);
    struct mount_entry mount;
    if (mount_table_find_holder(directory, &mount) == 0 &&
        strcmp(mount.directory, directory) == 0) {
        struct daemon_identity identity;
        int error = daemon_identify(directory, &identity);
        if (!error && !identity.leaving)
            return 0;
        if (error)
            TRY(daemon_unmount(directory, fault));
    }
    if (!store_exists(store)) {
        TRY(store_create(store, fault));
        complain("made the default store in %s", store);
    }
    TRY(make_directories(directory, fault));
    return daemon_mount(store, directory, NULL, false, fault);
}

int default_store_mount_for(const char *path, struct fault *fault)
{
    char resolved[PATH_MAX], directory[PATH_MAX];
    bool needed = path_resolve(path, resolved, &(size_t){0}) == 0 &&
                  default_path("mnt", directory, NULL) == 0 && path_is_within(resolved, directory);
    return needed ? default_store_mount(false, directory, fault) : 0;
}
