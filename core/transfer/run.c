/* A whole transfer: rounds, and the moving of objects between them. prune.h says why a push and a
 * prune list the remote as often as they do. */
#include <string.h>

#include "core/transfer/mirror.h"

/* How often a transfer starts a step again because the remote changed under it. */
#define RESTARTS_MAX 20
/* So many objects are read back at a time. */
#define READ_BACK_MAX 32

/* What a step returns, if no error: */
enum {
    STEP_TAKEN,
    STEP_AGAIN /* the round that asked for it is void */
};

/* One run, through all its rounds. */
struct transfer_run {
    struct transfer_driver *driver;
    struct transfer *transfer;
    struct fault *fault;
    unsigned restarts;
    bool has_fetched;
    bool has_found_damage; /* and has taken those objects out of its listing */
    bool has_outcomes;
    struct id_set read_back;
    struct round result; /* outcomes and ignored objects, of all the rounds */
};

static int refresh(struct transfer_run *run)
{
    return mirror_refresh(run->driver, run->transfer->exchange, run->fault);
}

static int again(struct transfer_run *run)
{
    run->restarts++;
    if (run->restarts > RESTARTS_MAX)
        return fail(run->fault, -EAGAIN, "the remote keeps changing; try again later");
    return STEP_AGAIN;
}

/* Lists the remote, and asks for the round again if it has changed in one of these ways. */
static int again_if(struct transfer_run *run, int flags)
{
    int found = refresh(run);
    TRY(found);
    return found & flags ? again(run) : STEP_TAKEN;
}

static int report(struct transfer_run *run, const char *phase, size_t done, size_t total)
{
    if (progress_report(run->transfer->progress, phase, done, total) < 0)
        return fail(run->fault, -ECANCELED, "interrupted; another try goes on from here");
    return 0;
}

static int move(struct transfer_run *run, enum motion motion, size_t first, size_t count)
{
    static const char *const phases[] = {
        [MOTION_UPLOAD] = "sending", [MOTION_DOWNLOAD] = "fetching", [MOTION_DELETE] = "deleting"};
    const struct name_list *objects = &run->transfer->round.objects;
    TRY(report(run, phases[motion], first, objects->count));
    if (run->transfer->dry_run)
        return 0;
    return run->driver->move(run->driver, motion, objects->items + first, count, run->fault);
}

/* How many from that position on have one suffix, and so need not come in any order. */
static size_t count_alike(const struct name_list *objects, size_t first)
{
    const char *suffix = strchrnul(objects->items[first].text, '.');
    size_t end = first + 1;
    while (end < objects->count && name_has_suffix(objects->items[end].text, suffix))
        end++;
    return end - first;
}

/* The outcomes are those of the first round that got as far as saying what it would do. */
static void keep_outcomes(struct transfer_run *run)
{
    if (run->has_outcomes)
        return;
    run->has_outcomes = true;
    run->result.outcomes = run->transfer->round.outcomes;
    run->transfer->round.outcomes = (struct transferred_list){0};
}

static int upload(struct transfer_run *run)
{
    struct transfer *transfer = run->transfer;
    const struct name_list *objects = &transfer->round.objects;
    bool heeds_prunes = transfer->kind == TRANSFER_PUSH && !transfer->dry_run;
    for (size_t done = 0, count; done < objects->count; done += count) {
        bool are_roots = name_has_suffix(objects->items[done].text, ROOT_SUFFIX);
        count = count_alike(objects, done);
        if (are_roots && heeds_prunes) {
            int changes = mirror_peek(run->driver, run->fault);
            TRY(changes);
            if (changes & REMOTE_PRUNED) {
                TRY(refresh(run));
                return again(run);
            }
        }
        TRY(move(run, MOTION_UPLOAD, done, count));
        TRY(mirror_note_sent(run->driver, transfer->exchange, objects->items + done, count,
                             run->fault));
        if (are_roots && heeds_prunes) {
            keep_outcomes(run);
            return again_if(run, REMOTE_PRUNED);
        }
    }
    if (transfer->kind == TRANSFER_PRUNE && !transfer->dry_run) {
        keep_outcomes(run);
        transfer->has_planned = true;
        if (objects->count)
            TRY(refresh(run));
    }
    return STEP_TAKEN;
}

static int download(struct transfer_run *run)
{
    struct transfer *transfer = run->transfer;
    const struct name_list *objects = &transfer->round.objects;
    if (!objects->count)
        return STEP_TAKEN;
    int count = mirror_room_for(run->driver, transfer->exchange, objects, run->fault);
    TRY(count);
    if (!count)
        return -ENOSPC;
    run->has_fetched = true;
    TRY(move(run, MOTION_DOWNLOAD, 0, count));
    bool goes_on_without = transfer->kind == TRANSFER_CHECK || transfer->kind == TRANSFER_PULL;
    struct name_list *damaged = goes_on_without ? &run->result.ignored : NULL;
    size_t ignored_before = run->result.ignored.count;
    int missing = mirror_note_fetched(run->driver, transfer->exchange, objects->items, count,
                                      damaged, run->fault);
    run->has_found_damage |= run->result.ignored.count > ignored_before;
    if (missing <= 0)
        return missing;
    int step = again_if(run, REMOTE_CHANGED);
    if (step != STEP_TAKEN)
        return step;
    return fail(run->fault, -EIO, "the remote lists an object that cannot be fetched from it");
}

