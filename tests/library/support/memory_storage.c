#include "tests/library/support/memory_storage.h"

#include <stdio.h>

static void unlock(struct memory **memory)
{
    pthread_mutex_unlock(&(*memory)->lock);
}

/* Declares `memory`, and holds its lock until the end of the block. */
#define LOCKED_MEMORY(context)                                                                     \
    __attribute__((cleanup(unlock))) struct memory *memory = (context);                            \
    pthread_mutex_lock(&memory->lock)

static struct memory_file *find(struct memory *memory, const char *name)
{
    for (struct memory_file *file = memory->files; file < memory->files + MEMORY_FILES; file++)
        if (strcmp(file->name, name) == 0 && (name[0] || !file->users))
            return file;
    return NULL;
}

static void resize(struct memory_file *file, size_t size)
{
    file->data = realloc(file->data, size + 1);
    CHECK(file->data);
    file->size = size;
    if (file->synced_size > size)
        file->synced_size = size;
}

static void remove_name(struct memory_file *file)
{
    file->name[0] = '\0';
    if (!file->users)
        resize(file, 0);
}

static uint64_t used(const struct memory *memory)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < MEMORY_FILES; i++)
        bytes += memory->files[i].size;
    return bytes;
}

static int open_file(void *context, const char *name, int mode, int *number)
{
    LOCKED_MEMORY(context);
    struct memory_file *file = find(memory, name);
    if (!file && mode != TRACTFS_FILE_CREATE)
        return TRACTFS_NOT_FOUND;
    if (!file)
        file = find(memory, "");
    CHECK(file && strlen(name) < sizeof file->name);
    snprintf(file->name, sizeof file->name, "%s", name);
    if (mode == TRACTFS_FILE_CREATE)
        resize(file, 0);
    file->users++;
    *number = (int)(file - memory->files);
    return TRACTFS_OK;
}

static void close_file(void *context, int number)
{
    LOCKED_MEMORY(context);
    struct memory_file *file = memory->files + number;
    CHECK(file->users);
    file->users--;
    if (!file->name[0])
        remove_name(file);
}

static int read_file(void *context, int number, uint64_t offset, void *buffer, size_t size,
                     size_t *got)
{
    LOCKED_MEMORY(context);
    const struct memory_file *file = memory->files + number;
    if (memory->fails_pack_reads && strstr(file->name, ".pack"))
        return TRACTFS_IO;
    size_t left = offset < file->size ? file->size - offset : 0;
    *got = size < left ? size : left;
    if (*got)
        memcpy(buffer, file->data + offset, *got);
    return TRACTFS_OK;
}

static int write_file(void *context, int number, uint64_t offset, const void *data, size_t size)
{
    LOCKED_MEMORY(context);
    struct memory_file *file = memory->files + number;
    CHECK(offset <= file->size);
    if (offset + size > file->size) {
        if (memory->refuses_writes || used(memory) + offset + size - file->size > memory->capacity)
            return TRACTFS_FULL;
        resize(file, offset + size);
    }
    memcpy(file->data + offset, data, size);
    return TRACTFS_OK;
}

static int file_size(void *context, int number, uint64_t *size)
{
    LOCKED_MEMORY(context);
    *size = memory->files[number].size;
    return TRACTFS_OK;
}

static int truncate_file(void *context, int number, uint64_t size)
{
    LOCKED_MEMORY(context);
    CHECK(size <= memory->files[number].size);
    resize(memory->files + number, size);
    return TRACTFS_OK;
}

static int sync_file(void *context, int number)
{
    LOCKED_MEMORY(context);
    memory->syncs++;
    memory->stalled++;
    pthread_cond_broadcast(&memory->changed);
    while (memory->stalls_syncs)
        pthread_cond_wait(&memory->changed, &memory->lock);
    memory->stalled--;
    if (memory->fails_syncs)
        return TRACTFS_IO;
    memory->files[number].synced_size = memory->files[number].size;
    return TRACTFS_OK;
}

