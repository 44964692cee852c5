/* The unit is turned on by its files, as `systemctl enable` would do it, so that this also works
 * where the user's systemd cannot be reached, as over ssh. */
#include "fs/players/autostart.h"

#include <stdio.h>
#include <string.h>

#include "fs/cli/default_store.h"
#include "fs/cli/terminal.h"
#include "fs/daemon/daemon.h"
#include "fs/games/portable.h"
#include "fs/games/text_file.h"
#include "fs/system/processes.h"

#define WANTS "default.target.wants"
#define FOR_ALL_USERS "/etc/systemd/user/" WANTS "/" UNIT_NAME
#define COMMANDS_START "\nExecStart"
#define MARK "# Written by \"tractfs autostart on\", and removed by \"tractfs autostart off\".\n"

struct unit_paths {
    char wants[PATH_MAX + 64], link[PATH_MAX + 128], unit[PATH_MAX + 64];
};

static void find_unit_paths(struct unit_paths *paths)
{
    struct user_directories user;
    user_directories_find(&user);
    snprintf(paths->wants, sizeof paths->wants, "%s/systemd/user/" WANTS, user.config);
    snprintf(paths->link, sizeof paths->link, "%s/" UNIT_NAME, paths->wants);
    snprintf(paths->unit, sizeof paths->unit, "%s/systemd/user/" UNIT_NAME, user.config);
}

bool autostart_is_on(void)
{
    struct unit_paths paths;
    find_unit_paths(&paths);
    return access(paths.link, F_OK) == 0 || access(FOR_ALL_USERS, F_OK) == 0;
}

void autostart_mention(void)
{
    if (!autostart_is_on())
        say("tractfs does not start at login yet; 'tractfs autostart on' sets that up.");
}

/* systemd expands % everywhere, and $ in a command's arguments. */
static void put_quoted(FILE *unit, const char *start, const char *text, const char *doubled)
{
    fprintf(unit, "\"%s", start);
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if (strchr(doubled, *at))
            fprintf(unit, "%c%c", *at, *at);
        else if (*at == '"')
            fputs("\\\"", unit);
        else if (*at < ' ' || *at >= 0x7F)
            fprintf(unit, "\\x%02x", *at);
        else
            fputc(*at, unit);
    }
    fputc('"', unit);
}

static void put_argument(FILE *unit, const char *text)
{
    fputc(' ', unit);
    put_quoted(unit, "", text, "\\%$");
}

/* systemd refuses a program whose own path has a quote, a backslash or a control character. */
static void put_command(FILE *unit, const char *key, const char *program, const char *verb)
{
    bool is_plain = !strpbrk(program, "\"'\\$");
    for (const char *at = program; *at; at++)
        if ((unsigned char)*at < ' ' || *at == 0x7F)
            is_plain = false;
    fprintf(unit, "\n%s%s", key, is_plain ? "" : "/bin/sh -c 'exec \"$$0\" \"$$@\"' ");
    put_quoted(unit, "", program, "\\%$");
    fprintf(unit, " %s", verb);
}

static void put_variable(FILE *unit, const char *assignment, const char *value)
{
    fputs("\nEnvironment=", unit);
    put_quoted(unit, assignment, value, "\\%");
}

/* A unit's own PATH has only the system's directories, and where the root is read-only, rclone is
 * in the home. So the unit gets this PATH, and the places where rclone may be put later. */
static int put_search_path(FILE *unit, const char *home, const char *program)
{
    const char *own = getenv("PATH");
    AUTO_FREE char *all = NULL;
    AUTO_TEXTS struct texts seen = {0};
    AUTO_BYTES struct bytes joined = {0};
    if (asprintf(&all, "%s:%s/.local/bin:%s/bin:%.*s:/usr/local/bin:/usr/bin:/bin", own ? own : "",
                 home, home, (int)(basename(program) - program - 1), program) < 0)
        return -ENOMEM;
    for (char *rest = all, *directory; (directory = strsep(&rest, ":"));) {
        if (directory[0] != '/' || texts_include(&seen, directory) <= 0)
            continue;
        if (joined.size)
            bytes_put(&joined, ":", 1);
        bytes_put(&joined, directory, strlen(directory));
    }
    bytes_put(&joined, "", 1);
    TRY(bytes_status(&joined));
    put_variable(unit, "PATH=", (const char *)joined.data);
    return 0;
}

