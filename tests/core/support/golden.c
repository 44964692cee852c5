#include "tests/core/support/golden.h"

#include <dirent.h>
#include <linux/limits.h>
#include <stdio.h>
#include <string.h>

/* The files go through stdio, since disk_open_directory may be wrapped. */
static FILE *open_in(const char *directory, const char *name, const char *mode)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", directory, name);
    return fopen(path, mode);
}

static int load_file(const char *directory, const char *name, struct sim_disk *disk)
{
    AUTO_BYTES struct bytes contents = {0};
    if (!bytes_extend(&contents, MIB))
        return -ENOMEM;
    FILE *file = open_in(directory, name, "r");
    if (!file)
        return -errno;
    contents.size = fread(contents.data, 1, MIB, file);
    bool is_whole = feof(file);
    fclose(file);
    sim_disk_put(disk, name, bytes_view(&contents));
    return is_whole ? 0 : -EIO;
}

int golden_load(const char *directory, struct sim_disk *disk)
{
    struct dirent **entries;
    int count = scandir(directory, &entries, NULL, alphasort);
    if (count < 0)
        return -errno;
    int error = 0;
    for (int i = 0; i < count; i++) {
        if (!error && entries[i]->d_name[0] != '.')
            error = load_file(directory, entries[i]->d_name, disk);
        free(entries[i]);
    }
    free(entries);
    return error;
}

int golden_save(const struct sim_disk *disk, const char *directory)
{
    for (size_t i = 0; i < sim_disk_count(disk); i++) {
        const char *name = sim_disk_name(disk, i);
        const struct bytes *contents = sim_disk_file(disk, name);
        FILE *file = open_in(directory, name, "wx");
        if (!file)
            return -errno;
        size_t written = fwrite(contents->data, 1, contents->size, file);
        if (fclose(file) != 0 || written != contents->size)
            return -EIO;
    }
    return 0;
}

int golden_keep_only_packs(struct sim_disk *disk)
{
    for (size_t i = sim_disk_count(disk); i--;) {
        const char *name = sim_disk_name(disk, i);
        if (strstr(name, ".idx") || strstr(name, ".parity") || strstr(name, "catalog"))
            TRY(disk->disk.unlink(&disk->disk, name));
    }
    return 0;
}
