#include "fs/daemon/log.h"

#include <ctype.h>
#include <fuse_log.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

static bool use_syslog;

void log_to_syslog(void)
{
    openlog("tractfs", LOG_PID, LOG_DAEMON);
    use_syslog = true;
}

__attribute__((format(printf, 2, 0))) static void log_list(int priority, const char *format,
                                                           va_list arguments)
{
    char line[2048];
    vsnprintf(line, sizeof line, format, arguments);
    size_t length = strlen(line);
    if (length && line[length - 1] == '\n')
        line[length - 1] = '\0';
    for (char *at = line; *at; at++)
        if (iscntrl((unsigned char)*at))
            *at = '?';
    if (use_syslog)
        syslog(priority, "%s", line);
    else
        fprintf(stderr, "tractfs: %s\n", line);
}

void log_message(int priority, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    log_list(priority, format, arguments);
    va_end(arguments);
}

/* libfuse numbers its levels as syslog does. */
__attribute__((format(printf, 2, 0))) static void log_libfuse(enum fuse_log_level level,
                                                              const char *format, va_list arguments)
{
    log_list((int)level, format, arguments);
}

void log_adopt_libfuse(void)
{
    fuse_set_log_func(log_libfuse);
}
