/* A remote that rclone reaches. This changes the environment, so it is for commands only. */
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "fs/remote/transport.h"
#include "fs/system/processes.h"
#include "fs/text/amounts.h"

#define RCLONE_NO_DIRECTORY 3
#define LIST_NAME "transfer.list"
#define DEFAULT_TIMEOUT (30 * SECOND)
#define LOOK_INTERVAL_MS 200
/* Less than this is only rclone trying to connect. */
#define SIGN_OF_LIFE (8 * KIB)
/* After a rate limit. The wait doubles, so all the waits together take about a minute. */
#define FIRST_WAIT (250 * MILLISECOND)
#define LONGEST_WAIT (32 * SECOND)
#define PASSWORD_VARIABLE "RCLONE_CONFIG_PASS"

/* rclone takes each of its flags from the environment too. These would have it leave objects out,
 * or say what it did in another way. Each stands for all that start with it. */
static const char *const unwanted[] = {"EXCLUDE",         "INCLUDE",
                                       "FILTER",          "FILES_FROM",
                                       "MIN_AGE",         "MAX_AGE",
                                       "MIN_SIZE",        "MAX_SIZE",
                                       "MAX_DEPTH",       "MAX_DELETE",
                                       "HASH_FILTER",     "METADATA_EXCL",
                                       "METADATA_INCL",   "METADATA_FILTER",
                                       "DELETE_EXCLUDED", "IGNORE_EXIST",
                                       "IGNORE_ERRORS",   "IMMUTABLE",
                                       "UPDATE",          "COMPARE_DEST",
                                       "COPY_DEST",       "BACKUP_DIR",
                                       "SUFFIX",          "NAME_TRANSFORM",
                                       "DRY_RUN",         "INTERACTIVE",
                                       "PROGRESS",        "QUIET",
                                       "VERBOSE",         "LOG_",
                                       "USE_JSON_LOG",    "SYSLOG",
                                       "HUMAN_READABLE",  "ERROR_ON_NO_",
                                       "RECURSIVE",       "DIRS_ONLY",
                                       "ABSOLUTE",        "CSV",
                                       "SEPARATOR",       "TIME_FORMAT"};

static bool is_unwanted(const char *variable)
{
    if (!has_prefix(variable, "RCLONE_"))
        return false;
    for (size_t i = 0; i < COUNT_OF(unwanted); i++)
        if (has_prefix(variable + strlen("RCLONE_"), unwanted[i]))
            return true;
    return false;
}

static void prepare_environment(void)
{
    for (size_t i = 0; environ[i];) {
        char name[128];
        int length = snprintf(name, sizeof name, "%.*s", (int)strcspn(environ[i], "="), environ[i]);
        if (is_unwanted(name) && environ[i][least(length, sizeof name - 1)] == '=')
            unsetenv(name);
        else
            i++;
    }
    /* A dead server should be an error within a minute, since the next run resumes anyway. */
    setenv("RCLONE_RETRIES", "2", false);
    setenv("RCLONE_LOW_LEVEL_RETRIES", "3", false);
    setenv("RCLONE_CONTIMEOUT", "15s", false);
    setenv("RCLONE_ASK_PASSWORD", "false", true);
}

/* rclone's own timeout holds for each try, and it tries many times over. */
static int64_t stall_timeout(void)
{
    const char *chosen = getenv("RCLONE_TIMEOUT");
    int64_t time;
    if (!chosen || duration_parse(chosen, &time) < 0)
        return DEFAULT_TIMEOUT;
    return time > 0 ? time : NEVER;
}

/* The bytes that the process has read and written, on sockets too. False if the kernel does not
 * count them. */
static bool count_traffic(pid_t pid, uint64_t *bytes)
{
    char text[128];
    if (!process_read(pid, "io", text, sizeof text))
        return false;
    const char *read_count = strstr(text, "rchar:");
    const char *write_count = strstr(text, "wchar:");
    if (!read_count || !write_count)
        return false;
    *bytes = strtoull(read_count + strlen("rchar:"), NULL, 10) +
             strtoull(write_count + strlen("wchar:"), NULL, 10);
    return true;
}

/* Keeps the end of what rclone says. Returns false at the end of the pipe. */
static bool read_complaint(int pipe, struct bytes *said)
{
    char text[4 * KIB];
    ssize_t size = read(pipe, text, sizeof text);
    if (size > 0 && said->size > 4 * sizeof text)
        bytes_rewind(said, 0);
    if (size > 0)
        bytes_put(said, text, size);
    return size > 0 || (size < 0 && errno == EINTR);
}

