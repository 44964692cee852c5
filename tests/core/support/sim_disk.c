#include "tests/core/support/sim_disk.h"

#include <endian.h>
#include <stdio.h>
#include <string.h>

#include "core/base/clock.h"
#include "tests/core/support/chance.h"

#define SECTOR 512

struct sim_file {
    struct bytes now, durable;
    struct bytes changes; /* an offset and a view each; an empty view truncates there */
    bool haunted;         /* a failed sync has left bytes in `now` that no later one will write */
};

/* Gives the file the name `to`, and takes `from` away; either may be empty. */
struct name_change {
    char from[SIM_NAME_MAX], to[SIM_NAME_MAX];
    int file;
};

_Thread_local bool sim_disk_is_allocating;

static void put(struct bytes *bytes, const void *data, size_t size)
{
    sim_disk_is_allocating = true;
    bytes_put(bytes, data, size);
    sim_disk_is_allocating = false;
    if (bytes->failed)
        abort();
}

#define ADD_ALL(array, first, more)                                                                \
    do {                                                                                           \
        sim_disk_is_allocating = true;                                                             \
        if (ARRAY_ADD_ALL(array, first, more) < 0)                                                 \
            abort();                                                                               \
        sim_disk_is_allocating = false;                                                            \
    } while (0)

static void assign(struct bytes *to, const struct bytes *from)
{
    to->size = 0;
    put(to, from->data, from->size);
}

static void resize(struct bytes *bytes, size_t size)
{
    static const uint8_t zeros[4096];
    while (bytes->size < size)
        put(bytes, zeros, least(sizeof zeros, size - bytes->size));
    bytes->size = size;
}

static void write_into(struct bytes *bytes, const uint8_t *data, size_t size, uint64_t offset)
{
    resize(bytes, greatest(bytes->size, offset + size));
    memcpy(bytes->data + offset, data, size);
}

static struct sim_disk *self(struct disk *disk)
{
    return (struct sim_disk *)disk;
}

/* Those who only read the disk lock it too. */
static pthread_mutex_t *lock_of(const struct sim_disk *disk)
{
    return (pthread_mutex_t *)&disk->lock;
}

static struct sim_file *file_at(const struct sim_disk *disk, int number)
{
    return disk->files.items + number;
}

static struct sim_name *find(const struct sim_names *names, const char *text)
{
    for (size_t i = 0; i < names->count; i++)
        if (strcmp(names->items[i].text, text) == 0)
            return names->items + i;
    return NULL;
}

static void apply_name_change(struct sim_names *names, const struct name_change *change)
{
    const char *gone[] = {change->from, change->to};
    for (size_t i = 0; i < COUNT_OF(gone); i++) {
        struct sim_name *name = find(names, gone[i]);
        if (name)
            *name = names->items[--names->count];
    }
    struct sim_name added = {.file = change->file};
    memcpy(added.text, change->to, SIM_NAME_MAX);
    if (added.text[0])
        ADD_ALL(names, &added, 1);
}

static void change_name(struct sim_disk *disk, const char *from, const char *to, int file)
{
    struct name_change change = {.file = file};
    snprintf(change.from, SIM_NAME_MAX, "%s", from);
    snprintf(change.to, SIM_NAME_MAX, "%s", to);
    apply_name_change(&disk->names, &change);
    ADD_ALL(&disk->name_changes, &change, 1);
}

static void change_file(struct sim_file *file, struct view data, uint64_t offset)
{
    put(&file->changes, (uint64_t[]){htole64(offset), htole64(data.size)}, 16);
    put(&file->changes, data.data, data.size);
    if (data.size)
        write_into(&file->now, data.data, data.size, offset);
    else
        resize(&file->now, offset);
}

static int begin(struct disk *disk, bool changes)
{
    struct sim_disk *sim = self(disk);
    if (changes && sim->before_change)
        sim->before_change(sim, sim->context);
    return ++sim->calls == sim->fail_at ? sim->failure : 0;
}

