#include "core/saves/copies.h"

#include <stdio.h>

#include "core/base/array.h"
#include "core/history/times.h"
#include "core/saves/load.h"
#include "core/saves/replica_steps.h"

void copy_record_encode(struct bytes *bytes, const struct copy_record *record)
{
    bytes_put_view(bytes, view_of_string(record->original.text));
    bytes_put_view(bytes, view_of_string(record->given.text));
    bytes_put_view(bytes, view_of_string(record->machine.text));
    bytes_put_varint(bytes, record->time);
    if (record->state)
        bytes_put_fixed(bytes, record->state, 8);
    if (record->state && record->machine_id)
        bytes_put_fixed(bytes, record->machine_id, 4);
}

static void take_text(struct reader *reader, struct name *name)
{
    struct view text = reader_view(reader, NAME_MAX);
    if (text.size)
        memcpy(name->text, text.data, text.size);
}

bool copy_record_decode(struct view value, const char *save, struct copy_record *record)
{
    struct reader reader = reader_of(value);
    *record = (struct copy_record){0};
    take_text(&reader, &record->original);
    take_text(&reader, &record->given);
    take_text(&reader, &record->machine);
    record->time = (int64_t)reader_varint(&reader, CATALOG_TIME_MAX);
    if (reader.rest.size)
        record->state = reader_fixed(&reader, 8);
    if (reader.rest.size)
        record->machine_id = reader_fixed(&reader, 4);
    return !reader.failed && strcmp(record->original.text, save) != 0;
}

static bool is_copy(const struct save *save, struct copy_record *record)
{
    return !save->removed &&
           copy_record_decode(save_property(save, COPY_PROPERTY), save->name, record);
}

int conflicts_list(struct store *store, struct conflicts *conflicts)
{
    STORE_LOCKED(store);
    const struct catalog *catalog = live_catalog(store);
    for (size_t i = 1; i < catalog_save_count(catalog); i++) {
        const struct save *copy = catalog_save(catalog, i);
        struct copy_record record;
        if (!is_copy(copy, &record))
            continue;
        const struct save *save = catalog_find(catalog, record.original.text, false);
        if (!save)
            continue;
        struct conflict conflict = {.save = record.original,
                                    .machine = record.machine,
                                    .machine_id = record.machine_id,
                                    .changed_here = save->time,
                                    .pushed_there = record.time};
        name_copy(&conflict.copy, copy->name);
        TRY(ARRAY_ADD(conflicts, &conflict));
    }
    return 0;
}

/* The copy and the top level are claimed. */
static int dismiss(struct store *store, struct save *copy, bool stays)
{
    struct copy_record record;
    if (!is_copy(copy, &record))
        return 0;
    TRY(catalog_set_property(live_catalog(store), copy, COPY_PROPERTY, (struct view){0}));
    if (stays || strcmp(copy->name, record.given.text) != 0)
        return 0;
    TRY(catalog_end_removals(live_catalog(store), copy));
    TRY(top_remove(store, copy, false));
    tell_top(store, record.given.text);
    return 0;
}

int copy_dismiss(struct store *store, const struct replica *copy, bool stays)
{
    CLAIM(claim, store);
    struct save *save;
    claim_trees(&claim, (uint32_t[]){copy->tree, TOP_TREE}, 2);
    int error = replica_find_unchanged(store, copy, &save);
    bool has_changed = error == -EAGAIN;
    if (error && !has_changed)
        return error;
    return save ? dismiss(store, save, stays || has_changed) : 0;
}

/* Adds the loser's files to the save, as a checkpoint that is newer than any of either side. */
static int keep_loser(struct store *store, struct save *save, const struct save *copy,
                      const struct save *loser, const char *machine, struct name *kept)
{
    struct checkpoint model = {.kind = CHECKPOINT_NAMED,
                               .time = store_wall_time(store),
                               .root = loser->root,
                               .parentage = loser->parentage,
                               .name = kept->text};
    int64_t newest =
        (int64_t)greatest(checkpoint_highest_sequence(save), checkpoint_highest_sequence(copy));
    model.sequence = times_next_sequence(newest, model.time);

    struct tm local = os_local_time(model.time);
    char stamp[32];
    struct name name;
    strftime(stamp, sizeof stamp, "%Y%m%d-%H%M%S", &local);
    snprintf(name.text, sizeof name.text, LOSER_PREFIX "%.64s-%s", machine, stamp);
    checkpoint_free_name(save, copy, name.text, kept->text);
    return catalog_add_checkpoint(live_catalog(store), save, &model);
}

