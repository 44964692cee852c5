/* Background work gives way to other threads, and never holds up a close. */
#include "tests/core/support/shorthand.h"

#include <glob.h>
#include <sched.h>

#include "core/base/task.h"
#include "core/blobs/codec.h"
#include "tests/core/support/scratch.h"

#define SPINNERS 2
#define PATIENCE (2 * MINUTE)
#define POLL (10 * MILLISECOND)

/* Hexadecimal noise, over which zstd's strong levels take seconds. */
static uint8_t *new_digits(size_t size, uint64_t seed)
{
    uint8_t *data = malloc(size);
    assert_non_null(data);
    fill_noise(data, size, seed);
    for (size_t i = 0; i < size; i++)
        data[i] = "0123456789abcdef"[data[i] % 16];
    return data;
}

struct compression {
    struct view dictionary, data;
    struct bytes packed;
};

static int compress(void *context)
{
    struct compression *job = context;
    AUTO(compressor_free) struct compressor compressor = {0};
    return codec_zstd(&compressor, 7, job->dictionary, job->data, SIZE_MAX, &job->packed);
}

TEST(compressing_in_slices_loses_no_bytes_and_no_size)
{
    AUTO_FREE uint8_t *digits = new_digits(MIB, 1);
    struct task task;
    task_init(&task, NULL, NULL);
    const size_t sizes[] = {128 * KIB + 1, 256 * KIB, 700 * KIB};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        struct compression whole = {.dictionary = {digits + 64 * KIB, 128 * KIB},
                                    .data = {digits, sizes[i]}};
        AUTO_FREE uint8_t *dictionary = malloc(whole.dictionary.size);
        AUTO_FREE uint8_t *decoded = malloc(sizes[i]);
        assert_true(dictionary && decoded);
        whole.dictionary.data = memcpy(dictionary, whole.dictionary.data, whole.dictionary.size);
        struct compression sliced = whole;
        OK(compress(&whole));
        OK(task_run_in_background(&task, true, compress, &sliced));
        assert_in_range(sliced.packed.size, 1, whole.packed.size + whole.packed.size / 1000);
        OK(codec_decode(CODEC_ZSTD, sliced.dictionary, bytes_view(&sliced.packed), decoded,
                        sizes[i]));
        assert_memory_equal(decoded, digits, sizes[i]);
        bytes_free(&whole.packed);
        bytes_free(&sliced.packed);
    }
}

TEST(a_compression_ends_early_once_its_task_is_to_stop)
{
    AUTO_FREE uint8_t *digits = new_digits(MIB, 1);
    struct task task;
    task_init(&task, NULL, NULL);
    task.stopping = true;
    struct compression job = {.data = {digits, MIB}};
    assert_int_equal(task_run_in_background(&task, false, compress, &job), -ECANCELED);
    assert_int_equal(job.packed.size, 0);
    bytes_free(&job.packed);
}

struct store_threads {
    size_t count;
    unsigned long shrinker_ticks; /* of processor time */
};

static struct store_threads find_store_threads(void)
{
    struct store_threads found = {0};
    glob_t paths;
    assert_int_equal(glob("/proc/self/task/*/stat", 0, NULL, &paths), 0);
    for (size_t i = 0; i < paths.gl_pathc; i++) {
        char line[512] = "";
        FILE *file = fopen(paths.gl_pathv[i], "r");
        if (!file)
            continue;
        if (fgets(line, sizeof line, file) && strstr(line, "(tractfs-"))
            found.count++;
        fclose(file);
        const char *field = strstr(line, "(tractfs-shrink)");
        /* The time in user mode is the twelfth field after the name. */
        for (unsigned skipped = 0; field && skipped < 12; skipped++)
            field = strchr(field + 1, ' ');
        if (field)
            found.shrinker_ticks = strtoul(field, NULL, 10);
    }
    globfree(&paths);
    return found;
}

static void *spin(void *context)
{
    const atomic_bool *stops = context;
    while (!*stops)
        continue;
    return NULL;
}

/* Threads that start later inherit it. */
static void keep_to_one_processor(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
}

TEST(a_close_in_the_middle_of_a_compression_ends_every_thread_on_a_busy_machine)
{
    keep_to_one_processor();
    SCRATCH(scratch);
    OK(store_create(scratch.text, NULL));
    struct store *store;
    OK(store_open(scratch.text, &(struct store_options){.threads = true}, &store, NULL));
    AUTO_FREE uint8_t *digits = new_digits(8 * MIB, 1);
    OK(path_make(store, "w", S_IFDIR | 0755, NULL));
    OK(path_write(store, "w/a", (struct view){digits, 8 * MIB}));
    OK(store_commit(store, NULL));
    OK(store_start_work(store));
    int64_t deadline = steady_now() + PATIENCE;
    for (; find_store_threads().shrinker_ticks < 30; sleep_for(POLL))
        assert_true(steady_now() < deadline);

    atomic_bool stops = false;
    pthread_t spinners[SPINNERS];
    for (size_t i = 0; i < SPINNERS; i++)
        OK(-pthread_create(&spinners[i], NULL, spin, &stops));
    int64_t began = steady_now();
    int error = store_close(store, NULL);
    int64_t took = steady_now() - began;
    stops = true;
    for (size_t i = 0; i < SPINNERS; i++)
        pthread_join(spinners[i], NULL);
    OK(error);
    assert_in_range(took, 0, 20 * SECOND);
    /* The kernel lists a thread for a moment after it has been joined. */
    deadline = steady_now() + 10 * SECOND;
    for (; find_store_threads().count; sleep_for(POLL))
        assert_true(steady_now() < deadline);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(compressing_in_slices_loses_no_bytes_and_no_size),
        cmocka_unit_test(a_compression_ends_early_once_its_task_is_to_stop),
        cmocka_unit_test(
            a_close_in_the_middle_of_a_compression_ends_every_thread_on_a_busy_machine)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
