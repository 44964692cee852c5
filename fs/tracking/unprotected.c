#include "fs/tracking/unprotected.h"

#include <fcntl.h>

#define UNPROTECTED_FILE "unprotected"

/* Makes the file if this is the first failure. */
static time_t first_failure(const char *save)
{
    char path[PATH_MAX];
    struct stat status;
    if (connection_file_path(save, UNPROTECTED_FILE, path) < 0)
        return time(NULL);
    AUTO_CLOSE int file = open(path, O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
    return file >= 0 && fstat(file, &status) == 0 ? status.st_mtime : time(NULL);
}

void unprotected_report(const struct scan *scan, json_t *problems)
{
    const char *save = scan->walk.save;
    time_t since = first_failure(save);
    struct tm local = {0};
    char when[32];
    localtime_r(&since, &local);
    strftime(when, sizeof when, "%F %T", &local);
    if (scan->only_half_written)
        problems_add(problems, PROBLEM_HALF_WRITTEN,
                     "%s, so since %s '%s' has had only its previous bytes", scan->why.text, when,
                     save);
    else
        problems_add(problems, PROBLEM_CHANGING, "%s, so '%s' has been unprotected since %s",
                     scan->why.text, save, when);
}

void unprotected_end(const char *save)
{
    char path[PATH_MAX];
    if (connection_file_path(save, UNPROTECTED_FILE, path) == 0)
        unlink(path);
}
