/* Making a catalog, and finding things in it. */
#include <string.h>

#include "core/base/array.h"
#include "core/catalog/operation.h"

const uint64_t default_settings[SETTINGS] = {[SETTING_KEEP_ALL] = 3600,
                                             [SETTING_HOURLY] = 24,
                                             [SETTING_DAILY] = 30,
                                             [SETTING_WEEKLY] = SETTING_UNLIMITED,
                                             [SETTING_MAX_SIZE] = SETTING_UNLIMITED,
                                             [SETTING_UNDELETE_DAYS] = 7,
                                             [SETTING_SHRINK] = 1,
                                             [SETTING_AUTO_TRACK] = 1,
                                             [SETTING_PUSH_INTERVAL] = SETTING_UNLIMITED,
                                             [SETTING_AUTO_PULL] = 1,
                                             [SETTING_PULL_INTERVAL] = 900,
                                             [SETTING_PUSH] = 1,
                                             [SETTING_INTERVAL] = 300000,
                                             [SETTING_HOOK_TIMEOUT] = 300};

struct save *catalog_find(const struct catalog *catalog, const char *name, bool removed)
{
    for (size_t i = catalog_save_count(catalog) - 1; i > 0; i--) {
        struct save *save = catalog_save(catalog, i);
        if (save->removed == removed && strcmp(save->name, name) == 0)
            return save;
    }
    return NULL;
}

static int order_trees(const void *tree, const void *save)
{
    return order_of(*(const uint32_t *)tree, (*(struct save *const *)save)->tree);
}

struct save *catalog_find_tree(const struct catalog *catalog, uint32_t tree)
{
    struct save **save = bsearch(&tree, catalog->saves.items, catalog_save_count(catalog),
                                 sizeof(struct save *), order_trees);
    return save ? *save : NULL;
}

static struct checkpoint *last_named(const struct checkpoint_list *list, const char *name)
{
    struct checkpoint *items = list->items;
    for (size_t i = list->count; i--;)
        if (strcmp(items[i].name, name) == 0)
            return items + i;
    return NULL;
}

static struct checkpoint *with_tree(const struct checkpoint_list *list, uint32_t tree)
{
    if (!tree)
        return NULL;
    struct checkpoint *items = list->items;
    for (size_t i = list->count; i--;)
        if (items[i].tree == tree)
            return items + i;
    return NULL;
}

struct checkpoint *checkpoint_named(const struct save *save, const char *name)
{
    return last_named(&save->checkpoints, name);
}

struct checkpoint *dropped_named(const struct save *save, const char *name)
{
    return last_named(&save->dropped, name);
}

struct checkpoint *checkpoint_with_tree(const struct save *save, uint32_t tree)
{
    return with_tree(&save->checkpoints, tree);
}

struct checkpoint *dropped_with_tree(const struct save *save, uint32_t tree)
{
    return with_tree(&save->dropped, tree);
}

static int order_sequences(const void *sequence, const void *checkpoint)
{
    return order_of(*(const int64_t *)sequence, ((const struct checkpoint *)checkpoint)->sequence);
}

struct checkpoint *checkpoint_with_sequence(const struct save *save, int64_t sequence)
{
    if (!checkpoint_count(save))
        return NULL;
    return bsearch(&sequence, save->checkpoints.items, checkpoint_count(save),
                   sizeof(struct checkpoint), order_sequences);
}

struct checkpoint *dropped_with_sequence(const struct save *save, int64_t sequence)
{
    for (size_t i = dropped_count(save); i--;)
        if (dropped_of(save, i)->sequence == sequence)
            return dropped_of(save, i);
    return NULL;
}

struct checkpoint *checkpoint_newest(const struct save *save)
{
    return checkpoint_count(save) ? checkpoint_of(save, checkpoint_count(save) - 1) : NULL;
}

static int order_pointers(const void *a, const void *b)
{
    const struct checkpoint *left = *(const struct checkpoint *const *)a;
    const struct checkpoint *right = *(const struct checkpoint *const *)b;
    return order_of(left->sequence, right->sequence);
}

