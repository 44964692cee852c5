#include "core/library/savings.h"

#include <inttypes.h>
#include <string.h>

#include "core/library/overwriting.h"
#include "core/library/slot_info.h"
#include "core/upkeep.h"

struct saving {
    struct list link;
    uint64_t ticket;
    struct slot_info info;
    struct overwrite overwrite;
    bool has_had_turn; /* to take its checkpoint; set under the save's claim and the owner's lock */
    bool is_heard;     /* its failure has been reported */
    int refusal;       /* its error if it would replace a slot, which `fault` describes; or 0 */
    int error;
    struct fault fault;
    char slot[];
};

static struct saving *saving_of(struct list *link)
{
    return list_item(link, struct saving, link);
}

static void saving_free(struct saving **saving)
{
    if (!*saving)
        return;
    slot_info_free(&(*saving)->info);
    overwrite_free(&(*saving)->overwrite);
    free(*saving);
}

void savings_free(tractfs_game *game)
{
    list_for_each (link, &game->failed_savings)
        saving_free(&(struct saving *){saving_of(link)});
    ARRAY_FREE(&game->refused_puts);
}

void savings_note_put(tractfs_game *game, const char *area, int error)
{
    LOCKED(&game->owner->lock);
    if (!error && !game->refused_puts.count)
        return;
    uint64_t hash = hash_short(view_of_string(area), 0);
    for (size_t i = game->refused_puts.count; i--;)
        if (game->refused_puts.items[i] == hash)
            ARRAY_REMOVE(&game->refused_puts, game->refused_puts.items + i);
    if (!error)
        return;
    ARRAY_ADD(&game->refused_puts, &hash);
    game->is_refusal_told = false;
    game->refusal = error;
    game->why_refused = *library_fault();
}

static int report(struct saving *saving, int error)
{
    saving->is_heard = true;
    *library_fault() = saving->fault;
    return error;
}

static int ask(tractfs_game *game, const char *slot, const tractfs_slot_info *given,
               uint64_t *ticket)
{
    tractfs_slot_info info;
    REQUIRE(game);
    TRY(slot_check_name(slot));
    TRY(TAKE_STRUCT(tractfs_slot_info, &info, given));
    AUTO(saving_free) struct saving *saving = calloc(1, sizeof *saving + strlen(slot) + 1);
    if (!saving)
        return describe(NULL, -ENOMEM, "save", slot);
    memcpy(saving->slot, slot, strlen(slot) + 1);
    saving->overwrite = (struct overwrite){.slot = saving->slot, .ring = info.ring};
    TRY(slot_info_copy(&saving->info, &info));

    LOCKED(&game->owner->lock);
    if (game->refused_puts.count) {
        saving->refusal = fail(&saving->fault, game->refusal,
                               "cannot save '%.200s', because a put failed: %.500s; put that "
                               "area again, or save in a new slot",
                               slot, game->why_refused.text);
        if (!game->is_refusal_told) {
            game->is_refusal_told = true;
            return report(saving, saving->refusal);
        }
    }
    *ticket = saving->ticket = ++game->last_ticket;
    list_append(&game->savings, &saving->link);
    TAKE(saving);
    return 0;
}

/* The calling thread may be in a call of its own, so its fault is left as it was. */
static void fail_saving(tractfs_game *game, struct saving *saving, int error)
{
    struct fault own = *library_fault();
    saving->error = describe(game->store, error, "save", saving->slot);
    saving->fault = *library_fault();
    *library_fault() = own;
}

static struct saving *begin_turn(tractfs_game *game)
{
    LOCKED(&game->owner->lock);
    list_for_each (link, &game->savings) {
        if (!saving_of(link)->has_had_turn) {
            saving_of(link)->has_had_turn = true;
            return saving_of(link);
        }
    }
    return NULL;
}

static int take_checkpoint(tractfs_game *game, struct save *save, struct saving *saving)
{
    TRY(store_require_writable(game->store, NULL));
    TRY(live_admit(game->store, 0));
    TRY(slot_info_put(game->store, save, &saving->info));
    TRY(live_flush(game->store, save));
    return overwrite_begin(game, save, &saving->overwrite);
}

void savings_take_checkpoints(tractfs_game *game, struct save *save)
{
    for (struct saving *saving = begin_turn(game); saving; saving = begin_turn(game)) {
        if (saving->refusal && overwrite_replaces_any(save, &saving->overwrite))
            saving->error = saving->refusal;
        int error = saving->error ? 0 : take_checkpoint(game, save, saving);
        if (error)
            fail_saving(game, saving, error);
        slot_info_free(&saving->info);
    }
}

/* The ticket of the newest save that has not ended, or 0. */
static uint64_t newest_ticket(tractfs_game *game)
{
    LOCKED(&game->owner->lock);
    return list_is_empty(&game->savings) ? 0 : game->last_ticket;
}

static size_t bytes_to_put(tractfs_game *game)
{
    LOCKED(&game->owner->lock);
    size_t size = 0;
    list_for_each (link, &game->savings)
        for (enum info_part part = 0; !saving_of(link)->has_had_turn && part < INFO_PARTS; part++)
            size += saving_of(link)->info.parts[part].size;
    return size;
}

