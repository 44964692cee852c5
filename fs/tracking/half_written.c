#include "fs/tracking/half_written.h"

#include <fcntl.h>

#include "core/base/array.h"
#include "core/base/cleanup.h"
#include "core/base/clock.h"
#include "core/base/hash.h"
#include "core/file_roles.h"
#include "fs/system/open_files.h"
#include "fs/system/processes.h"
#include "fs/tracking/stamps.h"

#define END_SAMPLE 256
/* What is written this long after a file was begun belongs to a later save. */
#define SAVE_LENGTH (2 * SECOND)
#define SQLITE_MAGIC "SQLite format 3"

static uint64_t hash_of(const char *path)
{
    return hash_short(view_of_string(path), 0);
}

/* The file's own slot, or else the one that is least needed. The lock is held. */
static struct open_write *slot_for(struct open_writes *writes, uint64_t path)
{
    struct open_write *oldest = writes->files;
    for (struct open_write *slot = writes->files; slot < writes->files + OPEN_WRITES_MAX; slot++) {
        if (slot->path == path)
            return slot;
        if (slot->latest < oldest->latest)
            oldest = slot;
    }
    return oldest;
}

void open_writes_note(struct open_writes *writes, const char *path, enum file_event_kind kind)
{
    uint64_t hash = hash_of(path);
    int64_t now = steady_now();
    LOCKED(&writes->lock);
    struct open_write *slot = slot_for(writes, hash);
    if (slot->path != hash)
        *slot = (struct open_write){.path = hash, .began = now};
    else if (kind != FILE_APPENDED && slot->was_written && now - slot->latest >= SECOND)
        slot->is_kept_open = true;
    slot->latest = now;
    slot->was_written |= kind != FILE_CREATED;
    slot->began_empty |= kind == FILE_CREATED || kind == FILE_EMPTIED;
}

void open_writes_forget(struct open_writes *writes, const char *path)
{
    uint64_t hash = path ? hash_of(path) : 0;
    int64_t now = steady_now();
    LOCKED(&writes->lock);
    for (size_t i = 0; i < OPEN_WRITES_MAX; i++) {
        writes->files[i].other_ended = now;
        if (!path || writes->files[i].path == hash)
            writes->files[i] = (struct open_write){0};
    }
}

struct open_write open_writes_find(struct open_writes *writes, const char *path)
{
    uint64_t hash = hash_of(path);
    LOCKED(&writes->lock);
    const struct open_write *slot = slot_for(writes, hash);
    return slot->path == hash ? *slot : (struct open_write){0};
}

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

/* An SQLite database can be copied at any instant, together with its journal. */
static bool is_database(int file)
{
    char magic[sizeof SQLITE_MAGIC];
    return pread(file, magic, sizeof magic, 0) == sizeof magic &&
           memcmp(magic, SQLITE_MAGIC, sizeof magic) == 0;
}

static bool has_stored_end(struct store *store, const struct walk_item *item, int file)
{
    uint8_t stored[END_SAMPLE];
    uint8_t plain[END_SAMPLE];
    struct handle *handle;
    ssize_t size = (ssize_t)least(item->stored.st_size, END_SAMPLE);
    off_t offset = item->stored.st_size - size;
    if (!item->node || !size || area_open(store, item->node, O_RDONLY, 0, &handle) < 0)
        return false;
    ssize_t length = area_read(store, handle, stored, size, offset);
    area_release(store, handle);
    return length == size && pread(file, plain, size, offset) == size &&
           memcmp(stored, plain, size) == 0;
}

static bool may_be_log(const struct walk_item *item, int file)
{
    uint8_t end[END_SAMPLE];
    ssize_t size = (ssize_t)least(item->plain.st_size, END_SAMPLE);
    if (!size)
        return !item->node || !item->stored.st_size;
    return pread(file, end, size, item->plain.st_size - size) == size && end[size - 1] == '\n' &&
           noise_is_text((struct view){end, size});
}

/* Whether it was created lately, and since the store's copy was made. */
static bool is_new(const struct walk_item *item, int file)
{
    struct timespec birth = status_birth(file, "");
    if (!birth.tv_sec)
        return !item->node;
    bool had_bytes = item->node && item->stored.st_size;
    return is_recent(birth) && (!had_bytes || time_is_after(birth, item->stored.st_ctim));
}