static int add_file(struct sim_disk *disk)
{
    ADD_ALL(&disk->files, &(struct sim_file){0}, 1);
    return (int)disk->files.count - 1;
}

static void apply_changes(struct bytes *bytes, const struct sim_file *file)
{
    for (struct reader changes = reader_of(bytes_view(&file->changes)); changes.rest.size;) {
        uint64_t offset = reader_fixed(&changes, 8);
        struct view data = reader_take(&changes, reader_fixed(&changes, 8));
        if (data.size)
            write_into(bytes, data.data, data.size, offset);
        else
            resize(bytes, offset);
    }
}

static void forget_cache(struct sim_file *file)
{
    if (!file->haunted)
        return;
    assign(&file->now, &file->durable);
    apply_changes(&file->now, file);
    file->haunted = false;
}

static int sim_open(struct disk *disk, const char *text, enum disk_mode mode)
{
    LOCKED(&self(disk)->lock);
    struct sim_disk *sim = self(disk);
    TRY(begin(disk, mode == DISK_CREATE));
    const struct sim_name *name = find(&sim->names, text);
    if (!name && mode != DISK_CREATE)
        return -ENOENT;
    int file = name ? name->file : add_file(sim);
    if (!name)
        change_name(sim, "", text, file);
    else if (mode == DISK_CREATE)
        change_file(file_at(sim, file), (struct view){0}, 0);
    else if (mode == DISK_READ_AFRESH)
        forget_cache(file_at(sim, file));
    sim->open_files++;
    return file;
}

static void sim_close(struct disk *disk, int file)
{
    (void)file;
    LOCKED(&self(disk)->lock);
    self(disk)->open_files--;
}

static ssize_t sim_read(struct disk *disk, int file, void *buffer, size_t size, uint64_t offset)
{
    LOCKED(&self(disk)->lock);
    TRY(begin(disk, false));
    const struct bytes *now = &file_at(self(disk), file)->now;
    size = offset < now->size ? least(size, now->size - offset) : 0;
    if (size)
        memcpy(buffer, now->data + offset, size);
    return (ssize_t)size;
}

static int sim_write(struct disk *disk, int file, struct view data, uint64_t offset)
{
    LOCKED(&self(disk)->lock);
    int error = begin(disk, true);
    data.size /= error ? 2 : 1;
    if (data.size)
        change_file(file_at(self(disk), file), data, offset);
    return error;
}

static int sim_size(struct disk *disk, int file, uint64_t *size)
{
    LOCKED(&self(disk)->lock);
    *size = file_at(self(disk), file)->now.size;
    return begin(disk, false);
}

static int sim_truncate(struct disk *disk, int file, uint64_t size)
{
    LOCKED(&self(disk)->lock);
    TRY(begin(disk, true));
    change_file(file_at(self(disk), file), (struct view){0}, size);
    return 0;
}

static int sync_file(struct disk *disk, int number, enum sync_reason reason)
{
    LOCKED(&self(disk)->lock);
    int error = begin(disk, true);
    struct sim_file *file = file_at(self(disk), number);
    if (self(disk)->skipped_syncs & 1U << reason)
        return error;
    if (error)
        file->haunted = true;
    else if (file->haunted)
        apply_changes(&file->durable, file);
    else
        assign(&file->durable, &file->now);
    file->changes.size = 0;
    return error;
}

/* A real sync is slow, so that other threads get ahead before its caller has the result. */
static int sim_sync(struct disk *disk, int number, enum sync_reason reason)
{
    int error = sync_file(disk, number, reason);
    if (self(disk)->sync_time)
        sleep_for(self(disk)->sync_time);
    return error;
}

static int sim_sync_names(struct disk *disk, enum sync_reason reason)
{
    LOCKED(&self(disk)->lock);
    struct sim_disk *sim = self(disk);
    TRY(begin(disk, true));
    if (!(sim->skipped_syncs & 1U << reason)) {
        sim->durable_names.count = 0;
        ADD_ALL(&sim->durable_names, sim->names.items, sim->names.count);
        sim->name_changes.count = 0;
    }
    return 0;
}

