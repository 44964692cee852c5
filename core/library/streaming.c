#include "core/library/streaming.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "core/library/areas.h"

/* One call goes round again if a load, or a new list of neighbours, has come meanwhile. */
#define ROUNDS_MAX 8
#define LINGER_MAX (36500 * DAY)

/* The game whose callback this thread is in; or NULL. */
static _Thread_local const tractfs_game *calling_back;

static struct cache_rules rules_of(const tractfs_streaming *streaming)
{
    return (struct cache_rules){
        .constants = juice_defaults,
        .capacity = streaming->capacity ? streaming->capacity : UINT64_MAX,
        .max_loaded = UINT64_MAX,
        .linger = (int64_t)fmin(ceil(streaming->linger * SECOND), LINGER_MAX),
        .prefetches = true,
        .retries = true,
        .missing = streaming->flags & TRACTFS_STREAM_MISSING ? MISSING_GENERATED : MISSING_WANTED};
}

void streaming_init(tractfs_game *game)
{
    struct streamer *streamer = &game->streamer;
    struct cache_rules rules = rules_of(&streamer->callbacks);
    pthread_mutex_init(&streamer->turn, NULL);
    pthread_mutex_init(&streamer->lock, NULL);
    policy_init(&streamer->policy, game->store, &rules);
}

void streaming_free(tractfs_game *game)
{
    policy_destroy(&game->streamer.policy);
    pthread_mutex_destroy(&game->streamer.lock);
    pthread_mutex_destroy(&game->streamer.turn);
}

uint64_t streaming_epoch(const tractfs_game *game)
{
    return calling_back == game ? game->streamer.epoch : game->epoch;
}

int streaming_refuse_callback(const char *function)
{
    return calling_back ? refuse(-EINVAL, "a load or evict callback cannot call %s", function) : 0;
}

void streaming_path(const tractfs_game *game, const char *area, char path[PATH_MAX])
{
    snprintf(path, PATH_MAX, "%s/%s", game->name, area);
}

static const char *name_of(const struct area_record *record)
{
    return strchr(record->path, '/') + 1;
}

void streaming_note_size(tractfs_game *game, const char *area, uint64_t size)
{
    struct streamer *streamer = &game->streamer;
    if (!streamer->is_on)
        return;
    char path[PATH_MAX];
    streaming_path(game, area, path);
    LOCKED(&streamer->lock);
    struct area_record *record = policy_find(&streamer->policy, path);
    if (record && record->is_loaded) {
        policy_note_loaded(&streamer->policy, record, size);
        if (!policy_has_room(&streamer->policy, 0))
            streamer->due = 0;
    } else if (record && record->is_neighbour && record->is_awaited) {
        record->is_wanted = true;
        streamer->due = 0;
    }
}

/* From here on, the functions that take a game need its `turn`. */

static bool is_stale(const tractfs_game *game)
{
    return game->streamer.epoch != game->epoch;
}

static void evict(tractfs_game *game, struct area_record *record)
{
    struct streamer *streamer = &game->streamer;
    {
        LOCKED(&streamer->lock);
        policy_note_unloaded(&streamer->policy, record);
    }
    calling_back = game;
    if (streamer->callbacks.evict)
        streamer->callbacks.evict(streamer->callbacks.context, name_of(record), is_stale(game));
    calling_back = NULL;
}

/* An area that does not exist is loaded with no bytes. One that cannot be read is not loaded, or
 * the engine would generate it anew and put that in its place. */
static int load(tractfs_game *game, struct area_record *record)
{
    struct streamer *streamer = &game->streamer;
    AUTO_FREE void *data = NULL;
    size_t size;
    {
        LOCKED(&streamer->lock);
        record->is_wanted = false;
    }
    int error = area_get(game, name_of(record), &data, &size);
    if (is_stale(game))
        return 0;
    if (error != -ENOENT && error != -ENOTDIR)
        TRY(error);
    /* It has been removed since it was chosen. */
    if (error && record != streamer->player &&
        !(streamer->callbacks.flags & TRACTFS_STREAM_MISSING))
        return 0;
    {
        LOCKED(&streamer->lock);
        policy_note_loaded(&streamer->policy, record, size);
    }
    calling_back = game;
    if (streamer->callbacks.load)
        streamer->callbacks.load(streamer->callbacks.context, name_of(record), data, size);
    calling_back = NULL;
    return 0;
}