/* The copy's last state is always added, which makes the save count as changed. */
static int merge_states(struct store *store, struct save *save, const struct save *copy)
{
    AUTO_IDS struct id_set own = {0};
    for (size_t i = 0; i < lineage_count(save); i++)
        TRY(id_set_add(&own, lineage_state(save, i)));
    for (size_t i = 0; i < lineage_count(copy); i++)
        if (!id_set_has(&own, lineage_state(copy, i)) || i + 1 == lineage_count(copy))
            TRY(save_add_state(store, save, lineage_state(copy, i), DIGEST_OF_NOTHING));
    return 0;
}

static int merge_copy(struct store *store, struct save *save, struct save *copy, enum side side)
{
    TRY(checkpoints_merge(store, save, &copy->checkpoints, NULL));
    if (side == SIDE_THERE)
        TRY(catalog_set_parentage(live_catalog(store), save, 0, &copy->parentage));
    TRY(checkpoint_take(store, save, NULL, CHECKPOINT_AUTOMATIC, NULL));
    TRY(merge_states(store, save, copy));
    return dismiss(store, copy, false);
}

/* Claims the top level too. Either name may pass to another save while the claim is awaited. */
static int claim_both(struct claim *claim, const struct conflict *conflict, struct save **save,
                      struct save **copy, struct fault *fault)
{
    uint32_t trees[] = {TOP_TREE, TOP_TREE, TOP_TREE};
    for (;;) {
        TRY(find_save(claim->store, conflict->save.text, save, fault));
        TRY(find_save(claim->store, conflict->copy.text, copy, fault));
        if (trees[0] == (*save)->tree && trees[1] == (*copy)->tree)
            return 0;
        trees[0] = (*save)->tree;
        trees[1] = (*copy)->tree;
        claim_trees(claim, trees, COUNT_OF(trees));
    }
}

int conflict_claim(struct claim *claim, const struct conflict *conflict, struct save **save,
                   struct save **copy, struct fault *fault)
{
    struct store *store = claim->store;
    TRY(store_require_writable(store, fault));
    TRY(claim_both(claim, conflict, save, copy, fault));
    tell_update(store, *save);
    TRY(explain(store, live_flush(store, *save), "resolve", conflict->save.text, fault));
    return explain(store, live_flush(store, *copy), "resolve", conflict->save.text, fault);
}

static int resolve(struct store *store, const struct conflict *conflict, enum side side,
                   const char *machine, struct name *kept, struct fault *fault)
{
    const char *name = conflict->save.text;
    CLAIM(claim, store);
    struct save *save, *copy;
    TRY(conflict_claim(&claim, conflict, &save, &copy, fault));

    const struct save *loser = side == SIDE_HERE ? copy : save;
    const char *loser_machine = side == SIDE_HERE ? conflict->machine.text : machine;
    TRY(explain(store, keep_loser(store, save, copy, loser, loser_machine, kept), "resolve", name,
                fault));
    int error = side == SIDE_THERE ? load_root(store, save, &copy->root, fault) : 0;
    if (error) {
        checkpoint_delete(store, save, checkpoint_named(save, kept->text));
        return error;
    }
    return explain(store, merge_copy(store, save, copy, side), "resolve", name, fault);
}

int conflict_resolve(struct store *store, const struct conflict *conflict, enum side side,
                     const char *machine, struct name *kept, struct fault *fault)
{
    TRY(resolve(store, conflict, side, machine, kept, fault));
    return commit_change(store, "resolve", conflict->save.text, fault);
}

int copy_merge_in(struct store *store, const struct conflict *conflict,
                  const struct merged_sides *roots, const char *machine, struct kept_sides *kept,
                  struct fault *fault)
{
    const char *name = conflict->save.text;
    CLAIM(claim, store);
    struct save *save, *copy;
    TRY(conflict_claim(&claim, conflict, &save, &copy, fault));
    if (!entry_identical(&save->root, &roots->here) || !entry_identical(&copy->root, &roots->there))
        return fail(fault, -EAGAIN, "'%s' is being written; quit the game first", name);

    TRY(explain(store, keep_loser(store, save, copy, save, machine, &kept->here), "resolve", name,
                fault));
    int error =
        explain(store, keep_loser(store, save, copy, copy, conflict->machine.text, &kept->there),
                "resolve", name, fault);
    if (!error) {
        error = load_root(store, save, &roots->merged, fault);
        if (error)
            checkpoint_delete(store, save, checkpoint_named(save, kept->there.text));
    }
    if (error) {
        checkpoint_delete(store, save, checkpoint_named(save, kept->here.text));
        return error;
    }
    return explain(store, merge_copy(store, save, copy, SIDE_BOTH), "resolve", name, fault);
}
