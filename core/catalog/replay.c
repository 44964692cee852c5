/* Reading the catalog back: from the better mirror, then from the commits that follow it. */
#include <string.h>

#include "core/catalog/journal.h"

#define MIRROR_SIZE_MAX (256 * MIB)

struct mirror_frame {
    enum frame_kind kind;
    uint64_t sequence;
    struct place end;
    struct view operations;
};

struct mirror {
    struct bytes contents;
    bool present, sound; /* sound: it has its header and its snapshot */
    uint32_t format;
    size_t snapshot_size, sound_size;
    struct mirror_frame last;
    uint64_t agreed; /* up to this commit the other mirror was durable too */
};

struct replay {
    struct log_visitor visitor;
    struct journal *journal;
    struct blobs *blobs;
    struct catalog *catalog;
    uint32_t *format;
    struct mirror mirrors[MIRRORS];
    bool founded;    /* the catalog has come from a snapshot */
    bool incomplete; /* a commit since that snapshot is missing or makes no sense */
};

static void replay_free(struct replay *replay)
{
    for (size_t i = 0; i < MIRRORS; i++)
        bytes_free(&replay->mirrors[i].contents);
}

/* Moves `at` past a sound frame. */
static bool next_frame(const struct mirror *mirror, size_t *at, struct mirror_frame *frame)
{
    struct view rest = {mirror->contents.data + *at, mirror->contents.size - *at};
    struct reader reader = reader_of(rest);
    frame->kind = reader_varint(&reader, FRAME_CLOSED);
    frame->sequence = reader_varint(&reader, INT64_MAX);
    frame->end.pack = reader_varint(&reader, UINT32_MAX);
    frame->end.offset = reader_varint(&reader, PACK_SIZE_MAX);
    frame->operations = reader_view(&reader, MIRROR_SIZE_MAX);
    struct view checked = {rest.data, rest.size - reader.rest.size};
    uint32_t check = reader_fixed(&reader, 4);
    if (reader.failed || check != checksum(checked, *at))
        return false;
    /* The first frame is a snapshot, and no other is. */
    bool is_first = *at == MIRROR_HEADER_SIZE;
    if (is_first != (frame->kind == FRAME_SNAPSHOT))
        return false;
    *at += checked.size + 4;
    return true;
}

static int survey(struct disk *disk, const char *name, struct mirror *mirror)
{
    int error = disk_read_file(disk, name, MIRROR_SIZE_MAX, &mirror->contents);
    mirror->present = error != -ENOENT;
    /* These say nothing about the file. Any other failure only leaves this mirror unsound. */
    if (error == -ENOMEM || error == -EACCES || error == -EMFILE)
        return error;
    if (error)
        return 0;
    struct reader reader = reader_of(bytes_view(&mirror->contents));
    struct view magic = reader_take(&reader, MIRROR_MAGIC_SIZE);
    uint32_t format = reader_fixed(&reader, 4);
    uint32_t check = reader_fixed(&reader, 4);
    if (reader.failed || memcmp(magic.data, MIRROR_MAGIC, MIRROR_MAGIC_SIZE) != 0 ||
        check != checksum((struct view){magic.data, MIRROR_MAGIC_SIZE + 4}, 0))
        return 0;
    mirror->format = format;
    mirror->sound_size = MIRROR_HEADER_SIZE;
    for (struct mirror_frame frame; next_frame(mirror, &mirror->sound_size, &frame);) {
        mirror->sound = true;
        mirror->last = frame;
        if (frame.kind == FRAME_SNAPSHOT)
            mirror->snapshot_size = mirror->sound_size;
        if (frame.kind == FRAME_CLOSED)
            mirror->agreed = frame.sequence;
    }
    return 0;
}

static int apply(struct replay *replay, struct view stored)
{
    struct reader reader = reader_of(stored);
    if (stored.size && stored.data[0] == FORMAT_MARK) {
        reader_take(&reader, 1);
        TRY(features_decode(&reader, STORE_FORMAT, replay->format, &replay->catalog->features));
        replay->journal->features = replay->catalog->features;
    }
    if (catalog_is_snapshot(reader.rest)) {
        replay->founded = true;
        replay->incomplete = false;
    }
    int error = catalog_replay(replay->catalog, reader.rest);
    replay->incomplete |= error != 0;
    return error == -ENOMEM ? error : 0;
}

static int visit_blob(struct log_visitor *visitor, const struct listed_blob *blob)
{
    struct replay *replay = (struct replay *)visitor;
    return blobs_adopt(replay->blobs, blob);
}

static int visit_commit(struct log_visitor *visitor, struct view payload, struct place end)
{
    struct replay *replay = (struct replay *)visitor;
    struct journal *journal = replay->journal;
    struct reader reader = reader_of(payload);
    uint64_t sequence = reader_varint(&reader, INT64_MAX);
    if (sequence <= journal->sequence)
        return 0;
    /* The very first commit follows an empty catalog, which needs no snapshot. */
    replay->founded |= sequence == 1;
    replay->incomplete |= sequence != journal->sequence + 1;
    journal->sequence = sequence;
    journal->end = end;
    journal->stale = true;
    journal->closed = false;
    return apply(replay, reader.rest);
}

