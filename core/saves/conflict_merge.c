/* A conflict's base, and what it is for: telling which side changed each file, and merging the two.
 *
 * The base is the last state that both sides went through. No checkpoint need hold it, so a pull
 * gives the copy a dropped checkpoint of it. That keeps its blobs, and is neither listed nor
 * pushed. If it expires, a later pull fetches it again. */
#include <stdio.h>
#include <string.h>

#include "core/history/times.h"
#include "core/live/parts.h"
#include "core/saves/copies.h"
#include "core/saves/replica_steps.h"
#include "core/saves/three_way.h"

/* The copy's property: the u64 state of the base, and the u64 sequence of its checkpoint. */
#define BASE_PROPERTY "conflict-base"
#define CLASHES_NAMED 5

/* NULL if the copy has none. */
static const struct checkpoint *find_base(const struct save *copy, uint64_t *state)
{
    struct reader reader = reader_of(save_property(copy, BASE_PROPERTY));
    *state = reader_fixed(&reader, 8);
    int64_t sequence = (int64_t)reader_fixed(&reader, 8);
    return reader.failed ? NULL : dropped_with_sequence(copy, sequence);
}

bool copy_has_base(struct store *store, const char *name, uint64_t state)
{
    STORE_LOCKED(store);
    uint64_t kept;
    const struct save *copy = catalog_find(live_catalog(store), name, false);
    return copy && find_base(copy, &kept) && kept == state;
}

static int add_base(struct store *store, struct save *copy, const struct entry *root,
                    int64_t *sequence)
{
    struct name name;
    struct checkpoint model = {.kind = CHECKPOINT_AUTOMATIC,
                               .time = store_wall_time(store),
                               .root = *root,
                               .name = name.text};
    model.sequence = times_next_sequence(checkpoint_highest_sequence(copy), model.time);
    checkpoint_free_name(copy, NULL, BASE_PROPERTY, name.text);
    TRY(catalog_add_checkpoint(live_catalog(store), copy, &model));
    *sequence = checkpoint_newest(copy)->sequence;
    return checkpoint_drop(store, copy, checkpoint_newest(copy));
}

int copy_set_base(struct store *store, const char *name, uint64_t state, const struct entry *root)
{
    CLAIM(claim, store);
    AUTO_BYTES struct bytes value = {0};
    struct save *copy;
    TRY(claim_save(&claim, name, &copy, NULL));
    if (root) {
        int64_t sequence;
        TRY(add_base(store, copy, root, &sequence));
        bytes_put_fixed(&value, state, 8);
        bytes_put_fixed(&value, sequence, 8);
        TRY(bytes_status(&value));
    } else if (!save_property(copy, BASE_PROPERTY).size) {
        return 0;
    }
    return catalog_set_property(live_catalog(store), copy, BASE_PROPERTY, bytes_view(&value));
}

/* The three states of a conflict, which stay as they are while it is held. */
struct held_conflict {
    struct held_state here, there, base;
    struct bytes ignored;
    struct three_way sides;
    bool is_aligned;
};

static void conflict_release(struct held_conflict *held)
{
    state_release(&held->here);
    state_release(&held->there);
    state_release(&held->base);
    bytes_free(&held->ignored);
}

/* A save that has started afresh since the pull no longer comes from the base. */
static bool went_through(const struct save *save, uint64_t state)
{
    for (size_t i = 0; i < lineage_count(save); i++)
        if (lineage_state(save, i) == state)
            return true;
    return false;
}

static int hold_base(struct held_conflict *held, struct store *store,
                     const struct conflict *conflict, struct fault *fault)
{
    STORE_LOCKED(store);
    struct save *save, *copy;
    uint64_t state;
    TRY(find_save(store, conflict->save.text, &save, fault));
    TRY(find_save(store, conflict->copy.text, &copy, fault));
    const struct checkpoint *base = find_base(copy, &state);
    if (base && went_through(save, state))
        root_hold(&held->base, store, &base->root);
    struct view ignored = save_ignored_globs(store, save);
    bytes_put(&held->ignored, ignored.data, ignored.size);
    return bytes_status(&held->ignored);
}

