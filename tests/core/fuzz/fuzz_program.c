/* A derived record's program. The input is its two bases and its text. */
#include "core/blobs/derived.h"
#include "core/blobs/program.h"
#include "core/live/parts.h"
#include "tests/core/fuzz/harness.h"
#include "tests/core/support/streams.h"

#define MEMBERS 2
#define MEMBER_SIZE 40

static void put_part(struct parts *list, struct part part)
{
    ARRAY_PUT(list, &part);
}

void fuzz_seed(struct sim_disk *sample, struct bytes *seed)
{
    (void)sample;
    AUTO_BYTES struct bytes plain = {0}, packed = {0}, encoded = {0}, text = {0};
    AUTO_ARRAY struct parts list = {0};
    AUTO(program_free) struct program program = {0}, decoded = {0};
    AUTO(compressor_free) struct compressor compressor = {0};
    put_plain(&plain, PLAIN_TEXT, 300, 1);
    put_deflated(&packed, bytes_view(&plain), ZLIB_USUAL);
    put_part(&list, (struct part){FROM_BASE, program_add_base(&program, 1), 2, 0});
    program_add_step(&program, (struct step){.plain_size = plain.size}, &list);
    program_put_literals(&program, &list, view_of_string("\x76\x01\x55\x55"));
    put_part(&list, (struct part){FROM_BASE, program_add_base(&program, 2), 0, 10});
    put_part(&list, (struct part){FROM_STEP, 0, 0, 0});
    program_add_step(&program, (struct step){.recipe_size = 4, .window_size = 10}, &list);
    for (uint32_t i = 0; i < MEMBERS; i++) {
        put_part(&list, (struct part){FROM_STEP, i, 0, MEMBER_SIZE});
        program_add_member(&program, i, MEMBER_SIZE, &list);
    }
    struct record record;
    if (program_encode(&program, &compressor, 0, &encoded) < 0 ||
        record_decode_unplaced(encoded.data, encoded.size, &record) < 0 ||
        program_decode(&decoded, &record, &text) < 0)
        abort();
    bytes_put_view(seed, bytes_view(&packed));
    bytes_put_view(seed, bytes_view(&plain));
    bytes_put(seed, text.data, text.size);
}

static void exercise(struct blobs *blobs, struct record record)
{
    AUTO_BYTES struct bytes encoded = {0}, trimmed = {0};
    AUTO(compressor_free) struct compressor compressor = {0};
    if (record_encode(&encoded, &record) < 0 ||
        record_decode_unplaced(encoded.data, encoded.size, &record) < 0)
        return;
    derived_trim(&record, (bool[MEMBERS]){false, true}, &compressor, &trimmed);
    blobs_add_record(blobs, encoded.data, encoded.size);
    for (uint64_t key = 0; key < MEMBERS; key++) {
        AUTO_BLOB struct blob blob = {0};
        blobs_fetch(blobs, key, &blob);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct reader input = reader_of((struct view){data, size});
    AUTO_DISK struct sim_disk *disk = sim_disk_new();
    store_create_on(&disk->disk, NULL);
    struct store *store = fuzz_open(disk);
    AUTO_BYTES struct bytes bases = {0}, members = {0}, payload = {0};
    for (uint64_t i = 0; i < MEMBERS; i++) {
        /* An empty base makes the record stand on itself. */
        struct ref base = {i, 0};
        blobs_put(store_blobs(store), reader_view(&input, size), NULL, &base);
        bytes_put_fixed(&bases, base.key, 8);
        member_encode(&members, 0, &(struct member){.key = i, .size = MEMBER_SIZE});
    }
    bytes_put_varint(&payload, input.rest.size);
    bytes_put(&payload, input.rest.data, input.rest.size);
    exercise(store_blobs(store), (struct record){.type = RECORD_COMPACT | CODEC_DERIVED,
                                                 .bases = bytes_view(&bases),
                                                 .members = bytes_view(&members),
                                                 .payload = bytes_view(&payload)});
    store_close(store, NULL);
    return 0;
}
