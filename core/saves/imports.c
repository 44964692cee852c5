/* Where an import goes in a save's history, and what retention will make of it. */
#include "core/imports.h"

#include <stdio.h>
#include <string.h>

#include "core/history/retention.h"
#include "core/history/tidy.h"
#include "core/saves/backup_digest.h"
#include "core/saves/import_tree.h"
#include "core/saves/thinning.h"

/* Of a checkpoint: the digest and the stamp of its backup. */
#define BACKUP_PROPERTY "backup"
/* Of a checkpoint that has got another parent. A push sends again only one whose properties have
 * changed, so without this other machines would never go back from it to the imports. */
#define RELINKED_PROPERTY "relinked"
/* Of a save: a mark for each of its latest automatic imports, which outlasts the checkpoint. */
#define IMPORTED_PROPERTY "imported"
#define MARK_BYTES ((size_t)4)
#define MARKS_MAX 4096
/* A zip rounds its times by this much. */
#define TIME_TOLERANCE (2 * SECOND)
/* Between the sequences of imports that a wrong clock leaves little room for. */
#define CRAMPED_STEP 64

struct import {
    struct name save;
    struct backup_facts facts;
    struct entry empty_root; /* for a save that does not exist; else zeroed */
    struct import_tree tree;
};

bool backup_is_same(const struct backup_facts *backup, const struct backup_facts *held)
{
    if (backup->stamp && backup->stamp == held->stamp)
        return true;
    return backup->digest && backup->digest == held->digest &&
           (!backup->is_dated || llabs(backup->time - held->time) < TIME_TOLERANCE);
}

/* The digest and the stamp are 0 unless it was imported. */
static struct backup_facts facts_of(const struct checkpoint *checkpoint)
{
    struct reader reader = reader_of(timed_find(&checkpoint->properties, BACKUP_PROPERTY).value);
    struct backup_facts facts = {.time = checkpoint->time};
    facts.digest = reader_fixed(&reader, 8);
    facts.stamp = reader_fixed(&reader, 8);
    return facts;
}

static const struct checkpoint *find_holder(const struct save *save,
                                            const struct backup_facts *backup)
{
    for (size_t i = 0; i < checkpoint_count(save); i++) {
        struct backup_facts held = facts_of(checkpoint_of(save, i));
        if (backup_is_same(backup, &held))
            return checkpoint_of(save, i);
    }
    return NULL;
}

int imports_list_stamps(struct store *store, const char *name, struct stamps_held *stamps)
{
    STORE_LOCKED(store);
    const struct save *save = catalog_find(live_catalog(store), name, false);
    for (size_t i = 0; save && i < checkpoint_count(save); i++) {
        uint64_t stamp = facts_of(checkpoint_of(save, i)).stamp;
        if (stamp)
            TRY(ARRAY_ADD(stamps, &stamp));
    }
    return 0;
}

/* Its time, and under a second more that tells the backups of one time apart: first by how late in
 * the day their files were written, as for names with only a date, and then by their bytes. The
 * sum is even, since a sequence just below another marks the copy of a replaced quicksave. */
static int64_t natural_sequence(const struct backup_facts *facts)
{
    const int64_t slots = SECOND / (DAY / SECOND) / 2;
    int64_t lateness = facts->newest_file > facts->time ? facts->newest_file - facts->time : 0;
    int64_t seconds = (int64_t)least(lateness, DAY - 1) / SECOND;
    return (facts->time / 2 + 1 + seconds * slots + (int64_t)(facts->digest % slots)) * 2;
}

static bool is_taken(const struct save *save, int64_t sequence)
{
    return checkpoint_with_sequence(save, sequence) || dropped_with_sequence(save, sequence) ||
           id_set_has(&save->deleted, sequence);
}

/* After a clock that was ahead, sequences are later than their times. The import must still come
 * after all that is truly older. */
