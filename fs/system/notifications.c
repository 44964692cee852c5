#include "fs/system/notifications.h"

#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "core/base/bytes.h"
#include "core/base/clock.h"
#include "core/base/hash.h"
#include "fs/system/paths.h"
#include "fs/system/processes.h"
#include "fs/text/json_text.h"

#define TOLD_DIRECTORY "notified"
/* A game may be waiting to start. */
#define SENDING_LIMIT (3 * SECOND)

/* In any other locale these programs refuse an argument that is not ASCII. */
#define IN_UTF8 "/usr/bin/env", "LC_ALL=C.UTF-8"
#define SERVICE "org.freedesktop.Notifications"
#define OBJECT "/org/freedesktop/Notifications"

static int find_mark(const char *kind, const char *subject, char path[PATH_MAX])
{
    char name[NAME_MAX];
    snprintf(name, sizeof name, TOLD_DIRECTORY "/%s-%016" PRIx64, kind,
             hash_short(view_of_string(subject), 0));
    return cache_path(name, path, NULL);
}

/* On a full disk nothing can be remembered, and the user is told all the same. */
bool trouble_claim(const char *kind, const char *subject)
{
    char path[PATH_MAX];
    if (cache_path(TOLD_DIRECTORY, path, NULL) < 0 || make_directories(path, NULL) < 0 ||
        find_mark(kind, subject, path) < 0)
        return true;
    AUTO_CLOSE int mark = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return mark >= 0 || errno != EEXIST;
}

void trouble_clear(const char *kind, const char *subject)
{
    char path[PATH_MAX];
    if (find_mark(kind, subject, path) == 0)
        unlink(path);
}

/* A body is markup, and must be UTF-8. `backslashed` are the characters that the sending program
 * would take for its own, and `quote` goes around it all. NULL if there is no memory. */
static char *escaped(const char *text, const char *backslashed, const char *quote)
{
    AUTO_JSON json_t *valid = json_text(text);
    AUTO_BYTES struct bytes out = {0};
    bytes_put(&out, quote, strlen(quote));
    for (const char *at = valid ? json_string_value(valid) : ""; *at; at++) {
        const char *entity = NULL;
        if (*at == '&')
            entity = "&amp;";
        else if (*at == '<')
            entity = "&lt;";
        else if (*at == '>')
            entity = "&gt;";
        else if (iscntrl((unsigned char)*at))
            entity = " ";
        else if (strchr(backslashed, *at))
            bytes_put(&out, "\\", 1);
        bytes_put(&out, entity ? entity : at, entity ? strlen(entity) : 1);
    }
    bytes_put(&out, quote, strlen(quote) + 1);
    return out.failed ? NULL : (char *)TAKE(out.data);
}

/* Uses the first of three programs that the system has. */
bool notification_send(const char *summary, const char *body)
{
    AUTO_FREE char *plain = escaped(body, "", "");
    AUTO_FREE char *c_string = escaped(body, "\\", "");
    AUTO_FREE char *quoted = escaped(body, "\\\"", "\"");
    AUTO_FREE char *quoted_summary = escaped(summary, "\\\"", "\"");
    if (!plain || !c_string || !quoted || !quoted_summary)
        return false;
    const char *const *commands[] = {
        (const char *[]){IN_UTF8, "notify-send", "--app-name=tractfs", "--icon=dialog-warning",
                         "--", summary, c_string, NULL},
        (const char *[]){IN_UTF8,
                         "gdbus",
                         "call",
                         "--session",
                         "--dest",
                         SERVICE,
                         "--object-path",
                         OBJECT,
                         "--method",
                         "org.freedesktop.Notifications.Notify",
                         "--",
                         "'tractfs'",
                         "uint32 0",
                         "'dialog-warning'",
                         quoted_summary,
                         quoted,
                         "@as []",
                         "@a{sv} {}",
                         "int32 -1",
                         NULL},
        (const char *[]){IN_UTF8, "busctl", "--user", "--", "call", SERVICE, OBJECT, SERVICE,
                         "Notify", "susssasa{sv}i", "tractfs", "0", "dialog-warning", summary,
                         plain, "0", "0", "-1", NULL}};
    int status = EXIT_NOT_FOUND;
    for (size_t i = 0; i < COUNT_OF(commands) && status == EXIT_NOT_FOUND; i++) {
        struct process_setup setup = {.arguments = commands[i],
                                      .streams = (int[]){NO_STREAM, NO_STREAM, NO_STREAM},
                                      .is_detached = true};
        status = process_run_until(&setup, steady_now() + SENDING_LIMIT);
    }
    return status == 0;
}

void trouble_tell(const char *kind, const char *subject, const char *summary, const char *body)
{
    if (trouble_claim(kind, subject) && !notification_send(summary, body))
        trouble_clear(kind, subject);
}
