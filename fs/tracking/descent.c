#include "fs/tracking/descent.h"

#include <fcntl.h>
#include <string.h>

#include "fs/games/registry.h"
#include "fs/tracking/stamps.h"

/* JSON: an array of {"path", "digest", "time"}. Of this machine, and never pushed. */
#define LEFT_PROPERTY "left"
#define FILES_SHOWN 10

/* The files that one side has of a root. */
struct summary {
    uint64_t files, size;
    int64_t newest;  /* mtime, in nanoseconds */
    uint64_t digest; /* of their paths, sizes and mtimes, so it outlasts any checkpoint */
};

static int64_t nanoseconds(struct timespec time)
{
    const time_t most = INT64_MAX / SECOND - 1;
    if (time.tv_sec < 0)
        return 0;
    return (time.tv_sec < most ? time.tv_sec : most) * SECOND + time.tv_nsec;
}

static bool is_file(const struct path_info *info)
{
    return info->mode && !S_ISDIR(info->mode);
}

static int add_to_summary(void *context, const struct difference *difference)
{
    struct summary *summary = context;
    const struct path_info *file = &difference->after;
    if (!is_file(file))
        return 0;
    int64_t time = nanoseconds(file->mtime);
    summary->files++;
    summary->size += file->size;
    summary->newest = (int64_t)greatest(summary->newest, time);
    summary->digest += hash_short(view_of_string(difference->path),
                                  hash_short(view_of_string(""), time) + file->size);
    return 0;
}

static int summarize(struct store *store, const char *save, const struct root *root,
                     struct summary *summary)
{
    *summary = (struct summary){0};
    int error = save_diff(store, NULL, &(struct state){save, NULL, root->place}, add_to_summary,
                          summary, NULL);
    return error == -ENOENT ? 0 : error;
}

/* JSON's integers are signed. */
static json_int_t digest_of(const struct summary *summary)
{
    return (json_int_t)(summary->digest >> 1);
}

static int read_record(struct store *store, const char *save, json_t **record)
{
    AUTO_BYTES struct bytes value = {0};
    TRY(property_get(store, save, LEFT_PROPERTY, &value));
    *record = value.size ? json_loadb((const char *)value.data, value.size, 0, NULL) : NULL;
    return 0;
}

static int write_record(struct store *store, const char *save, const json_t *record,
                        struct fault *fault)
{
    AUTO_FREE char *text = json_array_size(record) ? json_dumps(record, JSON_COMPACT) : strdup("");
    return text ? property_set(store, save, LEFT_PROPERTY, view_of_string(text), fault) : -ENOMEM;
}

int descent_record(struct store *store, const char *save, const struct root *roots, size_t count,
                   struct fault *fault)
{
    AUTO_JSON json_t *record = json_array();
    for (size_t i = 0; i < count; i++) {
        struct summary summary;
        TRY(summarize(store, save, &roots[i], &summary));
        if (json_array_append_new(record, json_pack("{so sI sI}", "path", json_text(roots[i].base),
                                                    "digest", digest_of(&summary), "time",
                                                    (json_int_t)system_clock.wall(&system_clock))) <
            0)
            return -ENOMEM;
    }
    return write_record(store, save, record, fault);
}

bool descent_is_recorded(struct store *store, const char *save)
{
    AUTO_JSON json_t *record = NULL;
    return read_record(store, save, &record) == 0 && json_array_size(record);
}

/* The index of the root's entry, or one past the last. */
static size_t find_left(const json_t *record, const struct root *root)
{
    size_t i = 0;
    for (; i < json_array_size(record); i++) {
        char path[PATH_MAX];
        json_text_copy(json_object_get(json_array_get(record, i), "path"), path, sizeof path);
        if (strcmp(path, root->base) == 0)
            break;
    }
    return i;
}

