/* Finding deflate streams, and writing them again bit for bit. SEED=n tries other data, and
 * WRITE_GOLDEN=1 prints new golden recipes. */
#include <stdio.h>
#include <zlib.h>

#include "core/deflate/recipe.h"
#include "tests/core/support/streams.h"
#include "tests/core/support/unit.h"

#define TRIP(name) AUTO(round_trip_free) struct round_trip name = {0}
#define GOLDEN "tests/core/golden/recipes.txt"

/* Other libraries go by the name of zlib, and make other streams. Those must come back too, but
 * their recipes are longer. */
static bool is_real_zlib(void)
{
    return !strstr(zlibVersion(), "ng");
}

static void assert_same(const struct bytes *a, const struct bytes *b)
{
    assert_int_equal(a->size, b->size);
    assert_int_equal(view_compare(bytes_view(a), bytes_view(b)), 0);
}

static void compare_with_zlib(struct zlib_settings settings, size_t size, uint64_t seed)
{
    AUTO_BYTES struct bytes plain = {0}, packed = {0};
    TRIP(trip);
    put_plain(&plain, seed % PLAIN_KINDS, size, seed);
    put_deflated(&packed, bytes_view(&plain), settings);
    int error = round_trip(bytes_view(&packed), &trip);
    size_t flushes = settings.piece ? size / settings.piece : 0;
    /* zlib starts a block every so many tokens, and a stored one has its size in the recipe. */
    size_t blocks = packed.size >> (settings.memory_level + 6);
    size_t allowed = 20 + 8 * flushes + 2 * blocks;
    if (error || view_compare(bytes_view(&trip.plain), bytes_view(&plain)) != 0 ||
        (is_real_zlib() && trip.recipes > allowed))
        give_up("level %d, memLevel %d, window %d, strategy %d, flush %d, seed %llu: error %d, %zu "
                "of %zu plain bytes, and %zu of recipes for %zu\n",
                settings.level, settings.memory_level, settings.window_bits, settings.strategy,
                settings.flush, (unsigned long long)seed, error, trip.plain.size, plain.size,
                trip.recipes, packed.size);
}

TEST(zlib_is_predicted_at_every_level_and_memory_level)
{
    uint64_t seed = setting_or("SEED", 1) * 1000;
    struct zlib_settings settings = ZLIB_USUAL;
    for (settings.level = 0; settings.level <= 9; settings.level++)
        for (settings.memory_level = 1; settings.memory_level <= 9; settings.memory_level++)
            for (int round = 0; round < 2; round++)
                compare_with_zlib(settings, round ? 100000 : 5000, seed++);
}

TEST(zlib_is_predicted_with_every_strategy_window_and_flush)
{
    uint64_t seed = setting_or("SEED", 1) * 1000;
    for (int level = 1; level <= 6; level += 5) {
        struct zlib_settings settings = ZLIB_USUAL;
        settings.level = level;
        for (settings.strategy = Z_FIXED; settings.strategy; settings.strategy--)
            compare_with_zlib(settings, 90000, seed++);
        for (settings.window_bits = 9; settings.window_bits < 15; settings.window_bits++)
            compare_with_zlib(settings, 60000, seed++);
        settings.piece = 20000;
        for (settings.flush = Z_NO_FLUSH; settings.flush <= Z_FULL_FLUSH; settings.flush++)
            compare_with_zlib(settings, 90000, seed++);
    }
}

TEST(streams_of_an_encoder_other_than_zlib_are_rebuilt_exactly)
{
    for (uint64_t seed = setting_or("SEED", 1) * 1000, end = seed + 20; seed < end; seed++) {
        AUTO_BYTES struct bytes plain = {0}, packed = {0}, inflated = {0};
        TRIP(trip);
        put_plain(&plain, seed % PLAIN_KINDS, 40000, seed);
        put_foreign(&packed, bytes_view(&plain), seed);
        OK(round_trip(bytes_view(&packed), &trip));
        assert_same(&trip.plain, &plain);

        z_stream stream = {.next_in = packed.data, .avail_in = packed.size};
        stream.avail_out = plain.size;
        stream.next_out = bytes_extend(&inflated, plain.size);
        assert_int_equal(inflateInit2(&stream, -15), Z_OK);
        assert_int_equal(inflate(&stream, Z_FINISH), Z_STREAM_END);
        inflateEnd(&stream);
        assert_same(&inflated, &plain);
    }
}

TEST(streams_are_found_in_any_wrapper_among_other_bytes)
{
    static const int wrappers[] = {15, -15, 15 + 16};
    AUTO_BYTES struct bytes file = {0}, all = {0};
    for (uint64_t i = 0; i < 1500; i++) {
        fill_noise(bytes_extend(&file, 1 + i % 300), 1 + i % 300, i);
        struct zlib_settings settings = ZLIB_USUAL;
        settings.window_bits = wrappers[i % 3];
        /* A bare stream that starts with a fixed block looks like noise. */
        settings.strategy = i % 3 != 1 && i % 2 ? Z_FIXED : Z_DEFAULT_STRATEGY;
        put_plain(&all, PLAIN_TEXT, 900, i);
        put_deflated(&file, (struct view){all.data + all.size - 900, 900}, settings);
    }
    TRIP(trip);
    OK(round_trip(bytes_view(&file), &trip));
    assert_int_equal(trip.streams, 1500);
    assert_same(&trip.plain, &all);
}

