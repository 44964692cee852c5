/* A disk in memory that knows what has not been synced, and can lose it or fail.
 *
 * Any thread may make the calls of `struct disk`, copy the disk or cut its power. The other
 * functions are for a disk that no other thread is using. */
#ifndef TRACTFS_SIM_DISK_H
#define TRACTFS_SIM_DISK_H

#include <pthread.h>

#include "core/base/array.h"
#include "core/disk/disk.h"

#define SIM_NAME_MAX 40

struct sim_name {
    char text[SIM_NAME_MAX];
    int file;
};

struct sim_names {
    struct sim_name *items;
    size_t count;
};

struct sim_disk {
    struct disk disk;
    int64_t sync_time; /* real time that a file's sync takes; set before any thread uses the disk */

    pthread_mutex_t lock;         /* recursive; all that follows */
    ARRAY(struct sim_file) files; /* by number */
    struct sim_names names, durable_names;
    ARRAY(struct name_change) name_changes;
    int open_files;

    /* Called before each write, truncation, sync, creation, rename and unlink, by the thread
     * that makes it and with the lock held. */
    void (*before_change)(struct sim_disk *disk, void *context);
    void *context;
    _Atomic uint64_t calls, fail_at; /* the call with this number fails; 0 is none */
    int failure;
    unsigned skipped_syncs; /* 1 << reason: these do nothing */
};

/* True while this thread's disk allocates for itself, which a test that fails allocations must
 * allow. */
extern _Thread_local bool sim_disk_is_allocating;

struct sim_disk *sim_disk_new(void);
void sim_disk_free(struct sim_disk **disk);
#define AUTO_DISK AUTO(sim_disk_free)

/* Sets `before_change` and `context`, while other threads may be using the disk. */
void sim_disk_watch(struct sim_disk *disk, void (*before_change)(struct sim_disk *, void *),
                    void *context);

/* The disk as another process would find it, with the same things unsynced. */
struct sim_disk *sim_disk_copy(const struct sim_disk *disk);
/* The disk after a power cut, which drops, tears or reorders what was not synced. */
struct sim_disk *sim_disk_after_cut(const struct sim_disk *disk, uint64_t seed);

/* A file's present bytes, to read or to damage; NULL if there is none. */
struct bytes *sim_disk_file(const struct sim_disk *disk, const char *name);
void sim_disk_put(struct sim_disk *disk, const char *name, struct view contents);
/* Of all its files but the parity. */
uint64_t sim_disk_size(const struct sim_disk *disk);
/* So that damage to a pack is beyond healing. */
void sim_disk_remove_parity(struct sim_disk *disk);

static inline size_t sim_disk_count(const struct sim_disk *disk)
{
    return disk->names.count;
}

static inline const char *sim_disk_name(const struct sim_disk *disk, size_t position)
{
    return disk->names.items[position].text;
}

#endif
