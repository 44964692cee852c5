#include "fs/daemon/room.h"

#include <inttypes.h>

#include "core/disk/reserve.h"
#include "core/upkeep.h"

/* A writer that outruns the tidy pauses for at most this long at a time. */
#define PAUSE_STEP (2 * MILLISECOND)
#define PAUSE_MAX (30 * MILLISECOND)

struct tidying {
    struct progress progress;
    struct server *server;
};

static bool goes_on(struct progress *progress, const char *phase, uint64_t done, uint64_t total)
{
    (void)phase;
    (void)done;
    (void)total;
    return !((struct tidying *)progress)->server->tidier.stopping;
}

static void log_outcome(const struct server *server, int error, const struct reclaimed *reclaimed,
                        const struct fault *fault)
{
    if (error && error != -ECANCELED)
        log_message(LOG_ERR, "%s", fault->text);
    else if (reclaimed->freed)
        log_message(LOG_INFO, "%s: reclaimed %" PRIu64 " bytes", server->store_path,
                    reclaimed->freed);
}

int64_t room_tidy(void *context)
{
    struct server *server = context;
    /* A tidy would cancel a shrinking pass, for the packs that the pass itself has written. */
    if (shrinking_has_store_to_itself(server->shrinking))
        return steady_now() + SECOND;
    if (store_tidy_due(server->store) <= steady_now()) {
        struct tidying tidying = {{goes_on}, server};
        struct reclaimed reclaimed;
        struct fault fault;
        int error = store_tidy(server->store, &tidying.progress, &reclaimed, &fault);
        log_outcome(server, error, &reclaimed, &fault);
    }
    return store_tidy_due(server->store);
}

static void make_room(struct server *server, size_t size)
{
    struct tidying tidying = {{goes_on}, server};
    struct reclaimed reclaimed;
    struct fault fault;
    int error = store_make_room(server->store, size, &tidying.progress, &reclaimed, &fault);
    log_outcome(server, error, &reclaimed, &fault);
}

static void let_tidy_catch_up(struct server *server)
{
    int64_t end = steady_now() + PAUSE_MAX;
    while (store_is_outrun(server->store) && steady_now() < end)
        sleep_for(PAUSE_STEP);
}

void room_prepare(struct server *server, size_t size)
{
    enum pressure pressure = store_pressure(server->store, size);
    if (pressure == PRESSURE_DUE || pressure == PRESSURE_OUTRUN)
        task_wake(&server->tidier);
    if (pressure == PRESSURE_OUTRUN && loop_step_aside(server->loop))
        let_tidy_catch_up(server);
    if (pressure == PRESSURE_FULL && loop_step_aside(server->loop))
        make_room(server, size);
}

void room_end_promise(struct server **server)
{
    (void)server;
    reserve_set_promise(false);
}
