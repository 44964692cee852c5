#include "fs/tracking/reinstall.h"

#include <fcntl.h>

#include "core/base/list.h"
#include "fs/tracking/stamps.h"

/* A u64 for each root's directory, or 0. The file's own time is when they were last seen. */
#define SEEN_FILE "seen"

struct seen {
    uint64_t directories[ROOTS_MAX];
    struct timespec time;
};

static struct seen read_seen(const struct connection *connection)
{
    char path[PATH_MAX];
    struct seen seen = {0};
    struct stat status;
    if (connection_file_path(connection->save.text, SEEN_FILE, path) < 0)
        return seen;
    AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0 || fstat(file, &status) < 0 ||
        read(file, seen.directories, sizeof seen.directories) < 0)
        return (struct seen){0};
    seen.time = status.st_mtim;
    return seen;
}

/* A new directory often gets the inode number of the one that was just deleted, and on FAT the
 * numbers change with each mount. So that is used only where there is no time of birth. */
static uint64_t identify(const char *directory)
{
    struct stat status;
    AUTO_CLOSE int file = open(directory, O_PATH | O_CLOEXEC);
    if (file < 0 || fstat(file, &status) < 0)
        return 0;
    struct timespec birth = status_birth(file, "");
    return birth.tv_sec ? (uint64_t)birth.tv_sec * SECOND + birth.tv_nsec : status.st_ino;
}

bool reinstall_has_replaced(const struct connection *connection, uint64_t roots)
{
    struct seen seen = read_seen(connection);
    for (size_t i = 0; i < connection->root_count; i++)
        if (roots & root_bit(i) && seen.directories[i] &&
            seen.directories[i] != identify(connection->roots[i].base))
            return true;
    return false;
}

void reinstall_note_seen(const struct connection *connection, uint64_t roots)
{
    char path[PATH_MAX];
    struct seen seen = read_seen(connection);
    for (size_t i = 0; i < connection->root_count; i++)
        if (roots & root_bit(i))
            seen.directories[i] = identify(connection->roots[i].base);
    if (connection_file_path(connection->save.text, SEEN_FILE, path) < 0)
        return;
    AUTO_CLOSE int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (file >= 0 && write(file, seen.directories, connection->root_count * sizeof(uint64_t)) < 0)
        unlink(path);
}

bool reinstall_took_prefix(const struct connection *connection, uint64_t roots)
{
    struct seen seen = read_seen(connection);
    for (size_t i = 0; i < connection->root_count; i++) {
        const char *base = connection->roots[i].base, *mark = strstr(base, "/drive_c/");
        if (!mark || !(roots & root_bit(i)))
            continue;
        AUTO_FREE char *drive = strndup(base, mark - base + strlen("/drive_c"));
        AUTO_CLOSE int file = drive ? open(drive, O_PATH | O_CLOEXEC) : -1;
        if (file < 0)
            return errno == ENOENT;
        /* A drive that is younger than a directory that was in it is another drive. */
        if (status_birth(file, "").tv_sec && seen.directories[i] &&
            identify(drive) > seen.directories[i])
            return true;
    }
    return false;
}

struct search {
    struct walk walk;
    struct timespec seen;
    bool is_made_anew;
    uint64_t old_files, new_files; /* that are no noise */
    bool any_renamed, any_created_last;
};

/* Whether the plain file is one that the last scan saw, written over or renamed as may be, or is a
 * true copy of one. */
static bool has_survived(const struct search *search, const struct walk_item *item)
{
    struct timespec birth = status_birth(item->parent->directory, item->name);
    if (birth.tv_sec && time_is_after(search->seen, birth))
        return true;
    if (!S_ISREG(item->stored.st_mode))
        return false;
    /* FAT keeps only every other second of a time. */
    if (item->plain.st_size == item->stored.st_size &&
        (same_time(item->plain.st_mtim, item->stored.st_mtim) ||
         (!item->plain.st_mtim.tv_nsec && labs(item->plain.st_mtime - item->stored.st_mtime) < 2)))
        return true;
    return birth.tv_sec ? time_is_after(item->stored.st_ctim, birth) : !search->is_made_anew;
}

