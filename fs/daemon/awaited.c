#include "fs/daemon/awaited.h"

#include <stdio.h>
#include <string.h>
#include <sys/inotify.h>

#include "core/base/glob.h"

/* Leaves most of the user's watches, of which there may be only 8,192, to the tracked games. */
#define WATCHES_MAX 2048

void awaited_free(struct awaited *awaited)
{
    cleanup_close(&awaited->descriptor);
    bytes_free(&awaited->paths);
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

/* Those of one directory mostly come together. */
static int watch_all(struct awaited *awaited)
{
    char directory[PATH_MAX] = "";
    const char *end = (const char *)awaited->paths.data + awaited->paths.size;
    size_t watches = 0;
    int watch = -1;
    for (const char *path = (const char *)awaited->paths.data; path < end && path[0] == '/';
         path += strlen(path) + 1) {
        const char *glob = basename(path);
        int length = (int)(glob - path);
        if (strncmp(path, directory, length) != 0 || directory[length % PATH_MAX]) {
            if (++watches > WATCHES_MAX)
                break;
            snprintf(directory, sizeof directory, "%.*s", length, path);
            watch = inotify_add_watch(awaited->descriptor, directory,
                                      IN_CREATE | IN_MOVED_TO | IN_ONLYDIR);
        }
        if (watch >= 0)
            TRY(ARRAY_ADD(&awaited->names, (&(struct awaited_name){watch, glob})));
    }
    ARRAY_SORT(&awaited->names, order_names);
    return 0;
}

int awaited_set(struct awaited *awaited, struct view paths)
{
    AUTO(awaited_free) struct awaited old = {-1, awaited->paths, {0}};
    memcpy(&old.names, &awaited->names, sizeof old.names);
    *awaited = (struct awaited){.descriptor = awaited->descriptor};
    if (awaited->descriptor < 0)
        awaited->descriptor = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (awaited->descriptor < 0)
        return -errno;
    bytes_put(&awaited->paths, paths.data, paths.size);
    bytes_put_fixed(&awaited->paths, 0, 1);
    TRY(bytes_status(&awaited->paths));
    TRY(watch_all(awaited));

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
    for (size_t i = array_lower_bound(&key, names, count, sizeof key, order_names);
         i < count && names[i].watch == event->wd; i++)
        if (!event->len || glob_matches_name(names[i].glob, event->name, MATCH_ANY_CASE))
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
