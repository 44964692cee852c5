#include "fs/cache/sweeps.h"

#include <string.h>

#include "fs/system/processes.h"

/* After this long a short burst counts as the player's; after the longer, a new burst begins. */
#define SETTLE (20 * MILLISECOND)
#define PAUSE (75 * MILLISECOND)

static pid_t process_of(struct sweeps *sweeps, pid_t thread)
{
    size_t at = (size_t)thread % THREADS;
    if (sweeps->threads[at].thread == thread)
        return sweeps->threads[at].process;
    char status[256];
    process_read(thread, "status", status, sizeof status);
    const char *line = strstr(status, "\nTgid:");
    pid_t process = line ? (pid_t)strtol(line + strlen("\nTgid:"), NULL, 10) : thread;
    sweeps->threads[at].thread = thread;
    sweeps->threads[at].process = process;
    return process;
}

static void discard(struct sweeps *sweeps, struct opener *opener)
{
    while (opener->count)
        node_forget(sweeps->store, opener->openings[--opener->count].node, 1);
}

static struct opener *find_opener(struct sweeps *sweeps, pid_t process)
{
    for (size_t i = 0; i < OPENERS; i++)
        if (sweeps->openers[i].process == process)
            return &sweeps->openers[i];
    return NULL;
}

int64_t sweeps_note_open(struct sweeps *sweeps, pid_t thread, struct node *node, int64_t now)
{
    pid_t process = process_of(sweeps, thread);
    struct opener *opener = find_opener(sweeps, process);
    if (!opener) {
        opener = sweeps->openers;
        for (size_t i = 1; i < OPENERS; i++)
            if (sweeps->openers[i].last_active < opener->last_active)
                opener = &sweeps->openers[i];
        discard(sweeps, opener);
        *opener = (struct opener){.process = process};
    }
    opener->burst = now - opener->last_active < PAUSE ? opener->burst + 1 : 1;
    opener->last_active = now;
    if (opener->burst > BURST_MAX || opener->count == BURST_MAX) {
        discard(sweeps, opener);
        return NEVER;
    }
    node_retain(sweeps->store, node);
    opener->openings[opener->count++] = (struct opening){node, now};
    return now + SETTLE;
}

void sweeps_note_activity(struct sweeps *sweeps, pid_t thread, int64_t began, int64_t now)
{
    size_t at = (size_t)thread % THREADS;
    if (sweeps->threads[at].thread != thread)
        return;
    struct opener *opener = find_opener(sweeps, sweeps->threads[at].process);
    if (opener && began - opener->last_active < SETTLE)
        opener->last_active = now;
}

size_t sweeps_take(struct sweeps *sweeps, int64_t now, struct opening taken[BURST_MAX],
                   int64_t *next)
{
    for (size_t i = 0; i < OPENERS; i++) {
        struct opener *opener = &sweeps->openers[i];
        size_t count = opener->count;
        if (count && opener->last_active + SETTLE > now) {
            *next = (int64_t)least(*next, opener->last_active + SETTLE);
        } else if (count) {
            memcpy(taken, opener->openings, count * sizeof *taken);
            opener->count = 0;

            return count;
        }
    }
    return 0;
}
