#include "fs/players/supervisor.h"

#include <fnmatch.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "core/base/clock.h"
#include "fs/cli/terminal.h"
#include "fs/system/descendants.h"

/* The time between two looks at the processes that the command has left. */
#define LOOK_INTERVAL (3 * SECOND)
/* A game draws frames, so even a small one takes more of a processor than this. */
#define BUSY_PERCENT 2
/* How long idle processes are waited for. */
#define SHORT_WAIT (12 * SECOND)
#define LONG_WAIT (2 * MINUTE)

/* The kernel keeps only the first 15 bytes of a name. */
static const char *const helpers[] = {
    /* Wine */
    "wineserver*", "services.exe", "winedevice.exe", "plugplay.exe", "explorer.exe", "rpcss.exe",
    "svchost.exe", "conhost.exe", "tabtip.exe",
    /* crash reporters */
    "*crashpad*", "*crashhandl*", "*crash[-_]handl*", "*crashreport*", "*crash[-_]report*",
    /* services that the first program to need them starts */
    "dbus-daemon", "dbus-launch", "gpg-agent", "ssh-agent", "pulseaudio", "steamwebhelper"};

struct supervisor {
    pid_t command; /* 0 once it has ended */
    int status;
    int last_signal;            /* that was passed on to the command */
    struct processes strangers; /* descendants from before the game, such as a shell's `>(tee)` */
};

static bool has_heard_ending;

static bool is_ending(int number)
{
    return number == SIGHUP || number == SIGINT || number == SIGQUIT || number == SIGTERM;
}

bool supervisor_was_told_to_end(void)
{
    sigset_t pending;
    sigpending(&pending);
    has_heard_ending |= sigismember(&pending, SIGTERM) || sigismember(&pending, SIGHUP);
    return has_heard_ending;
}

static sigset_t heeded_signals(void)
{
    static const int heeded[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                                 SIGUSR1, SIGUSR2, SIGALRM, SIGCHLD};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT_OF(heeded); i++)
        sigaddset(&signals, heeded[i]);
    return signals;
}

/* Waits until the steady time, a signal or a child's end. Gives a signal to pass on, or 0. */
static int hear_signal(int64_t until)
{
    sigset_t signals = heeded_signals();
    siginfo_t heard = {0};
    int64_t now = steady_now();
    struct timespec limit = clock_timespec(until > now ? until - now : 0);
    int number = sigtimedwait(&signals, &heard, until == NEVER ? NULL : &limit);
    if (number < 0 || number == SIGCHLD)
        return 0;
    has_heard_ending |= is_ending(number);
    /* A key pressed at the terminal has signalled the program already. */
    return heard.si_code != SI_KERNEL || number == SIGHUP ? number : 0;
}

/* Returns whether any child had ended. */
static bool reap(struct supervisor *supervisor)
{
    bool any = false;
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0; any = true) {
        if (pid != supervisor->command)
            continue;
        supervisor->command = 0;
        supervisor->status = exit_status_of(status);
    }
    return any;
}

static void run_command(struct supervisor *supervisor, char **command, char **environment)
{
    sigset_t signals = heeded_signals();
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    struct process_setup setup = {.arguments = (const char *const *)command,
                                  .environment = environment};
    int error = process_start(&setup, &supervisor->command);
    if (error) {
        complain("cannot run %s: %s", command[0], strerror(-error));
        supervisor->status = error == -ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
        return;
    }
    while (supervisor->command) {
        int number = hear_signal(NEVER);
        if (number && kill(supervisor->command, number) == 0)
            supervisor->last_signal = number;
        reap(supervisor);
    }
}

int supervise_command(char **command)
{
    struct supervisor supervisor = {0};
    run_command(&supervisor, command, environ);
    return supervisor.status;
}

static bool is_no_part_of_game(const void *context, const struct process *process)
{
    const struct supervisor *supervisor = context;
    for (size_t i = 0; i < supervisor->strangers.count; i++)
        if (supervisor->strangers.items[i].pid == process->pid)
            return true;
    return process_is_own_daemon(process);
}

