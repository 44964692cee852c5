/* Keeping a long answer until it is printed. */
#include "fs/cli/spool.h"
#include "tests/fs/checks.h"

/* Lines that do not compress, of which some are longer than a block. */
static void make_lines(struct bytes *text, size_t size)
{
    uint64_t state = 1;
    while (text->size < size) {
        size_t length = text->size % 97 == 0 ? 100 * KIB : text->size % 300;
        for (size_t i = 0; i < length; i++) {
            state = state * UINT64_C(6364136223846793005) + 1;
            bytes_put_fixed(text, ' ' + (state >> 57), 1);
        }
        bytes_put(text, "\n", 1);
    }
}

/* In pieces that have nothing to do with the lines. */
static int write_all(struct spool *spool, const struct bytes *text)
{
    for (size_t at = 0; at < text->size; at += 8160)
        TRY(spool_write(spool, (struct view){text->data + at, least(8160, text->size - at)}));
    return 0;
}

static void assert_reads_back(struct spool *spool, const struct bytes *text)
{
    AUTO_BYTES struct bytes read = {0};
    OK(spool_rewind(spool));
    for (struct view line; spool_peek(spool, &line) > 0; spool_pass(spool, line)) {
        bytes_put(&read, line.data, line.size);
        bytes_put(&read, "\n", 1);
    }
    assert_int_equal(view_compare(bytes_view(&read), bytes_view(text)), 0);
}

TEST(lines_come_back_twice_from_memory_and_from_the_disk)
{
    static const size_t sizes[] = {0, 1, MIB, 2 * SPOOL_MEMORY_MAX};
    setenv("TMPDIR", "/tmp", 1);
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        AUTO_BYTES struct bytes text = {0};
        AUTO_SPOOL struct spool spool = spool_new(NULL);
        bytes_put(&text, "short\n", sizes[i] ? 6 : 0);
        make_lines(&text, sizes[i]);
        OK(write_all(&spool, &text));
        assert_reads_back(&spool, &text);
        assert_reads_back(&spool, &text);
        assert_int_equal(spool.on_disk, sizes[i] > SPOOL_MEMORY_MAX);
    }
}

TEST(only_a_long_answer_needs_a_directory_and_it_names_a_bad_one)
{
    struct fault fault = {""};
    AUTO_BYTES struct bytes text = {0};
    AUTO_SPOOL struct spool spool = spool_new(&fault);
    setenv("TMPDIR", "/no/such/directory", 1);
    make_lines(&text, SPOOL_MEMORY_MAX * 3 / 4);
    OK(write_all(&spool, &text));
    FAILS(write_all(&spool, &text), ENOENT);
    assert_mentions(fault.text, "/no/such/directory");
    assert_mentions(fault.text, "TMPDIR");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lines_come_back_twice_from_memory_and_from_the_disk),
        cmocka_unit_test(only_a_long_answer_needs_a_directory_and_it_names_a_bad_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