int suspects_add(struct suspects *suspects, const struct walk *walk, const struct walk_item *item,
                 int file)
{
    if (!is_recent(item->plain.st_ctim) || noise_name_stays_open(item->name) || is_database(file))
        return 0;
    struct suspect suspect = {.path = strdup(walk->path),
                              .plain_path = strdup(walk->plain_path),
                              .plain = item->plain,
                              .old_size = item->node ? item->stored.st_size : 0,
                              .is_new = is_new(item, file),
                              .may_be_log = may_be_log(item, file),
                              .keeps_old_end = has_stored_end(walk->store, item, file)};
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

/* Whether the watcher has seen that the game keeps this file open between saves. */
static bool stays_open(struct open_write heard)
{
    return heard.is_kept_open || (heard.began && steady_now() - heard.began >= REWRITE_LIMIT);
}

/* Whether the writer is filling the file from its start. If the watcher did not see it begin, that
 * shows in the file being new or shorter, or in where the writer stands: at the end of other bytes
 * than the file had, or in the middle of a file that it cannot even read. */
static bool is_being_filled(const struct suspect *suspect, uint64_t size, uint64_t position,
                            int flags, struct open_write heard)
{
    if (!size && suspect->old_size)
        return true;
    if (stays_open(heard))
        return false;
    if (heard.began_empty || size < suspect->old_size)
        return true;
    if ((flags & O_ACCMODE) == O_WRONLY && position && position < size)
        return true;
    if (suspect->keeps_old_end)
        return false;
    return suspect->is_new || (suspect->old_size && position == size);
}

/* `writer` is NULL if /proc shows none, as for a set-gid game. */
static bool is_half_written(const struct suspect *suspect, const struct open_file *writer,
                            struct open_write heard)
{
    uint64_t position;
    int flags;
    struct stat now;
    if (!writer)
        return heard.began_empty && heard.was_written && !stays_open(heard);
    if (!open_file_position(writer, &position, &flags) || flags & O_APPEND ||
        stat(suspect->plain_path, &now) < 0 || now.st_ino != writer->inode)
        return false;
    return is_being_filled(suspect, now.st_size, position, flags, heard) &&
           !mappings_visit(writer->pid, is_same_inode, &now.st_ino);
}

static int64_t change_time(const struct suspect *suspect)
{
    return suspect->plain.st_ctim.tv_sec * SECOND + suspect->plain.st_ctim.tv_nsec;
}

/* The wall time at which its writer began, or a later one. */
static int64_t beginning_of(const struct suspect *suspect, struct open_write heard)
{
    if (!heard.began)
        return change_time(suspect);
    return system_clock.wall(&system_clock) - (steady_now() - heard.began);
}

static int add_half_written(struct half_written *found, const struct suspect *suspect,
                            const struct open_file *writer)
{
    if (!found->paths.count && writer)
        fault_describe(&found->why, "%s is still being written by process %ld (%s)",
                       suspect->plain_path, writer->pid, process_name(writer->pid).text);
    else if (!found->paths.count)
        fault_describe(&found->why, "%s is still being written", suspect->plain_path);
    return texts_include(&found->paths, suspect->path);
}

static bool has_later_save(const struct suspects *suspects, const struct half_written *found,
                           int64_t last_begun)
{
    for (size_t i = 0; i < suspects->count; i++)
        if (change_time(&suspects->items[i]) - last_begun >= SAVE_LENGTH &&
            !texts_have(&found->paths, suspects->items[i].path))
            return true;
    return false;
}

int suspects_find_half_written(const struct suspects *suspects, struct open_writes *heard,
                               struct half_written *found)
{
    AUTO_ARRAY struct open_files files = {0};
    int64_t last_begun = 0;
    bool may_be_logs = true;
    bool heard_later_save = true;
    if (suspects->count)
        TRY(open_files_list(&files));
    for (size_t i = 0; i < suspects->count; i++) {
        const struct suspect *suspect = &suspects->items[i];
        const struct open_file *writer = open_files_find(&files, &suspect->plain);
        struct open_write write = {0};
        if (heard)
            write = open_writes_find(heard, suspect->plain_path);
        if (!is_half_written(suspect, writer, write))
            continue;
        TRY(add_half_written(found, suspect, writer));
        last_begun = (int64_t)greatest(last_begun, beginning_of(suspect, write));
        may_be_logs &= suspect->may_be_log;
        heard_later_save &= write.began && write.other_ended - write.began >= SAVE_LENGTH;
    }
    found->are_left_behind = found->paths.count && may_be_logs &&
                             (heard_later_save || has_later_save(suspects, found, last_begun));
    return 0;
}

void half_written_free(struct half_written *found)
{
    texts_free(&found->paths);
}