TEST(a_zip_member_that_starts_with_a_fixed_block_is_found)
{
    static const uint8_t header[34] = {
        'P', 'K', 3, 4, 20, [8] = 8, [26] = 4, [30] = 'n', 'a', 'm', 'e'};
    AUTO_BYTES struct bytes file = {0}, plain = {0};
    bytes_put(&file, header, sizeof header);
    put_plain(&plain, PLAIN_TEXT, 3000, 1);
    put_deflated(&file, bytes_view(&plain), (struct zlib_settings){6, -15, 8, .strategy = Z_FIXED});
    TRIP(trip);
    OK(round_trip(bytes_view(&file), &trip));
    assert_same(&trip.plain, &plain);
}

TEST(a_long_stream_is_split_into_segments)
{
    AUTO_BYTES struct bytes plain = {0}, packed = {0};
    put_plain(&plain, PLAIN_MIXED, 3 * MIB, 7);
    put_deflated(&packed, bytes_view(&plain), ZLIB_USUAL);
    TRIP(trip);
    OK(round_trip(bytes_view(&packed), &trip));
    assert_int_equal(trip.streams, 1);
    assert_int_equal(trip.segments, 3);
    assert_same(&trip.plain, &plain);
    assert_true(trip.recipes < 200 || !is_real_zlib());
}

TEST(a_very_long_fixed_block_is_split_into_segments)
{
    /* The header, a zero, and then matches of 258 bytes at distance 1, which take 13 bits each. */
    AUTO_BYTES struct bytes packed = {0};
    bytes_put(&packed, "\x78\x01\x63", 3);
    uint64_t pending = 0;
    for (size_t count = 3, matches = 0; matches < 50000; matches++) {
        pending |= 0xa3U << count;
        for (count += 13; count >= 8; count -= 8, pending >>= 8)
            bytes_put_fixed(&packed, pending & 0xff, 1);
    }
    TRIP(trip);
    OK(round_trip(bytes_view(&packed), &trip));
    assert_int_equal(trip.segments, 2);
    assert_in_range(trip.plain.size, 49999 * 258, 50000 * 258 + 1);
}

TEST(a_stream_that_is_cut_short_gives_what_it_has)
{
    AUTO_BYTES struct bytes plain = {0}, packed = {0};
    put_plain(&plain, PLAIN_TEXT, 50000, 3);
    put_deflated(&packed, bytes_view(&plain), ZLIB_USUAL);
    for (size_t size = 1000; size < packed.size; size += 397) {
        TRIP(trip);
        OK(round_trip((struct view){packed.data, size}, &trip));
        assert_in_range(trip.packed, size - 8, size);
        assert_memory_equal(trip.plain.data, plain.data, trip.plain.size);
    }
}

TEST(a_stream_in_frames_with_no_last_block_is_followed)
{
    AUTO_BYTES struct bytes plain = {0}, packed = {0}, file = {0};
    struct zlib_settings settings = ZLIB_USUAL;
    settings.unfinished = true;
    put_plain(&plain, PLAIN_MIXED, 1500000, 4);
    put_deflated(&packed, bytes_view(&plain), settings);
    for (size_t at = 0; at < packed.size; at += 64 * KIB) {
        size_t size = least(64 * KIB, packed.size - at);
        bytes_put_fixed(&file, size, 4);
        bytes_put(&file, packed.data + at, size);
    }
    bytes_put(&file, "\xff the rest", 10);
    TRIP(trip);
    OK(round_trip(bytes_view(&file), &trip));
    assert_int_equal(trip.streams, 1);
    assert_same(&trip.plain, &plain);
}

TEST(a_decompression_bomb_is_inflated_only_up_to_the_ratio_limit)
{
    AUTO_BYTES struct bytes zeros = {0}, piece = {0};
    struct zlib_settings settings = {9, -15, 9, .unfinished = true};
    memset(bytes_extend(&zeros, 8 * MIB), 0, 8 * MIB);
    put_deflated(&piece, bytes_view(&zeros), settings);
    AUTO_BYTES struct bytes file = {0};
    for (int i = 0; i < 2; i++)
        bytes_put(&file, piece.data, piece.size);
    struct memory_source memory = source_of(bytes_view(&file));
    AUTO(scanner_free) struct scanner scanner = {.source = &memory.source};
    assert_int_equal(scanner_next(&scanner, 1), 1);
    assert_false(scanner.segment.last);
    /* As if gibibytes of the same had gone before. */
    scanner.stream_plain *= 500;
    scanner.stream_packed *= 500;
    assert_int_equal(scanner_next(&scanner, 1), 1);
    assert_true(scanner.segment.last);
    assert_true(scanner.plain.capacity <= 2 * SEGMENT_PLAIN_MAX);
}

