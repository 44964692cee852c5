/* The operations of `import`: what a save looks like, what would become of some backups in it, and
 * taking one of them in. The command reads the backups; nothing here opens one. */
#include <stdio.h>
#include <string.h>

#include "fs/control/call.h"
#include "fs/control/import_stream.h"
#include "fs/games/registry.h"
#include "fs/tracking/places.h"
#include "fs/tracking/stamps.h"
#include "fs/tracking/tracker.h"

/* Of each directory, for telling which folder of a backup is the save. */
#define TOP_NAMES_MAX 2000
#define INNER_NAMES_MAX 50

static int list_directory(struct call *call, const char *directory, const char *name,
                          struct texts *names)
{
    char path[PATH_MAX];
    struct found found;
    TRY(path_join(path, directory, name));
    int error = node_resolve(call->store, path, &found);
    if (error)
        return error == -ENOENT ? 0 : unless_damage(error);
    if (S_ISDIR(found.status.st_mode))
        error = node_list_names(call->store, found.node, names);
    node_forget(call->store, found.node, 1);
    texts_remove(names, CHECKPOINTS_NAME);
    return unless_damage(error);
}

/* Some of the paths in the directory, one and two names deep, but for those of other places. */
static int sample_paths(struct call *call, const char *directory, const struct layout *places,
                        json_t *paths)
{
    AUTO_TEXTS struct texts names = {0};
    TRY(list_directory(call, directory, "", &names));
    for (size_t i = 0; i < least(names.count, TOP_NAMES_MAX); i++) {
        AUTO_TEXTS struct texts inner = {0};
        if (places && layout_find(places, names.items[i]))
            continue;
        TRY(call_append(call, paths, json_text(names.items[i])));
        TRY(list_directory(call, directory, names.items[i], &inner));
        for (size_t j = 0; j < least(inner.count, INNER_NAMES_MAX); j++) {
            char path[PATH_MAX];
            TRY(path_join(path, names.items[i], inner.items[j]));
            TRY(call_append(call, paths, json_text(path)));
        }
    }
    return 0;
}

/* A save that has been emptied is known by its last checkpoint with files. */
static int find_sampled_state(struct call *call, char state[PATH_MAX])
{
    const char *save = call->target.save.text;
    AUTO_ARRAY struct checkpoint_infos infos = {0};
    AUTO_TEXTS struct texts names = {0};
    TRY(list_directory(call, save, "", &names));
    if (!names.count && checkpoints_list(call->store, save, &infos, NULL) == 0)
        while (infos.count--)
            if (infos.items[infos.count].areas) {
                snprintf(state, PATH_MAX, "%s/" CHECKPOINTS_NAME "/%s", save,
                         infos.items[infos.count].name.text);
                return 0;
            }
    return path_join(state, save, "");
}

struct place_list {
    struct call *call;
    char state[PATH_MAX];
    struct layout layout;
    struct connection connection;
    json_t *places;
};

static void place_list_free(struct place_list *list)
{
    layout_free(&list->layout);
    connection_free(&list->connection);
    json_decref(list->places);
}

static int add_place(struct place_list *list, const struct stored_root *stored)
{
    const char *place = stored->place.text;
    const struct root *root = NULL;
    char directory[PATH_MAX];
    for (size_t i = 0; i < list->connection.root_count; i++)
        if (strcmp(list->connection.roots[i].place, place) == 0)
            root = &list->connection.roots[i];
    json_t *item = json_pack("{so so sb so so s[]}", "place", json_text(place), "key",
                             json_text_or_null(stored->key), "marked", stored->is_marked, "base",
                             json_text_or_null(root ? root->base : NULL), "globs",
                             texts_to_json(&stored->globs), "paths");
    TRY(call_append(list->call, list->places, item));
    TRY(path_join(directory, list->state, place));
    return sample_paths(list->call, directory, place[0] ? NULL : &list->layout,
                        json_object_get(item, "paths"));
}

/* A root at which the game has no files now is only in the connection. */
static int list_places(struct place_list *list)
{
    for (size_t i = 0; i < list->layout.roots.count; i++)
        TRY(add_place(list, &list->layout.roots.items[i]));
    for (size_t i = 0; i < list->connection.root_count; i++) {
        const struct root *root = &list->connection.roots[i];
        char key[PATH_MAX];
        struct stored_root awaited = {
            .key = key, .is_marked = root->place[0] || root->key, .globs = root->globs};
        TRY(root_portable(root, key));
        snprintf(awaited.place.text, sizeof awaited.place.text, "%s", root->place);
        if (!layout_find(&list->layout, root->place))
            TRY(add_place(list, &awaited));
    }
    return json_array_size(list->places) ? 0 : add_place(list, &(struct stored_root){0});
}

/* Gives the save's "places", and the "stamps" of the archives that it has imported. */
int operation_import_target(struct call *call)
{
    const char *save = call->target.save.text;
    AUTO(place_list_free) struct place_list list = {.call = call, .places = json_array()};
    AUTO_ARRAY struct stamps_held stamps = {0};
    AUTO_GAME struct game game = {0};
    struct stat status = status_in_save(call->store, save, "");
    if (status.st_mode && !S_ISDIR(status.st_mode))
        return fail(call->fault, -ENOTDIR, "'%s' is a file, not a save; give the save first", save);
    TRY(layout_read(call->store, save, NULL, &list.layout));
    if (list.layout.exists)
        TRY(registry_read(call->store, save, &game));
    if (tracker_has(call->context->tracker, save))
        TRY(connection_read(save, &list.connection));
    TRY(find_sampled_state(call, list.state));
    TRY(list_places(&list));
    TRY(imports_list_stamps(call->store, save, &stamps));
    TRY(call_answer(call, json_pack("{so sb so sO s[]}", "save", json_text(save), "exists",
                                    list.layout.exists, "title", json_name(&game.title), "places",
                                    list.places, "stamps")));
    for (size_t i = 0; i < stamps.count; i++)
        TRY(call_append(call, json_object_get(call->result, "stamps"),
                        json_integer((json_int_t)stamps.items[i])));
    return 0;
}