static struct area_record *any_loaded(struct streamer *streamer)
{
    LOCKED(&streamer->lock);
    return policy_any_loaded(&streamer->policy);
}

/* Evicts everything, and enters the game's epoch with no player. */
static void start_anew(tractfs_game *game)
{
    struct streamer *streamer = &game->streamer;
    for (struct area_record *record; (record = any_loaded(streamer));)
        evict(game, record);
    LOCKED(&streamer->lock);
    policy_remove_players(&streamer->policy, steady_now());
    streamer->player = NULL;
    streamer->epoch = game->epoch;
}

static int set_streaming(tractfs_game *game, const tractfs_streaming *given)
{
    tractfs_streaming streaming;
    REQUIRE(game);
    TRY(streaming_refuse_callback("tractfs_set_streaming"));
    TRY(TAKE_STRUCT(tractfs_streaming, &streaming, given));
    if (streaming.flags & ~(uint64_t)TRACTFS_STREAM_MISSING)
        return refuse(-EINVAL, "the streaming has a flag that is newer than this libtractfs, %s",
                      TRACTFS_VERSION);
    if (isnan(streaming.linger) || streaming.linger < 0)
        return refuse(-EINVAL, "'linger' must be a number of seconds, from 0 up");
    struct streamer *streamer = &game->streamer;
    LOCKED(&streamer->turn);
    start_anew(game);
    LOCKED(&streamer->lock);
    streamer->callbacks = streaming;
    streamer->policy.rules = rules_of(&streaming);
    streamer->is_on = given != NULL;
    return 0;
}

int tractfs_set_streaming(tractfs_game *game, const tractfs_streaming *streaming)
{
    return finish(set_streaming(game, streaming));
}

/* Tells the policy where the player is, if that or a list of neighbours has changed. */
static int follow_player(tractfs_game *game, const char *area)
{
    struct streamer *streamer = &game->streamer;
    struct cache_policy *policy = &streamer->policy;
    bool has_moved = !streamer->player || strcmp(name_of(streamer->player), area) != 0;
    bool must_measure = atomic_exchange(&streamer->must_measure, false);
    if (!has_moved && !must_measure)
        return 0;
    char path[PATH_MAX];
    streaming_path(game, area, path);
    LOCKED(&streamer->lock);
    struct area_record *player = policy_record(policy, path);
    int error = -ENOMEM;
    if (player) {
        streamer->player = player;
        error = policy_move_player(policy, player, steady_now());
    }
    if (player && must_measure)
        error = policy_measure_again(policy, player, steady_now());
    policy_trim(policy);
    streamer->due = 0;
    if (error)
        streamer->must_measure = true;
    return error;
}

/* One thing to do; or none, if both are NULL. */
struct step {
    struct area_record *evicts, *loads;
};

/* Loads the area, or first makes room for it, or else gives it up. The streamer's lock is held. */
static int plan_load(tractfs_game *game, struct area_record *record, struct step *step)
{
    struct streamer *streamer = &game->streamer;
    struct cache_policy *policy = &streamer->policy;
    bool is_player = record == streamer->player;
    uint64_t size;
    record->is_wanted = record->is_awaited = false;
    /* A list that was set through a mount can name anything. */
    if (area_check_name(name_of(record)) < 0)
        return 0;
    int error = area_size(game, name_of(record), &size);
    if (error != -ENOENT && error != -ENOTDIR)
        TRY(error);
    if (!is_player) {
        record->is_awaited = error && !(streamer->callbacks.flags & TRACTFS_STREAM_MISSING);
        if (record->is_awaited || size > policy->rules.capacity)
            return 0;
    }
    if (!policy_has_room(policy, size)) {
        int64_t now = steady_now();
        double juice = is_player ? INFINITY : policy_interest(policy, record->path, now).juice;
        step->evicts = policy_next_victim(policy, size, juice, now, &(int64_t){NEVER});
    }
    if (!step->evicts && (is_player || policy_has_room(policy, size)))
        step->loads = record;
    record->is_wanted = step->evicts || step->loads;
    return 0;
}

/* Evictions come first, then the player's area, and then the neighbours. In a hurry there is only
 * the player's area, and the room for it. */