static int adopt_mirror(struct replay *replay)
{
    struct journal *journal = replay->journal;
    const struct mirror *a = &replay->mirrors[0], *b = &replay->mirrors[1];
    const struct mirror *best = a->sound && a->last.sequence >= b->last.sequence ? a : b;
    journal->stale = !a->sound || a->sound_size != a->contents.size ||
                     view_compare(bytes_view(&a->contents), bytes_view(&b->contents)) != 0;
    if (!best->sound)
        return 0;
    journal->sequence = best->last.sequence;
    journal->end = best->last.end;
    journal->closed = best->last.kind == FRAME_CLOSED;
    journal->mirror_format = best->format;
    journal->size = best->sound_size;
    journal->snapshot_size = best->snapshot_size;
    size_t at = MIRROR_HEADER_SIZE;
    for (struct mirror_frame frame; next_frame(best, &at, &frame);)
        TRY(apply(replay, frame.operations));
    return 0;
}

static const struct mirror *other_mirror(const struct replay *replay, size_t position)
{
    return &replay->mirrors[MIRRORS - 1 - position];
}

/* NULL if it has none. */
static const char *problem_of(const struct mirror *mirror, const struct mirror *other)
{
    if (!mirror->present)
        return "it is missing";
    if (!mirror->sound || mirror->last.sequence < other->agreed)
        return "it is damaged";
    return NULL;
}

/* An append that is under way, or that met a full disk, leaves a mirror shorter than the other. */
static bool has_bad_frame(const struct mirror *mirror, const struct mirror *other)
{
    return mirror->sound_size < mirror->contents.size && mirror->contents.size == other->sound_size;
}

int journal_inspect_mirrors(struct disk *disk, bool read_only, const char *problems[MIRRORS])
{
    AUTO(replay_free) struct replay replay = {0};
    for (size_t i = 0; i < MIRRORS; i++)
        TRY(survey(disk, mirror_names[i], &replay.mirrors[i]));
    for (size_t i = 0; i < MIRRORS; i++) {
        const struct mirror *mirror = &replay.mirrors[i];
        problems[i] = problem_of(mirror, other_mirror(&replay, i));
        /* A crash can leave such a frame too, until a writer opens the store. */
        if (!read_only && has_bad_frame(mirror, other_mirror(&replay, i)))
            problems[i] = "it is damaged";
    }
    return 0;
}

static void report(const struct replay *replay)
{
    struct health *health = replay->journal->packs->health;
    for (size_t i = 0; i < MIRRORS; i++) {
        const char *problem = problem_of(&replay->mirrors[i], other_mirror(replay, i));
        if (problem)
            health_note(health, mirror_names[i], "%s", problem);
    }
    if (replay->incomplete)
        health_note(health, "catalog", "some changes to the list of saves could not be read");
}

bool journal_is_store_file(const char *name)
{
    return strcmp(name, mirror_names[0]) == 0 || strcmp(name, mirror_names[1]) == 0 ||
           strcmp(name, pack_name(strtoul(name, NULL, 10)).text) == 0;
}

/* Ends the listing with -EEXIST. */
static int find_any_pack(void *context, const char *name)
{
    (void)context;
    return journal_is_store_file(name) ? -EEXIST : 0;
}

int journal_load(struct journal *journal, struct blobs *blobs, struct catalog *catalog,
                 bool read_only, uint32_t *format)
{
    struct disk *disk = journal->packs->disk;
    AUTO(replay_free)
    struct replay replay = {.visitor = {visit_blob, visit_commit},
                            .journal = journal,
                            .blobs = blobs,
                            .catalog = catalog,
                            .format = format};
    for (size_t i = 0; i < MIRRORS; i++) {
        TRY(survey(disk, mirror_names[i], &replay.mirrors[i]));
        *format = replay.mirrors[i].format;
        if (*format > STORE_FORMAT)
            return -EPROTONOSUPPORT;
    }
    if (!replay.mirrors[0].present && !replay.mirrors[1].present) {
        int found = disk->list(disk, find_any_pack, NULL);
        if (!found)
            return -EMEDIUMTYPE;
        if (found != -EEXIST)
            return found;
    }
    TRY(adopt_mirror(&replay));
    /* With no mirror to say how far the log was synced, nothing in it may be cut off. */
    bool unvouched = !replay.founded;
    TRY(packs_recover(journal->packs, journal->end, journal->closed, read_only || unvouched,
                      &replay.visitor));
    if (!replay.founded && !journal->sequence)
        return -ECORRUPT;
    replay.incomplete |= !replay.founded;
    report(&replay);
    journal->incomplete = replay.incomplete && unvouched;
    if (read_only || !journal->stale || journal->incomplete)
        return 0;
    AUTO_BYTES struct bytes snapshot = {0};
    int error = catalog_snapshot(catalog, &snapshot);
    if (!error)
        error = journal_rewrite(journal, bytes_view(&snapshot));
    /* A store on a full disk still opens, and its mirrors stay stale. */
    return error == -ENOSPC ? 0 : error;
}
