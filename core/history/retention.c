#include "core/history/retention.h"

#include "core/history/times.h"

#define WEEK (7 * DAY)
/* A gap counts as a share of its age and this, so the last minutes are all about equally young. */
#define AGE_OFFSET HOUR
/* The first round of ranking accepts gaps up to this share, and each later one so much more. */
#define FIRST_GAP_SHARE 1e-7
#define GAP_GROWTH 1.5

static bool is_last_of_period(int64_t time, int64_t newer, int64_t now, int64_t period,
                              uint64_t periods)
{
    return time / period != newer / period && (uint64_t)((now - time) / period) < periods;
}

/* `newer` is the time of the next automatic checkpoint that the schedule keeps, or NEVER. */
static bool is_scheduled(const struct schedule *schedule, int64_t time, int64_t newer, int64_t now)
{
    return (uint64_t)((now - time) / SECOND) < schedule->keep_all ||
           is_last_of_period(time, newer, now, HOUR, schedule->hourly) ||
           is_last_of_period(time, newer, now, DAY, schedule->daily) ||
           is_last_of_period(time, newer, now, WEEK, schedule->weekly);
}

void retention_judge(struct aged_checkpoint *checkpoints, size_t count,
                     const struct schedule *schedule, int64_t now)
{
    int64_t newer = NEVER;
    for (size_t i = count; i--;) {
        struct aged_checkpoint *checkpoint = &checkpoints[i];
        bool fixed = checkpoint->named || checkpoint->prev || i + 1 == count;
        bool scheduled =
            checkpoint->in_future || is_scheduled(schedule, checkpoint->time, newer, now);
        bool spared = checkpoint->spared_at &&
                      times_grace_left(checkpoint->spared_at, schedule->undelete_days, now);
        if (fixed)
            checkpoint->verdict = VERDICT_FIXED;
        else if (spared)
            checkpoint->verdict = VERDICT_SPARED;
        else
            checkpoint->verdict = scheduled ? VERDICT_SCHEDULED : VERDICT_SURPLUS;
        if ((fixed || scheduled) && !checkpoint->named && !checkpoint->in_future)
            newer = checkpoint->time;
    }
}

static size_t next_unranked(const struct aged_checkpoint *checkpoints, size_t count, size_t from)
{
    while (from < count && checkpoints[from].rank != RANK_NEVER)
        from++;
    return from;
}

/* Ranks those of the verdict whose going would leave a gap of at most this share of their age.
 * Returns whether any is left. */
static bool rank_round(struct aged_checkpoint *checkpoints, size_t count, int64_t now,
                       enum verdict verdict, double share, unsigned rank)
{
    bool any_left = false;
    /* The gap of the oldest begins where history once did, or it would be eaten from that end. */
    double older = 2 * (double)checkpoints[0].time - (double)checkpoints[1].time;
    size_t at = next_unranked(checkpoints, count, 0);
    for (size_t next; (next = next_unranked(checkpoints, count, at + 1)) < count; at = next) {
        struct aged_checkpoint *checkpoint = &checkpoints[at];
        double gap = (double)checkpoints[next].time - older;
        double age = (double)(now > checkpoint->time ? now - checkpoint->time : 0) + AGE_OFFSET;
        if (checkpoint->verdict == verdict && gap <= share * age) {
            checkpoint->rank = rank;
        } else {
            any_left |= checkpoint->verdict == verdict;
            older = (double)checkpoint->time;
        }
    }
    return any_left;
}

void retention_rank(struct aged_checkpoint *checkpoints, size_t count, int64_t now)
{
    /* Far more than the rounds of one verdict, so that ranks compare across saves too. */
    const unsigned ranks_per_verdict = 1000;
    for (size_t i = 0; i < count; i++)
        checkpoints[i].rank = RANK_NEVER;
    for (enum verdict verdict = VERDICT_SURPLUS; count > 1 && verdict < VERDICT_FIXED; verdict++) {
        double share = FIRST_GAP_SHARE;
        unsigned rank = verdict * ranks_per_verdict;
        while (rank_round(checkpoints, count, now, verdict, share, rank++))
            share *= GAP_GROWTH;
    }
}

size_t retention_excess(const struct aged_checkpoint *checkpoints, size_t count,
                        bool schedule_is_set)
{
    size_t automatic = 0;
    size_t surplus = 0;
    for (size_t i = 0; i < count; i++) {
        automatic += !checkpoints[i].named;
        surplus += checkpoints[i].verdict == VERDICT_SURPLUS;
    }
    if (schedule_is_set)
        return surplus;
    return least(surplus, automatic - least(automatic, AUTOMATIC_CHECKPOINTS_MAX));
}
