#include "core/saves/disposal.h"

#include <assert.h>

#include "core/live/parts.h"
#include "core/saves/states.h"
#include "core/upkeep.h"

/* A smaller change to the count of swept bytes is not worth a commit. */
#define SWEPT_STEP MIB
/* The store's property for each note: varint tree, varint max-size, for each cap that has it. */
static const char *const note_keys[] = {
    [CAP_UNMET] = "unmet-caps", [CAP_THINNED] = "thinning-caps"};

/* Dropped checkpoints expire with the thinning, and so never here. */
static bool has_expired(struct store *store, const struct root *root)
{
    if (!root->removed && root->kind != ROOT_BEFORE)
        return false;
    const struct save *save = catalog_find_tree(live_catalog(store), root->save);
    if (root->removed)
        return tombstone_has_expired(store, save);
    return expiry_due(store, save, save->time) <= store_steady_time(store);
}

int disposal_roots(struct store *store, struct roots *roots)
{
    STORE_LOCKED(store);
    TRY(roots_gather(store, roots));
    for (size_t i = 0; i < roots_count(roots); i++)
        roots_at(roots, i)->expired = has_expired(store, roots_at(roots, i));
    return 0;
}

/* How much longer a game has to take this tombstone's name, and its checkpoints with it. */
static int64_t spared_for(const struct store *store, const struct save *save)
{
    int64_t left = live_save(save)->spared_until - store_steady_time(store);
    return save->removed && checkpoint_count(save) && left > 0 ? left : 0;
}

static int64_t longest_spared(struct store *store)
{
    STORE_LOCKED(store);
    int64_t longest = 0;
    const struct catalog *catalog = live_catalog(store);
    for (size_t i = 1; i < catalog_save_count(catalog); i++)
        longest = (int64_t)greatest(longest, spared_for(store, catalog_save(catalog, i)));
    return longest;
}

void disposal_await_retaking(struct store *store)
{
    int64_t longest = longest_spared(store);
    if (longest)
        sleep_for(longest);
}

static bool is_still_removed(const struct store *store, const struct save *save,
                             const struct root *root)
{
    if (root->kind == ROOT_DROPPED)
        return dropped_with_tree(save, root->checkpoint) != NULL;
    if (save->time != root->removed_at)
        return false;
    if (root->kind == ROOT_BEFORE)
        return save->removing;
    return save->removed && !spared_for(store, save);
}

int disposal_forget(struct store *store, const struct root *root, bool dry_run)
{
    assert(root_is_disposable(root));
    CLAIM(claim, store);
    /* Whoever takes a tombstone's name, or brings it back, has the top level. */
    claim_tree(&claim, root->removed ? TOP_TREE : root->save);
    struct catalog *catalog = live_catalog(store);
    struct save *save = catalog_find_tree(catalog, root->save);
    if (!save || !is_still_removed(store, save, root))
        return 0;
    if (dry_run)
        return 1;
    if (root->kind == ROOT_DROPPED)
        TRY(catalog_delete_checkpoint(catalog, save, root->checkpoint));
    else if (root->kind == ROOT_BEFORE)
        TRY(catalog_end_removals(catalog, save));
    else
        TRY(catalog_forget_save(catalog, save));
    return 1;
}

int disposal_note_swept(struct store *store, uint64_t bytes)
{
    STORE_LOCKED(store);
    uint64_t swept = live_catalog(store)->swept;
    if (greatest(bytes, swept) - least(bytes, swept) < SWEPT_STEP)
        return 0;
    return catalog_note_swept(live_catalog(store), bytes);
}

int disposal_require_save(struct store *store, const char *name, struct fault *fault)
{
    STORE_LOCKED(store);
    struct save *save;
    return find_save(store, name, &save, fault);
}

static uint64_t own_cap(const struct catalog *catalog, const struct save *save)
{
    if (!save || save->removed || !catalog_setting_is_set(save, SETTING_MAX_SIZE))
        return SETTING_UNLIMITED;
    return catalog_setting(catalog, save, SETTING_MAX_SIZE);
}

uint64_t disposal_save_cap(struct store *store, uint32_t save)
{
    STORE_LOCKED(store);
    return own_cap(live_catalog(store), catalog_find_tree(live_catalog(store), save));
}

/* Takes the next entry that still holds: one whose cap has not been changed since. */
static bool next_noted(const struct catalog *catalog, struct reader *list, const struct save **save)
{
    while (list->rest.size) {
        *save = catalog_find_tree(catalog, reader_varint(list, TREE_ID_MAX));
        uint64_t cap = reader_varint(list, SETTING_UNLIMITED - 1);
        if (!list->failed && cap == own_cap(catalog, *save))
            return true;
    }
    return false;
}

static struct reader noted_list(const struct catalog *catalog, enum cap_note note)
{
    return reader_of(save_property(catalog_top(catalog), note_keys[note]));
}

int disposal_note_cap(struct store *store, enum cap_note note, uint32_t save, bool holds)
{
    STORE_LOCKED(store);
    struct catalog *catalog = live_catalog(store);
    AUTO_BYTES struct bytes list = {0};
    bool held_before = false;
    const struct save *other;
    for (struct reader old = noted_list(catalog, note); next_noted(catalog, &old, &other);) {
        if (other->tree == save) {
            held_before = true;
            continue;
        }
        bytes_put_varint(&list, other->tree);
        bytes_put_varint(&list, own_cap(catalog, other));
    }
    uint64_t cap = own_cap(catalog, catalog_find_tree(catalog, save));
    holds = holds && cap != SETTING_UNLIMITED;
    if (holds) {
        bytes_put_varint(&list, save);
        bytes_put_varint(&list, cap);
    }
    TRY(bytes_status(&list));
    if (holds != held_before || list.size != noted_list(catalog, note).rest.size)
        TRY(catalog_set_property(catalog, catalog_top(catalog), note_keys[note],
                                 bytes_view(&list)));
    return holds && !held_before;
}

void size_report_free(struct size_report *report)
{
    free(TAKE(report->unmet.saves));
    free(TAKE(report->thinned.saves));
}

static int list_caps(const struct catalog *catalog, enum cap_note note, struct cap_list *caps)
{
    AUTO_ARRAY ARRAY(struct name) names = {0};
    const struct save *save;
    for (struct reader list = noted_list(catalog, note); next_noted(catalog, &list, &save);) {
        struct name name;
        name_copy(&name, save->name);
        if (save->tree == TOP_TREE)
            caps->of_store = true;
        else
            TRY(ARRAY_ADD(&names, &name));
    }
    caps->save_count = names.count;
    caps->saves = TAKE(names.items);
    return 0;
}

int store_size_report(struct store *store, struct size_report *report)
{
    *report = (struct size_report){.reserve = store_reserve(store)->held};
    STORE_LOCKED(store);
    const struct catalog *catalog = live_catalog(store);
    report->cap = own_cap(catalog, catalog_top(catalog));
    TRY(list_caps(catalog, CAP_UNMET, &report->unmet));
    return list_caps(catalog, CAP_THINNED, &report->thinned);
}