static int choose_sequence(struct store *store, const struct save *save,
                           const struct backup_facts *facts, int64_t *sequence)
{
    AUTO(checkpoint_times_free) struct checkpoint_times times = {0};
    size_t count = checkpoint_count(save), older = 0;
    TRY(checkpoint_times_take(save, store_wall_time(store), &times));
    while (older < count && times.believed[older] + SECOND <= facts->time)
        older++;
    int64_t low = older ? checkpoint_of(save, older - 1)->sequence : 0;
    int64_t high = older < count ? checkpoint_of(save, older)->sequence : INT64_MAX;
    *sequence = natural_sequence(facts);
    if (*sequence <= low)
        *sequence = low + (int64_t)least(CRAMPED_STEP, (high - low) / 2);
    while (is_taken(save, *sequence))
        *sequence += 2;
    return 0;
}

/* The checkpoint next to the place of this sequence; or NULL. */
static const struct checkpoint *neighbour_of(const struct save *save, int64_t sequence,
                                             enum neighbour side)
{
    size_t older = 0;
    while (older < checkpoint_count(save) && checkpoint_of(save, older)->sequence < sequence)
        older++;
    if (side == NEIGHBOUR_BEFORE)
        return older ? checkpoint_of(save, older - 1) : NULL;
    return older < checkpoint_count(save) ? checkpoint_of(save, older) : NULL;
}

/* Checkpoints that the save took itself, and that have a backup's very files. */

/* Whether the backup would add nothing to the history if the checkpoint beside it had its files.
 * A date that is long before the checkpoint is news, and so is a return after another backup. */
static bool would_repeat(const struct checkpoint *checkpoint, const struct backup_facts *facts,
                         const struct planned_import *imports, size_t count)
{
    if (facts_of(checkpoint).digest || checkpoint->root.content.size != facts->size ||
        (facts->is_dated && checkpoint->time - facts->time >= DAY))
        return false;
    for (const struct planned_import *other = imports; other < imports + count; other++)
        if (other->facts.digest != facts->digest &&
            (other->facts.time > checkpoint->time) != (other->facts.time >= facts->time))
            return false;
    return true;
}

struct twin {
    struct held_state state; /* zeroed if that neighbour cannot be one */
    struct checkpoint_info info;
};

static int hold_twin(struct store *store, const char *name, const struct planned_import *imports,
                     size_t count, const struct backup_facts *facts, enum neighbour side,
                     struct twin *twin)
{
    STORE_LOCKED(store);
    const struct save *save = catalog_find(live_catalog(store), name, false);
    if (!save || find_holder(save, facts))
        return 0;
    int64_t sequence;
    TRY(choose_sequence(store, save, facts, &sequence));
    const struct checkpoint *neighbour = neighbour_of(save, sequence, side);
    if (neighbour && would_repeat(neighbour, facts, imports, count)) {
        root_hold(&twin->state, store, &neighbour->root);
        describe_checkpoint(save, neighbour, &twin->info);
    }
    return 0;
}

/* Makes each such checkpoint its backup's holder. A damaged one is none. */
static int find_twins(struct store *store, const char *name, struct planned_import *imports,
                      size_t count, struct progress *progress)
{
    for (struct planned_import *import = imports; import < imports + count; import++)
        for (enum neighbour side = 0; side < NEIGHBOURS && !import->holder.sequence; side++) {
            struct twin twin = {0};
            uint64_t digest = 0;
            TRY(hold_twin(store, name, imports, count, &import->facts, side, &twin));
            int error =
                twin.state.store ? backup_digest_of_state(&twin.state, progress, &digest) : 0;
            state_release(&twin.state);
            TRY(unless_damage(error));
            if (digest && digest == import->facts.digest)
                import->holder = twin.info;
        }
    return 0;
}

/* Retention. */

/* Marks may be alike by chance, which spares only the import of a backup that would be thinned. */
static uint32_t mark_of(const struct backup_facts *facts)
{
    return (uint32_t)(facts->digest + (uint64_t)(facts->time / SECOND));
}

static bool was_imported(const struct save *save, const struct backup_facts *facts)
{
    struct reader marks = reader_of(save_property(save, IMPORTED_PROPERTY));
    while (marks.rest.size >= MARK_BYTES)
        if (reader_fixed(&marks, MARK_BYTES) == mark_of(facts))
            return true;
    return false;
}

