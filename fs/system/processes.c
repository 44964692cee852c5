#include "fs/system/processes.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "core/base/array.h"
#include "core/base/cleanup.h"
#include "core/base/clock.h"
#include "core/base/hash.h"
#include "fs/system/paths.h"
#include "fs/text/texts.h"

static void set_attributes(posix_spawnattr_t *attributes, const struct process_setup *setup)
{
    sigset_t none, broken_pipe;
    sigemptyset(&none);
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    posix_spawnattr_setsigmask(attributes, &none);
    posix_spawnattr_setsigdefault(attributes, &broken_pipe);

    short flags = 0;
    if (setup->signals != SIGNALS_INHERITED)
        flags |= POSIX_SPAWN_SETSIGMASK;
    if (setup->signals == SIGNALS_RESET)
        flags |= POSIX_SPAWN_SETSIGDEF;
    if (setup->is_detached)
        flags |= POSIX_SPAWN_SETPGROUP;
    posix_spawnattr_setflags(attributes, flags);
}

/* /dev/null comes last, since it may take the number of a descriptor that is to be passed on. */
static void redirect(posix_spawn_file_actions_t *actions, const int streams[3])
{
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (streams[stream] != NO_STREAM)
            posix_spawn_file_actions_adddup2(actions, streams[stream], stream);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (streams[stream] == NO_STREAM)
            posix_spawn_file_actions_addopen(actions, stream, "/dev/null",
                                             stream == STDIN_FILENO ? O_RDONLY : O_WRONLY, 0);
}

int process_start(const struct process_setup *setup, pid_t *pid)
{
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    set_attributes(&attributes, setup);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (setup->streams)
        redirect(&actions, setup->streams);
    if (setup->is_detached)
        posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);

    const char *program = setup->program ? setup->program : setup->arguments[0];
    int error = posix_spawnp(pid, program, &actions, &attributes, (char *const *)setup->arguments,
                             setup->environment ? setup->environment : environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return -error;
}

int exit_status_of(int wait_status)
{
    return WIFSIGNALED(wait_status) ? EXIT_BY_SIGNAL + WTERMSIG(wait_status)
                                    : WEXITSTATUS(wait_status);
}

int process_wait(pid_t pid)
{
    int status;
    while (waitpid(pid, &status, 0) < 0)
        if (errno != EINTR)
            return -errno;
    return exit_status_of(status);
}

int process_run(const char *const *arguments, struct fault *fault)
{
    int ends[2];
    pid_t pid = 0;
    int error = pipe2(ends, O_CLOEXEC) < 0 ? -errno : 0;
    if (error)
        return fail(fault, error, "cannot run %s: %s", arguments[0], strerror(-error));
    struct process_setup setup = {.arguments = arguments,
                                  .streams = (int[]){NO_STREAM, ends[1], ends[1]}};
    error = process_start(&setup, &pid);
    close(ends[1]);
    FILE *output = fdopen(ends[0], "r");
    fault_describe(fault, "%s failed", arguments[0]);
    for (char line[sizeof fault->text]; output && fgets(line, sizeof line, output);)
        if (line[0] != '\n')
            fault_describe(fault, "%.*s", (int)strcspn(line, "\n"), line);
    if (output)
        fclose(output);
    else
        close(ends[0]);
    if (error)
        return fail(fault, error, "cannot run %s: %s", arguments[0], strerror(-error));
    return process_wait(pid);
}

int process_run_until(const struct process_setup *setup, int64_t deadline)
{
    pid_t pid;
    TRY(process_start(setup, &pid));
    for (; steady_now() < deadline; sleep_for(10 * MILLISECOND)) {
        siginfo_t ended = {0};
        if (waitid(P_PID, pid, &ended, WEXITED | WNOHANG | WNOWAIT) < 0 || ended.si_pid)
            return process_wait(pid);
    }
    /* It is not waited for, since a call on a dead network mount can outlast any signal. */
    kill(-pid, SIGKILL);
    return -ETIMEDOUT;
}

