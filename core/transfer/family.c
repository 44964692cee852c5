#include "core/transfer/family.h"

#include <stdio.h>
#include <string.h>

#include "core/base/array.h"
#include "core/saves/copies.h"

void family_free(struct family *family)
{
    for (size_t i = 0; i < family->count; i++)
        parentage_free(&family->items[i].parentage);
    free(family->items);
    parentage_free(&family->next);
}

static struct relative *find(const struct family *family, uint64_t sequence)
{
    if (!family->count)
        return NULL;
    return bsearch(&sequence, family->items, family->count, sizeof *family->items, order_uint64);
}

const struct parentage *family_parentage(const struct family *family, int64_t sequence)
{
    const struct relative *relative = find(family, sequence);
    return relative ? &relative->parentage : NULL;
}

/* Adds those whose sequences are new to the set, with no parentage yet and in no order. */
static int enlist(struct family *family, const struct checkpoint_list *checkpoints,
                  const struct manifest *source, struct id_set *sequences)
{
    for (size_t i = 0; i < checkpoints->count; i++) {
        struct relative relative = {.sequence = checkpoints->items[i].sequence, .source = source};
        int is_new = id_set_add(sequences, relative.sequence);
        TRY(is_new);
        if (is_new)
            TRY(ARRAY_ADD(family, &relative));
    }
    return 0;
}

static int take_parentages(struct family *family, const struct checkpoint_list *checkpoints)
{
    for (size_t i = 0; i < checkpoints->count; i++) {
        const struct checkpoint *checkpoint = checkpoints->items + i;
        TRY(parentage_copy(&find(family, checkpoint->sequence)->parentage, &checkpoint->parentage));
    }
    return 0;
}

int family_of_replica(struct family *family, const struct replica *replica)
{
    AUTO_IDS struct id_set sequences = {0};
    TRY(enlist(family, &replica->dropped, NULL, &sequences));
    TRY(enlist(family, &replica->checkpoints, NULL, &sequences));
    ARRAY_SORT(family, order_uint64);
    TRY(take_parentages(family, &replica->dropped));
    TRY(take_parentages(family, &replica->checkpoints));
    return parentage_copy(&family->next, &replica->parentage);
}

/* Older releases wrote no parentage. Each of their checkpoints is taken to come from the one before
 * it in its own line of pushes, which keeps the two sides of a conflict apart. */

/* Whether a resolve made it, of the files that lost. With a machine, of that one's. */
static bool holds_losing_side(const struct checkpoint *checkpoint, const struct name *machine)
{
    char prefix[2 * NAME_MAX] = LOSER_PREFIX;
    if (machine)
        snprintf(prefix, sizeof prefix, LOSER_PREFIX "%.64s-", machine->text);
    return checkpoint->kind == CHECKPOINT_NAMED && has_prefix(checkpoint->name, prefix);
}

/* How sure it is that this side of a conflict lost, from 0 to 2. It is 1 if a checkpoint of the
 * losing files has its machine's name, which two machines can share. It is 2 if that checkpoint
 * also has exactly its root. */
static int signs_of_loss(const struct manifest *side, const struct manifest *resolved)
{
    int signs = 0;
    for (size_t i = 0; i < resolved->checkpoints.count; i++) {
        const struct checkpoint *checkpoint = resolved->checkpoints.items + i;
        if (!holds_losing_side(checkpoint, &side->machine))
            continue;
        if (entry_identical(&checkpoint->root, &side->root))
            return 2;
        signs = 1;
    }
    return signs;
}

/* The push that this one went on from, or NULL. After a resolve there are two, and the side that
 * resolved is listed last. In doubt that is the winner. */
static const struct manifest *push_before(const struct remote_game *game,
                                          const struct manifest *manifest, bool wants_loser)
{
    const struct manifest *before = game_manifest_before(game, manifest);
    if (before)
        return before;
    for (size_t i = 0; i < manifest->parents.count; i++) {
        const struct manifest *parent = game_manifest_of(game, manifest->parents.items[i]);
        if (!parent)
            continue;
        if (!before ||
            (signs_of_loss(parent, manifest) > signs_of_loss(before, manifest)) == wants_loser)
            before = parent;
    }
    return before;
}

/* The highest sequence below the limit that the manifest adds to its line, or 0. */
static int64_t last_added(const struct family *family, const struct manifest *manifest,
                          int64_t limit)
{
    const struct checkpoint_list *list = &manifest->checkpoints;
    for (size_t i = checkpoint_list_position(list, limit); i--;) {
        const struct checkpoint *checkpoint = list->items + i;
        if (checkpoint->sequence < limit && !holds_losing_side(checkpoint, NULL) &&
            find(family, checkpoint->sequence)->source == manifest)
            return checkpoint->sequence;
    }
    return 0;
}

