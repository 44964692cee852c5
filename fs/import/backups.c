#include "fs/import/backups.h"

#include <string.h>
#include <xxhash.h>

#include "core/files.h"

int backups_add(struct backups *backups, const char *path, struct backup **backup,
                struct fault *fault)
{
    if (backups->count == BACKUPS_MAX)
        return fail(fault, -E2BIG, "that is more than %d backups; import some at a time",
                    BACKUPS_MAX);
    TRY(ARRAY_ADD(backups, &(struct backup){0}));
    *backup = &backups->items[backups->count - 1];
    return text_replace(&(*backup)->path, path);
}

int backup_add_part(struct backup *backup, const char *path, bool is_own, struct texts *wanted)
{
    struct stat status;
    struct backup_part *part = &backup->parts[backup->part_count++];
    part->is_archive = stat(path, &status) == 0 && !S_ISDIR(status.st_mode);
    part->is_own = is_own;
    if (part->is_archive && is_own)
        backup->packed = status.st_size;
    if (wanted) {
        texts_sort(wanted);
        part->wanted = *wanted;
        *wanted = (struct texts){0};
    }
    return text_replace(&part->path, path);
}

static void backup_free(struct backup *backup)
{
    for (size_t i = 0; i < backup->part_count; i++) {
        free(backup->parts[i].path);
        texts_free(&backup->parts[i].wanted);
    }
    for (size_t i = 0; i < backup->hard_links.count; i++) {
        free(backup->hard_links.items[i].original);
        free(backup->hard_links.items[i].path);
    }
    ARRAY_FREE(&backup->hard_links);
    placement_free(&backup->placement);
    texts_free(&backup->unsafe);
    free(backup->path);
}

void backups_free(struct backups *backups)
{
    for (size_t i = 0; i < backups->count; i++)
        backup_free(&backups->items[i]);
    free(backups->items);
    texts_free(&backups->passed_over);
}

struct part_reading {
    struct member_visitor visitor;
    struct backup_reader *reader;
    const struct backup_part *part;
    bool *found; /* for each wanted path */
    XXH3_state_t *hash;
    uint64_t hashed;
};

static void part_reading_free(struct part_reading *reading)
{
    free(reading->found);
    XXH3_freeState(reading->hash);
}

/* On another system's disk, or in an archive, macOS keeps a file's attributes in "._NAME". */
static bool is_litter(const char *path)
{
    for (const char *name = path; name; name = strchr(name, '/') ? strchr(name, '/') + 1 : NULL)
        if (path_is_within(name, "__MACOSX") || path_is_within(name, ".DS_Store") ||
            path_is_within(name, CHECKPOINTS_NAME) || has_prefix(name, "._"))
            return true;
    return false;
}

static int begin_member(struct member_visitor *visitor, const struct member *member)
{
    struct part_reading *reading = (struct part_reading *)visitor;
    const struct texts *wanted = &reading->part->wanted;
    if (wanted->count) {
        char **listed =
            bsearch(&member->path, wanted->items, wanted->count, sizeof *listed, order_strings);
        if (!listed)
            return 0;
        reading->found[listed - wanted->items] = true;
    }
    if (is_litter(member->path))
        return 0;
    XXH3_64bits_reset(reading->hash);
    reading->hashed = 0;
    return reading->reader->begin(reading->reader, member);
}

/* A hole counts as its zeros, so that a sparse tar and a zip of one world are the same. */
static int hash_hole(struct part_reading *reading, uint64_t end)
{
    static const uint8_t zeros[64 * KIB];
    for (; reading->hashed < end; reading->hashed += least(sizeof zeros, end - reading->hashed)) {
        TRY(progress_report(reading->visitor.progress, "", 0, 0));
        XXH3_64bits_update(reading->hash, zeros, least(sizeof zeros, end - reading->hashed));
    }
    return 0;
}

static int take_data(struct member_visitor *visitor, struct view data, uint64_t offset)
{
    struct part_reading *reading = (struct part_reading *)visitor;
    TRY(hash_hole(reading, offset));
    XXH3_64bits_update(reading->hash, data.data, data.size);
    reading->hashed += data.size;
    return reading->reader->data(reading->reader, data, offset);
}

static int end_member(struct member_visitor *visitor, const struct member *member)
{
    struct part_reading *reading = (struct part_reading *)visitor;
    TRY(hash_hole(reading, member->size));
    return reading->reader->end(reading->reader, member, XXH3_64bits_digest(reading->hash));
}

static int read_part(const struct backup_part *part, struct backup_reader *reader,
                     struct progress *progress, struct fault *fault)
{
    AUTO(part_reading_free)
    struct part_reading reading = {
        .visitor = {begin_member, take_data, end_member, progress, fault},
        .reader = reader,
        .part = part,
        .found = calloc(part->wanted.count + 1, sizeof *reading.found),
        .hash = XXH3_createState()};
    if (!reading.found || !reading.hash)
        return -ENOMEM;
    if (access(part->path, F_OK) < 0)
        return fail(fault, -ENOENT, "%s is missing", part->path);
    TRY(part->is_archive ? archive_visit(part->path, &reading.visitor)
                         : directory_visit(part->path, &reading.visitor));
    for (size_t i = 0; i < part->wanted.count; i++)
        if (!reading.found[i])
            return fail(fault, -ENOENT, "%s lacks %s, which its mapping.yaml lists", part->path,
                        part->wanted.items[i]);
    return 0;
}

int backup_read(const struct backup *backup, struct backup_reader *reader,
                struct progress *progress, struct fault *fault)
{
    for (size_t i = 0; i < backup->part_count; i++)
        TRY(read_part(&backup->parts[i], reader, progress, fault));
    return 0;
}

const struct hard_link *backup_links_to(const struct backup *backup, const char *path,
                                        size_t *count)
{
    const struct hard_link *links = backup->hard_links.items;
    size_t total = backup->hard_links.count;
    size_t first = array_lower_bound(&path, links, total, sizeof *links, order_strings);
    for (*count = 0; first + *count < total && strcmp(links[first + *count].original, path) == 0;)
        ++*count;
    return *count ? links + first : NULL;
}

uint64_t member_digest(const char *path_in_save, const struct member *member, uint64_t hash)
{
    if (S_ISDIR(member->mode))
        return 0;
    if (S_ISLNK(member->mode))
        hash = backup_hash_of_link(view_of_string(member->target));
    return backup_digest_of_path(path_in_save, hash);
}