static bool is_helper(const struct process *process)
{
    for (size_t i = 0; i < COUNT_OF(helpers); i++)
        if (fnmatch(helpers[i], process->name.text, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

/* The processes that are left, and may be the game. */
struct leftovers {
    size_t count;
    int64_t time; /* on a processor, in all */
    struct process first;
};

/* Also sends a signal, unless that is 0, to those that have become this process's children. */
static struct leftovers find_leftovers(const struct supervisor *supervisor, int number)
{
    struct leftovers leftovers = {0};
    AUTO_ARRAY struct processes found = {0};
    descendants_list(is_no_part_of_game, supervisor, &found);
    for (size_t i = 0; i < found.count; i++) {
        const struct process *process = &found.items[i];
        if (is_helper(process))
            continue;
        if (!leftovers.count++)
            leftovers.first = *process;
        leftovers.time += process_time(process);
        if (number && process->parent == getpid())
            kill(process->pid, number);
    }
    return leftovers;
}

/* Waits until the next look is due, or a child ends. Returns whether one has. */
static bool await_next_look(struct supervisor *supervisor)
{
    for (int64_t due = steady_now() + LOOK_INTERVAL; steady_now() < due;) {
        int number = hear_signal(due);
        if (number)
            find_leftovers(supervisor, number);
        if (reap(supervisor))
            return true;
    }
    return false;
}

/* A process that forks and exits while /proc is being listed can hide its child from that list. */
static struct leftovers look(struct supervisor *supervisor)
{
    struct leftovers leftovers = find_leftovers(supervisor, 0);
    while (!leftovers.count && reap(supervisor))
        leftovers = find_leftovers(supervisor, 0);
    return leftovers;
}

/* What the looks so far have shown; see the header. */
struct evidence {
    int64_t idle, still; /* for how long the leftovers have been idle, and have not run at all */
    bool seems_over;     /* a process has ended after the game saved, and nothing has saved since */
};

static void note_work(struct evidence *evidence, int64_t work)
{
    /* The sum falls when a process is gone that nobody among them has waited for. */
    bool is_busy = work >= LOOK_INTERVAL / 100 * BUSY_PERCENT;
    evidence->idle = is_busy ? 0 : evidence->idle + LOOK_INTERVAL;
    evidence->still = work ? 0 : evidence->still + LOOK_INTERVAL;
}

static bool has_waited_enough(const struct evidence *evidence)
{
    bool is_short = evidence->seems_over || has_heard_ending;
    return evidence->still >= SHORT_WAIT || evidence->idle >= (is_short ? SHORT_WAIT : LONG_WAIT);
}

static void await_leftovers(struct supervisor *supervisor, save_probe *has_saved, void *context)
{
    struct evidence evidence = {0};
    bool has_child_ended = true;
    int64_t time_before = 0;
    for (struct leftovers left = look(supervisor); left.count; left = look(supervisor)) {
        if (!has_child_ended)
            note_work(&evidence, left.time - time_before);
        else if (has_saved(context))
            evidence = (struct evidence){.seems_over = true};
        if (has_waited_enough(&evidence)) {
            if (!has_saved(context)) {
                complain("%s (%d) is still there, but is idle, so the game counts as over",
                         left.first.name.text, (int)left.first.pid);
                return;
            }
            evidence = (struct evidence){0};
        }
        time_before = left.time;
        has_child_ended = await_next_look(supervisor);
    }
}

int supervise_game(char **command, char **environment, save_probe *has_saved, void *context)
{
    struct supervisor supervisor = {0};
    descendants_list(NULL, NULL, &supervisor.strangers);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    run_command(&supervisor, command, environment);
    /* A script that a signal has killed did not pass it on to the game. */
    if (supervisor.last_signal && supervisor.status == EXIT_BY_SIGNAL + supervisor.last_signal)
        find_leftovers(&supervisor, supervisor.last_signal);
    await_leftovers(&supervisor, has_saved, context);
    prctl(PR_SET_CHILD_SUBREAPER, 0);
    ARRAY_FREE(&supervisor.strangers);
    return supervisor.status;
}
