#include "fs/control/heirs.h"

#include "core/forgetting.h"

int call_add_heirs(struct call *call, const char *removed)
{
    AUTO_ARRAY struct heirs heirs = {0};
    json_t *items = json_array();
    TRY(json_put(call->result, "inherited", items));
    TRY(heirs_list(call->store, removed, &heirs));
    for (size_t i = 0; i < heirs.count; i++)
        TRY(call_append(call, items,
                        json_pack("{so sI}", "save", json_name(&heirs.items[i].save), "checkpoints",
                                  (json_int_t)heirs.items[i].checkpoints)));
    return 0;
}