int descent_forget(struct store *store, const struct connection *connection, struct fault *fault)
{
    AUTO_JSON json_t *record = NULL;
    TRY(read_record(store, connection->save.text, &record));
    size_t count = json_array_size(record);
    for (size_t i = 0; i < connection->root_count; i++)
        json_array_remove(record, find_left(record, &connection->roots[i]));
    if (json_array_size(record) == count)
        return 0;
    return write_record(store, connection->save.text, record, fault);
}

/* What the compared roots show, together. */
struct evidence {
    struct summary stored, found;
    uint64_t differing; /* files whose bytes differ, or that one side lacks */
    uint64_t missing;   /* stored files that were not found */
    uint64_t rewritten; /* those that were found with other bytes or another mtime */
    bool any_older;     /* than its stored version */
    json_t *shown;

    bool is_recorded;     /* each root is in the record, */
    bool store_has_moved; /* and from that */
    bool files_have_moved;
    bool is_made_anew;   /* a directory is younger than the record */
    bool replaces_link;  /* a directory stands where adopt's link was, and is younger than next */
    bool predates_files; /* a directory was there before the stored files were written */
    bool has_same_mtime; /* a directory has the stored mtime, to the nanosecond */
};

static void evidence_free(struct evidence *evidence)
{
    json_decref(evidence->shown);
}

static int add_difference(void *context, const struct difference *difference)
{
    struct evidence *evidence = context;
    const struct path_info *stored = &difference->before;
    const struct path_info *found = &difference->after;
    if (is_file(stored) && is_file(found)) {
        evidence->rewritten += difference->content || !same_time(stored->mtime, found->mtime);
        evidence->any_older |=
            difference->content && nanoseconds(found->mtime) < nanoseconds(stored->mtime);
    }
    evidence->missing += is_file(stored) && !is_file(found);
    if (!difference->content || (!is_file(stored) && !is_file(found)) ||
        evidence->differing++ >= FILES_SHOWN)
        return 0;
    const char *change = "differs";
    if (!stored->mode || !found->mode)
        change = found->mode ? "only here" : "only in the store";
    json_t *file = json_pack("{so ss}", "path", json_text(difference->path), "change", change);
    return json_array_append_new(evidence->shown, file) < 0 ? -ENOMEM : 0;
}

static void add_summary(struct summary *sum, const struct summary *part)
{
    sum->files += part->files;
    sum->size += part->size;
    sum->newest = (int64_t)greatest(sum->newest, part->newest);
}

static bool has_stored_mtime(const struct descent *descent, const struct root *root)
{
    struct stat stored = status_in_save(descent->store, descent->save, root->place);
    struct stat plain;
    return stored.st_mode && stat(root->base, &plain) == 0 &&
           same_time(plain.st_mtim, stored.st_mtim);
}

static int examine_root(const struct descent *descent, const struct root *root, const json_t *left,
                        struct evidence *evidence)
{
    struct store *store = descent->store;
    struct summary stored;
    struct summary found;
    char link[PATH_MAX];
    TRY(summarize(store, descent->save, root, &stored));
    TRY(summarize(store, descent->draft, root, &found));
    TRY(save_diff(store, &(struct state){descent->save, NULL, root->place},
                  &(struct state){descent->draft, NULL, root->place}, add_difference, evidence,
                  NULL));
    TRY(registry_read_link(store, descent->save, false, link));
    add_summary(&evidence->stored, &stored);
    add_summary(&evidence->found, &found);

    int64_t birth = nanoseconds(status_birth(AT_FDCWD, root->base));
    json_int_t digest = json_integer_value(json_object_get(left, "digest"));
    evidence->is_recorded &= left != NULL;
    evidence->store_has_moved |= digest != digest_of(&stored);
    evidence->files_have_moved |= digest != digest_of(&found);
    evidence->is_made_anew |= birth > json_integer_value(json_object_get(left, "time"));
    evidence->replaces_link |= strcmp(link, root->base) == 0 && (!birth || birth >= stored.newest);
    evidence->predates_files |= birth && birth <= stored.newest;
    evidence->has_same_mtime |= has_stored_mtime(descent, root);
    return 0;
}