static int sim_rename(struct disk *disk, const char *from, const char *to)
{
    LOCKED(&self(disk)->lock);
    TRY(begin(disk, true));
    const struct sim_name *name = find(&self(disk)->names, from);
    if (name)
        change_name(self(disk), from, to, name->file);
    return name ? 0 : -ENOENT;
}

static int sim_unlink(struct disk *disk, const char *name)
{
    return sim_rename(disk, name, "");
}

static int sim_list(struct disk *disk, int (*visit)(void *context, const char *name), void *context)
{
    /* The visitor may take the store's locks, which come before the disk's. */
    AUTO_ARRAY struct sim_names names = {0};
    {
        LOCKED(&self(disk)->lock);
        TRY(begin(disk, false));
        ADD_ALL(&names, self(disk)->names.items, self(disk)->names.count);
    }
    for (size_t i = 0; i < names.count; i++)
        TRY(visit(context, names.items[i].text));
    return 0;
}

static int sim_reserve(struct disk *disk, uint64_t size)
{
    (void)size;
    LOCKED(&self(disk)->lock);
    return begin(disk, false);
}

static int sim_space(struct disk *disk, struct statvfs *space)
{
    LOCKED(&self(disk)->lock);
    *space = (struct statvfs){.f_frsize = 4096, .f_blocks = 1 << 20, .f_bavail = 1 << 19};
    return begin(disk, false);
}

struct sim_disk *sim_disk_new(void)
{
    struct bytes memory = {0};
    struct sim_disk blank = {.disk = {.path = "sim",
                                      .open = sim_open,
                                      .close = sim_close,
                                      .read = sim_read,
                                      .write = sim_write,
                                      .size = sim_size,
                                      .truncate = sim_truncate,
                                      .sync = sim_sync,
                                      .sync_names = sim_sync_names,
                                      .rename = sim_rename,
                                      .unlink = sim_unlink,
                                      .list = sim_list,
                                      .reserve = sim_reserve,
                                      .space = sim_space}};
    put(&memory, &blank, sizeof blank);
    struct sim_disk *disk = (struct sim_disk *)(void *)memory.data;
    pthread_mutexattr_t recursive;
    pthread_mutexattr_init(&recursive);
    pthread_mutexattr_settype(&recursive, PTHREAD_MUTEX_RECURSIVE);
    pthread_mutex_init(&disk->lock, &recursive);
    pthread_mutexattr_destroy(&recursive);
    return disk;
}

void sim_disk_free(struct sim_disk **owner)
{
    struct sim_disk *disk = TAKE(*owner);
    if (!disk)
        return;
    for (size_t i = 0; i < disk->files.count; i++) {
        bytes_free(&file_at(disk, (int)i)->now);
        bytes_free(&file_at(disk, (int)i)->durable);
        bytes_free(&file_at(disk, (int)i)->changes);
    }
    free(disk->files.items);
    free(disk->names.items);
    free(disk->durable_names.items);
    free(disk->name_changes.items);
    pthread_mutex_destroy(&disk->lock);
    free(disk);
}

void sim_disk_watch(struct sim_disk *disk, void (*before_change)(struct sim_disk *, void *),
                    void *context)
{
    LOCKED(&disk->lock);
    disk->before_change = before_change;
    disk->context = context;
}

struct sim_disk *sim_disk_copy(const struct sim_disk *disk)
{
    LOCKED(lock_of(disk));
    struct sim_disk *copy = sim_disk_new();
    for (int i = 0; i < (int)disk->files.count; i++) {
        struct sim_file *file = file_at(copy, add_file(copy));
        assign(&file->now, &file_at(disk, i)->now);
        assign(&file->durable, &file_at(disk, i)->durable);
        assign(&file->changes, &file_at(disk, i)->changes);
        file->haunted = file_at(disk, i)->haunted;
    }
    ADD_ALL(&copy->names, disk->names.items, disk->names.count);
    ADD_ALL(&copy->durable_names, disk->durable_names.items, disk->durable_names.count);
    ADD_ALL(&copy->name_changes, disk->name_changes.items, disk->name_changes.count);
    copy->skipped_syncs = disk->skipped_syncs;
    return copy;
}

