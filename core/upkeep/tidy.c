#include "core/upkeep/tidy.h"

#include "core/live/live.h"
#include "core/live/parts.h"
#include "core/live/pressure.h"
#include "core/reclaim/reclaim.h"
#include "core/saves/states.h"
#include "core/saves/thinning.h"

/* Games count as writing if one did this recently. */
#define HURRY_TIME (10 * SECOND)
/* A write that finds the disk full waits this long for another job, such as a check, to end. */
#define JOB_PATIENCE (30 * SECOND)

static void learn(struct store *store, struct tidy_facts *facts, struct tidy_notes *notes)
{
    pressure_facts(store, facts, notes);
    struct statvfs space;
    if (store_space(store, &space) == 0) {
        facts->disk_size = space_total(&space);
        facts->disk_free = space_available(&space);
    }
}

int64_t store_tidy_due(struct store *store)
{
    if (store_require_writable(store, NULL) < 0)
        return NEVER;
    struct tidy_facts facts;
    struct tidy_notes notes;
    learn(store, &facts, &notes);
    return (int64_t)least(tidy_due(&facts, &notes), thinning_due(store));
}

static int work(const struct enforcement *tidy, size_t room, struct fault *fault)
{
    struct store *store = tidy->store;
    struct reclaimed *reclaimed = tidy->reclaimed;
    const struct tidy_facts *facts = tidy->facts;
    /* On a full disk this may fail, and the sweep is the cure. */
    live_commit(store, COMMIT_MIRROR);
    TRY(disk_measure(store_disk(store), &reclaimed->before));
    struct sweep_goal goal = {.mode = SWEEP_SPARSE,
                              .at_most = tidy_room_for_packs(facts, tidy->notes)};
    /* More than the write needs, so that the next ones do not wait too. */
    uint64_t wanted = room + store_reserve(store)->floor;
    if (room)
        goal.at_most = least(goal.at_most, sweep_goal_freeing(facts->packs, wanted).at_most);
    TRY(reclaim_expired(store, goal, tidy->progress, reclaimed, fault));
    if (!tidy->hurry)
        TRY(reclaim_inflated(store, goal, tidy->progress, reclaimed));
    int enforced = limits_enforce(tidy);
    if (enforced != LIMITS_DEFERRED)
        TRY(enforced);
    if (room && !pressure_has_room(store, room))
        TRY(limits_free_dropped(tidy, wanted));
    TRY(live_commit(store, COMMIT_MIRROR));
    TRY(disk_measure(store_disk(store), &reclaimed->after));
    reclaimed->freed = reclaimed->before - least(reclaimed->before, reclaimed->after);
    return 0;
}

/* The job is held. `room` is the size of a write that waits for it, or 0. */
static int run(struct store *store, size_t room, struct tidy_request *request,
               struct reclaimed *reclaimed, struct fault *fault)
{
    struct tidy_facts facts;
    struct tidy_notes notes;
    learn(store, &facts, &notes);
    struct enforcement tidy = {
        .store = store,
        .progress = request->progress,
        .deferral = request->may_defer ? &request->deferral : NULL,
        .facts = &facts,
        .hurry = room || (notes.last_write && facts.now - notes.last_write < HURRY_TIME),
        .notes = &notes,
        .reclaimed = reclaimed};
    struct fault cause = {""};
    int error = work(&tidy, room, &cause);

    notes.packs = packs_bytes(store_packs(store));
    notes.orphans = reclaimed->left;
    notes.ended = store_steady_time(store);
    notes.took = notes.ended - facts.now;
    if (!request->deferral.growth) {
        notes.changes = facts.changes;
        notes.capped_saves = facts.capped_saves;
    }
    notes.failed = error != 0;
    notes.fruitless = room && !pressure_has_room(store, room);
    pressure_keep_notes(store, &notes);
    if (error && cause.text[0])
        return fail(fault, error, "%s", cause.text);
    return explain(store, error, "reclaim", store_disk(store)->path, fault);
}

int tidy_run(struct store *store, struct tidy_request *request, struct reclaimed *reclaimed,
             struct fault *fault)
{
    *reclaimed = (struct reclaimed){0};
    TRY(store_require_writable(store, fault));
    /* It logs its own failure, and the rest may be what cures that. */
    if (thinning_due(store) <= store_steady_time(store))
        thinning_run(store);
    LOCKED(store_job(store));
    struct tidy_facts facts;
    struct tidy_notes notes;
    learn(store, &facts, &notes);
    /* A pull's blobs, which no save has yet, hold back even a forced one. */
    if ((request->is_forced ? facts.held_until : tidy_due(&facts, &notes)) > facts.now)
        return 0;
    return run(store, 0, request, reclaimed, fault);
}

int store_tidy(struct store *store, struct progress *progress, struct reclaimed *reclaimed,
               struct fault *fault)
{
    return tidy_run(store, &(struct tidy_request){.progress = progress}, reclaimed, fault);
}

enum pressure store_pressure(struct store *store, size_t size)
{
    struct tidy_facts facts;
    struct tidy_notes notes;
    reserve_set_promise(false);
    enum room room = pressure_note_write(store, size, &facts, &notes);
    reserve_set_promise(room != ROOM_LACKING);
    switch (room) {
    case ROOM_LACKING:
        return tidy_may_find_room(&facts, &notes) ? PRESSURE_FULL : PRESSURE_NONE;
    case ROOM_WORTH_A_LOOK:
        if (tidy_is_outrun(&facts, &notes))
            return PRESSURE_OUTRUN;
        return tidy_due(&facts, &notes) <= facts.now ? PRESSURE_DUE : PRESSURE_NONE;
    default:
        return PRESSURE_NONE;
    }
}

bool store_is_outrun(struct store *store)
{
    struct tidy_facts facts;
    struct tidy_notes notes;
    pressure_quick_facts(store, &facts, &notes);
    return tidy_is_outrun(&facts, &notes);
}

int store_make_room(struct store *store, size_t size, struct progress *progress,
                    struct reclaimed *reclaimed, struct fault *fault)
{
    *reclaimed = (struct reclaimed){0};
    if (!os_lock_until(store_job(store), steady_now() + JOB_PATIENCE))
        return fail(fault, -EBUSY, "cannot reclaim %s for a write: another job is running",
                    store_disk(store)->path);
    /* The job that this waited for may have made the room, or found none. */
    int error = 0;
    if (store_pressure(store, size) == PRESSURE_FULL) {
        error = run(store, greatest(size, 1), &(struct tidy_request){.progress = progress},
                    reclaimed, fault);
        reserve_set_promise(pressure_has_room(store, size));
    }
    pthread_mutex_unlock(store_job(store));
    return error;
}