int checkpoints_with_dropped(const struct save *save, struct checkpoint_pointers *all)
{
    for (size_t i = 0; i < checkpoint_count(save); i++)
        TRY(ARRAY_ADD(all, &(const struct checkpoint *){checkpoint_of(save, i)}));
    for (size_t i = 0; i < dropped_count(save); i++)
        TRY(ARRAY_ADD(all, &(const struct checkpoint *){dropped_of(save, i)}));
    if (dropped_count(save))
        qsort(all->items, all->count, sizeof(struct checkpoint *), order_pointers);
    return 0;
}

size_t catalog_checkpoint_total(const struct catalog *catalog)
{
    size_t total = 0;
    for (size_t i = 0; i < catalog_save_count(catalog); i++)
        total += checkpoint_count(catalog_save(catalog, i));
    return total;
}

char *name_duplicate(struct view name)
{
    return strndup(name.size ? (const char *)name.data : "", name.size);
}

/* Gives the copy a name, a parentage and properties of its own. After a failure it owns nothing. */
static int checkpoint_copy(struct checkpoint *copy, const struct checkpoint *checkpoint)
{
    AUTO_FREE char *name = strdup(checkpoint->name);
    AUTO_BYTES struct bytes properties = {0};
    struct parentage parentage = {0};
    if (!name)
        return -ENOMEM;
    TRY(properties_copy(&properties, bytes_view(&checkpoint->properties)));
    TRY(parentage_copy(&parentage, &checkpoint->parentage));
    *copy = *checkpoint;
    copy->name = TAKE(name);
    copy->parentage = parentage;
    copy->properties = properties;
    properties = (struct bytes){0};
    return 0;
}

void checkpoint_free(struct checkpoint *checkpoint)
{
    free(checkpoint->name);
    parentage_free(&checkpoint->parentage);
    bytes_free(&checkpoint->properties);
}

void undos_keep(struct save *save, size_t count)
{
    for (size_t i = count; i < undo_count(save); i++)
        free(undo_of(save, i)->path);
    save->undos.count = least(count, undo_count(save));
}

int checkpoint_list_add(struct checkpoint_list *list, const struct checkpoint *checkpoint)
{
    struct checkpoint copy;
    TRY(checkpoint_copy(&copy, checkpoint));
    int error = ARRAY_ADD(list, &copy);
    if (error)
        checkpoint_free(&copy);
    return error;
}

void checkpoint_list_free(struct checkpoint_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        checkpoint_free(list->items + i);
    free(list->items);
    *list = (struct checkpoint_list){0};
}

int save_new(struct catalog *catalog, const struct operation *operation)
{
    AUTO_FREE struct save *save = calloc(1, sizeof *save + catalog->extra_size);
    AUTO_FREE char *name = name_duplicate(operation->name);
    if (!save || !name)
        return -ENOMEM;
    TRY(ARRAY_ADD(&catalog->saves, &save));
    struct save *added = TAKE(save);
    added->tree = operation->save;
    added->name = TAKE(name);
    added->time = operation->time;
    added->root = operation->root;
    return 0;
}

void save_free(struct save *save)
{
    checkpoint_list_free(&save->checkpoints);
    checkpoint_list_free(&save->dropped);
    parentage_free(&save->parentage);
    undos_keep(save, 0);
    free(save->undos.items);
    bytes_free(&save->properties);
    free(save->lineage.items);
    id_set_free(&save->deleted);
    free(save->name);
    free(save);
}

void catalog_reset(struct catalog *catalog)
{
    while (catalog_save_count(catalog) > 1) {
        save_free(catalog_save(catalog, catalog_save_count(catalog) - 1));
        catalog->saves.count--;
    }
    bytes_free(&catalog_top(catalog)->properties);
    memcpy(catalog->old_settings, default_settings, sizeof catalog->old_settings);
}

int catalog_init(struct catalog *catalog, size_t extra_size)
{
    *catalog = (struct catalog){.next_file_id = FIRST_FILE_ID, .extra_size = extra_size};
    struct entry top = {.id = TOP_ID, .mode = S_IFDIR | 0755, .uid = os_user(), .gid = os_group()};
    TRY(operation_apply(catalog,
                        &(struct operation){.type = OP_SAVE, .save = TOP_TREE, .root = top}));
    catalog_reset(catalog);
    return 0;
}

void catalog_destroy(struct catalog *catalog)
{
    for (size_t i = 0; i < catalog_save_count(catalog); i++)
        save_free(catalog_save(catalog, i));
    free(catalog->saves.items);
    bytes_free(&catalog->pending);
}
