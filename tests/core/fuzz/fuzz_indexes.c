/* What blobs hold: nodes, entries, extents and xattrs, cycles among them too. The input is a
 * catalog's operations, then a salt and a blob, again and again. */
#include "core/blobs/relocate.h"
#include "core/live/state.h"
#include "tests/core/fuzz/harness.h"

#define SEED_BLOB_MAX 4000

void fuzz_seed(struct sim_disk *sample, struct bytes *seed)
{
    struct store *store = fuzz_open(sample);
    AUTO_BYTES struct bytes operations = {0};
    catalog_snapshot(&store->catalog, &operations);
    bytes_put_view(seed, bytes_view(&operations));
    for (uint32_t number = 1; number < blobs_slot_end(&store->blobs); number++) {
        struct slot slot;
        AUTO_BLOB struct blob blob = {0};
        if (blobs_slot(&store->blobs, number, &slot) && slot.size <= SEED_BLOB_MAX &&
            blobs_fetch(&store->blobs, slot.key, &blob) == 0) {
            bytes_put_fixed(seed, slot.key, 1);
            bytes_put_view(seed, blob.data);
        }
    }
    store_close(store, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_DISK struct sim_disk *disk = sim_disk_new();
    store_create_on(&disk->disk, NULL);
    struct store *store = fuzz_open(disk);
    struct reader input = reader_of((struct view){data, size});
    catalog_replay(&store->catalog, reader_view(&input, size));
    store->top->entry = store->top->save->root;
    while (input.rest.size) {
        uint64_t salt = reader_fixed(&input, 1);
        struct view blob = reader_view(&input, size);
        blobs_put_as(&store->blobs, blob, NULL, weak_hash(blob, salt).key);
    }
    fuzz_exercise(store, (struct view){data, size});
    return 0;
}
