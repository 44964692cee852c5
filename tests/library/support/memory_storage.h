/* Files in memory, as a console would provide them, which can fill up, stall and lose power. */
#ifndef TRACTFS_MEMORY_STORAGE_H
#define TRACTFS_MEMORY_STORAGE_H

#include <pthread.h>
#include <stdatomic.h>

#include "tests/library/support/check.h"

#define MEMORY_FILES 2048

struct memory {
    tractfs_storage storage;
    _Atomic uint64_t capacity;
    atomic_bool refuses_writes; /* though it says that it has room */
    atomic_bool fails_syncs, fails_pack_reads;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool stalls_syncs;
    unsigned stalled, syncs;
    /* A file's number is its place here, and one with no name has been removed. */
    struct memory_file {
        char name[32];
        uint8_t *data;
        size_t size, synced_size;
        unsigned users;
    } files[MEMORY_FILES];
};

struct memory *memory_new(uint64_t capacity);
void memory_free(struct memory *memory);
tractfs_store *memory_open(struct memory *memory, uint64_t flags);
uint64_t memory_used(struct memory *memory);
/* A copy that lacks what was appended and not synced. */
struct memory *memory_after_power_cut(struct memory *memory);

void memory_stall_syncs(struct memory *memory, bool stalls);
void memory_await_stalled_sync(struct memory *memory);

#endif
