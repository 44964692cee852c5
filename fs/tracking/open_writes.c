#include "fs/tracking/open_writes.h"

#include "core/base/cleanup.h"
#include "core/base/clock.h"
#include "core/base/hash.h"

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
