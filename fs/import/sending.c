/* The second reading of a backup: a thread turns it into records, while the operation takes them.
 */
#include <stdatomic.h>

#include "core/base/list.h"
#include "fs/control/import_stream.h"
#include "fs/import/backups.h"

struct sender {
    struct backup_reader reader;
    struct progress progress;
    const struct backup *backup;
    const struct destination *destination;
    struct upload upload;
    struct bytes records; /* not yet written */
    uint64_t digest;
    atomic_bool is_unwanted; /* the operation has ended */
    int error;
    struct fault fault;
};

static bool is_wanted(struct progress *progress, const char *phase, uint64_t done, uint64_t total)
{
    (void)phase;
    (void)done;
    (void)total;
    return !list_item(progress, struct sender, progress)->is_unwanted;
}

static int write_records(struct sender *sender, size_t fewest)
{
    TRY(bytes_status(&sender->records));
    if (sender->records.size < fewest)
        return 0;
    int error = upload_write(&sender->upload, bytes_view(&sender->records));
    bytes_rewind(&sender->records, 0);
    return error ? -ECANCELED : 0;
}

/* The game must be able to use it whatever the backup says, and nobody else to change it. */
static mode_t usable_mode(mode_t mode)
{
    if (S_ISLNK(mode))
        return S_IFLNK | ACCESSPERMS;
    return (mode & (S_IFMT | ACCESSPERMS) & ~S_IWOTH) |
           (S_ISDIR(mode) ? S_IRWXU : S_IRUSR | S_IWUSR);
}

static int send_file(struct sender *sender, const struct member *member, const char *path,
                     bool repeats)
{
    struct imported_file file = {.path = path,
                                 .mode = usable_mode(member->mode),
                                 .mtime = member->mtime,
                                 .size = member->size,
                                 .target = member->target,
                                 .repeats = repeats};
    file.mtime.tv_nsec = (long)least(file.mtime.tv_nsec, SECOND - 1);
    record_put_file(&sender->records, &file);
    return write_records(sender, RECORD_DATA_MAX);
}

/* Steps through the paths in the save that a member gets: its own, and those of its hard links. */
static bool next_path(const struct sender *sender, const struct member *member, size_t *position,
                      char path[PATH_MAX])
{
    size_t count;
    const struct hard_link *links = NULL;
    struct member named = *member;
    do {
        if (*position && !links)
            links = backup_links_to(sender->backup, member->path, &count);
        if (*position > (links ? count : 0))
            return false;
        named.path = *position ? links[*position - 1].path : member->path;
        ++*position;
    } while (placement_apply(sender->destination, &sender->backup->placement, &named, path) !=
             MEMBER_TAKEN);
    return true;
}

/* The first path of a regular file has gone before its bytes. */
static int end_member(struct backup_reader *reader, const struct member *member, uint64_t hash)
{
    struct sender *sender = (struct sender *)reader;
    char path[PATH_MAX];
    bool is_sent = S_ISREG(member->mode);
    for (size_t position = 0; next_path(sender, member, &position, path); is_sent = false) {
        sender->digest += member_digest(path, member, hash);
        if (!is_sent)
            TRY(send_file(sender, member, path, S_ISREG(member->mode)));
    }
    return 0;
}

static int begin_member(struct backup_reader *reader, const struct member *member)
{
    struct sender *sender = (struct sender *)reader;
    char path[PATH_MAX];
    if (member->original || !next_path(sender, member, &(size_t){0}, path))
        return 0;
    if (!S_ISREG(member->mode))
        return end_member(reader, member, 0);
    TRY(send_file(sender, member, path, false));
    return 1;
}

static int send_data(struct backup_reader *reader, struct view data, uint64_t offset)
{
    struct sender *sender = (struct sender *)reader;
    for (struct reader left = reader_of(data); left.rest.size;) {
        uint64_t at = offset + data.size - left.rest.size;
        record_put_data(&sender->records,
                        reader_take(&left, least(left.rest.size, RECORD_DATA_MAX)), at);
        TRY(write_records(sender, RECORD_DATA_MAX));
    }
    return 0;
}

/* A place that the backup lacks gets no marks, so a load leaves its files alone. */
static void put_places(struct sender *sender)
{
    for (size_t i = 0; i < sender->backup->placement.folders.count; i++) {
        const struct save_place *place = &sender->destination->places.items[i];
        struct imported_file top = {.path = place->name,
                                    .mode = S_IFDIR | 0755,
                                    .mtime = clock_timespec(sender->backup->facts.time),
                                    .xattrs = bytes_view(&place->marks)};
        if (sender->backup->placement.folders.items[i])
            record_put_file(&sender->records, &top);
    }
}

static void *send_all(void *context)
{
    struct sender *sender = context;
    put_places(sender);
    sender->error = backup_read(sender->backup, &sender->reader, &sender->progress, &sender->fault);
    if (!sender->error && sender->digest != sender->backup->facts.digest)
        sender->error = fail(&sender->fault, -EAGAIN, "it changed while it was being imported");
    if (!sender->error)
        sender->error = write_records(sender, 0);
    bytes_rewind(&sender->records, 0);
    record_put(&sender->records, sender->error ? RECORD_ABANDON : RECORD_END);
    write_records(sender, 0);
    return NULL;
}

static void sender_free(struct sender *sender)
{
    upload_close(&sender->upload);
    bytes_free(&sender->records);
}

int backup_send(const struct backup *backup, const struct destination *destination,
                struct site *site, json_t *request, json_t **result, bool *is_unreadable,
                struct fault *fault)
{
    AUTO(sender_free)
    struct sender sender = {.reader = {begin_member, send_data, end_member},
                            .progress = {is_wanted},
                            .backup = backup,
                            .destination = destination};
    pthread_t thread;
    *is_unreadable = false;
    TRY(upload_open(&sender.upload));
    TRY(-pthread_create(&thread, NULL, send_all, &sender));
    site->channel.upload = &sender.upload;
    int error = site_call(site, request, result, fault);
    site->channel.upload = NULL;
    sender.is_unwanted = true;
    upload_stop(&sender.upload);
    pthread_join(thread, NULL);
    *is_unreadable = error == -ECANCELED && sender.error && sender.error != -ECANCELED;
    if (!*is_unreadable)
        return error;
    *fault = sender.fault;
    return sender.error;
}