static int plan_step(tractfs_game *game, bool is_hurried, struct step *step)
{
    struct streamer *streamer = &game->streamer;
    struct cache_policy *policy = &streamer->policy;
    int64_t due = NEVER;
    LOCKED(&streamer->lock);
    if (!is_hurried || streamer->player->is_loaded)
        step->evicts = policy_next_victim(policy, 0, INFINITY, steady_now(), &due);
    while (!step->evicts && !step->loads) {
        struct area_record *wanted =
            streamer->player->is_loaded ? policy_next_wanted(policy) : streamer->player;
        if (!wanted) {
            streamer->due = due;
            break;
        }
        TRY(plan_load(game, wanted, step));
    }
    return 0;
}

/* The time of one call of tractfs_stream. */
struct budget {
    int64_t deadline;
    bool is_touched; /* every call does one step, however little time it has */
};

static bool is_spent(const struct budget *budget)
{
    return budget->is_touched && steady_now() >= budget->deadline;
}

static int say_pending(void)
{
    return refuse(-EPENDING, "more areas are to be loaded or evicted");
}

/* Stops early if the game is loaded. */
static int take_steps(tractfs_game *game, struct budget *budget)
{
    struct streamer *streamer = &game->streamer;
    while (!is_stale(game) && steady_now() >= streamer->due) {
        bool is_hurried = is_spent(budget);
        struct step step = {0};
        TRY(plan_step(game, is_hurried, &step));
        if (!step.evicts && !step.loads)
            break;
        if (is_hurried && streamer->player->is_loaded)
            return say_pending();
        budget->is_touched = true;
        if (step.evicts)
            evict(game, step.evicts);
        else
            TRY(load(game, step.loads));
    }
    return 0;
}

static int catch_up(tractfs_game *game, const char *area, struct budget *budget)
{
    if (is_stale(game))
        start_anew(game);
    int error = follow_player(game, area);
    if (!error)
        return take_steps(game, budget);
    /* Neighbours that cannot be found must not keep the player's own area out. */
    if (error != -ENOMEM)
        take_steps(game, budget);
    return describe(game->store, error, "find the neighbours of", area);
}

static int stream(tractfs_game *game, const char *player, uint32_t microseconds)
{
    REQUIRE(game);
    TRY(streaming_refuse_callback("tractfs_stream"));
    REQUIRE(player);
    TRY(area_check_name(player));
    /* The engine's own copy may be freed when its area is evicted. */
    char area[AREA_NAME_MAX + 1];
    memcpy(area, player, strlen(player) + 1);
    LOCKED(&game->streamer.turn);
    if (!game->streamer.is_on)
        return refuse(-EINVAL, "the game '%s' does not stream; call tractfs_set_streaming first",
                      game->name);
    struct budget budget = {.deadline = NEVER};
    if (microseconds != TRACTFS_FOREVER)
        budget.deadline = steady_now() + microseconds * MICROSECOND;
    for (unsigned round = 0; round < ROUNDS_MAX; round++) {
        int error = catch_up(game, area, &budget);
        if (is_stale(game))
            continue;
        if (error || !game->streamer.must_measure)
            return error;
        if (is_spent(&budget))
            break;
    }
    if (!is_stale(game))
        return say_pending();
    return refuse(-ESTALE, "cannot stream '%.400s': the game is loaded again and again", area);
}

int tractfs_stream(tractfs_game *game, const char *player, uint32_t microseconds)
{
    return finish(stream(game, player, microseconds));
}

static int find_interest(tractfs_game *game, const char *area, struct interest *interest)
{
    char path[PATH_MAX];
    REQUIRE(game);
    TRY(area_check_name(area));
    streaming_path(game, area, path);
    LOCKED(&game->streamer.lock);
    *interest = policy_interest(&game->streamer.policy, path, steady_now());
    return 0;
}

int tractfs_interest(tractfs_game *game, const char *area, double *juice, double *engagement,
                     double *recency)
{
    struct interest interest = {0};
    int error = find_interest(game, area, &interest);
    if (juice)
        *juice = interest.juice;
    if (engagement)
        *engagement = interest.engagement;
    if (recency)
        *recency = interest.recency;
    return finish(error);
}