/* Each sector of a torn write is new, or as it was, or, beyond the old end, noise. */
static void tear(struct bytes *bytes, struct view data, uint64_t offset, uint64_t *chance)
{
    size_t old_size = bytes->size;
    for (size_t done = 0, length; done < data.size; done += length) {
        length = least(data.size - done, SECTOR - (offset + done) % SECTOR);
        uint64_t fate = chance_below(chance, 5);
        if (fate > 1 || (fate == 1 && offset + done >= old_size))
            write_into(bytes, data.data + done, length, offset + done);
        if (fate == 1 && offset + done >= old_size)
            fill_noise(bytes->data + offset + done, length, *chance);
    }
}

static void settle_file(struct bytes *bytes, const struct sim_file *file, uint64_t *chance)
{
    assign(bytes, &file->durable);
    uint64_t luck = chance_below(chance, 5);
    for (struct reader changes = reader_of(bytes_view(&file->changes));
         luck && changes.rest.size;) {
        uint64_t offset = reader_fixed(&changes, 8);
        struct view data = reader_take(&changes, reader_fixed(&changes, 8));
        uint64_t fate = luck == 1 ? 3 : chance_below(chance, 5);
        if (!data.size && fate)
            resize(bytes, offset);
        else if (fate == 1)
            tear(bytes, data, offset, chance);
        else if (fate)
            write_into(bytes, data.data,
                       fate == 2 ? 1 + chance_below(chance, data.size) : data.size, offset);
    }
}

struct sim_disk *sim_disk_after_cut(const struct sim_disk *disk, uint64_t seed)
{
    LOCKED(lock_of(disk));
    AUTO_ARRAY struct sim_names names = {0};
    AUTO_BYTES struct bytes contents = {0};
    ADD_ALL(&names, disk->durable_names.items, disk->durable_names.count);
    uint64_t luck = chance_below(&seed, 4);
    for (size_t i = 0; i < disk->name_changes.count; i++)
        if (luck == 1 || (luck && chance_below(&seed, 2)))
            apply_name_change(&names, disk->name_changes.items + i);
    struct sim_disk *after = sim_disk_new();
    for (size_t i = 0; i < names.count; i++) {
        const struct sim_name *name = names.items + i;
        settle_file(&contents, file_at(disk, name->file), &seed);
        sim_disk_put(after, name->text, bytes_view(&contents));
    }
    after->skipped_syncs = disk->skipped_syncs;
    return after;
}

struct bytes *sim_disk_file(const struct sim_disk *disk, const char *text)
{
    const struct sim_name *name = find(&disk->names, text);
    return name ? &file_at(disk, name->file)->now : NULL;
}

void sim_disk_put(struct sim_disk *disk, const char *name, struct view contents)
{
    struct name_change change = {.file = add_file(disk)};
    snprintf(change.to, SIM_NAME_MAX, "%s", name);
    put(&file_at(disk, change.file)->now, contents.data, contents.size);
    put(&file_at(disk, change.file)->durable, contents.data, contents.size);
    apply_name_change(&disk->names, &change);
    apply_name_change(&disk->durable_names, &change);
}

uint64_t sim_disk_size(const struct sim_disk *disk)
{
    uint64_t size = 0;
    for (size_t i = 0; i < sim_disk_count(disk); i++)
        if (!strstr(sim_disk_name(disk, i), ".parity"))
            size += sim_disk_file(disk, sim_disk_name(disk, i))->size;
    return size;
}

void sim_disk_remove_parity(struct sim_disk *disk)
{
    for (size_t i = sim_disk_count(disk); i > 0; i--) {
        struct sim_name name = disk->names.items[i - 1];
        if (strstr(name.text, ".parity"))
            disk->disk.unlink(&disk->disk, name.text);
    }
}
