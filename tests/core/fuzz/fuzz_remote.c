/* A remote's objects. The input is a .root, a .keys and a .data object. */
#include "core/blobs/group.h"
#include "core/live/state.h"
#include "core/transfer/import.h"
#include "tests/core/fuzz/harness.h"

static void put_object(struct bytes *seed, struct bytes *object)
{
    bytes_put_view(seed, bytes_view(object));
    object->size = 0;
}

void fuzz_seed(struct sim_disk *sample, struct bytes *seed)
{
    struct store *store = fuzz_open(sample);
    const struct save *save = catalog_find(&store->catalog, "world", false);
    AUTO_BYTES struct bytes object = {0};
    manifest_encode(
        &object,
        &(struct manifest){.save = {"world"},
                           .machine = {"here"},
                           .root = save->root,
                           .parents = {.items = save->lineage.items, .count = lineage_count(save)},
                           .has_parentage = true,
                           .checkpoints = {checkpoint_of(save, 0), checkpoint_count(save)}});
    put_object(seed, &object);
    AUTO_BYTES struct bytes keys = {0};
    bytes_put(&keys, save->lineage.items, lineage_count(save) * sizeof(uint64_t));
    keys_encode(&object, &(struct bundle){.bases = keys}, bytes_view(&keys));
    put_object(seed, &object);
    store_close(store, NULL);

    AUTO(group_free) struct group group = {0};
    AUTO(compressor_free) struct compressor compressor = {0};
    struct view first = view_of_string("a first blob that says something, and says something else");
    struct view second = {first.data + 1, first.size - 1};
    group_add_member(&group, weak_hash(first, 0).key, first, &(struct sketch){{0}});
    group_encode(&group, &compressor, 0, 1, seed);
    group_add_base(&group, weak_hash(first, 0).key, first);
    group_add_member(&group, weak_hash(second, 0).key, second, &(struct sketch){{0}});
    group_add_member(&group, weak_hash(first, 1).key, first, &(struct sketch){{0}});
    group_encode(&group, &compressor, RECORD_NODES, 1, seed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct reader input = reader_of((struct view){data, size});
    AUTO(manifest_free) struct manifest manifest = {0};
    struct bundle bundle = {0};
    struct view keys;
    manifest_decode(reader_view(&input, size), &manifest);
    keys_decode(reader_view(&input, size), &bundle, &keys);
    bytes_free(&bundle.bases);

    AUTO_DISK struct sim_disk *disk = sim_disk_new();
    store_create_on(&disk->disk, NULL);
    struct store *store = fuzz_open(disk);
    import_records(store, input.rest);
    store_close(store, NULL);
    return 0;
}
