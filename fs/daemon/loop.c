#include "fs/daemon/loop.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/eventfd.h>

#include "core/base/cleanup.h"
#include "core/base/clock.h"
#include "core/base/list.h"
#include "fs/daemon/log.h"

/* Waking a sleeping thread costs more than most requests do. So while requests come within
 * BUSY_GAP of each other, the leader polls for SPIN_TIME before it sleeps. */
#define SPIN_TIME (60 * MICROSECOND)
#define BUSY_GAP (150 * MICROSECOND)
#define SETTLE_LIMIT (250 * MILLISECOND)
#define MOST_FOLLOWERS 4
/* A leader is relieved when it has been in one request for between one and two of these. */
#define OVERSEER_PERIOD (4 * MILLISECOND)

/* The low bit of the loop's `request`: the leader may be relieved during this one. */
#define RELIEVABLE 1

struct worker {
    struct loop *loop;
    pthread_t thread;
    struct fuse_buf request;
    struct list link;      /* loop->lock: in loop->followers while it waits for a turn */
    pthread_cond_t called; /* it was taken off that list */
};

struct loop {
    struct fuse_session *session;
    unsigned processors;
    int nudge, ended; /* eventfds: wakes the leader, and tells of the connection's end */
    bool busy;        /* the leader's */
    atomic_bool settle_wanted, stopping;
    /* Counts by two. Whoever clears RELIEVABLE decides who leads next. */
    _Atomic uint64_t request;
    atomic_bool overseeing; /* the overseer is looking at `request` from time to time */
    pthread_t overseer;

    pthread_mutex_t lock;
    pthread_cond_t overseer_wanted;
    pthread_cond_t changed; /* settled, finished or workers did */
    struct list followers;  /* lock: the most recent last, since its memory is warmest */
    unsigned follower_count, aside, workers; /* lock */
    uint64_t settled;                        /* lock: how often the queue was found empty */
    bool finished;                           /* lock: there will be no more leaders */
    struct worker *retired;                  /* lock: the last to end, not yet joined */
};

static _Thread_local struct loop *own_loop;
static _Thread_local bool leading;
/* The loop's `request` as this leader made it RELIEVABLE, or 0. */
static _Thread_local uint64_t offered;

/* Takes back the offer to be relieved. Returns whether this thread still leads. */
static bool is_still_leading(struct loop *loop)
{
    uint64_t expected = offered;
    if (offered && !atomic_compare_exchange_strong(&loop->request, &expected, offered + 1))
        leading = false;
    offered = 0;
    return leading;
}

static void note_settled(struct loop *loop)
{
    LOCKED(&loop->lock);
    loop->settle_wanted = false;
    loop->settled++;
    pthread_cond_broadcast(&loop->changed);
}

static bool may_stop(struct loop *loop)
{
    if (!loop->stopping)
        return false;
    LOCKED(&loop->lock);
    return loop->aside == 0;
}

static void sleep_until_needed(struct loop *loop)
{
    struct pollfd sources[] = {
        {.fd = fuse_session_fd(loop->session), .events = POLLIN},
        {.fd = loop->nudge, .events = POLLIN},
    };
    eventfd_t nudges;
    if (poll(sources, COUNT_OF(sources), -1) > 0 && sources[1].revents)
        eventfd_read(loop->nudge, &nudges);
}

/* False once there will be no more requests. */
static bool receive(struct loop *loop, struct fuse_buf *request)
{
    int64_t idle_since = steady_now();
    while (!may_stop(loop)) {
        bool settle_wanted = loop->settle_wanted;
        int result = fuse_session_receive_buf(loop->session, request);
        int64_t idle = steady_now() - idle_since;
        if (result > 0) {
            loop->busy = loop->processors > 1 && idle < BUSY_GAP;
            return true;
        }
        if (result == -ENOMEM) {
            sleep_for(10 * MILLISECOND);
        } else if (result != -EAGAIN && result != -EINTR) {
            if (result < 0 && result != -ECONNABORTED)
                log_message(LOG_ERR, "cannot read from the kernel: %s", strerror(-result));
            return false;
        } else if (settle_wanted) {
            note_settled(loop);
        } else if (!loop->busy || idle > SPIN_TIME) {
            sleep_until_needed(loop);
        }
    }
    return false;
}