/* Reads back as many of the objects as there is room for, from the first on. */
static int read_back_some(struct transfer_run *run, struct name_list objects)
{
    const char *exchange = run->transfer->exchange;
    objects.count = least(objects.count, READ_BACK_MAX);
    int count = mirror_room_for(run->driver, exchange, &objects, run->fault);
    TRY(count);
    if (!count)
        return fail(run->fault, -ENOSPC,
                    "nothing was deleted, because there is no room under %s to verify what stays",
                    exchange);
    TRY(mirror_read_back(run->driver, exchange, objects.items, count, run->fault));
    for (int i = 0; i < count; i++)
        if (id_set_add(&run->read_back, object_id(objects.items[i].text)) < 0)
            return fail(run->fault, -ENOMEM, "out of memory");
    return count;
}

static int read_back_replacements(struct transfer_run *run)
{
    struct name_list *unread = &run->transfer->round.replacements;
    size_t kept = 0;
    for (size_t i = 0; i < unread->count; i++)
        if (!id_set_has(&run->read_back, object_id(unread->items[i].text)))
            unread->items[kept++] = unread->items[i];
    for (size_t done = 0; done < kept;) {
        TRY(report(run, "verifying", done, kept));
        int count = read_back_some(run, (struct name_list){unread->items + done, kept - done});
        TRY(count);
        done += count;
    }
    return 0;
}

static int delete_retired(struct transfer_run *run)
{
    const struct name_list *objects = &run->transfer->round.objects;
    if (!objects->count)
        return STEP_TAKEN;
    /* Another prune may have replaced one that is missing, and the next listing shows that. */
    int error = read_back_replacements(run);
    if (error && error != -ENOENT)
        return error;
    int step = again_if(run, REMOTE_CHANGED);
    if (step != STEP_TAKEN)
        return step;
    TRY(error);
    for (size_t done = 0, count; done < objects->count; done += count) {
        count = count_alike(objects, done);
        TRY(move(run, MOTION_DELETE, done, count));
    }
    TRY(refresh(run));
    return STEP_TAKEN;
}

static int keep_ignored(struct transfer_run *run)
{
    const struct name_list *ignored = &run->transfer->round.ignored;
    struct name_list *kept = &run->result.ignored;
    for (size_t i = 0; i < ignored->count; i++) {
        size_t at = 0;
        while (at < kept->count && strcmp(kept->items[at].text, ignored->items[i].text) != 0)
            at++;
        if (at == kept->count && name_list_add(kept, ignored->items[i].text) < 0)
            return fail(run->fault, -ENOMEM, "out of memory");
    }
    return 0;
}

/* A listing is not one instant, and a prune may have come since. So a part that seems to be
 * missing is believed only when the remote has been listed again. */
static int retry_if_stale(struct transfer_run *run, int error)
{
    if (error != -ESTALE && error != -ECORRUPT)
        return error;
    struct fault cause = *run->fault;
    int changed = run->has_found_damage ? 0 : mirror_peek(run->driver, run->fault);
    TRY(changed);
    if (changed && run->transfer->kind != TRANSFER_CHECK) {
        TRY(refresh(run));
        return again(run);
    }
    if (error == -ECORRUPT)
        return fail(run->fault, error, "%s", cause.text);
    if (changed)
        TRY(refresh(run));
    run->transfer->doubts_listing = false;
    return STEP_AGAIN;
}

static int take_step(struct transfer_run *run)
{
    struct transfer *transfer = run->transfer;
    int error = run->driver->round(run->driver, transfer, run->fault);
    if (error)
        return retry_if_stale(run, error);
    TRY(keep_ignored(run));
    switch (transfer->round.motion) {
    case MOTION_UPLOAD:
        return upload(run);
    case MOTION_DOWNLOAD:
        return download(run);
    default:
        return delete_retired(run);
    }
}

static int take_steps(struct transfer_run *run)
{
    struct round *round = &run->transfer->round;
    int step;
    do {
        step = take_step(run);
        TRY(step);
    } while (step == STEP_AGAIN || !round->done);
    keep_outcomes(run);
    run->result.done = true;
    run->result.lost_checkpoints = round->lost_checkpoints;
    run->result.pending_bytes = round->pending_bytes;
    run->result.pending_until = round->pending_until;
    return 0;
}

/* Frees the blobs that were fetched and that no save has. If that fails, a tidy does it later. */
static void release(struct transfer_run *run)
{
    struct transfer release = *run->transfer;
    release.kind = TRANSFER_RELEASE;
    release.round = (struct round){0};
    run->driver->round(run->driver, &release, &(struct fault){""});
    round_free(&release.round);
}

int transfer_run(struct transfer_driver *driver, struct transfer *transfer, struct fault *fault)
{
    struct transfer_run run = {.driver = driver, .transfer = transfer, .fault = fault};
    driver->objects = 0;
    driver->bytes = 0;
    transfer->doubts_listing = true;
    transfer->has_planned = false;
    int error = take_steps(&run);
    id_set_free(&run.read_back);
    round_free(&transfer->round);
    transfer->round = run.result;

    bool does_not_fit = error == -ENOSPC && transfer->kind != TRANSFER_PUSH;
    /* What an interrupted pull has downloaded is of use to the next. */
    if (!error || does_not_fit || transfer->kind == TRANSFER_PUSH)
        mirror_discard_data(driver, transfer->exchange, true, NULL);
    bool has_leftovers = does_not_fit || (transfer->kind == TRANSFER_PRUNE && run.has_fetched);
    if (has_leftovers && transfer->kind != TRANSFER_CHECK)
        release(&run);
    if (does_not_fit && !transfer->has_planned)
        return fail(fault, error,
                    "what the remote holds does not fit, with room left for games, on the disk "
                    "under the store or under %s; nothing was kept of it. Free some space, or "
                    "name fewer saves",
                    transfer->exchange);
    return error;
}