/* -ETIMEDOUT if nothing moves for too long, and -ECANCELED if the transport gives up. */
static int watch(struct transport *transport, pid_t pid, int errors, struct bytes *said)
{
    int64_t last_sign = steady_now();
    uint64_t counted = 0;
    for (;;) {
        struct pollfd source = {.fd = errors, .events = POLLIN};
        if (poll(&source, 1, LOOK_INTERVAL_MS) > 0 && !read_complaint(errors, said))
            return 0;
        uint64_t traffic = counted;
        bool is_counted = count_traffic(pid, &traffic);
        bool has_moved = traffic - counted >= SIGN_OF_LIFE;
        if (has_moved || !is_counted) {
            counted = traffic;
            last_sign = steady_now();
        }
        if (!transport->goes_on(transport, has_moved))
            return -ECANCELED;
        if (steady_now() - last_sign > stall_timeout())
            return -ETIMEDOUT;
    }
}

/* Gives the exit status. `said` gets the end of what it printed to standard error, and a NUL. */
static int run_once(struct transport *transport, const char *const *arguments, int output,
                    struct bytes *said)
{
    int ends[2];
    pid_t pid;
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -errno;
    AUTO_CLOSE int errors = ends[0];
    struct process_setup setup = {.arguments = arguments,
                                  .streams =
                                      (int[]){NO_STREAM, output < 0 ? ends[1] : output, ends[1]},
                                  .signals = SIGNALS_INHERITED};
    int error = process_start(&setup, &pid);
    close(ends[1]);
    TRY(error);
    bytes_rewind(said, 0);
    error = watch(transport, pid, errors, said);
    if (error)
        kill(pid, SIGKILL);
    int status = process_wait(pid);
    /* Ctrl-C and the window's cancel reach rclone too, and it may end before the next look. */
    if (!error && status != 0 && !transport->goes_on(transport, false))
        error = -ECANCELED;
    while (said->size && said->data[said->size - 1] == '\n')
        said->size--;
    bytes_put(said, "", 1);
    TRY(bytes_status(said));
    return error ? error : status;
}

static bool wants_password(const struct bytes *said)
{
    return strcasestr((const char *)said->data, "unable to decrypt configuration") != NULL;
}

static bool ask_password(const struct transport *transport)
{
    if (!transport->may_prompt || !isatty(STDIN_FILENO))
        return false;
    char *password = getpass("Password of rclone's configuration: ");
    bool is_given = password && password[0] && setenv(PASSWORD_VARIABLE, password, true) == 0;
    if (password)
        explicit_bzero(password, strlen(password));
    return is_given;
}

/* As HTTP, Dropbox, S3 and Google Drive say it. A bare "429" may be part of an object's name. */
static bool was_rate_limited(const struct bytes *said)
{
    static const char *const signs[] = {"too many requests", "toomanyrequests",  "too_many_",
                                        "status code: 429",  "statuscode: 429",  "error 429",
                                        "slowdown",          "ratelimitexceeded"};
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (strcasestr((const char *)said->data, signs[i]))
            return true;
    return false;
}

/* The remote has just answered, if only to refuse. */
static int wait_out(struct transport *transport, int64_t time)
{
    bool has_answered = true;
    for (int64_t end = steady_now() + time; steady_now() < end; has_answered = false) {
        if (!transport->goes_on(transport, has_answered))
            return -ECANCELED;
        sleep_for(FIRST_WAIT);
    }
    return 0;
}

/* rclone's own retries are kept few, so that a dead server is soon an error, and they are over in a
 * fraction of a second. A server that is only busy needs longer. */
static int run_patiently(struct transport *transport, const char *const *arguments, int output,
                         struct bytes *said)
{
    for (int64_t wait = FIRST_WAIT;; wait *= 2) {
        int status = run_once(transport, arguments, output, said);
        if (status <= 0 || wait > LONGEST_WAIT || !was_rate_limited(said))
            return status;
        TRY(wait_out(transport, wait));
        if (output >= 0 && (ftruncate(output, 0) < 0 || lseek(output, 0, SEEK_SET) < 0))
            return -errno;
    }
}