/* The lock is held. */
static void call_follower(struct loop *loop)
{
    struct worker *follower = list_item(loop->followers.previous, struct worker, link);
    list_remove(&follower->link);
    loop->follower_count--;
    pthread_cond_signal(&follower->called);
}

static void finish(struct loop *loop)
{
    LOCKED(&loop->lock);
    loop->finished = true;
    while (loop->follower_count)
        call_follower(loop);
    pthread_cond_broadcast(&loop->changed);
    eventfd_write(loop->ended, 1);
}

/* The lock is held. False if the loop has finished instead. */
static bool await_call(struct worker *worker)
{
    while (!list_is_empty(&worker->link))
        pthread_cond_wait(&worker->called, &worker->loop->lock);
    return !worker->loop->finished;
}

static bool await_first_call(struct worker *worker)
{
    LOCKED(&worker->loop->lock);
    return await_call(worker);
}

/* After a slow request. False if the thread is not needed again. */
static bool follow(struct worker *worker)
{
    struct loop *loop = worker->loop;
    LOCKED(&loop->lock);
    loop->aside--;
    if (loop->stopping)
        eventfd_write(loop->nudge, 1);
    if (loop->finished || loop->follower_count >= MOST_FOLLOWERS)
        return false;
    list_append(&loop->followers, &worker->link);
    loop->follower_count++;
    return await_call(worker);
}

static void reap(struct worker *worker)
{
    if (!worker)
        return;
    pthread_join(worker->thread, NULL);
    pthread_cond_destroy(&worker->called);
    free(worker);
}

/* Each thread joins the one that ended before it, and loop_stop joins the last. */
static struct worker *retire(struct worker *worker)
{
    struct loop *loop = worker->loop;
    LOCKED(&loop->lock);
    struct worker *before = loop->retired;
    loop->retired = worker;
    loop->workers--;
    pthread_cond_broadcast(&loop->changed);
    return before;
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    struct loop *loop = worker->loop;
    own_loop = loop;
    leading = await_first_call(worker);
    while (leading && receive(loop, &worker->request)) {
        fuse_session_process_buf(loop->session, &worker->request);
        if (!is_still_leading(loop))
            leading = follow(worker);
    }
    if (leading)
        finish(loop);
    free(worker->request.mem);
    reap(retire(worker));
    return NULL;
}

/* The lock is held. */
static int add_follower(struct loop *loop)
{
    AUTO_FREE struct worker *worker = malloc(sizeof *worker);
    if (!worker)
        return -ENOMEM;
    *worker = (struct worker){.loop = loop, .called = PTHREAD_COND_INITIALIZER};
    TRY(-pthread_create(&worker->thread, NULL, work, worker));
    list_append(&loop->followers, &worker->link);
    loop->follower_count++;
    loop->workers++;
    TAKE(worker);
    return 0;
}

/* The lock is held. */
static int appoint_leader(struct loop *loop)
{
    if (!loop->follower_count)
        TRY(add_follower(loop));
    call_follower(loop);
    return 0;
}

static bool step_aside_below(struct loop *loop, unsigned most_aside)
{
    if (!is_still_leading(loop))
        return true;
    LOCKED(&loop->lock);
    if (loop->stopping || loop->aside >= most_aside || appoint_leader(loop) < 0)
        return false;
    /* The program that asked now waits, so a leader that polled would only slow this thread. */
    loop->busy = false;
    loop->aside++;
    leading = false;
    return true;
}

bool loop_step_aside(void)
{
    return step_aside_below(own_loop, UINT32_MAX);
}

void loop_share_work(void)
{
    step_aside_below(own_loop, own_loop->processors - 1);
}

void loop_allow_relief(void)
{
    struct loop *loop = own_loop;
    if (!leading || offered)
        return;
    offered = ++loop->request;
    if (loop->overseeing)
        return;
    LOCKED(&loop->lock);
    loop->overseeing = true;
    pthread_cond_signal(&loop->overseer_wanted);
}

