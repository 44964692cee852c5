/* The first reading of a backup: whether it is sound, where the save is in it, and what it holds.
 */
#include <string.h>

#include "fs/import/backups.h"

/* Of all the paths and link targets in one backup. */
#define NAME_BYTES_MAX (256 * MIB)

/* The second day of 1980. Tools that record no time write 1970, or in a zip the day before this. */
#define NO_TIME_BEFORE 315619200

/* It owns its path and its target. */
struct surveyed {
    struct member member;
    uint64_t hash, filled;
};

struct survey {
    struct backup_reader reader;
    struct backup *backup;
    ARRAY(struct surveyed) members;
    struct outline outline;
    struct id_set paths; /* the hashes of the outline's, in its order */
    uint64_t name_bytes, links_counted;
    struct fault *fault;
};

static void survey_free(struct survey *survey)
{
    for (size_t i = 0; i < survey->members.count; i++) {
        free((char *)survey->members.items[i].member.path);
        free((char *)survey->members.items[i].member.target);
    }
    for (size_t i = 0; i < survey->outline.items.count; i++)
        free(survey->outline.items.items[i].path);
    ARRAY_FREE(&survey->members);
    ARRAY_FREE(&survey->outline.items);
    id_set_free(&survey->paths);
}

static struct surveyed *last_member(const struct survey *survey)
{
    return &survey->members.items[survey->members.count - 1];
}

/* Moves `position` from a directory of the outline to this path in it, which it adds if need be. */
static int enter(struct survey *survey, struct view path, bool is_directory, size_t *position)
{
    struct outline_item item = {.parent = *position, .is_directory = is_directory};
    uint64_t hash = hash_short(path, 0);
    int is_new = id_set_add(&survey->paths, hash);
    TRY(is_new);
    *position = id_set_position(&survey->paths, hash) - 1;
    if (!is_new && survey->outline.items.items[*position].is_directory != is_directory)
        return fail(survey->fault, -EINVAL,
                    "%.*s is both a folder and a file or link, so what is in it could lead out",
                    (int)least(path.size, 200), (const char *)path.data);
    if (!is_new)
        return 0;
    survey->name_bytes += path.size;
    if (*position > MEMBERS_MAX)
        return fail(survey->fault, -E2BIG, "it has more than %d entries, the limit", MEMBERS_MAX);
    TRY(ARRAY_ADD(&survey->outline.items, &item));
    char **own = &survey->outline.items.items[*position].path;
    *own = strndup((const char *)path.data, path.size);
    return *own ? 0 : -ENOMEM;
}

static int add_to_outline(struct survey *survey, const struct member *member)
{
    const char *path = member->path;
    size_t position = 0, depth = 0;
    for (const char *end = path; *end; end += *end == '/') {
        end = strchrnul(end, '/');
        if (++depth > MEMBER_DEPTH_MAX)
            return fail(survey->fault, -E2BIG, "its folders are more than %d deep, the limit",
                        MEMBER_DEPTH_MAX);
        TRY(enter(survey, (struct view){(const uint8_t *)path, end - path},
                  *end || S_ISDIR(member->mode), &position));
    }
    survey->name_bytes += strlen(path) + (member->target ? strlen(member->target) : 0) +
                          (member->original ? strlen(member->original) : 0);
    if (survey->name_bytes > NAME_BYTES_MAX)
        return fail(survey->fault, -E2BIG, "its paths take more than %zu MiB, the limit",
                    NAME_BYTES_MAX / MIB);
    return 0;
}

static int note_hard_link(struct survey *survey, const struct member *member)
{
    struct backup *backup = survey->backup;
    size_t position =
        id_set_position(&survey->paths, hash_short(view_of_string(member->original), 0));
    /* tar writes a file that it was given twice as a link to itself. */
    if (strcmp(member->original, member->path) == 0)
        return 0;
    if (!position || survey->outline.items.items[position - 1].is_directory)
        return fail(survey->fault, -EINVAL, "%.200s is a hard link to %.200s, which is outside it",
                    member->path, member->original);
    TRY(ARRAY_ADD(&backup->hard_links, &(struct hard_link){0}));
    struct hard_link *link = &backup->hard_links.items[backup->hard_links.count - 1];
    TRY(text_replace(&link->original, member->original));
    return text_replace(&link->path, member->path);
}

static int note_member(struct backup_reader *reader, const struct member *member)
{
    struct survey *survey = (struct survey *)reader;
    TRY(add_to_outline(survey, member));
    if (member->original)
        return note_hard_link(survey, member);
    struct surveyed item = {.member = {.mode = member->mode, member->mtime, member->size}};
    TRY(ARRAY_ADD(&survey->members, &item));
    struct member *own = &last_member(survey)->member;
    TRY(text_replace((char **)&own->path, member->path));
    TRY(text_replace((char **)&own->target, member->target));
    return S_ISREG(member->mode);
}

static int note_data(struct backup_reader *reader, struct view data, uint64_t offset)
{
    (void)offset;
    if (!view_is_zeros(data))
        last_member((struct survey *)reader)->filled += data.size;
    return 0;
}

static int note_hash(struct backup_reader *reader, const struct member *member, uint64_t hash)
{
    (void)member;
    last_member((struct survey *)reader)->hash = hash;
    return 0;
}

