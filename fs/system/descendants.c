#include "fs/system/descendants.h"

#include <stdio.h>

#include "core/base/bytes.h"
#include "core/base/clock.h"
#include "fs/text/texts.h"

/* False if it has ended. */
static bool read_process(pid_t pid, struct process *process)
{
    char text[1024];
    process_read(pid, "stat", text, sizeof text);
    const char *name = strchr(text, '(');
    const char *name_end = strrchr(text, ')');
    if (!name || !name_end || !name_end[1])
        return false;
    int64_t ticks = process_stat_field(text, STAT_CHILDREN_USER_TICKS) +
                    process_stat_field(text, STAT_CHILDREN_SYSTEM_TICKS);
    *process = (struct process){.pid = pid,
                                .parent = (pid_t)process_stat_field(text, STAT_PARENT),
                                .session = (pid_t)process_stat_field(text, STAT_SESSION),
                                .children_time = ticks * (SECOND / sysconf(_SC_CLK_TCK))};
    snprintf(process->name.text, sizeof process->name.text, "%.*s", (int)(name_end - name - 1),
             name + 1);
    /* A program whose first thread has ended looks like a zombie too. */
    return !has_prefix(name_end, ") Z") || process_stat_field(text, STAT_THREADS) > 1;
}

static int list_all(struct processes *all)
{
    AUTO_ARRAY struct process_ids ids = {0};
    TRY(process_ids_list(&ids));
    for (size_t i = 0; i < ids.count; i++) {
        struct process process;
        if (read_process(ids.items[i], &process))
            TRY(ARRAY_ADD(all, &process));
    }
    return 0;
}

int descendants_list(process_filter *is_left_out, const void *context, struct processes *found)
{
    AUTO_ARRAY struct processes all = {0};
    TRY(list_all(&all));
    /* First the children of this process, and then those of each that has been found. */
    for (size_t turn = 0; turn <= found->count; turn++) {
        pid_t parent = turn ? found->items[turn - 1].pid : getpid();
        for (size_t i = 0; i < all.count; i++)
            if (all.items[i].parent == parent &&
                !(is_left_out && is_left_out(context, &all.items[i])))
                TRY(ARRAY_ADD(found, &all.items[i]));
    }
    return 0;
}

int64_t process_time(const struct process *process)
{
    clockid_t clock;
    struct timespec own = {0};
    if (clock_getcpuclockid(process->pid, &clock) == 0)
        clock_gettime(clock, &own);
    return own.tv_sec * SECOND + own.tv_nsec + process->children_time;
}

bool process_is_own_daemon(const struct process *process)
{
    return process->session == process->pid && process_runs_own_program(process->pid);
}
