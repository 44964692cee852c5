/* When a save is owed an automatic checkpoint: a pure function of what happened to its files.
 *
 * A game's save is a burst of changes, and a checkpoint follows once the burst has been over for
 * the quiet time. Noise is no part of any burst. It is:
 *   - a restless file: one that changes again and again with no quiet between, and is small or is
 *     only appended to;
 *   - a log: a file that only grows, by text, and is named like a log or has been restless for
 * long;
 *   - whatever the user has said to ignore.
 * Noise alone gets a checkpoint after a long wait, as does a burst that never ends. A restless
 * file that comes to rest gets one too, since it may be all the save that the game has. A file that
 * grows with quiet between its lines is a save, unless it is named like a log.
 *
 * A file that is being filled holds the burst open until it is finished, until the next save
 * begins, or for REWRITE_LIMIT. If it is filled in a steady trickle it may be a new log instead,
 * and turns restless once that has gone on too long for a save, or at once if nothing else changed
 * with it.
 *
 * Times are steady, and never 0. */
#ifndef TRACTFS_ACTIVITY_H
#define TRACTFS_ACTIVITY_H

#include "core/file_events.h"
#include "core/history/noise.h"

struct watched_file {
    uint32_t path;
    int64_t changed_at;    /* 0 for a free slot */
    int64_t unsaved_since; /* 0 if the last checkpoint holds it as it is */
    int64_t held_until;    /* while it is being filled, and no checkpoint should be taken; else 0 */
    bool filling, is_new, was_removed;

    /* A streak is changes with no quiet between. A beat is those that come all at once. */
    int64_t streak_began, beat_began;
    uint32_t beats;
    bool restless;

    /* In this streak, since it was last changed in any other way: */
    int64_t appends_began;
    uint32_t appends; /* beats */
    uint64_t appended;
    bool appended_binary, is_log, named_like_log;
    bool may_be_log; /* or a save that is being written slowly */
};

/* Zeroed is a save that is owed nothing. */
struct activity {
    int64_t unsaved_since;             /* of any change, noise too */
    int64_t burst_began, burst_latest; /* of changes to what is not watched */
    struct watched_file files[WATCHED_FILES];
};

void activity_note(struct activity *activity, int64_t quiet, const struct file_event *event);
/* For a change that is certainly no noise. */
void activity_note_change(struct activity *activity, int64_t time);
/* A checkpoint holds the save as it is now. */
void activity_note_checkpoint(struct activity *activity);

/* When the next checkpoint is due if nothing more happens, or NEVER. The wait is that of noise
 * alone, and of a burst that never ends. */
int64_t activity_due(const struct activity *activity, int64_t quiet, int64_t longest_wait);
bool activity_has_burst(const struct activity *activity);
/* Whether a change to this file now begins the game's next save, though the burst before is still
 * held open by a file that may never be closed. That burst is then owed its checkpoint first. */
bool activity_begins_next_save(const struct activity *activity, int64_t quiet, uint32_t path,
                               int64_t time);
/* Whether deleting the file now, or emptying it, would lose what no checkpoint holds and a player
 * could want. */
bool activity_deleting_loses(const struct activity *activity, uint32_t path);
bool activity_emptying_loses(const struct activity *activity, uint32_t path);
/* Adds the files that are known to be logs, and removes those that have changed as no log does. */
void activity_update_noise(const struct activity *activity, struct noise_set *noise);

#endif