/* Most have the wrong settings on purpose, so that every kind of correction is in them. */
static void print_golden(uint64_t seed)
{
    AUTO_BYTES struct bytes plain = {0}, packed = {0}, inflated = {0}, recipe = {0}, rebuilt = {0};
    AUTO(parse_free) struct parse parse = {0};
    size_t size = seed < 22 ? 80000 : 2500;
    struct zlib_settings settings = {(int)(seed % 11), -15, (int)(1 + seed % 9),
                                     .flush = (int)(seed % 4)};
    settings.piece = seed < 11 ? 0 : size / 3;
    settings.strategy = settings.level == LEVEL_RUNS ? Z_RLE : seed == 17;
    settings.level = (int)least(settings.level, 9);
    put_plain(&plain, seed % PLAIN_KINDS, size, seed);
    if (seed < 34)
        put_deflated(&packed, bytes_view(&plain), settings);
    else
        put_foreign(&packed, bytes_view(&plain), seed);
    struct inflated result;
    struct restart from = {0};
    struct view input = bytes_view(&packed);
    if (seed % 7 == 3) {
        OK(inflate_segment(input, from, 1, &inflated, NULL, &result));
        bool more = result.end == SEGMENT_MORE && inflated.size <= WINDOW_SIZE;
        from = more ? result.next : from;
        input.data += more ? result.bits / 8 : 0;
        input.size -= more ? result.bits / 8 + 20 : 0;
        inflated.size = more ? inflated.size : 0;
    }
    size_t window = inflated.size;
    OK(inflate_segment(input, from, SIZE_MAX, &inflated, &parse, &result));
    struct plain_text text = {inflated.data, window, inflated.size};
    struct model_memory memory = {
        .model = {seed * 7 % 11, 8 + seed % 9, 9 + seed % 7, seed % 5 == 0, seed % 2}};
    if (seed < 22)
        OK(recipe_make(&parse, text, from.bit, &memory, &recipe));
    else
        OK(recipe_write(&parse, text, from.bit, memory.model, &recipe));
    OK(recipe_run(bytes_view(&recipe), text, &rebuilt));
    assert_memory_equal(rebuilt.data + 1, input.data + 1, rebuilt.size - 2);
    printf("%d %zu %zu %zu %016llx ", (int)seed, size, text.window, text.size,
           (unsigned long long)hash_short(bytes_view(&rebuilt), 0));
    for (size_t i = 0; i < recipe.size; i++)
        printf("%02x", recipe.data[i]);
    printf("\n");
}

/* A line has the seed and size of the plain bytes, where in them the segment starts and ends, the
 * hash of its bits, and its recipe. */
TEST(the_golden_recipes_give_the_same_bits_as_ever)
{
    FILE *file = fopen(GOLDEN, "re");
    assert_non_null(file);
    AUTO_FREE char *line = NULL;
    size_t room = 0, count = 0;
    for (; getline(&line, &room, file) > 0; count++) {
        char *rest = line;
        uint64_t fields[5];
        for (size_t i = 0; i < COUNT_OF(fields); i++)
            fields[i] = strtoull(rest, &rest, i == 4 ? 16 : 10);
        AUTO_BYTES struct bytes plain = {0}, recipe = {0}, rebuilt = {0};
        for (rest++; rest[0] != '\n'; rest += 2)
            bytes_put_fixed(&recipe, strtoul((char[]){rest[0], rest[1], 0}, NULL, 16), 1);
        put_plain(&plain, fields[0] % PLAIN_KINDS, fields[1], fields[0]);
        struct plain_text text = {plain.data, fields[2], fields[3]};
        OK(recipe_run(bytes_view(&recipe), text, &rebuilt));
        assert_int_equal(hash_short(bytes_view(&rebuilt), 0), fields[4]);
    }
    fclose(file);
    assert_int_equal(count, 44);
}

int main(void)
{
    if (setting_or("WRITE_GOLDEN", 0)) {
        for (uint64_t seed = 0; seed < 44; seed++)
            print_golden(seed);
        return 0;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(zlib_is_predicted_at_every_level_and_memory_level),
        cmocka_unit_test(zlib_is_predicted_with_every_strategy_window_and_flush),
        cmocka_unit_test(streams_of_an_encoder_other_than_zlib_are_rebuilt_exactly),
        cmocka_unit_test(streams_are_found_in_any_wrapper_among_other_bytes),
        cmocka_unit_test(a_zip_member_that_starts_with_a_fixed_block_is_found),
        cmocka_unit_test(a_long_stream_is_split_into_segments),
        cmocka_unit_test(a_very_long_fixed_block_is_split_into_segments),
        cmocka_unit_test(a_stream_that_is_cut_short_gives_what_it_has),
        cmocka_unit_test(a_stream_in_frames_with_no_last_block_is_followed),
        cmocka_unit_test(a_decompression_bomb_is_inflated_only_up_to_the_ratio_limit),
        cmocka_unit_test(the_golden_recipes_give_the_same_bits_as_ever)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
