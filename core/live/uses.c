#include "core/live/uses.h"

#include <fcntl.h>

#include "core/live/state.h"

#define USES_MAX 4096
/* A peek is at most half of the area, within these bounds. */
#define PEEK_LIMIT_MIN (64 * KIB)
#define PEEK_LIMIT_MAX MIB
/* A run of uses ends at a pause this long. */
#define PAUSE SECOND
/* The longest run that is no sweep: of one thread, and of any, as from `find -exec`. */
#define THREAD_RUN_MAX 4
#define RUN_MAX 8

void byte_ranges_add(struct byte_ranges *ranges, struct byte_range range)
{
    for (size_t i = 0; i < ranges->count; i++) {
        struct byte_range *known = ranges->items + i;
        if (range.start > known->end || range.end < known->start)
            continue;
        known->start = least(known->start, range.start);
        known->end = greatest(known->end, range.end);
        return;
    }
    if (ranges->count < BYTE_RANGES_MAX)
        ranges->items[ranges->count++] = range;
}

bool uses_is_dormant(const struct uses *uses, uint64_t key)
{
    return id_set_has(&uses->dormant, key);
}

void uses_free(struct uses *uses)
{
    ARRAY_FREE(&uses->list);
    id_set_free(&uses->watched);
    id_set_free(&uses->dormant);
}

static enum use_kind kind_of(const struct use *use, uint64_t size)
{
    uint64_t bytes = use->given + use->bytes;
    if (!use->bytes)
        return use->was_uncached ? USE_PEEK : USE_CACHED;
    uint64_t peek_limit = least(greatest(size / 2, PEEK_LIMIT_MIN), PEEK_LIMIT_MAX);
    return bytes < size && bytes <= peek_limit ? USE_PEEK : USE_LOAD;
}

void uses_note_close(const struct handle *handle)
{
    const struct node *node = handle->area->node;
    const struct content *content = &node->entry.content;
    struct store *store = node->store;
    struct uses *uses = &store->uses;
    /* Many games open for writing too what they only read. */
    bool has_only_read = handle->access != O_WRONLY && !handle->has_written && !handle->rewriter;
    /* The store's own readers have no pid. */
    if (!has_only_read || !handle->pid || node->kind != NODE_LIVE ||
        content->size < USED_AREA_MIN || uses->list.count == USES_MAX)
        return;
    if (store->blobs.favours_speed || store->options.read_only)
        return;
    if (!id_set_has(&uses->watched, content->ref.key) &&
        node->entry.ctime.tv_sec < uses->watched_at / SECOND)
        return;
    struct use use = handle->use;
    use.key = content->ref.key;
    use.kind = kind_of(&use, content->size);
    use.thread = handle->pid;
    use.closed = live_wall(store);
    /* With no memory for it, the area is only slow once more. */
    if (ARRAY_ADD(&uses->list, &use) < 0 || uses->is_owed)
        return;
    uses->is_owed = uses->list.count == USES_MAX || uses_is_dormant(uses, use.key);
    if (uses->is_owed)
        task_wake(store->ticker);
}

void uses_watch(struct store *store, struct id_set *watched, struct id_set *dormant, int64_t time)
{
    STORE_LOCKED(store);
    struct uses *uses = &store->uses;
    id_set_free(&uses->watched);
    id_set_free(&uses->dormant);
    uses->watched = *watched;
    uses->dormant = *dormant;
    uses->watched_at = time;
    *watched = *dormant = (struct id_set){0};
    for (size_t i = 0; i < uses->list.count; i++)
        uses->is_owed |= uses_is_dormant(uses, uses->list.items[i].key);
}

bool uses_are_owed(struct store *store)
{
    STORE_LOCKED(store);
    return store->uses.is_owed;
}

static int order_by_time(const void *a, const void *b)
{
    return order_of(((const struct use *)a)->opened, ((const struct use *)b)->opened);
}

static int order_by_thread(const void *a, const void *b)
{
    int order = order_of(((const struct use *)a)->thread, ((const struct use *)b)->thread);
    return order ? order : order_by_time(a, b);
}

/* A menu that peeks at every slot and then loads one is no sweep, but its cached opens say nothing.
 */
static void judge_run(struct use *run, size_t count, size_t most)
{
    size_t areas = 0;
    size_t loads = 0;
    for (size_t i = 0; i < count; i++) {
        bool is_repeat = i && run[i].key == run[i - 1].key;
        areas += !is_repeat && run[i].kind != USE_SWEPT;
        loads += !is_repeat && run[i].kind == USE_LOAD;
    }
    for (size_t i = 0; i < count; i++)
        if (run[i].kind != USE_PEEK && (run[i].kind == USE_LOAD ? loads : areas) > most)
            run[i].kind = USE_SWEPT;
}

static void mark_sweeps(struct use_list *list, bool by_thread)
{
    ARRAY_SORT(list, by_thread ? order_by_thread : order_by_time);
    struct use *uses = list->items;
    for (size_t first = 0, end = 1; first < list->count; first = end++) {
        while (end < list->count && uses[end].opened - uses[end - 1].closed < PAUSE &&
               (!by_thread || uses[end].thread == uses[first].thread))
            end++;
        judge_run(uses + first, end - first, by_thread ? THREAD_RUN_MAX : RUN_MAX);
    }
}

void uses_take(struct store *store, struct use_list *list)
{
    {
        STORE_LOCKED(store);
        *list = store->uses.list;
        store->uses.list = (struct use_list){0};
        store->uses.is_owed = false;
    }
    mark_sweeps(list, true);
    mark_sweeps(list, false);
}