static int compose_unit(char **text, struct fault *fault)
{
    struct user_directories user;
    char program[PATH_MAX], store[PATH_MAX], mount[PATH_MAX];
    size_t size;
    user_directories_find(&user);
    TRY(own_program(program, fault));
    TRY(default_path("store", store, fault));
    TRY(default_path("mnt", mount, fault));
    FILE *unit = open_memstream(text, &size);
    if (!unit)
        return -ENOMEM;
    fputs(MARK "[Unit]\nDescription=Saved games in the default tractfs store\n\n"
               "[Service]\nType=forking",
          unit);
    put_variable(unit, "XDG_DATA_HOME=", user.data);
    put_variable(unit, "XDG_CONFIG_HOME=", user.config);
    /* `run` marks its game there. */
    const char *cache = getenv("XDG_CACHE_HOME");
    if (cache && cache[0] == '/')
        put_variable(unit, "XDG_CACHE_HOME=", cache);
    int error = put_search_path(unit, user.home, program);
    put_command(unit, "ExecStart=", program, "mount -o fuse_optional,take_over");
    put_argument(unit, store);
    put_argument(unit, mount);
    put_command(unit, "ExecStop=-", program, "unmount --wait");
    put_argument(unit, mount);
    fputs("\nTimeoutStopSec=150\nKillMode=mixed\nRestart=on-abnormal\n\n"
          "[Install]\nWantedBy=default.target\n",
          unit);
    return fclose(unit) == 0 ? error : -ENOMEM;
}

/* Gives the unit's text if tractfs wrote it, and else NULL. */
static char *read_own_unit(const struct unit_paths *paths)
{
    AUTO_FREE char *text = NULL;
    if (text_file_read(paths->unit, MIB, &text, NULL) < 0 || !has_prefix(text, MARK))
        return NULL;
    return TAKE(text);
}

bool autostart_is_out_of_date(void)
{
    struct unit_paths paths;
    find_unit_paths(&paths);
    AUTO_FREE char *written = read_own_unit(&paths);
    AUTO_FREE char *wanted = NULL;
    if (!written || compose_unit(&wanted, NULL) < 0)
        return false;
    /* The variables above the commands may differ from one shell to the next. */
    const char *commands = strstr(written, COMMANDS_START);
    return !commands || strcmp(commands, strstr(wanted, COMMANDS_START)) != 0;
}

static int systemctl(const char *verb, const char *unit, struct fault *fault)
{
    return process_run((const char *[]){"systemctl", "--user", verb, unit, NULL}, fault);
}

/* A daemon that a command has started would end with that command's session, so the unit's own
 * takes over from it. */
static void start_now(void)
{
    struct fault fault;
    if (systemctl("daemon-reload", NULL, &fault) != 0 || systemctl("start", UNIT_NAME, &fault) != 0)
        complain(
            "systemd did not take the unit now (%s); it reads it when you log in again, if this "
            "system runs systemd",
            fault.text);
}

static int turn_on(const struct unit_paths *paths, struct fault *fault)
{
    char mount[PATH_MAX];
    struct stat status;
    AUTO_FREE char *text = NULL;
    AUTO_FREE char *written = read_own_unit(paths);
    TRY(compose_unit(&text, fault));
    TRY(default_store_create(fault));
    TRY(default_path("mnt", mount, fault));
    TRY(make_directories(mount, fault));
    TRY(make_directories(paths->wants, fault));
    if (written || lstat(paths->unit, &status) < 0)
        TRY(text_file_write(paths->unit, text, fault));
    else if (stat(paths->unit, &status) == 0 && S_ISREG(status.st_mode))
        complain("%s is your own, so it stays as it is", paths->unit);
    else
        return fail(fault, -EEXIST, "%s is masked, or is not a file; remove it first", paths->unit);
    unlink(paths->link);
    if (symlink(paths->unit, paths->link) < 0)
        return fail(fault, -EIO, "cannot make %s: %s", paths->link, strerror(errno));
    start_now();
    return 0;
}

static int turn_off(const struct unit_paths *paths, struct fault *fault)
{
    AUTO_FREE char *written = read_own_unit(paths);
    if (unlink(paths->link) < 0 && errno != ENOENT)
        return fail(fault, -EIO, "cannot remove %s: %s", paths->link, strerror(errno));
    if (written && unlink(paths->unit) < 0)
        return fail(fault, -EIO, "cannot remove %s: %s", paths->unit, strerror(errno));
    rmdir(paths->wants);
    systemctl("daemon-reload", NULL, NULL);
    if (autostart_is_on())
        return fail(fault, -EPERM,
                    "it is on for all users; root can run 'systemctl --global disable tractfs'");
    return 0;
}

int command_autostart(struct invocation *invocation)
{
    struct unit_paths paths;
    const char *word = invocation->operands[0];
    find_unit_paths(&paths);
    if (word && strcasecmp(word, "on") == 0)
        TRY(turn_on(&paths, &invocation->fault));
    else if (word && strcasecmp(word, "off") == 0)
        TRY(turn_off(&paths, &invocation->fault));
    else if (word)
        return misuse(invocation, "'%s' is neither on nor off", word);

    AUTO_JSON json_t *result =
        json_pack("{sb so}", "autostart", autostart_is_on(), "unit", json_text(paths.unit));
    if (invocation->flags[FLAG_JSON])
        print_json(result);
    else if (autostart_is_on())
        say("Autostart is on: tractfs starts at login.");
    else
        say("Autostart is off: tractfs does not start at login.");
    return 0;
}
