#include "fs/daemon/awaited.h"

#include <ctype.h>
#include <string.h>
#include <sys/inotify.h>

#include "core/base/hash.h"
#include "fs/text/globs.h"

/* Leaves most of the user's watches, of which there may be only 8,192, to the tracked games. */
#define WATCHES_MAX 2048

void awaited_free(struct awaited *awaited)
{
    cleanup_close(&awaited->descriptor);
    for (size_t i = 0; i < awaited->names.count; i++)
        free(awaited->names.items[i].glob);
    ARRAY_FREE(&awaited->names);
}

static int order_names(const void *a, const void *b)
{
    return ((const struct awaited_name *)a)->watch - ((const struct awaited_name *)b)->watch;
}

static bool has_watch(const struct awaited *awaited, int watch)
{
    return awaited->names.count &&
           bsearch(&(struct awaited_name){.watch = watch}, awaited->names.items,
                   awaited->names.count, sizeof *awaited->names.items, order_names);
}

static uint32_t hash_name(const char *name)
{
    char lower[NAME_MAX + 1] = "";
    for (size_t i = 0; name[i] && i < NAME_MAX; i++)
        lower[i] = (char)tolower((unsigned char)name[i]);
    return (uint32_t)hash_short(view_of_string(lower), 0);
}

static int add_name(struct awaited *awaited, int watch, const char *glob)
{
    char plain[PATH_MAX];
    if (glob_unquote(glob, plain))
        return ARRAY_ADD(&awaited->names, (&(struct awaited_name){watch, hash_name(plain), NULL}));
    AUTO_FREE char *copy = strdup(glob);
    TRY(copy ? ARRAY_ADD(&awaited->names, (&(struct awaited_name){watch, 0, copy})) : -ENOMEM);
    copy = NULL;
    return 0;
}

/* Those of one directory mostly come together. */
static int watch_all(struct awaited *awaited, FILE *paths)
{
    char directory[PATH_MAX] = "";
    AUTO_FREE char *path = NULL;
    size_t capacity = 0, watches = 0;
    int watch = -1;
    rewind(paths);
    while (getdelim(&path, &capacity, '\0', paths) > 0) {
        char *slash = strrchr(path, '/');
        if (!slash)
            continue;
        *slash = '\0';
        if (strcmp(path, directory) != 0) {
            if (++watches > WATCHES_MAX)
                break;
            snprintf(directory, sizeof directory, "%s", path);
            watch = inotify_add_watch(awaited->descriptor, directory,
                                      IN_CREATE | IN_MOVED_TO | IN_ONLYDIR);
        }
        if (watch >= 0)
            TRY(add_name(awaited, watch, slash + 1));
    }
    return 0;
}

int awaited_set(struct awaited *awaited, FILE *paths)
{
    if (awaited->descriptor < 0)
        awaited->descriptor = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (awaited->descriptor < 0)
        return -errno;
    AUTO(awaited_free) struct awaited old = *awaited;
    *awaited = (struct awaited){.descriptor = take_descriptor(&old.descriptor)};
    int error = watch_all(awaited, paths);
    ARRAY_SORT(&awaited->names, order_names);
    TRY(error);

    for (size_t i = 0; i < old.names.count; i++) {
        int watch = old.names.items[i].watch;
        if ((!i || watch != old.names.items[i - 1].watch) && !has_watch(awaited, watch))
            inotify_rm_watch(awaited->descriptor, watch);
    }
    for (size_t i = 0; i < awaited->names.count; i++)
        if (!has_watch(&old, awaited->names.items[i].watch))
            return 1;
    return 0;
}

/* So too if events were lost, or a directory that is still wanted has gone. */
static bool is_awaited(const struct awaited *awaited, const struct inotify_event *event)
{
    const struct awaited_name key = {.watch = event->wd};
    const struct awaited_name *names = awaited->names.items;
    size_t count = awaited->names.count;
    uint32_t hash = hash_name(event->len ? event->name : "");
    for (size_t i = array_lower_bound(&key, names, count, sizeof key, order_names);
         i < count && names[i].watch == event->wd; i++)
        if (!event->len ||
            (names[i].glob ? glob_matches_name(names[i].glob, event->name, MATCH_ANY_CASE)
                           : names[i].hash == hash))
            return true;
    return event->mask & IN_Q_OVERFLOW;
}

bool awaited_has_come(struct awaited *awaited)
{
    _Alignas(struct inotify_event) char events[4096];
    bool has_come = false;
    for (ssize_t size; (size = read(awaited->descriptor, events, sizeof events)) > 0;) {
        for (ssize_t at = 0; at < size;) {
            const struct inotify_event *event = (const struct inotify_event *)(events + at);
            has_come = has_come || is_awaited(awaited, event);
            at += (ssize_t)(sizeof *event + event->len);
        }
    }
    return has_come;
}