static int sync_names(void *context)
{
    (void)context;
    return TRACTFS_OK;
}

static int rename_file(void *context, const char *from, const char *to)
{
    LOCKED_MEMORY(context);
    struct memory_file *file = find(memory, from), *replaced = find(memory, to);
    if (!file)
        return TRACTFS_NOT_FOUND;
    if (replaced)
        remove_name(replaced);
    snprintf(file->name, sizeof file->name, "%s", to);
    return TRACTFS_OK;
}

static int remove_file(void *context, const char *name)
{
    LOCKED_MEMORY(context);
    struct memory_file *file = find(memory, name);
    if (!file)
        return TRACTFS_NOT_FOUND;
    remove_name(file);
    return TRACTFS_OK;
}

static struct memory_file file_at(void *context, size_t number)
{
    LOCKED_MEMORY(context);
    return memory->files[number];
}

static int list_files(void *context, int (*visit)(void *visitor, const char *name), void *visitor)
{
    for (size_t number = 0; number < MEMORY_FILES; number++) {
        struct memory_file file = file_at(context, number);
        if (file.name[0] && visit(visitor, file.name) != 0)
            break;
    }
    return TRACTFS_OK;
}

static int measure_space(void *context, uint64_t *total, uint64_t *available)
{
    LOCKED_MEMORY(context);
    *total = memory->capacity;
    *available = used(memory) < *total ? *total - used(memory) : 0;
    return TRACTFS_OK;
}

struct memory *memory_new(uint64_t capacity)
{
    struct memory *memory = calloc(1, sizeof *memory);
    CHECK(memory);
    memory->storage = (tractfs_storage){.struct_size = sizeof memory->storage,
                                        .context = memory,
                                        .open = open_file,
                                        .close = close_file,
                                        .read = read_file,
                                        .write = write_file,
                                        .size = file_size,
                                        .truncate = truncate_file,
                                        .sync = sync_file,
                                        .sync_names = sync_names,
                                        .rename = rename_file,
                                        .remove = remove_file,
                                        .list = list_files,
                                        .space = measure_space};
    memory->capacity = capacity;
    pthread_mutex_init(&memory->lock, NULL);
    pthread_cond_init(&memory->changed, NULL);
    return memory;
}

void memory_free(struct memory *memory)
{
    for (size_t i = 0; i < MEMORY_FILES; i++) {
        CHECK(!memory->files[i].users);
        free(memory->files[i].data);
    }
    free(memory);
}

tractfs_store *memory_open(struct memory *memory, uint64_t flags)
{
    tractfs_store *store;
    tractfs_options options = {
        .struct_size = sizeof options, .flags = flags, .storage = &memory->storage};
    OK(tractfs_open("memory", &options, &store));
    return store;
}

uint64_t memory_used(struct memory *context)
{
    LOCKED_MEMORY(context);
    return used(memory);
}

struct memory *memory_after_power_cut(struct memory *context)
{
    struct memory *copy = memory_new(context->capacity);
    LOCKED_MEMORY(context);
    for (size_t i = 0; i < MEMORY_FILES; i++) {
        const struct memory_file *file = memory->files + i;
        if (!file->name[0])
            continue;
        memcpy(copy->files[i].name, file->name, sizeof file->name);
        resize(copy->files + i, file->synced_size);
        memcpy(copy->files[i].data, file->data, file->synced_size);
        copy->files[i].synced_size = file->synced_size;
    }
    return copy;
}

void memory_stall_syncs(struct memory *context, bool stalls)
{
    LOCKED_MEMORY(context);
    memory->stalls_syncs = stalls;
    pthread_cond_broadcast(&memory->changed);
}

void memory_await_stalled_sync(struct memory *context)
{
    LOCKED_MEMORY(context);
    while (!memory->stalled)
        pthread_cond_wait(&memory->changed, &memory->lock);
}
