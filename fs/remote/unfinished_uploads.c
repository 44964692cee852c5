#include "fs/remote/unfinished_uploads.h"

#include <stdio.h>
#include <string.h>

#include "core/base/array.h"
#include "fs/text/texts.h"

/* JSON: the size of each object, by its name. */
#define RECORD_NAME "uploading.json"

int unfinished_uploads_begin(const struct transport *transport, const struct name *objects,
                             size_t count, struct fault *fault)
{
    char path[PATH_MAX];
    AUTO_JSON json_t *sizes = json_object();
    for (size_t i = 0; i < count; i++) {
        struct stat status;
        TRY(path_join(path, transport->exchange, objects[i].text));
        if (stat(path, &status) == 0)
            TRY(json_put(sizes, objects[i].text, json_integer(status.st_size)));
    }
    TRY(path_join(path, transport->exchange, RECORD_NAME));
    if (json_dump_file(sizes, path, 0) == 0)
        return 0;
    return fail(fault, errno == ENOSPC ? -ENOSPC : -EIO, "cannot write %s: %s", path,
                strerror(errno));
}

void unfinished_uploads_end(const struct transport *transport)
{
    char path[PATH_MAX];
    if (path_join(path, transport->exchange, RECORD_NAME) == 0)
        unlink(path);
}

int unfinished_uploads_clear(struct transport *transport, struct inventory *listing,
                             struct fault *fault)
{
    char path[PATH_MAX];
    AUTO(name_list_free) struct name_list parts = {0};
    TRY(path_join(path, transport->exchange, RECORD_NAME));
    AUTO_JSON json_t *sizes = json_load_file(path, 0, NULL);
    for (size_t i = listing->count; sizes && i--;) {
        const struct remote_object *object = &listing->items[i];
        if (object->size >= (uint64_t)json_integer_value(json_object_get(sizes, object->name)))
            continue;
        TRY(name_list_add(&parts, object->name));
        ARRAY_REMOVE(listing, object);
    }
    /* A remote that lets nothing be deleted can still be used. */
    int error =
        parts.count ? transport_move(transport, MOTION_DELETE, parts.items, parts.count, fault) : 0;
    if (!error)
        unfinished_uploads_end(transport);
    return error == -ECANCELED ? error : 0;
}