/* -ENOENT if the remote's directory does not exist. `output` may be negative. */
static int rclone(struct transport *transport, const char *const *arguments, int output,
                  const char *action, struct fault *fault)
{
    struct shown_address remote = address_shown(transport->remote);
    AUTO_BYTES struct bytes said = {0};
    if (!bytes_extend(&said, 1))
        return -ENOMEM;
    said.data[0] = '\0';
    prepare_environment();
    int status = run_patiently(transport, arguments, output, &said);
    while (status > 0 && wants_password(&said) && ask_password(transport))
        status = run_patiently(transport, arguments, output, &said);
    switch (status) {
    case 0:
        return 0;
    case -ENOENT:
        return fail(
            fault, -ENOSYS,
            "%s is an rclone remote, and rclone is not installed; install it, or give a directory",
            remote.text);
    case -ECANCELED:
        return fail(fault, status, "interrupted; another try goes on from here");
    case -ETIMEDOUT:
        return fail(fault, status,
                    "cannot %s %s: it has stalled for %" PRId64 " seconds; another try goes on "
                    "from here, and RCLONE_TIMEOUT=2m would wait longer",
                    action, remote.text, stall_timeout() / SECOND);
    default:
        break;
    }
    if (status < 0)
        return fail(fault, status, "cannot run rclone: %s", strerror(-status));
    if (wants_password(&said))
        return fail(fault, -EACCES,
                    "cannot %s %s: rclone's configuration is encrypted; put its password "
                    "in " PASSWORD_VARIABLE
                    ", or a command that prints it in RCLONE_PASSWORD_COMMAND",
                    action, remote.text);
    const char *last_line = strrchr((const char *)said.data, '\n');
    last_line = last_line ? last_line + 1 : (const char *)said.data;
    if (strstr(last_line, "no space left on device") && strstr(last_line, transport->exchange))
        return fail(fault, -ENOSPC, "the disk under %s is full", transport->exchange);
    return fail(fault, status == RCLONE_NO_DIRECTORY ? -ENOENT : -ECOMM,
                "cannot %s %s: rclone says: %s", action, remote.text, last_line);
}

/* A line is "SIZE;YYYY-MM-DD HH:MM:SS;NAME", in local time. */
static int add_line(struct inventory *listing, char *line)
{
    const char *size = strsep(&line, ";");
    const char *stamp = strsep(&line, ";");
    struct tm parts = {.tm_isdst = -1};
    if (!line)
        return 0;
    line[strcspn(line, "\n")] = '\0';
    int64_t time = strptime(stamp, "%Y-%m-%d %H:%M:%S", &parts) ? mktime(&parts) : 0;
    bool is_sane = time > 0 && time < NEVER / SECOND;
    return inventory_add(listing, line, strtoull(size, NULL, 10), is_sane ? time * SECOND : 0);
}

static void close_stream(FILE **stream)
{
    if (*stream)
        fclose(*stream);
}

int rclone_list(struct transport *transport, struct inventory *listing, struct fault *fault)
{
    /* The server's times come with the listing, and rclone's own would take a request each. */
    const char *arguments[] = {"rclone",   "lsf", "--files-only", "--use-server-modtime",
                               "--format", "stp", "--",           transport->remote,
                               NULL};
    int file = memfd_create("rclone's listing", MFD_CLOEXEC);
    AUTO(close_stream) FILE *lines = file < 0 ? NULL : fdopen(file, "r");
    if (!lines)
        return fail(fault, -ENOMEM, "cannot keep rclone's listing: %s", strerror(errno));
    int error = rclone(transport, arguments, file, "read from", fault);
    if (error)
        return error == -ENOENT ? 0 : error;
    rewind(lines);
    for (char line[PATH_MAX]; fgets(line, sizeof line, lines);)
        if (add_line(listing, line) < 0)
            return fail(fault, -ENOMEM, "out of memory");
    return 0;
}

static int write_names(const char *path, const struct name *objects, size_t count,
                       struct fault *fault)
{
    FILE *list = fopen(path, "we");
    for (size_t i = 0; list && i < count; i++)
        fprintf(list, "%s\n", objects[i].text);
    if (list && fclose(list) == 0)
        return 0;
    int error = errno == ENOSPC ? -ENOSPC : -EIO;
    return fail(fault, error, "cannot write %s: %s", path, strerror(errno));
}

int rclone_move(struct transport *transport, enum motion motion, const struct name *objects,
                size_t count, struct fault *fault)
{
    char list[PATH_MAX];
    snprintf(list, sizeof list, "%s/" LIST_NAME, transport->exchange);
    TRY(write_names(list, objects, count, fault));
    if (motion == MOTION_DELETE) {
        const char *arguments[] = {"rclone", "delete", "--no-traverse",   "--files-from-raw",
                                   list,     "--",     transport->remote, NULL};
        return rclone(transport, arguments, -1, "delete from", fault);
    }
    bool is_upload = motion == MOTION_UPLOAD;
    const char *from = is_upload ? transport->exchange : transport->remote;
    const char *to = is_upload ? transport->remote : transport->exchange;
    const char *arguments[] = {
        "rclone", "copy", "--no-traverse", "--ignore-times", "--files-from-raw", list, "--", from,
        to,       NULL};
    return rclone(transport, arguments, -1, is_upload ? "write to" : "read from", fault);
}
