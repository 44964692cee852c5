/* The operations that a window or a plugin follows a history with: the tree of checkpoints in
 * pages, and the marks that tell when to ask again. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "core/grid.h"
#include "fs/control/loads.h"
#include "fs/games/pictures.h"
#include "fs/games/registry.h"
#include "fs/tracking/tracking.h"

/* A comparison ends after so many files, so that a page of a big world's history is quick. */
#define CHANGES_COUNTED 200
#define FILES_SEARCHED_FOR_COVER 2000

/* What one comparison found. */
struct changed_files {
    size_t count, most;
    json_t *named;
    char picture[PATH_MAX]; /* or empty */
    int64_t picture_time;
    bool is_on_grid; /* any of them */
};

static void changed_files_free(struct changed_files *files)
{
    json_decref(files->named);
}

/* A picture outranks a zip, which may have none in it; of two alike, the newer wins. */
static void consider_picture(struct changed_files *files, const struct difference *difference)
{
    const struct path_info *file = &difference->after;
    bool is_picture = is_named_like_picture(difference->path) && file->size <= PICTURE_SIZE_MAX;
    if (!S_ISREG(file->mode) || !file->size || !(is_picture || is_named_like_zip(difference->path)))
        return;
    bool has_picture = is_named_like_picture(files->picture);
    bool is_better =
        is_picture == has_picture ? file->mtime.tv_sec >= files->picture_time : is_picture;
    if (files->picture[0] && !is_better)
        return;
    snprintf(files->picture, sizeof files->picture, "%s", difference->path);
    files->picture_time = file->mtime.tv_sec;
}

static int note_change(void *context, const struct difference *difference)
{
    struct changed_files *files = context;
    if (!difference_is_of_file(difference))
        return 0;
    if (files->count == files->most)
        return -E2BIG;
    consider_picture(files, difference);
    files->is_on_grid = files->is_on_grid || grid_parse(difference->path, &(struct cell){0});
    if (files->count++ >= DESCENT_CHANGES)
        return 0;
    json_t *file = json_pack("{so ss}", "path", json_text(difference->path), "change",
                             difference_kind(difference));
    return json_array_append_new(files->named, file) < 0 ? -ENOMEM : 0;
}

int call_add_descent(struct call *call, int64_t sequence, size_t most, json_t *item)
{
    AUTO(changed_files_free)
    struct changed_files files = {.most = most, .named = json_array()};
    int64_t parent = 0;
    int error = save_diff_from_parent(call->store, call->target.save.text, sequence, note_change,
                                      &files, &parent);
    json_t *descent =
        json_pack("{so sO so so sb}", "parent", json_id(parent), "changes", files.named, "changed",
                  error ? json_null() : json_integer((json_int_t)files.count), "picture",
                  json_text_or_null(files.picture), "on_grid", files.is_on_grid);
    return json_object_update_new(item, descent) ? -ENOMEM : 0;
}

static int add_checkpoint(struct call *call, const struct checkpoint_info *info, int64_t session,
                          json_t *page)
{
    json_t *item = json_checkpoint(info);
    TRY(call_append(call, page, item));
    json_t *more = json_pack("{so sI sI}", "session", json_id(session), "areas",
                             (json_int_t)info->areas, "size", (json_int_t)info->size);
    if (json_object_update_new(item, more))
        return -ENOMEM;
    TRY(call_add_remarks(call, call->target.save.text, info->sequence, item));
    return call_add_descent(call, info->sequence, CHANGES_COUNTED, item);
}

/* The position of the first checkpoint of the play session that this one is in. */
static size_t session_start(const struct checkpoint_infos *infos, size_t position)
{
    while (position &&
           are_of_one_session(infos->items[position].time, infos->items[position - 1].time))
        position--;
    return position;
}

static int add_page(struct call *call, const struct checkpoint_infos *infos, size_t first,
                    size_t end)
{
    json_t *page = json_array();
    TRY(json_put(call->result, "checkpoints", page));
    size_t session = end;
    for (size_t i = end; i-- > first;) {
        if (i < session)
            session = session_start(infos, i);
        TRY(progress_report(call->context->progress, "comparing", end - i, end - first));
        TRY(add_checkpoint(call, &infos->items[i], infos->items[session].sequence, page));
    }
    uint64_t older = 0;
    for (size_t i = 0; i < first; i++)
        older += infos->items[i].mark;
    TRY(json_put(call->result, "older", json_integer((json_int_t)first)));
    return json_put(call->result, "older_mark", json_sprintf("%016" PRIx64, older));
}