static int examine(const struct descent *descent, struct evidence *evidence)
{
    AUTO_JSON json_t *record = NULL;
    TRY(read_record(descent->store, descent->save, &record));
    for (size_t i = 0; i < ROOTS_MAX; i++) {
        if (!(descent->compared & root_bit(i)))
            continue;
        const struct root *root = &descent->roots[i];
        TRY(examine_root(descent, root, json_array_get(record, find_left(record, root)), evidence));
    }
    return 0;
}

/* The files must be later than the store's, and show that they were once the same. Another
 * machine's files can be later too, but share no mtime with these. */
static bool plainly_descend(const struct descent *descent, const struct evidence *evidence)
{
    uint64_t stored = evidence->stored.files;
    if (evidence->any_older || evidence->found.newest < evidence->stored.newest)
        return false;
    if (evidence->replaces_link || !stored)
        return true;
    bool shares_file = evidence->rewritten + evidence->missing < stored;
    /* The stored files may have been written in this very directory. With nobody to ask, that is
     * enough not to roll it back. */
    bool may_be_source = evidence->predates_files && !descent->may_ask;
    return 2 * evidence->missing <= stored &&
           (shares_file || may_be_source || evidence->has_same_mtime ||
            !tracked_has_lineage(descent->store, descent->save));
}

static enum winner judge(const struct descent *descent, const struct evidence *evidence)
{
    if (!evidence->differing)
        return WINNER_STORE;
    if (!evidence->is_recorded)
        return plainly_descend(descent, evidence) ? WINNER_FILES : WINNER_UNKNOWN;
    if (!evidence->store_has_moved)
        return WINNER_FILES;
    return evidence->files_have_moved ? WINNER_UNKNOWN : WINNER_STORE;
}

/* A reinstall makes the directory anew, or leaves none of the old names in it. */
static bool is_known_progress(const struct evidence *evidence)
{
    return evidence->is_recorded && !evidence->store_has_moved && !evidence->is_made_anew &&
           (!evidence->missing || evidence->missing < evidence->stored.files);
}

static json_t *describe_side(const struct summary *side)
{
    return json_pack("{sI sI so}", "files", (json_int_t)side->files, "size", (json_int_t)side->size,
                     "time", json_time(clock_timespec(side->newest)));
}

int descent_decide(struct descent *descent, struct fault *fault)
{
    AUTO(evidence_free) struct evidence evidence = {.shown = json_array(), .is_recorded = true};
    int error = examine(descent, &evidence);
    if (error)
        return fail(fault, error, "cannot compare the files with the save '%s': %s", descent->save,
                    fault_reason(error));
    descent->winner = judge(descent, &evidence);
    if (descent->choice && evidence.differing)
        descent->winner = descent->choice;
    if (!descent->winner && !descent->may_ask)
        descent->winner = WINNER_STORE;
    if (!descent->winner) {
        descent->question =
            json_pack("{so so so sO sI}", "save", json_text(descent->save), "here",
                      describe_side(&evidence.found), "store", describe_side(&evidence.stored),
                      "files", evidence.shown, "file_count", (json_int_t)evidence.differing);
        return descent->question ? 0 : -ENOMEM;
    }
    if (descent->winner != WINNER_FILES)
        return 0;
    TRY(tracked_keep(descent->store, descent->save, &(struct name){0}, fault));
    return is_known_progress(&evidence) ? 0 : tracked_break_lineage(descent->store, descent->save);
}

void descent_read_request(struct descent *descent, const json_t *request)
{
    const char *keep = json_string_value(json_object_get(request, "keep"));
    descent->may_ask = json_is_true(json_object_get(request, "ask"));
    if (keep)
        descent->choice = strcmp(keep, "here") == 0 ? WINNER_FILES : WINNER_STORE;
}