/* Whether nothing was renamed or deleted in its directory after it was written. If it all happened
 * in one tick of the clock there is no telling, so it counts as a reinstall: that leads to a
 * conflict, which loses nothing. */
static bool was_created_last(const struct walk_item *item)
{
    struct timespec written = item->plain.st_mtim;
    struct timespec listed = item->parent->plain.st_mtim;
    if (!same_time(written, listed))
        return time_is_after(written, listed);
    return same_time(written, status_birth(item->parent->directory, item->name));
}

static int stop_at_survivor(struct walk *walk, struct walk_item *item)
{
    struct search *search = list_item(walk, struct search, walk);
    bool is_here = S_ISREG(item->plain.st_mode);
    bool was_here = S_ISREG(item->stored.st_mode);
    if (!is_here && !was_here)
        return walk_below(walk, item);
    if (tracked_is_noise(walk->store, walk->save, walk->path))
        return 0;
    search->old_files += was_here;
    if (!is_here)
        return 0;
    search->new_files++;
    search->any_renamed |= time_is_after(item->plain.st_ctim, item->plain.st_mtim);
    search->any_created_last |= was_created_last(item);
    return has_survived(search, item) ? -EEXIST : 0;
}

/* For a root in which no file has survived: whether the old ones went before the new ones came. */
static bool was_wiped(const struct search *search)
{
    return search->is_made_anew || search->new_files < search->old_files ||
           (search->any_created_last && !search->any_renamed);
}

int reinstall_find_roots(const struct walk *model, uint64_t *roots)
{
    const struct connection *connection = model->connection;
    struct seen seen = read_seen(connection);
    *roots = 0;
    for (size_t i = 0; i < connection->root_count; i++) {
        struct search search = {.walk = *model, .seen = seen.time};
        search.walk.visit = stop_at_survivor;
        search.walk.skipped_roots = ~root_bit(i);
        search.walk.problems = NULL;
        search.is_made_anew =
            seen.directories[i] && seen.directories[i] != identify(connection->roots[i].base);
        int error = walk_roots(&search.walk);
        if (error == -EEXIST)
            continue;
        TRY(error);
        if (search.old_files && search.new_files && was_wiped(&search))
            *roots |= root_bit(i);
    }
    return 0;
}

/* FAT keeps only every other second of a time. */
#define ROUNDING_SECONDS 2

/* The latest mtimes of files that are no noise, or 0. */
struct ages {
    struct walk walk;
    time_t plain, stored;
};

static int note_age(struct walk *walk, struct walk_item *item)
{
    struct ages *ages = list_item(walk, struct ages, walk);
    if (item->parent && tracked_is_noise(walk->store, walk->save, walk->path))
        return 0;
    if (S_ISREG(item->plain.st_mode) && item->plain.st_mtime > ages->plain)
        ages->plain = item->plain.st_mtime;
    if (S_ISREG(item->stored.st_mode) && item->stored.st_mtime > ages->stored)
        ages->stored = item->stored.st_mtime;
    return walk_below(walk, item);
}

int reinstall_find_outdated(const struct walk *model, uint64_t *roots)
{
    *roots = 0;
    for (size_t i = 0; i < model->connection->root_count; i++) {
        struct ages ages = {.walk = *model};
        if (!model->connection->roots[i].has_moved)
            continue;
        ages.walk.visit = note_age;
        ages.walk.skipped_roots = ~root_bit(i);
        ages.walk.problems = NULL;
        TRY(walk_roots(&ages.walk));
        if (ages.plain && ages.plain < ages.stored - ROUNDING_SECONDS)
            *roots |= root_bit(i);
    }
    return 0;
}