static enum checkpoint_kind kind_wanted(const struct call *call)
{
    return call_flag(call, "named") ? CHECKPOINT_NAMED : CHECKPOINT_AUTOMATIC;
}

static json_t *json_limit(uint64_t bytes)
{
    return bytes > INT64_MAX ? json_null() : json_integer((json_int_t)bytes);
}

/* Answers for each of the "backups" with the "checkpoint" that has it, or whether it would be
 * "thinned", and is "futile" since it has been before. */
int operation_import_plan(struct call *call)
{
    json_t *backups = json_object_get(call->request, "backups");
    size_t count = json_array_size(backups);
    struct import_outlook outlook;
    AUTO_FREE struct planned_import *planned = calloc(count + 1, sizeof *planned);
    if (!planned)
        return -ENOMEM;
    for (size_t i = 0; i < count; i++)
        planned[i].facts = backup_facts_from_json(json_array_get(backups, i));
    TRY(imports_foresee(call->store, call->target.save.text, planned, count, kind_wanted(call),
                        call->context->progress, &outlook));
    TRY(call_answer(
        call, json_pack("{sI sI so so so s[]}", "displaced", (json_int_t)outlook.displaced,
                        "surplus", (json_int_t)outlook.surplus, "history_limit",
                        json_limit(outlook.history_limit), "save_cap", json_limit(outlook.save_cap),
                        "store_cap", json_limit(outlook.store_cap), "backups")));
    for (size_t i = 0; i < count; i++) {
        const struct checkpoint_info *holder = &planned[i].holder;
        TRY(call_append(call, json_object_get(call->result, "backups"),
                        json_pack("{so sb sb}", "checkpoint",
                                  holder->sequence ? json_checkpoint(holder) : json_null(),
                                  "thinned", planned[i].is_thinned, "futile",
                                  planned[i].is_futile)));
    }
    return 0;
}

struct receiver {
    struct call *call;
    struct import *import;
    uint64_t done, total; /* bytes of files, in all the backups of the command */
};

static int receive(struct receiver *receiver, uint8_t *buffer, size_t size)
{
    struct operation_context *context = receiver->call->context;
    for (size_t filled = 0; filled < size;) {
        TRY(progress_report(context->progress, "importing", receiver->done, receiver->total));
        ssize_t got = upload_read(context->upload, buffer + filled, size - filled);
        TRY((int)got);
        filled += got;
    }
    return 0;
}

static int take_record(struct receiver *receiver, enum import_record kind, struct view body)
{
    if (kind == RECORD_FILE) {
        struct imported_file file;
        TRY(record_read_file(body, &file));
        return import_add(receiver->import, &file);
    }
    struct reader reader = reader_of(body);
    uint64_t offset = reader_fixed(&reader, sizeof offset);
    if (kind != RECORD_DATA || reader.failed)
        return kind == RECORD_ABANDON ? -ECANCELED : -EPROTO;
    receiver->done += reader.rest.size;
    return import_write(receiver->import, reader.rest, offset);
}

static int receive_files(struct receiver *receiver)
{
    AUTO_FREE uint8_t *buffer = malloc(RECORD_SIZE_MAX);
    if (!buffer)
        return -ENOMEM;
    for (;;) {
        TRY(receive(receiver, buffer, RECORD_HEADER_SIZE));
        struct reader header = reader_of((struct view){buffer, RECORD_HEADER_SIZE});
        enum import_record kind = reader_fixed(&header, 1);
        size_t size = reader_fixed(&header, RECORD_HEADER_SIZE - 1);
        if (kind == RECORD_END)
            return 0;
        TRY(size <= RECORD_SIZE_MAX ? receive(receiver, buffer, size) : -EPROTO);
        TRY(take_record(receiver, kind, (struct view){buffer, size}));
    }
}

/* Takes the "backup" that the command uploads, under a "name" if it has one. */
int operation_import(struct call *call)
{
    const char *save = call->target.save.text;
    const struct caller *caller = &call->context->caller;
    struct backup_facts facts = backup_facts_from_json(json_object_get(call->request, "backup"));
    struct name name;
    AUTO_IMPORT struct import *import = NULL;
    if (!call->context->upload)
        return fail(call->fault, -EINVAL, "the request comes with no files");
    TRY(call_name(call, "name", &name));
    TRY(import_begin(call->store, save, &facts, caller->uid, caller->gid, &import, call->fault));
    struct receiver receiver = {call, import,
                                json_integer_value(json_object_get(call->request, "done")),
                                json_integer_value(json_object_get(call->request, "total"))};
    int error = receive_files(&receiver);
    if (error)
        return fail(call->fault, error, "cannot import into %s: %s", save, fault_reason(error));
    struct checkpoint_info added;
    TRY(import_finish(import, kind_wanted(call), name_or_null(&name), &added, call->fault));
    return call_answer(call, json_pack("{so}", "checkpoint", json_checkpoint(&added)));
}
