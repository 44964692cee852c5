/* A checkpoint's properties on their way between machines.
 *
 * A push lists a checkpoint again when it has a later property than the remote, and a reader merges
 * all the manifests that list it. A manifest leaves out the machine of those that its own machine
 * took, so most manifests have no properties at all. */
#include "core/transfer/remote.h"

struct machine_label manifest_machine(const struct manifest *manifest)
{
    struct reader id = reader_of(manifest_property(manifest, MACHINE_KEY));
    return (struct machine_label){view_of_string(manifest->machine.text), reader_fixed(&id, 4)};
}

struct machine_label transfer_machine(const struct transfer *transfer)
{
    return (struct machine_label){view_of_string(transfer->machine), transfer->machine_id};
}

static int order_sequence_and_offer(const void *sequence, const void *offer)
{
    return order_of(*(const int64_t *)sequence,
                    ((const struct offer *)offer)->checkpoint->sequence);
}

int game_properties_of(const struct remote_game *game, int64_t sequence, struct bytes *properties)
{
    const struct offers *all = &game->listed;
    const struct manifest *earliest = NULL;
    struct machine_label machine = {0};
    size_t first = array_lower_bound(&sequence, all->items, all->count, sizeof *all->items,
                                     order_sequence_and_offer);
    for (size_t i = first; i < all->count && all->items[i].checkpoint->sequence == sequence; i++) {
        const struct offer *offer = all->items + i;
        TRY(checkpoint_properties_merge(properties, &offer->checkpoint->properties));
        if (!machine.name.size)
            machine = machine_in(&offer->checkpoint->properties);
        if (!earliest || offer->manifest < earliest)
            earliest = offer->manifest;
    }
    if (earliest && !machine.name.size)
        machine = manifest_machine(earliest);
    return machine_set(properties, machine);
}

void checkpoint_take_properties(struct checkpoint *checkpoint, const struct bytes *properties)
{
    char *name = later_name_in(properties, &checkpoint->properties);
    if (name && checkpoint_name_is_legal(name))
        checkpoint->name = name;
    checkpoint->properties = *properties;
}

int game_lacks_properties(const struct remote_game *game, const struct checkpoint *own)
{
    AUTO_BYTES struct bytes theirs = {0};
    if (!timed_has_changes(&own->properties))
        return 0;
    TRY(game_properties_of(game, own->sequence, &theirs));
    return checkpoint_properties_merge(&theirs, &own->properties);
}

int manifest_add_checkpoint(struct manifest *manifest, const struct checkpoint *checkpoint,
                            struct machine_label otherwise)
{
    struct machine_label machine = machine_in(&checkpoint->properties);
    struct machine_label implied = manifest_machine(manifest);
    if (!machine.name.size)
        machine = otherwise;
    if (machine.id == implied.id && view_compare(machine.name, implied.name) == 0)
        machine = (struct machine_label){0};
    struct checkpoint_list *list = &manifest->checkpoints;
    TRY(checkpoint_list_add(list, checkpoint));
    return machine_set(&list->items[list->count - 1].properties, machine);
}
