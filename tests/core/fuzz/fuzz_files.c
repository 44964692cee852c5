/* A store's files: catalogs, operations, packs, their indexes, records and codecs. The input is a
 * name and a content, again and again. */
#include <string.h>

#include "tests/core/fuzz/harness.h"

#define FILES_MAX 12

void fuzz_seed(struct sim_disk *sample, struct bytes *seed)
{
    for (size_t i = 0; i < sim_disk_count(sample); i++) {
        bytes_put_view(seed, view_of_string(sim_disk_name(sample, i)));
        bytes_put_view(seed, bytes_view(sim_disk_file(sample, sim_disk_name(sample, i))));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_DISK struct sim_disk *disk = sim_disk_new();
    for (struct reader input = reader_of((struct view){data, size});
         input.rest.size && sim_disk_count(disk) < FILES_MAX;) {
        char name[SIM_NAME_MAX] = "";
        struct view text = reader_view(&input, 20);
        memcpy(name, text.data, text.size);
        uint64_t length = reader_varint(&input, UINT64_MAX);
        sim_disk_put(disk, name, reader_take(&input, least(length, input.rest.size)));
    }
    struct store *store = fuzz_open(disk);
    if (store)
        fuzz_exercise(store, (struct view){data, size});
    return 0;
}