static int note_imported(struct store *store, struct save *save, const struct backup_facts *facts)
{
    AUTO_BYTES struct bytes marks = {0};
    struct reader old = reader_of(save_property(save, IMPORTED_PROPERTY));
    reader_take(&old, old.rest.size < MARKS_MAX * MARK_BYTES ? 0 : MARK_BYTES);
    bytes_put(&marks, old.rest.data, old.rest.size);
    bytes_put_fixed(&marks, mark_of(facts), MARK_BYTES);
    TRY(bytes_status(&marks));
    return catalog_set_property(live_catalog(store), save, IMPORTED_PROPERTY, bytes_view(&marks));
}

static int order_by_sequence(const void *a, const void *b)
{
    const struct checkpoint *left = a, *right = b;
    return order_of(left->sequence, right->sequence);
}

/* Adds the sequences that the next thinning would take, and counts the other surplus ones. */
static int judge_history(struct store *store, const struct save *save, struct id_set *thinned,
                         uint64_t *surplus)
{
    AUTO_FREE struct aged_checkpoint *aged = NULL;
    size_t excess;
    TRY(thinning_judge(store, save, &aged, &excess));
    *surplus = 0;
    for (size_t i = 0; i < checkpoint_count(save); i++) {
        if (aged[i].verdict == VERDICT_SURPLUS && thinned->count < excess)
            TRY(id_set_add(thinned, checkpoint_of(save, i)->sequence));
        else
            *surplus += aged[i].verdict == VERDICT_SURPLUS;
    }
    return 0;
}

static int foresee_thinning(struct store *store, const struct save *save,
                            struct planned_import *imports, size_t count, enum checkpoint_kind kind,
                            struct import_outlook *outlook)
{
    /* It borrows all that the save's own checkpoints point to. */
    AUTO_ARRAY struct checkpoint_list merged = {0};
    AUTO_FREE int64_t *sequences = calloc(count + 1, sizeof *sequences);
    AUTO_IDS struct id_set anyway = {0}, thinned = {0};
    TRY(sequences ? ARRAY_ADD_ALL(&merged, save->checkpoints.items, checkpoint_count(save))
                  : -ENOMEM);
    for (size_t i = 0; i < count; i++) {
        const struct checkpoint *holder = find_holder(save, &imports[i].facts);
        struct checkpoint model = {
            .tree = TREE_ID_MAX, .kind = kind, .time = imports[i].facts.time};
        if (holder)
            describe_checkpoint(save, holder, &imports[i].holder);
        if (imports[i].holder.sequence)
            continue;
        TRY(choose_sequence(store, save, &imports[i].facts, &model.sequence));
        sequences[i] = model.sequence;
        TRY(ARRAY_ADD(&merged, &model));
    }
    ARRAY_SORT(&merged, order_by_sequence);
    struct save afterwards = *save;
    afterwards.checkpoints = merged;
    TRY(judge_history(store, save, &anyway, &outlook->surplus));
    TRY(judge_history(store, &afterwards, &thinned, &outlook->surplus));
    for (size_t i = 0; i < count; i++) {
        imports[i].is_thinned = sequences[i] && id_set_has(&thinned, sequences[i]);
        imports[i].is_futile = imports[i].is_thinned && was_imported(save, &imports[i].facts);
    }
    for (size_t i = 0; i < checkpoint_count(save); i++) {
        int64_t sequence = checkpoint_of(save, i)->sequence;
        outlook->displaced += id_set_has(&thinned, sequence) && !id_set_has(&anyway, sequence);
    }
    return 0;
}

int imports_foresee(struct store *store, const char *name, struct planned_import *imports,
                    size_t count, enum checkpoint_kind kind, struct progress *progress,
                    struct import_outlook *outlook)
{
    static const struct save no_save;
    struct statvfs space;
    TRY(find_twins(store, name, imports, count, progress));
    uint64_t disk_size = store_space(store, &space) == 0 ? space.f_blocks * space.f_frsize : 0;
    STORE_LOCKED(store);
    const struct catalog *catalog = live_catalog(store);
    const struct save *save = catalog_find(catalog, name, false);
    if (!save)
        save = &no_save;
    *outlook = (struct import_outlook){
        .history_limit =
            catalog_has_schedule(catalog, save) ? SETTING_UNLIMITED : tidy_history_limit(disk_size),
        .save_cap = catalog_setting_is_set(save, SETTING_MAX_SIZE)
                        ? catalog_setting(catalog, save, SETTING_MAX_SIZE)
                        : SETTING_UNLIMITED,
        .store_cap = catalog_setting(catalog, catalog_top(catalog), SETTING_MAX_SIZE)};
    return foresee_thinning(store, save, imports, count, kind, outlook);
}