/* A file with a wrong time in the future would date the whole backup. */
static void note_time(struct backup_facts *facts, struct timespec mtime, int64_t now)
{
    if (mtime.tv_sec > NO_TIME_BEFORE && mtime.tv_sec < (now + DAY) / SECOND)
        facts->newest_file = (int64_t)greatest(
            facts->newest_file, mtime.tv_sec * SECOND + least(mtime.tv_nsec, SECOND - 1));
}

static int count_member(struct backup *backup, const struct destination *destination,
                        const struct surveyed *item, const char *as, struct id_set *seen)
{
    struct member member = item->member;
    char path[PATH_MAX];
    member.path = as;
    enum fate fate = placement_apply(destination, &backup->placement, &member, path);
    if (fate == MEMBER_UNSAFE)
        return texts_add(&backup->unsafe, as);
    if (S_ISDIR(member.mode) || fate == MEMBER_OUTSIDE) {
        backup->outside += !S_ISDIR(member.mode);
        return 0;
    }
    int is_novel = id_set_add(seen, item->hash);
    TRY(is_novel);
    backup->facts.digest += member_digest(path, &member, item->hash);
    backup->files += S_ISREG(member.mode);
    backup->facts.size += member.size;
    backup->novel_size += is_novel ? item->filled : 0;
    note_time(&backup->facts, member.mtime, system_clock.wall(&system_clock));
    return 0;
}

static bool is_own_directory(const struct backup *backup, const char *path)
{
    const struct backup_part *own = &backup->parts[0];
    return !own->is_archive && own->is_own &&
           (!own->wanted.count ||
            bsearch(&path, own->wanted.items, own->wanted.count, sizeof path, order_strings));
}

static int count_members(struct survey *survey, const struct destination *destination,
                         struct id_set *seen)
{
    struct backup *backup = survey->backup;
    ARRAY_SORT(&backup->hard_links, order_strings);
    for (size_t i = 0; i < survey->members.count; i++) {
        const struct surveyed *item = &survey->members.items[i];
        size_t link_count;
        const struct hard_link *links = backup_links_to(backup, item->member.path, &link_count);
        TRY(count_member(backup, destination, item, item->member.path, seen));
        /* Each link goes with every file of that path, so two would multiply them. */
        if (link_count && (survey->links_counted += link_count) > backup->hard_links.count)
            return fail(survey->fault, -EINVAL, "it has hard links to %.200s, which it holds twice",
                        item->member.path);
        for (size_t j = 0; j < link_count; j++)
            TRY(count_member(backup, destination, item, links[j].path, seen));
        if (is_own_directory(backup, item->member.path))
            backup->packed += item->member.size;
    }
    if (survey->links_counted < backup->hard_links.count)
        return fail(survey->fault, -EINVAL, "it has a hard link to another one, or to no file");
    if (survey->links_counted)
        TRY(archive_check_apparent_size(backup->packed, backup->facts.size, survey->fault));
    if (!backup->files)
        return fail(survey->fault, -ENODATA, "it has no files of the save");
    return 0;
}

/* A time up to a day ahead comes from a machine in another zone. */
static int choose_time(struct backup *backup, const struct stat *status, struct fault *fault)
{
    struct backup_facts *facts = &backup->facts;
    int64_t now = system_clock.wall(&system_clock);
    int64_t made = status->st_mtim.tv_sec > 0 && status->st_mtim.tv_sec <= now / SECOND
                       ? status->st_mtim.tv_sec * SECOND
                       : now;
    facts->is_dated = backup->dating == NAME_HAS_DATE;
    facts->time = facts->newest_file ? facts->newest_file : made;
    /* Where the clocks went back and showed its time twice, its files tell which is meant. */
    if (facts->is_dated)
        facts->time = SECOND * (facts->newest_file / SECOND > backup->date.first + HOUR / SECOND / 2
                                    ? backup->date.last
                                    : backup->date.first);
    if (facts->time > now + DAY)
        return fail(fault, -ERANGE, "its date is in the future; rename it, or set the clock");
    if (facts->time > now)
        facts->time = made;
    return 0;
}

/* What --inside names is a part of it, since another folder makes another checkpoint. */
static uint64_t stamp_of_archive(const struct backup *backup, const struct stat *status,
                                 const char *inside)
{
    uint64_t numbers[] = {status->st_size, status->st_mtim.tv_sec, status->st_mtim.tv_nsec,
                          status->st_ino, backup->date.first};
    uint64_t stamp = hash_short((struct view){(const uint8_t *)numbers, sizeof numbers}, 0);
    stamp = hash_short(view_of_string(basename(backup->path)), stamp);
    return hash_short(view_of_string(inside ? inside : "/"), stamp) | 1;
}

int backup_survey(struct backup *backup, const struct destination *destination, struct id_set *seen,
                  struct progress *progress, struct fault *fault)
{
    struct stat status = {0};
    if (stat(backup->path, &status) == 0 && S_ISREG(status.st_mode))
        backup->facts.stamp = stamp_of_archive(backup, &status, destination->inside);
    if (id_set_has(&destination->stamps, backup->facts.stamp))
        return 0;
    AUTO(survey_free)
    struct survey survey = {{note_member, note_data, note_hash}, backup, .fault = fault};
    TRY(enter(&survey, view_of_string(""), true, &(size_t){0}));
    TRY(backup_read(backup, &survey.reader, progress, fault));
    TRY(placement_find(destination, &survey.outline, &backup->placement, fault));
    TRY(count_members(&survey, destination, seen));
    return choose_time(backup, &status, fault);
}
