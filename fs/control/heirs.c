#include "fs/control/heirs.h"

#include <string.h>

#include "core/forgetting.h"

/* `only` may be NULL. */
static int add_heirs(struct call *call, const char *removed, const char *only)
{
    AUTO_ARRAY struct heirs heirs = {0};
    json_t *items = json_array();
    TRY(json_put(call->result, "inherited", items));
    TRY(heirs_list(call->store, removed, &heirs));
    for (size_t i = 0; i < heirs.count; i++)
        if (!only || strcmp(heirs.items[i].save.text, only) == 0)
            TRY(call_append(call, items,
                            json_pack("{so sI}", "save", json_name(&heirs.items[i].save),
                                      "checkpoints", (json_int_t)heirs.items[i].checkpoints)));
    return 0;
}

int call_add_heirs(struct call *call, const char *removed)
{
    return add_heirs(call, removed, NULL);
}

int call_add_loaded_heir(struct call *call)
{
    const char *save = call->target.save.text;
    struct name loaded;
    json_text_copy(json_object_get(call->result, "checkpoint"), loaded.text, sizeof loaded.text);
    return checkpoint_is_inherited(call->store, save, loaded.text) ? add_heirs(call, NULL, save)
                                                                   : 0;
}