/* One import. */

static int begin_new_save(struct store *store, struct import *import, uid_t uid, gid_t gid)
{
    const struct entry *top = &node_top(store)->entry;
    struct entry *root = &import->empty_root;
    *root = (struct entry){
        .mode = S_IFDIR | 0755, .uid = uid ? uid : top->uid, .gid = uid ? gid : top->gid};
    root->atime = root->mtime = root->ctime = clock_timespec(store_wall_time(store));
    TRY(live_new_id(store, &root->id));
    return import_tree_begin(&import->tree, store, NULL, root, root, import->facts.time);
}

static int begin_in_save(struct store *store, struct import *import, const struct save *save)
{
    int64_t sequence;
    TRY(choose_sequence(store, save, &import->facts, &sequence));
    const struct checkpoint *before = neighbour_of(save, sequence, NEIGHBOUR_BEFORE);
    const struct checkpoint *after = neighbour_of(save, sequence, NEIGHBOUR_AFTER);
    return import_tree_begin(&import->tree, store, before ? &before->root : NULL,
                             after ? &after->root : &save->root, &save->root, import->facts.time);
}

int import_begin(struct store *store, const char *name, const struct backup_facts *facts, uid_t uid,
                 gid_t gid, struct import **import, struct fault *fault)
{
    if (facts->time <= 0 || facts->time > store_wall_time(store) + SECOND)
        return fail(fault, -EINVAL, "a backup's time must lie between 1970 and now");
    *import = calloc(1, sizeof **import);
    if (!*import)
        return -ENOMEM;
    name_copy(&(*import)->save, name);
    (*import)->facts = *facts;
    CLAIM(claim, store);
    struct save *save;
    TRY(store_require_writable(store, fault));
    if (claim_save(&claim, name, &save, NULL) < 0)
        return begin_new_save(store, *import, uid, gid);
    /* The roots must have the game's latest files, for their owners and their bytes. */
    TRY(explain(store, unless_damage(live_flush(store, save)), "import into", name, fault));
    return begin_in_save(store, *import, save);
}

int import_add(struct import *import, const struct imported_file *file)
{
    return import_tree_add(&import->tree, file);
}

int import_write(struct import *import, struct view data, uint64_t offset)
{
    return import_tree_write(&import->tree, data, offset);
}

static int set_parent(struct store *store, struct save *save, uint32_t tree,
                      const struct parentage *parentage, int64_t parent)
{
    AUTO_PARENTAGE struct parentage changed = {0};
    TRY(parentage_copy(&changed, parentage));
    changed.parent = parent;
    return catalog_set_parentage(live_catalog(store), save, tree, &changed);
}

static int note_relinked(struct store *store, struct save *save, uint32_t tree)
{
    AUTO_BYTES struct bytes change = {0};
    const struct checkpoint *checkpoint = checkpoint_with_tree(save, tree);
    if (!checkpoint || !lineage_count(save))
        return 0;
    struct timed before = timed_find(&checkpoint->properties, RELINKED_PROPERTY);
    TRY(timed_set(&change, RELINKED_PROPERTY,
                  (struct timed){timed_next(before, store_wall_time(store)), view_of_string("1")}));
    TRY(catalog_merge_checkpoint_properties(live_catalog(store), save, checkpoint, &change));
    return 0;
}

/* The model comes from the checkpoint before it. The state after it comes from the model instead,
 * unless that is on another branch, or is next and has not moved on. */