static int add_present(struct call *call)
{
    const char *save = call->target.save.text;
    AUTO(load_scope_free) struct load_scope scope = {0};
    int64_t holder = save_peek_undo(call->store, save, &scope);
    json_t *undo = holder > 0 ? json_pack("{so}", "id", json_id(holder)) : json_null();
    TRY(json_put(call->result, "undo", undo));
    if (holder > 0)
        TRY(json_put_scope(undo, &scope));
    json_t *now = json_object();
    TRY(json_put(call->result, "now", now));
    return call_add_descent(call, 0, CHANGES_COUNTED, now);
}

static size_t count_up_to(const struct checkpoint_infos *infos, int64_t sequence)
{
    size_t count = 0;
    while (count < infos->count && infos->items[count].sequence <= sequence)
        count++;
    return count;
}

static int64_t requested_number(const struct call *call, const char *key)
{
    return json_integer_value(json_object_get(call->request, key));
}

/* Gives the newest "limit" checkpoints whose sequences are above "since" and below "before". Each
 * of those is 0 for no bound. */
int operation_timeline(struct call *call)
{
    const struct name *save = &call->target.save;
    AUTO_ARRAY struct checkpoint_infos infos = {0};
    TRY(checkpoints_list(call->store, save->text, &infos, call->fault));
    int64_t before = requested_number(call, "before");
    size_t limit = requested_number(call, "limit");
    size_t end = before ? count_up_to(&infos, before - 1) : infos.count;
    size_t first = least(count_up_to(&infos, requested_number(call, "since")), end);
    if (limit && end - first > limit)
        first = end - limit;
    TRY(call_answer(
        call, json_pack("{so sI}", "save", json_name(save), "total", (json_int_t)infos.count)));
    TRY(add_present(call));
    return add_page(call, &infos, first, end);
}

/* What a whole game's picture is chosen from: its Steam id, and a picture in its newest checkpoint.
 */
int operation_cover(struct call *call)
{
    const char *save = call->target.save.text;
    AUTO_GAME struct game game = {0};
    AUTO(changed_files_free)
    struct changed_files files = {.most = FILES_SEARCHED_FOR_COVER, .named = json_array()};
    AUTO_ARRAY struct checkpoint_infos infos = {0};
    TRY(checkpoints_list(call->store, save, &infos, call->fault));
    TRY(registry_read(call->store, save, &game));
    const char *newest = infos.count ? infos.items[infos.count - 1].name.text : NULL;
    if (newest)
        save_diff(call->store, NULL, &(struct state){save, newest, NULL}, note_change, &files,
                  NULL);
    return call_answer(call,
                       json_pack("{so sI so so}", "save", json_text(save), "steam_id",
                                 (json_int_t)game.steam_id, "checkpoint", json_text_or_null(newest),
                                 "path", json_text_or_null(files.picture)));
}

/* Null if the save has gone since it was listed. */
static json_t *json_mark(struct call *call, const char *save)
{
    uint64_t mark;
    int64_t newest;
    if (save_mark(call->store, save, &mark, &newest) < 0)
        return json_null();
    if (!save && call->context->tracker)
        mark += call->context->tracker->trouble_changes;
    return json_pack("{sI sI}", "mark", (json_int_t)mark, "newest", (json_int_t)newest);
}

/* The store's own mark, and under "saves" each save's, by its name. */
int operation_marks(struct call *call)
{
    AUTO_ARRAY struct save_infos infos = {0};
    AUTO_JSON json_t *saves = json_object();
    TRY(saves_list(call->store, &infos, call->fault));
    for (size_t i = 0; i < infos.count; i++) {
        const struct save_info *info = &infos.items[i];
        if (info->removed || !save_is_listed(info->name.text))
            continue;
        AUTO_JSON json_t *name = json_name(&info->name);
        AUTO_JSON json_t *mark = json_mark(call, info->name.text);
        if (!json_is_null(mark) && json_object_set(saves, json_string_value(name), mark) < 0)
            return -ENOMEM;
    }
    return call_answer(call, json_pack("{so sO}", "store", json_mark(call, NULL), "saves", saves));
}
