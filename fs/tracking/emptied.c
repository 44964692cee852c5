#include "fs/tracking/emptied.h"

#include <inttypes.h>
#include <stdio.h>

#include "fs/system/paths.h"
#include "fs/system/processes.h"
#include "fs/tracking/reinstall.h"

/* The roots that are in doubt. Of this machine, and never pushed. */
#define EMPTIED_PROPERTY "emptied"

static int read_doubted(struct tracking *tracking, uint64_t *roots)
{
    AUTO_BYTES struct bytes value = {0};
    TRY(property_get(tracking->tracker->store, tracking->save.text, EMPTIED_PROPERTY, &value));
    bytes_put_fixed(&value, 0, 1);
    TRY(bytes_status(&value));
    *roots = strtoull((const char *)value.data, NULL, 10);
    return 0;
}

static int change_doubted(struct tracking *tracking, uint64_t added, uint64_t removed)
{
    uint64_t before;
    TRY(read_doubted(tracking, &before));
    uint64_t after = (before | added) & ~removed;
    if (after == before)
        return 0;
    char text[24] = "";
    if (after)
        snprintf(text, sizeof text, "%" PRIu64, after);
    return property_set(tracking->tracker->store, tracking->save.text, EMPTIED_PROPERTY,
                        view_of_string(text), tracking->fault);
}

int emptied_doubt(struct tracking *tracking, uint64_t roots)
{
    return change_doubted(tracking, roots, 0);
}

int emptied_forget(struct tracking *tracking)
{
    reinstall_note_seen(&tracking->connection, UINT64_MAX);
    return change_doubted(tracking, 0, UINT64_MAX);
}

static uint64_t existing_roots(const struct connection *connection)
{
    uint64_t roots = 0;
    for (size_t i = 0; i < connection->root_count; i++)
        if (access(connection->roots[i].base, F_OK) == 0)
            roots |= root_bit(i);
    return roots;
}

int emptied_note_move(struct tracking *tracking)
{
    struct walk walk = tracking_walk(tracking);
    uint64_t outdated;
    TRY(reinstall_find_outdated(&walk, &outdated));
    TRY(emptied_doubt(tracking, outdated));
    LOCKED(&tracking->tracker->lock);
    texts_remove(&tracking->tracker->followed, tracking->save.text);
    return 0;
}

static int find_accepted(struct tracking *tracking, uint64_t *roots)
{
    *roots = 0;
    if (tracking->occasion == OCCASION_AFTER_PLAY) {
        uint64_t doubted;
        TRY(read_doubted(tracking, &doubted));
        *roots = ~doubted;
    } else if (tracking->occasion == OCCASION_SAVE) {
        *roots = existing_roots(&tracking->connection);
    }
    return 0;
}

/* Whether a watcher has heard all that happened since the last scan. */
static bool was_followed(const struct tracking *tracking)
{
    if (tracker_mode_of(tracking->tracker, tracking->save.text) != TRACKER_WATCHED)
        return false;
    LOCKED(&tracking->tracker->lock);
    return texts_have(&tracking->tracker->followed, tracking->save.text);
}

int emptied_prepare(struct tracking *tracking, uint64_t *accepted)
{
    if (!was_followed(tracking) && tracking->occasion != OCCASION_AFTER_PLAY) {
        struct walk walk = tracking_walk(tracking);
        uint64_t reinstalled;
        TRY(reinstall_find_roots(&walk, &reinstalled));
        TRY(emptied_doubt(tracking, reinstalled));
    }
    return find_accepted(tracking, accepted);
}

static bool is_being_played(const struct tracking *tracking)
{
    char locks[PATH_MAX];
    char store[PATH_MAX];
    return cache_path(PLAYING_NAME, locks, NULL) == 0 && default_path("store", store, NULL) == 0 &&
           playing_is_marked(locks, store, tracking->save.text);
}

static int start_afresh(struct tracking *tracking)
{
    struct store *store = tracking->tracker->store;
    const char *save = tracking->save.text;
    /* A write-out that was cut short can leave the same traces, and has been reported. */
    if (tracked_has_lineage(store, save) && !problems_find(tracking->problems, PROBLEM_OVERTAKEN))
        problems_add(
            tracking->problems, PROBLEM_FRESH_START,
            "all the files of '%s' were deleted before these were made, as by a reinstall, "
            "so sync takes them for a conflict",
            save);
    return tracked_break_lineage(store, save);
}

int emptied_review(struct tracking *tracking, const struct scan_result *scan)
{
    uint64_t doubted;
    TRY(read_doubted(tracking, &doubted));
    bool has_started_afresh =
        (doubted & scan->copied_roots & ~scan->emptied_roots) && scan->changes;
    if (has_started_afresh)
        TRY(start_afresh(tracking));
    bool is_followed = was_followed(tracking);
    if (scan->changes && reinstall_has_replaced(&tracking->connection, scan->copied_roots))
        tracked_note_made_anew(tracking->tracker->store, tracking->save.text);
    if (scan->changes || !is_followed)
        reinstall_note_seen(&tracking->connection, scan->copied_roots);
    uint64_t lost = scan->emptied_roots & scan->missing_roots;
    /* Some games, such as NetHack, delete their one file as they load it. That is no accident. */
    if (is_followed)
        lost &= scan->wiped_roots | ~existing_roots(&tracking->connection);
    bool is_accident = lost && tracking->occasion != OCCASION_EARLY && !is_being_played(tracking);
    TRY(change_doubted(tracking, is_accident ? lost : 0, scan->copied_roots));
    if (tracker_mode_of(tracking->tracker, tracking->save.text) != TRACKER_WATCHED)
        return 0;
    LOCKED(&tracking->tracker->lock);
    return texts_include(&tracking->tracker->followed, tracking->save.text);
}
