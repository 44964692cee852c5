#include "fs/tracking/write_samples.h"

#include <fcntl.h>
#include <string.h>

#include "core/file_roles.h"

#include "core/base/hash.h"
#include "fs/system/contents.h"
#include "fs/tracking/stamps.h"

#define SAMPLE 256

static struct write_sample *find(struct write_samples *samples, const char *path)
{
    uint32_t hash = noise_path_hash(path);
    for (size_t i = 0; i < WATCHED_FILES; i++)
        if (samples->files[i].time && samples->files[i].path == hash)
            return &samples->files[i];
    return NULL;
}

/* Its own, or else the oldest. */
static struct write_sample *slot_for(struct write_samples *samples, const char *path)
{
    struct write_sample *slot = find(samples, path);
    if (slot)
        return slot;
    slot = samples->files;
    for (size_t i = 1; i < WATCHED_FILES; i++)
        if (samples->files[i].time < slot->time)
            slot = &samples->files[i];
    return slot;
}

/* The bytes just before the offset, or as many of them as can be read. */
static struct view read_before(int file, uint64_t offset, size_t most, uint8_t buffer[SAMPLE])
{
    size_t size = least(least(offset, most), SAMPLE);
    ssize_t length = pread(file, buffer, size, (off_t)(offset - size));
    return (struct view){buffer, length > 0 ? length : 0};
}

static uint64_t hash_end(int file, uint64_t size)
{
    uint8_t buffer[SAMPLE];
    return hash_short(read_before(file, size, SAMPLE, buffer), 0);
}

static bool was_appended(const struct write_sample *last, const char *path, int file)
{
    if (!last)
        return noise_is_named_like_log(basename(path));
    return !last->size || hash_end(file, last->size) == last->end_hash;
}

bool write_samples_have_seen(struct write_samples *samples, const char *path,
                             const struct stat *status)
{
    const struct write_sample *last = find(samples, path);
    return last && last->size == (uint64_t)status->st_size &&
           same_time(last->modified, status->st_mtim);
}

bool write_samples_note_write(struct write_samples *samples, const char *path,
                              const char *plain_path, uint64_t stored_size,
                              struct file_event *event)
{
    struct stat status;
    AUTO_CLOSE int file = contents_open(AT_FDCWD, plain_path);
    if (file < 0 || fstat(file, &status) < 0 || !S_ISREG(status.st_mode))
        return false;
    const struct write_sample *last = find(samples, path);
    uint64_t old_size = last ? last->size : stored_size;
    uint64_t size = status.st_size;
    uint64_t end_hash = hash_end(file, size);
    /* The last look already saw the append that this event is of. */
    if (last && last->was_appended && write_samples_have_seen(samples, path, &status))
        return false;
    *event = (struct file_event){
        .kind = FILE_REWRITTEN, .size = size, .stays_open = noise_name_stays_open(basename(path))};
    if (size < old_size || !size) {
        event->kind = FILE_EMPTIED;
    } else if (size > old_size && was_appended(last, path, file)) {
        uint8_t buffer[SAMPLE];
        struct view end = read_before(file, size, size - old_size, buffer);
        event->kind = FILE_APPENDED;
        event->length = size - old_size;
        event->is_text = noise_is_text(end);
    }
    *slot_for(samples, path) = (struct write_sample){.path = noise_path_hash(path),
                                                     .time = steady_now(),
                                                     .size = size,
                                                     .end_hash = end_hash,
                                                     .modified = status.st_mtim,
                                                     .was_appended = event->kind == FILE_APPENDED,
                                                     .is_open = true};
    return true;
}

void write_samples_note_creation(struct write_samples *samples, const char *path)
{
    *slot_for(samples, path) =
        (struct write_sample){.path = noise_path_hash(path), .time = steady_now(), .is_open = true};
}

bool write_samples_note_close(struct write_samples *samples, const char *path)
{
    struct write_sample *sample = find(samples, path);
    if (!sample || !sample->is_open)
        return false;
    sample->is_open = false;
    return true;
}

void write_samples_forget(struct write_samples *samples, const char *path)
{
    struct write_sample *sample = find(samples, path);
    if (sample)
        sample->time = 0;
}
