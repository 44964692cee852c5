#include "fs/tracking/half_written.h"

#include <fcntl.h>

#include "core/base/array.h"
#include "core/history/noise.h"
#include "fs/system/open_files.h"
#include "fs/system/processes.h"
#include "fs/tracking/stamps.h"

#define END_SAMPLE 256
#define SQLITE_MAGIC "SQLite format 3"

void suspects_free(struct suspects *suspects)
{
    for (size_t i = 0; i < suspects->count; i++) {
        free(suspects->items[i].path);
        free(suspects->items[i].plain_path);
    }
    free(suspects->items);
    *suspects = (struct suspects){0};
}

static bool is_recent(struct timespec time)
{
    time_t now = system_clock.wall(&system_clock) / SECOND;
    return now - time.tv_sec < REWRITE_LIMIT / SECOND;
}

/* Its journal makes every instant of it sound. */
static bool is_database(int file)
{
    char magic[sizeof SQLITE_MAGIC];
    return pread(file, magic, sizeof magic, 0) == sizeof magic &&
           memcmp(magic, SQLITE_MAGIC, sizeof magic) == 0;
}

static bool has_stored_end(struct store *store, const struct spot *spot, int file)
{
    uint8_t stored[END_SAMPLE];
    uint8_t plain[END_SAMPLE];
    struct handle *handle;
    ssize_t size = (ssize_t)least(spot->stored.st_size, END_SAMPLE);
    off_t offset = spot->stored.st_size - size;
    if (!spot->node || !size || area_open(store, spot->node, O_RDONLY, 0, &handle) < 0)
        return false;
    ssize_t length = area_read(store, handle, stored, size, offset);
    area_release(store, handle);
    return length == size && pread(file, plain, size, offset) == size &&
           memcmp(stored, plain, size) == 0;
}

/* Whether it was created lately, and since the store's copy was made. */
static bool is_new(const struct spot *spot, int file)
{
    struct timespec birth = status_birth(file, "");
    if (!birth.tv_sec)
        return !spot->node;
    bool had_bytes = spot->node && spot->stored.st_size;
    return is_recent(birth) && (!had_bytes || time_is_after(birth, spot->stored.st_ctim));
}

int suspects_add(struct suspects *suspects, const struct walk *walk, const struct spot *spot,
                 int file)
{
    if (!is_recent(spot->plain.st_ctim) || noise_name_stays_open(spot->name) || is_database(file))
        return 0;
    struct suspect suspect = {.path = strdup(walk->path),
                              .plain_path = strdup(walk->plain_path),
                              .plain = spot->plain,
                              .old_size = spot->node ? spot->stored.st_size : 0,
                              .is_new = is_new(spot, file),
                              .keeps_old_end = has_stored_end(walk->store, spot, file)};
    int error = suspect.path && suspect.plain_path ? ARRAY_ADD(suspects, &suspect) : -ENOMEM;
    if (error) {
        free(suspect.path);
        free(suspect.plain_path);
    }
    return error;
}

static int is_same_inode(void *inode, ino_t mapped, const char *path)
{
    (void)path;
    return *(const ino_t *)inode == mapped;
}

/* Whether the writer began the file from nothing, and not so long ago that it must be one of those
 * that stay open. With no watcher's word, that shows in the file being new or shorter, or in a
 * writer that stands at the end of other bytes than the file had. */
static bool is_being_filled(const struct suspect *suspect, uint64_t size, uint64_t position,
                            struct open_write heard)
{
    if (!size && suspect->old_size)
        return true;
    if (heard.began && steady_now() - heard.began >= REWRITE_LIMIT)
        return false;
    if (heard.began_empty || size < suspect->old_size)
        return true;
    if (suspect->keeps_old_end)
        return false;
    return suspect->is_new || (suspect->old_size && position == size);
}

static bool is_filled_by(const struct suspect *suspect, const struct open_file *writer,
                         struct open_write heard)
{
    uint64_t position;
    bool appends;
    struct stat now;
    if (!open_file_position(writer, &position, &appends) || appends ||
        stat(suspect->plain_path, &now) < 0 || now.st_ino != writer->inode)
        return false;
    return is_being_filled(suspect, now.st_size, position, heard) &&
           !mappings_visit(writer->pid, is_same_inode, &now.st_ino);
}

/* For a writer that /proc does not show, such as a set-gid game, there is only the watcher's word.
 */
static bool is_filled_unseen(struct open_write heard)
{
    return heard.began_empty && heard.was_written && steady_now() - heard.began < REWRITE_LIMIT;
}

int suspects_find_half_written(const struct suspects *suspects, struct open_writes *heard,
                               struct texts *paths, struct fault *why)
{
    AUTO_ARRAY struct open_files files = {0};
    if (suspects->count)
        TRY(open_files_list(&files));
    for (size_t i = 0; i < suspects->count; i++) {
        const struct suspect *suspect = &suspects->items[i];
        const struct open_file *writer = open_files_find(&files, &suspect->plain);
        struct open_write write = {0};
        if (heard)
            write = open_writes_find(heard, suspect->plain_path);
        if (writer ? !is_filled_by(suspect, writer, write) : !is_filled_unseen(write))
            continue;
        if (!paths->count && writer)
            fault_describe(why, "%s is still being written by process %ld (%s)",
                           suspect->plain_path, writer->pid, process_name(writer->pid).text);
        else if (!paths->count)
            fault_describe(why, "%s is still being written", suspect->plain_path);
        TRY(texts_include(paths, suspect->path));
    }
    return 0;
}
