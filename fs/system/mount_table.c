#include "fs/system/mount_table.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "core/base/cleanup.h"

/* One line of the table, cut up in place. */
struct row {
    char *device, *root, *directory, *flags, *type, *source, *options;
};

struct mountinfo {
    FILE *file;
    char *line;
    size_t capacity;
};

static void mountinfo_close(struct mountinfo *table)
{
    if (table->file)
        fclose(table->file);
    free(table->line);
}

static int mountinfo_open(struct mountinfo *table)
{
    table->file = fopen("/proc/self/mountinfo", "re");
    return table->file ? 0 : -errno;
}

/* The kernel writes a space, tab, newline or backslash as a backslash and three octal digits. */
static char *unescape(char *field)
{
    char *out = field;
    for (const char *in = field; *in; out++) {
        if (in[0] == '\\' && strspn(in + 1, "01234567") >= 3) {
            *out = (char)((in[1] - '0') << 6 | (in[2] - '0') << 3 | (in[3] - '0'));
            in += 4;
        } else {
            *out = *in++;
        }
    }
    *out = '\0';
    return field;
}

static char *next_field(char **rest)
{
    static char missing[1];
    return *rest ? unescape(strsep(rest, " \n")) : missing;
}

static bool mountinfo_next(struct mountinfo *table, struct row *row)
{
    if (getline(&table->line, &table->capacity, table->file) < 0)
        return false;
    char *rest = table->line;
    next_field(&rest);
    next_field(&rest);
    row->device = next_field(&rest);
    row->root = next_field(&rest);
    row->directory = next_field(&rest);
    row->flags = next_field(&rest);
    while (rest && strcmp(next_field(&rest), "-") != 0)
        continue;
    row->type = next_field(&rest);
    row->source = next_field(&rest);
    row->options = next_field(&rest);
    return true;
}

static bool is_tractfs(const struct row *row)
{
    return strcmp(row->type, "fuse." MOUNT_SUBTYPE) == 0;
}

static void describe(const struct row *row, struct mount_entry *entry)
{
    snprintf(entry->directory, sizeof entry->directory, "%s", row->directory);
    snprintf(entry->store, sizeof entry->store, "%s", row->source);
    snprintf(entry->root, sizeof entry->root, "%s", row->root);
    char *colon;
    unsigned long device_major = strtoul(row->device, &colon, 10);
    entry->device = makedev(device_major, *colon ? strtoul(colon + 1, NULL, 10) : 0);
    const char *owner = strstr(row->options, "user_id=");
    entry->owner = owner ? strtoul(owner + strlen("user_id="), NULL, 10) : 0;
    entry->read_only = strncmp(row->flags, "ro", 2) == 0;
}

int mount_table_find_holder(const char *path, struct mount_entry *entry)
{
    AUTO(mountinfo_close) struct mountinfo table = {0};
    TRY(mountinfo_open(&table));
    size_t longest = 0;
    bool found = false;
    for (struct row row; mountinfo_next(&table, &row);) {
        if (!path_is_within(path, row.directory) || strlen(row.directory) < longest)
            continue;
        longest = strlen(row.directory);
        found = is_tractfs(&row);
        if (found)
            describe(&row, entry);
    }
    return found ? 0 : -ENOENT;
}

int mount_table_find_store(const char *store, unsigned index, struct mount_entry *entry)
{
    AUTO(mountinfo_close) struct mountinfo table = {0};
    TRY(mountinfo_open(&table));
    for (struct row row; mountinfo_next(&table, &row);) {
        if (is_tractfs(&row) && strcmp(row.source, store) == 0 && index-- == 0) {
            describe(&row, entry);
            return 0;
        }
    }
    return -ENOENT;
}

bool is_mount_point(const char *path)
{
    struct statx status;
    return statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_TYPE, &status) == 0 &&
           status.stx_attributes & STATX_ATTR_MOUNT_ROOT;
}

static void find_mount_point(const char *path, char point[PATH_MAX])
{
    snprintf(point, PATH_MAX, "%s", path);
    while (!is_mount_point(point) && path_ascend(point))
        continue;
}

int drives_remember(struct texts *drives, const char *path)
{
    char point[PATH_MAX];
    find_mount_point(path, point);
    return strcmp(point, "/") == 0 ? 0 : texts_include(drives, point);
}

/* A container may show the same files through a mount further down, so any will do that is not
 * above the drive's. */
const char *drives_find_absent(const struct texts *drives, const char *path)
{
    char point[PATH_MAX];
    find_mount_point(path, point);
    for (size_t i = 0; i < drives->count; i++)
        if (path_below(path, drives->items[i]) && !path_below(point, drives->items[i]))
            return drives->items[i];
    return NULL;
}