static int conflict_hold(struct held_conflict *held, struct store *store,
                         const struct conflict *conflict, struct fault *fault)
{
    TRY(state_hold(&held->here, store, &(struct state){.save = conflict->save.text}, fault));
    TRY(state_hold(&held->there, store, &(struct state){.save = conflict->copy.text}, fault));
    TRY(hold_base(held, store, conflict, fault));
    held->sides = (struct three_way){.store = store,
                                     .here = &held->here.hold.root,
                                     .there = &held->there.hold.root,
                                     .ignored = bytes_view(&held->ignored)};
    int is_aligned = three_way_is_aligned(&held->sides);
    TRY(explain(store, is_aligned, "compare", conflict->save.text, fault));
    held->is_aligned = is_aligned;
    if (held->base.store && is_aligned)
        held->sides.base = &held->base.hold.root;
    return 0;
}

int conflict_compare(struct store *store, const struct conflict *conflict,
                     divergence_visitor *visit, void *context)
{
    AUTO(conflict_release) struct held_conflict held = {0};
    TRY(conflict_hold(&held, store, conflict, NULL));
    held.sides.visit = visit;
    held.sides.context = context;
    return three_way_walk(&held.sides, NULL);
}

struct clashes {
    char names[NAME_MAX + 1];
    size_t named, count;
};

static int note_clash(void *context, const struct divergence *divergence)
{
    struct clashes *clashes = context;
    if (divergence_is_mergeable(divergence))
        return 0;
    size_t used = strlen(clashes->names);
    bool fits = used + strlen(divergence->path) + strlen(", ") < sizeof clashes->names;
    if (clashes->count++ < CLASHES_NAMED && (fits || !used)) {
        snprintf(clashes->names + used, sizeof clashes->names - used, "%s%s", used ? ", " : "",
                 divergence->path);
        clashes->named++;
    }
    return 0;
}

#define CANNOT_MERGE "cannot keep both sides of '%s': "
#define CHOOSE_ONE "; choose with --keep here or --keep there, and the other stays as a checkpoint"

static int build_merged(struct held_conflict *held, const char *save, struct entry *merged,
                        struct fault *fault)
{
    struct clashes clashes = {0};
    char more[32] = "";
    if (!held->is_aligned)
        return fail(fault, -EXDEV, CANNOT_MERGE "the two track different directories" CHOOSE_ONE,
                    save);
    if (!held->sides.base)
        return fail(fault, -ENODATA,
                    CANNOT_MERGE "no state is known that both came from" CHOOSE_ONE, save);
    held->sides.visit = note_clash;
    held->sides.context = &clashes;
    TRY(explain(held->sides.store, three_way_walk(&held->sides, merged), "merge", save, fault));
    if (clashes.count > clashes.named)
        snprintf(more, sizeof more, " and %zu more", clashes.count - clashes.named);
    if (clashes.count)
        return fail(fault, -EEXIST, CANNOT_MERGE "both changed %s%s" CHOOSE_ONE, save,
                    clashes.names, more);
    return 0;
}

static int merge(struct store *store, const struct conflict *conflict, const char *machine,
                 struct update_guard *guard, struct kept_sides *kept, struct fault *fault)
{
    AUTO(conflict_release) struct held_conflict held = {0};
    struct merged_sides roots = {0};
    TRY(conflict_hold(&held, store, conflict, fault));
    TRY(build_merged(&held, conflict->save.text, &roots.merged, fault));
    roots.here = held.here.hold.root;
    roots.there = held.there.hold.root;
    TRY(guard->begin(guard, conflict->save.text, &roots.merged, fault));
    TRY(copy_merge_in(store, conflict, &roots, machine, kept, fault));
    return commit_change(store, "resolve", conflict->save.text, fault);
}

int conflict_merge(struct store *store, const struct conflict *conflict, const char *machine,
                   struct update_guard *guard, struct kept_sides *kept, struct fault *fault)
{
    LOCKED(store_job(store));
    TRY(guard->prepare(guard, conflict->save.text, fault));
    int error = merge(store, conflict, machine, guard, kept, fault);
    int ended = guard->end(guard, conflict->save.text, !error, error ? NULL : fault);
    return error ? error : ended;
}
