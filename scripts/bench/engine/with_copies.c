/* A file for each area, and a copy of their directory for each slot. A load copies one back. */
#include <dirent.h>

#include "scripts/bench/engine/rival.h"

static int live;

static void open_live(void)
{
    live = open_new_directory("live");
}

static int create_in(int directory, const char *name)
{
    return must(openat(directory, name, O_WRONLY | O_CREAT | O_TRUNC, 0644), "create", name);
}

static void put(const char *area, const uint8_t *bytes, size_t size)
{
    int file = create_in(live, area);
    write_all(file, bytes, size, area);
    close(file);
}

static void copy_files(int from, int to)
{
    DIR *listing = fdopendir(must(openat(from, ".", O_RDONLY), "open", "a directory"));
    if (!listing)
        err(1, "cannot list a directory");
    for (const struct dirent *entry = readdir(listing); entry; entry = readdir(listing)) {
        if (entry->d_name[0] == '.')
            continue;
        int source = must(openat(from, entry->d_name, O_RDONLY), "open", entry->d_name);
        int copy = create_in(to, entry->d_name);
        while (must(copy_file_range(source, NULL, copy, NULL, 1 << 30, 0), "copy", entry->d_name))
            continue;
        close(source);
        close(copy);
    }
    closedir(listing);
}

static int open_slot(unsigned slot)
{
    char name[NAME_BYTES];
    snprintf(name, sizeof name, "slot %u", slot);
    return open_new_directory(name);
}

static void save(unsigned slot)
{
    int copy = open_slot(slot);
    copy_files(live, copy);
    must(syncfs(copy), "sync", "a slot");
    close(copy);
}

static void load(unsigned slot)
{
    int copy = open_slot(slot);
    copy_files(copy, live);
    close(copy);
}

static void read_area(const char *area, uint8_t *bytes, size_t size)
{
    int file = must(openat(live, area, O_RDONLY), "open", area);
    must(read(file, bytes, size), "read", area);
    close(file);
}

static void close_live(void)
{
    close(live);
}

const struct rival copied_directory = {.name = "copies",
                                       .open = open_live,
                                       .put = put,
                                       .save = save,
                                       .load = load,
                                       .read = read_area,
                                       .close = close_live};