static int take_checkpoints(tractfs_game *game)
{
    PREPARE_ROOM(game->store, bytes_to_put(game));
    CLAIM(claim, game->store);
    struct save *save;
    return game_claim_or_make(&claim, game, &save);
}

static void end_saving(tractfs_game *game, struct saving *saving)
{
    list_remove(&saving->link);
    if (saving->error)
        list_append(&game->failed_savings, &saving->link);
    else
        saving_free(&saving);
    pthread_cond_broadcast(&game->owner->save_ended);
}

/* The store's lock, the claim if there is a save, and the owner's lock are held. */
static void take_back(tractfs_game *game, struct save *save, int error)
{
    for (struct list *link = game->savings.previous; link != &game->savings;
         link = link->previous) {
        struct saving *saving = saving_of(link);
        if (saving->error)
            continue;
        if (save && saving->has_had_turn)
            overwrite_take_back(game, save, &saving->overwrite);
        fail_saving(game, saving, error);
    }
}

/* The saves up to the ticket have been committed, with this result. A failure ends the later ones
 * too. */
static void conclude(tractfs_game *game, uint64_t ticket, int error)
{
    CLAIM(claim, game->store);
    struct save *save = NULL;
    claim_save(&claim, game->name, &save, NULL);
    LOCKED(&game->owner->lock);
    if (error)
        take_back(game, save, error);
    list_for_each (link, &game->savings) {
        struct saving *saving = saving_of(link);
        if (!error && saving->ticket > ticket)
            break;
        if (save && !saving->error)
            overwrite_complete(game, save, &saving->overwrite);
        end_saving(game, saving);
    }
}

void savings_finish(tractfs_game *game)
{
    if (!newest_ticket(game))
        return;
    LOCKED(&game->finishing);
    uint64_t ticket = newest_ticket(game);
    if (!ticket)
        return;
    int error = take_checkpoints(game);
    if (!error)
        error = live_commit(game->store, COMMIT_LOG);
    conclude(game, ticket, error);
    if (game->owner->options.flags & TRACTFS_UPKEEP_BY_CALLS && store_has_grown(game->store))
        store_hurry_work(game->store);
}

int64_t savings_finish_all(void *owner)
{
    for (tractfs_game *game = games_next(owner, NULL); game; game = games_next(owner, game))
        savings_finish(game);
    return NEVER;
}

int savings_report_unheard(tractfs_game *game)
{
    LOCKED(&game->owner->lock);
    list_for_each (link, &game->failed_savings)
        if (!saving_of(link)->is_heard)
            return report(saving_of(link), saving_of(link)->error);
    return 0;
}

static bool has_ended(const tractfs_game *game, uint64_t ticket)
{
    return list_is_empty(&game->savings) || saving_of(game->savings.next)->ticket > ticket;
}

static int await(tractfs_game *game, uint64_t ticket, uint32_t microseconds)
{
    REQUIRE(game);
    tractfs_store *owner = game->owner;
    int64_t limit = steady_now() + microseconds * MICROSECOND;
    LOCKED(&owner->lock);
    if (!ticket || ticket > game->last_ticket)
        return refuse(-EINVAL, "the game '%s' gave out no ticket %" PRIu64, game->name, ticket);
    while (!has_ended(game, ticket)) {
        if (microseconds == TRACTFS_FOREVER)
            pthread_cond_wait(&owner->save_ended, &owner->lock);
        else if (steady_now() < limit)
            os_wait_until(&owner->save_ended, &owner->lock, limit);
        else
            return refuse(-EPENDING, "the save is not durable yet");
    }
    list_for_each (link, &game->failed_savings)
        if (saving_of(link)->ticket == ticket)
            return report(saving_of(link), saving_of(link)->error);
    return 0;
}

int tractfs_wait(tractfs_game *game, uint64_t ticket, uint32_t microseconds)
{
    return finish(await(game, ticket, microseconds));
}

int tractfs_save_async(tractfs_game *game, const char *slot, const tractfs_slot_info *info,
                       uint64_t *ticket)
{
    int error = ask(game, slot, info, ticket ? ticket : &(uint64_t){0});
    if (!error)
        task_wake(&game->owner->saver);
    return finish(error);
}

static void forget_failure(tractfs_game *game, uint64_t ticket)
{
    LOCKED(&game->owner->lock);
    list_for_each (link, &game->failed_savings) {
        if (saving_of(link)->ticket == ticket) {
            list_remove(link);
            saving_free(&(struct saving *){saving_of(link)});
        }
    }
}

int tractfs_save(tractfs_game *game, const char *slot, const tractfs_slot_info *info)
{
    uint64_t ticket = 0;
    int error = ask(game, slot, info, &ticket);
    if (error)
        return finish(error);
    savings_finish(game);
    error = await(game, ticket, TRACTFS_FOREVER);
    forget_failure(game, ticket);
    return finish(error);
}