static int insert(struct store *store, struct save *save, struct checkpoint *model)
{
    AUTO_ARRAY struct checkpoint_pointers all = {0};
    struct checkpoint *holder_of_next = NULL;
    struct entry next = save->root;
    TRY(checkpoint_holding(store, save, &next, &holder_of_next));
    TRY(checkpoints_with_dropped(save, &all));
    size_t older = 0;
    while (older < all.count && all.items[older]->sequence < model->sequence)
        older++;
    int64_t parent = older ? all.items[older - 1]->sequence : 0;
    uint32_t child = older < all.count ? all.items[older]->tree : 0;
    AUTO_PARENTAGE struct parentage of_child = {0};
    TRY(parentage_copy(&of_child, child ? &all.items[older]->parentage : &save->parentage));

    model->parentage.parent = parent;
    TRY(live_record_ids(store));
    TRY(catalog_add_checkpoint(live_catalog(store), save, model));
    if (parentage_of_path(&of_child, "") != parent || (!child && holder_of_next))
        return 0;
    TRY(set_parent(store, save, child, &of_child, model->sequence));
    return child ? note_relinked(store, save, child) : 0;
}

static void choose_name(const struct save *save, const char *wanted, int64_t time,
                        char name[NAME_SIZE])
{
    char dated[NAME_SIZE];
    struct tm local = os_local_time(time);
    strftime(dated, sizeof dated, "import-%Y%m%d-%H%M%S", &local);
    checkpoint_free_name(save, NULL, wanted && checkpoint_name_is_legal(wanted) ? wanted : dated,
                         name);
}

static int add_to_save(struct import *import, struct save *save, enum checkpoint_kind kind,
                       const char *wanted)
{
    struct store *store = import->tree.store;
    char name[NAME_SIZE];
    AUTO_BYTES struct bytes value = {0}, properties = {0};
    bytes_put_fixed(&value, import->facts.digest, 8);
    bytes_put_fixed(&value, import->facts.stamp, 8);
    TRY(bytes_status(&value));
    TRY(timed_set(&properties, BACKUP_PROPERTY, (struct timed){LONG_AGO, bytes_view(&value)}));
    struct checkpoint model = {.kind = kind,
                               .time = import->facts.time,
                               .root = import->tree.root.hold.root,
                               .name = name,
                               .properties = properties};
    choose_name(save, wanted, model.time, name);
    TRY(choose_sequence(store, save, &import->facts, &model.sequence));
    TRY(unless_damage(live_flush(store, save)));
    TRY(insert(store, save, &model));
    if (kind == CHECKPOINT_AUTOMATIC)
        TRY(note_imported(store, save, &import->facts));
    live_save(save)->compared_to = 0;
    if (save_may_be_thinned(store, save))
        live_schedule_thinning(store, store_steady_time(store) + MINUTE);
    return 0;
}

static int claim_or_make(struct claim *claim, const struct import *import, struct save **save,
                         struct fault *fault)
{
    struct store *store = claim->store;
    const char *name = import->save.text;
    if (import->empty_root.mode) {
        claim_tree(claim, TOP_TREE);
        if (!catalog_find(live_catalog(store), name, false)) {
            TRY(explain(store, top_add(store, name, &import->empty_root, save), "make", name,
                        fault));
            tell_top(store, name);
        }
    }
    return claim_save(claim, name, save, fault);
}

int import_finish(struct import *import, enum checkpoint_kind kind, const char *name,
                  struct checkpoint_info *added, struct fault *fault)
{
    struct store *store = import->tree.store;
    const char *save_name = import->save.text;
    TRY(explain(store, import_tree_finish(&import->tree), "import into", save_name, fault));
    {
        CLAIM(claim, store);
        struct save *save;
        TRY(claim_or_make(&claim, import, &save, fault));
        /* Another import of it may have been quicker. */
        if (!find_holder(save, &import->facts))
            TRY(explain(store, add_to_save(import, save, kind, name), "import into", save_name,
                        fault));
        const struct checkpoint *holder = find_holder(save, &import->facts);
        TRY(holder ? 0 : -ENOMEM);
        describe_checkpoint(save, holder, added);
    }
    return commit_change(store, "import into", save_name, fault);
}

void import_free(struct import **import)
{
    if (*import)
        import_tree_free(&(*import)->tree);
    free(TAKE(*import));
}