/* The same for the line that ends in the manifest. States can follow each other in a ring. */
static int64_t last_in_line(const struct family *family, const struct remote_game *game,
                            const struct manifest *manifest, int64_t limit)
{
    int64_t last = 0;
    for (size_t steps = 0; manifest && steps < game->manifests.count; steps++) {
        if (manifest->has_parentage && manifest->parentage.parent < limit)
            return (int64_t)greatest(last, manifest->parentage.parent);
        int64_t added = last_added(family, manifest, limit);
        /* A further push of one state may only have sent an old or a pruned checkpoint again. */
        bool is_further = game_manifest_before(game, manifest) != NULL;
        if (!is_further || !id_set_has(&game->dropped, added))
            last = (int64_t)greatest(last, added);
        if (last && !is_further)
            break;
        manifest = push_before(game, manifest, false);
    }
    return last;
}

static void derive_parents(struct family *family, const struct remote_game *game,
                           const struct manifest *manifest)
{
    for (size_t i = 0; i < manifest->checkpoints.count; i++) {
        const struct checkpoint *checkpoint = manifest->checkpoints.items + i;
        struct relative *relative = find(family, checkpoint->sequence);
        if (relative->source != manifest)
            continue;
        const struct manifest *line = manifest;
        if (holds_losing_side(checkpoint, NULL) && manifest->parents.count > 1)
            line = push_before(game, manifest, true);
        relative->parentage.parent = last_in_line(family, game, line, checkpoint->sequence);
    }
}

int family_of_game(struct family *family, const struct remote_game *game,
                   const struct manifest *head)
{
    const struct manifest_list *manifests = &game->manifests;
    AUTO_IDS struct id_set sequences = {0};
    for (size_t i = 0; i < manifests->count; i++)
        TRY(enlist(family, &manifests->items[i]->checkpoints, manifests->items[i], &sequences));
    ARRAY_SORT(family, order_uint64);
    for (size_t i = 0; i < manifests->count; i++)
        if (!manifests->items[i]->has_parentage)
            derive_parents(family, game, manifests->items[i]);
    for (size_t i = 0; i < manifests->count; i++)
        if (manifests->items[i]->has_parentage)
            TRY(take_parentages(family, &manifests->items[i]->checkpoints));
    if (head->has_parentage)
        return parentage_copy(&family->next, &head->parentage);
    family->next.parent = last_in_line(family, game, head, INT64_MAX);
    return 0;
}

static int bypass_one(const struct family *family, struct parentage *parentage, int64_t sequence)
{
    const struct relative *relative = find(family, sequence);
    if (!relative || relative->stays)
        return 0;
    return parentage_bypass(parentage, sequence, &relative->parentage);
}

/* One pass is enough, since the members that it names have had their own gaps closed. */
static int bypass_gaps(const struct family *family, struct parentage *parentage)
{
    AUTO_PARENTAGE struct parentage given = {0};
    TRY(parentage_copy(&given, parentage));
    TRY(bypass_one(family, parentage, given.parent));
    int64_t source;
    struct view path;
    for (struct reader grafts = reader_of(bytes_view(&given.grafts));
         parentage_next_graft(&grafts, &source, &path);)
        TRY(bypass_one(family, parentage, source));
    return 0;
}

/* A quicksave that is replaced leaves an automatic checkpoint of its files just before it. */
static bool is_twin(const struct relative *twin, const struct relative *quicksave)
{
    return twin->sequence + 1 == quicksave->sequence &&
           twin->parentage.parent == quicksave->parentage.parent;
}

int family_close_gaps(struct family *family, const struct id_set *staying)
{
    for (size_t i = 0; i < family->count; i++) {
        struct relative *relative = family->items + i;
        relative->stays = id_set_has(staying, relative->sequence);
        TRY(bypass_gaps(family, &relative->parentage));
        if (!relative->stays && i && relative[-1].stays && is_twin(relative - 1, relative))
            TRY(parentage_note_load(&relative->parentage, (struct view){0},
                                    (int64_t)relative[-1].sequence));
    }
    return bypass_gaps(family, &family->next);
}

int family_link(const struct family *family, struct checkpoint_list *checkpoints)
{
    for (size_t i = 0; i < checkpoints->count; i++) {
        struct checkpoint *checkpoint = checkpoints->items + i;
        TRY(parentage_copy(&checkpoint->parentage, family_parentage(family, checkpoint->sequence)));
    }
    return 0;
}

int family_link_manifest(struct family *family, struct id_set *staying, struct manifest *manifest)
{
    for (size_t i = 0; i < manifest->checkpoints.count; i++)
        TRY(id_set_add(staying, manifest->checkpoints.items[i].sequence));
    TRY(family_close_gaps(family, staying));
    TRY(family_link(family, &manifest->checkpoints));
    manifest->has_parentage = true;
    return parentage_copy(&manifest->parentage, &family->next);
}