bool own_program_was_replaced(void)
{
    struct stat status;
    return stat("/proc/self/exe", &status) == 0 && status.st_nlink == 0;
}

int own_program(char path[PATH_MAX], struct fault *fault)
{
    if (!realpath("/proc/self/exe", path))
        return fail(fault, -ENOENT, "cannot tell where this program is: %s", strerror(errno));
    return 0;
}

int process_ids_list(struct process_ids *ids)
{
    AUTO_TEXTS struct texts names = {0};
    TRY(texts_add_names(&names, "/proc"));
    for (size_t i = 0; i < names.count; i++) {
        pid_t pid = (pid_t)strtol(names.items[i], NULL, 10);
        if (pid > 0 && pid != getpid())
            TRY(ARRAY_ADD(ids, &pid));
    }
    return names.count > 0;
}

bool process_runs_own_program(long pid)
{
    char path[PROC_PATH_SIZE];
    struct stat own, other;
    snprintf(path, sizeof path, "/proc/%ld/exe", pid);
    return stat("/proc/self/exe", &own) == 0 && stat(path, &other) == 0 &&
           own.st_dev == other.st_dev && own.st_ino == other.st_ino;
}

bool process_read(long pid, const char *name, char *text, size_t size)
{
    char path[PROC_PATH_SIZE];
    snprintf(path, sizeof path, "/proc/%ld/%s", pid, name);
    AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = file < 0 ? 0 : read(file, text, size - 1);
    text[length > 0 ? length : 0] = '\0';
    return length > 0;
}

long long process_stat_field(const char *text, enum stat_field number)
{
    /* The name is in brackets, and may itself have brackets and spaces. */
    const char *field = strrchr(text, ')');
    for (unsigned i = STAT_NAME; field && i < number; i++)
        field = strchr(field + 1, ' ');
    return field ? strtoll(field, NULL, 10) : 0;
}

/* From the kernel's sched.h. */
#define PF_SIGNALED 0x400

bool thread_is_dying(long thread)
{
    char text[2048];
    /* A thread also closes files in the middle of an exec, and until that ends a reader of its
     * `stat` would wait. One that exits has given up its memory first. */
    if (!process_read(thread, "statm", text, sizeof text) || !has_prefix(text, "0 "))
        return false;
    process_read(thread, "stat", text, sizeof text);
    /* A crash handler exits with a code, but a set-gid game's reads as 0. The flag shows there too,
     * and also on the other threads of any process that exits, which costs only a checkpoint. */
    return process_stat_field(text, STAT_EXIT_CODE) ||
           process_stat_field(text, STAT_FLAGS) & PF_SIGNALED;
}

struct process_name process_name(long pid)
{
    struct process_name name;
    process_read(pid, "comm", name.text, sizeof name.text);
    name.text[strcspn(name.text, "\n")] = '\0';
    return name;
}

static struct flock lock_for(short type, const char *store, const char *save)
{
    uint64_t hash = hash_short(view_of_string(save), hash_short(view_of_string(store), 0));
    return (struct flock){
        .l_type = type, .l_whence = SEEK_SET, .l_start = (off_t)(hash >> 2), .l_len = 1};
}

void playing_mark(int file, const char *store, const char *save)
{
    struct flock lock = lock_for(F_RDLCK, store, save);
    fcntl(file, F_OFD_SETLK, &lock);
}

bool playing_is_marked(const char *path, const char *store, const char *save)
{
    struct flock lock = lock_for(F_WRLCK, store, save);
    AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return file >= 0 && fcntl(file, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

/* No save has this name. */
#define ANY_SAVE "/"

int playing_mark_store(const char *store)
{
    char path[PATH_MAX];
    TRY(cache_path(PLAYING_NAME, path, NULL));
    int file = open(path, O_RDONLY | O_CLOEXEC);
    playing_mark(file, store, ANY_SAVE);
    return file;
}

bool playing_store_is_marked(const char *store)
{
    char path[PATH_MAX];
    return cache_path(PLAYING_NAME, path, NULL) == 0 && playing_is_marked(path, store, ANY_SAVE);
}
