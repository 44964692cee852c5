#include "core/saves/migration/old_loads.h"

#include "core/base/array.h"
#include "core/catalog/changes.h"

#define LOADS_PROPERTY "loads"

/* The first three are sequences of checkpoints. */
struct old_load {
    int64_t target; /* what was loaded */
    int64_t holder; /* has what that replaced, or is 0 */
    int64_t newest; /* once the load was done */
    bool can_be_undone;
    struct view path;
};

static bool next_load(struct reader *log, struct old_load *load)
{
    if (!log->rest.size)
        return false;
    load->target = (int64_t)reader_fixed(log, 8);
    load->holder = (int64_t)reader_fixed(log, 8);
    load->newest = (int64_t)reader_fixed(log, 8);
    load->can_be_undone = reader_varint(log, 1);
    load->path = reader_view(log, PATH_MAX - 1);
    return reader_require(log, load->target >= 0 && load->target <= load->newest &&
                                   load->newest <= CATALOG_TIME_MAX && load->holder >= 0 &&
                                   load->holder <= CATALOG_TIME_MAX);
}

/* A state came from the checkpoint before it, but for the loads between the two. */
static int derive_parentage(struct catalog *catalog, struct save *save, uint32_t tree,
                            int64_t previous, int64_t sequence)
{
    AUTO_PARENTAGE struct parentage parentage = {.parent = previous};
    struct reader log = reader_of(save_property(save, LOADS_PROPERTY));
    for (struct old_load load; next_load(&log, &load);)
        if (load.newest >= previous && load.newest < sequence)
            TRY(parentage_note_load(&parentage, load.path, load.target));
    return catalog_set_parentage(catalog, save, tree, &parentage);
}

static int derive_undos(struct catalog *catalog, struct save *save)
{
    struct reader log = reader_of(save_property(save, LOADS_PROPERTY));
    for (struct old_load load; next_load(&log, &load);)
        if (load.can_be_undone)
            TRY(catalog_add_undo(catalog, save, load.holder, load.path));
    return catalog_set_property(catalog, save, LOADS_PROPERTY, (struct view){0});
}

int old_loads_migrate(struct catalog *catalog, struct save *save)
{
    AUTO_ARRAY struct checkpoint_pointers tree = {0};
    TRY(checkpoints_with_dropped(save, &tree));
    bool is_next_old = save_property(save, LOADS_PROPERTY).size;
    int64_t previous = 0;
    for (size_t i = 0; i < tree.count; i++) {
        const struct checkpoint *checkpoint = tree.items[i];
        if (checkpoint->parentage.parent == PARENT_UNKNOWN) {
            TRY(derive_parentage(catalog, save, checkpoint->tree, previous, checkpoint->sequence));
            is_next_old |= i + 1 == tree.count;
        }
        previous = checkpoint->sequence;
    }
    if (!is_next_old)
        return 0;
    TRY(derive_parentage(catalog, save, 0, previous, INT64_MAX));
    return derive_undos(catalog, save);
}