/* The lock is held, which keeps the new leader and the old one from going on before it is done. */
static void relieve(struct loop *loop, uint64_t request)
{
    if (loop->stopping || (!loop->follower_count && add_follower(loop) < 0))
        return;
    if (!atomic_compare_exchange_strong(&loop->request, &request, request + 1))
        return;
    loop->aside++;
    call_follower(loop);
}

/* Sleeps while no requests come, so that an idle daemon has no timer running. */
static void *oversee(void *argument)
{
    struct loop *loop = argument;
    LOCKED(&loop->lock);
    while (!loop->stopping) {
        if (!loop->overseeing) {
            pthread_cond_wait(&loop->overseer_wanted, &loop->lock);
            continue;
        }
        uint64_t seen = loop->request;
        struct timespec limit = clock_timespec(steady_now() + OVERSEER_PERIOD);
        pthread_cond_clockwait(&loop->overseer_wanted, &loop->lock, CLOCK_MONOTONIC, &limit);
        if (loop->request != seen)
            continue;
        if (seen & RELIEVABLE) {
            relieve(loop, seen);
            continue;
        }
        /* A leader that began just now may have seen that this was still looking. */
        loop->overseeing = false;
        if (loop->request != seen)
            loop->overseeing = true;
    }
    return NULL;
}

void loop_settle(struct loop *loop)
{
    if (!loop)
        return;
    struct timespec limit = clock_timespec(steady_now() + SETTLE_LIMIT);
    LOCKED(&loop->lock);
    /* If someone else is waiting, the leader may have looked at the queue before this call. */
    uint64_t wanted = loop->settled + (loop->settle_wanted ? 2 : 1);
    while (loop->settled < wanted && !loop->finished) {
        loop->settle_wanted = true;
        eventfd_write(loop->nudge, 1);
        if (pthread_cond_clockwait(&loop->changed, &loop->lock, CLOCK_MONOTONIC, &limit) != 0)
            break;
    }
}

static unsigned count_processors(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

static int answer_init(struct fuse_session *session)
{
    struct fuse_buf request = {0};
    int result = fuse_session_receive_buf(session, &request);
    if (result > 0)
        fuse_session_process_buf(session, &request);
    free(request.mem);
    TRY(result);
    return fuse_session_exited(session) ? -EPROTO : 0;
}

static void loop_free(struct loop **loop)
{
    if (!*loop)
        return;
    cleanup_close(&(*loop)->nudge);
    cleanup_close(&(*loop)->ended);
    free(*loop);
}

int loop_start(struct fuse_session *session, struct loop **started)
{
    AUTO(loop_free) struct loop *loop = malloc(sizeof *loop);
    if (!loop)
        return -ENOMEM;
    *loop = (struct loop){
        .session = session,
        .processors = count_processors(),
        .nudge = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
        .ended = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .overseer_wanted = PTHREAD_COND_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
    };
    list_init(&loop->followers);
    if (loop->nudge < 0 || loop->ended < 0)
        return -errno;
    TRY(answer_init(session));
    if (fcntl(fuse_session_fd(session), F_SETFL, O_NONBLOCK) < 0)
        return -errno;
    TRY(-pthread_create(&loop->overseer, NULL, oversee, loop));
    /* The first handler may run before this returns, and must find the loop. */
    *started = loop;
    pthread_mutex_lock(&loop->lock);
    int error = appoint_leader(loop);
    pthread_mutex_unlock(&loop->lock);
    if (error < 0) {
        *started = NULL;
        loop_stop(loop);
    }
    TAKE(loop);
    return error;
}

int loop_ended_descriptor(const struct loop *loop)
{
    return loop->ended;
}

void loop_stop(struct loop *loop)
{
    {
        LOCKED(&loop->lock);
        loop->stopping = true;
        eventfd_write(loop->nudge, 1);
        pthread_cond_signal(&loop->overseer_wanted);
        while (loop->workers)
            pthread_cond_wait(&loop->changed, &loop->lock);
    }
    pthread_join(loop->overseer, NULL);
    reap(loop->retired);
    loop_free(&loop);
}
