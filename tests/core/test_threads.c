/* A store with threads of its own, on a real disk, used from many threads as a daemon uses it.
 * SANITIZE=thread finds races here. TURNS=N plays for longer. */
#include "tests/core/support/shorthand.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "tests/core/support/scratch.h"

#define WRITERS 3
#define STAMP_SIZE sizeof(uint64_t)
#define AREA_MAX (400 * KIB)
#define PIECE (128 * KIB)

static struct store *open_threaded(const struct name *scratch, size_t cache)
{
    struct store *store;
    struct store_options options = {.threads = true, .cache = cache, .pack_limit = 2 * MIB};
    OK(store_open(scratch->text, &options, &store, NULL));
    return store;
}

/* Bytes that say what they should be. Few stamps differ, so that areas share and take deltas. */
static size_t fill_stamped(uint8_t *data, uint64_t stamp)
{
    size_t size = AREA_MAX / 2 + stamp * 7919 % (AREA_MAX / 2);
    (stamp % 2 ? fill_text : fill_noise)(data, size, stamp % 4);
    fill_noise(data + size / 2, 100, stamp);
    memcpy(data, &stamp, STAMP_SIZE);
    return size;
}

static int verify_stamped(struct store *store, const char *path)
{
    AUTO_BYTES struct bytes data = {0};
    AUTO_FREE uint8_t *expected = malloc(AREA_MAX);
    TRY(path_read(store, path, &data));
    if (!expected || data.size < STAMP_SIZE)
        return -EILSEQ;
    uint64_t stamp;
    memcpy(&stamp, data.data, STAMP_SIZE);
    struct view whole = {expected, fill_stamped(expected, stamp)};
    return view_compare(bytes_view(&data), whole) == 0 ? 0 : -EILSEQ;
}

static int replace_stamped(struct store *store, const char *path, uint64_t stamp)
{
    AUTO_FREE uint8_t *data = malloc(AREA_MAX);
    if (!data)
        return -ENOMEM;
    char draft[64];
    snprintf(draft, sizeof draft, "%s.new", path);
    TRY(path_write(store, draft, (struct view){data, fill_stamped(data, stamp)}));
    area_spill(store);
    return path_rename(store, draft, path, 0);
}

struct worker {
    const char *name;
    int (*turn)(struct worker *worker);
    struct store *store;
    atomic_int *unfinished; /* the workers that have not had all their turns yet */
    uint64_t turns;
    unsigned number; /* of a writer */
    int error;
};

static struct name area_of_writer(unsigned number)
{
    struct name path;
    snprintf(path.text, sizeof path.text, "w/%u.area", number % WRITERS);
    return path;
}

static int write_turn(struct worker *worker)
{
    struct name path = area_of_writer(worker->number);
    TRY(replace_stamped(worker->store, path.text, worker->turns % 50 * WRITERS + worker->number));
    if (worker->turns % 3 == 0)
        TRY(store_commit(worker->store, NULL));
    return verify_stamped(worker->store, path.text);
}

/* A handle goes on reading one version, whatever replaces it and whatever is reclaimed. */
static int read_turn(struct worker *worker)
{
    struct handle *handle;
    AUTO_FREE uint8_t *data = malloc(AREA_MAX), *expected = malloc(AREA_MAX);
    if (!data || !expected)
        return -ENOMEM;
    int error;
    do /* the area may be replaced between the lookup and the open */
        error = path_open(worker->store, area_of_writer(worker->turns).text, O_RDONLY, &handle);
    while (error == -ESTALE);
    TRY(error);
    ssize_t size = 0, got;
    do {
        got = area_read(worker->store, handle, data + size, least(PIECE, AREA_MAX - size), size);
        size += got > 0 ? got : 0;
    } while (got > 0);
    area_release(worker->store, handle);
    TRY((int)got);
    uint64_t stamp;
    memcpy(&stamp, data, STAMP_SIZE);
    bool is_right = (size_t)size == fill_stamped(expected, stamp) && !memcmp(data, expected, size);
    return is_right ? 0 : -EILSEQ;
}

static int ignore_difference(void *context, const struct difference *difference)
{
    (void)context, (void)difference;
    return 0;
}

static int checkpoint_turn(struct worker *worker)
{
    struct store *store = worker->store;
    struct state passing = {"w", "passing", NULL};
    TRY(save_checkpoint(store, "w", "passing", CHECKPOINT_NAMED, &(struct name){0}, NULL));
    TRY(verify_stamped(store, "w/.checkpoints/passing/0.area"));
    TRY(save_diff(store, &passing, &(struct state){.save = "w"}, ignore_difference, NULL, NULL));
    store_tick(store);
    return save_remove(store, &passing, NULL);
}

static int load_turn(struct worker *worker)
{
    struct store *store = worker->store;
    struct state state = {"loaded", worker->turns % 2 ? "odd" : "even", NULL};
    TRY(save_load(store, &state, true, &(struct loaded){0}, NULL));
    TRY(verify_stamped(store, "loaded/area"));
    TRY(save_fork(store, &state, "fork", NULL));
    return save_remove(store, &(struct state){.save = "fork"}, NULL);
}

static int upkeep_turn(struct worker *worker)
{
    struct reclaim_options options = {.compact = worker->turns % 6 == 4};
    if (worker->turns % 2 == 0)
        return store_reclaim(worker->store, &options, NULL, &(struct reclaimed){0}, NULL);
    return count_damage(worker->store, false) == 0 ? 0 : -ECORRUPT;
}

/* Each goes on until all have had their turns, so that the slowest never runs alone. */
static void *work(void *context)
{
    struct worker *worker = context;
    uint64_t wanted = setting_or("TURNS", 6);
    while (*worker->unfinished > 0) {
        worker->error = worker->turn(worker);
        if (worker->error)
            *worker->unfinished = 0;
        else if (++worker->turns == wanted)
            --*worker->unfinished;
        /* Leaves the processor to jobs that give way to games. */
        usleep(10 * 1000);
    }
    return NULL;
}

TEST(writers_readers_checkpoints_loads_and_upkeep_run_together)
{
    SCRATCH(scratch);
    OK(store_create(scratch.text, NULL));
    struct store *store = open_threaded(&scratch, 4 * MIB);
    OK(path_make(store, "w", S_IFDIR | 0755, NULL));
    OK(path_make(store, "loaded", S_IFDIR | 0755, NULL));
    for (unsigned i = 0; i < WRITERS; i++)
        OK(replace_stamped(store, area_of_writer(i).text, i));
    for (unsigned i = 0; i < 2; i++) {
        OK(replace_stamped(store, "loaded/area", 1000 + i));
        OK(save_checkpoint(store, "loaded", i ? "odd" : "even", CHECKPOINT_NAMED, &(struct name){0},
                           NULL));
    }

    struct worker workers[] = {{.name = "writer", .turn = write_turn, .number = 0},
                               {.name = "writer", .turn = write_turn, .number = 1},
                               {.name = "writer", .turn = write_turn, .number = 2},
                               {.name = "reader", .turn = read_turn},
                               {.name = "reader", .turn = read_turn},
                               {.name = "checkpointer", .turn = checkpoint_turn},
                               {.name = "loader", .turn = load_turn},
                               {.name = "keeper", .turn = upkeep_turn}};
    pthread_t threads[COUNT_OF(workers)];
    atomic_int unfinished = COUNT_OF(workers);
    for (size_t i = 0; i < COUNT_OF(workers); i++) {
        workers[i].store = store;
        workers[i].unfinished = &unfinished;
        assert_int_equal(pthread_create(&threads[i], NULL, work, &workers[i]), 0);
    }
    for (size_t i = 0; i < COUNT_OF(workers); i++)
        pthread_join(threads[i], NULL);
    for (size_t i = 0; i < COUNT_OF(workers); i++)
        if (workers[i].error)
            give_up("a %s got %s in turn %lu\n", workers[i].name, errno_name(-workers[i].error),
                    (unsigned long)workers[i].turns);

    OK(store_close(store, NULL));
    store = open_threaded(&scratch, 0);
    assert_int_equal(count_damage(store, false), 0);
    for (unsigned i = 0; i < WRITERS; i++)
        OK(verify_stamped(store, area_of_writer(i).text));
    OK(store_close(store, NULL));
}

static void assert_piece(struct store *store, struct handle *handle, const uint8_t *whole,
                         size_t offset)
{
    static uint8_t piece[PIECE];
    assert_int_equal(area_read(store, handle, piece, PIECE, offset), PIECE);
    if (memcmp(piece, whole + offset, PIECE) != 0)
        give_up("the bytes at %zu are wrong\n", offset);
}

TEST(background_encoding_and_readahead_give_back_the_bytes_that_were_written)
{
    const size_t size = 12 * MIB;
    AUTO_FREE uint8_t *data = malloc(size);
    fill_text(data, size / 2, 1);
    fill_noise(data + size / 2, size / 2, 2);
    SCRATCH(scratch);
    OK(store_create(scratch.text, NULL));
    struct store *store = open_threaded(&scratch, 0);
    struct handle *handle;
    OK(path_make(store, "w", S_IFDIR | 0755, NULL));
    OK(path_open(store, "w/large", O_WRONLY | O_CREAT, &handle));
    for (size_t offset = 0; offset < size; offset += PIECE) {
        OK(area_write(store, handle, (struct view){data + offset, PIECE}, offset));
        area_spill(store);
    }
    OK(area_sync(store, handle));
    area_release(store, handle);
    OK(store_close(store, NULL));

    store = open_threaded(&scratch, 0);
    OK(path_open(store, "w/large", O_RDONLY, &handle));
    for (size_t offset = 0; offset < size; offset += PIECE)
        assert_piece(store, handle, data, offset);
    area_release(store, handle);

    /* A reader that jumps about, and one under whom the area changes. */
    OK(path_open(store, "w/large", O_RDWR, &handle));
    uint64_t chance = 1;
    for (int jump = 0; jump < 20; jump++) {
        size_t offset = jump % 4 ? chance_below(&chance, size - 3 * PIECE) : 0;
        assert_piece(store, handle, data, offset);
        assert_piece(store, handle, data, offset + PIECE);
        size_t ahead = offset + 2 * PIECE;
        fill_noise(data + ahead, 100, chance);
        OK(area_write(store, handle, (struct view){data + ahead, 100}, ahead));
        if (jump % 2)
            OK(area_sync(store, handle));
        assert_piece(store, handle, data, ahead);
    }
    area_release(store, handle);
    OK(store_close(store, NULL));
}

TEST(readahead_gives_zeros_where_a_truncation_extended_the_file)
{
    const size_t size = 5 * MIB;
    /* This ends in the last piece, at an offset where an earlier one has left its bytes. */
    const size_t kept = size - 1000;
    AUTO_FREE uint8_t *data = calloc(size, 1);
    fill_noise(data, kept, 1);
    SCRATCH(scratch);
    OK(store_create(scratch.text, NULL));
    struct store *store = open_threaded(&scratch, 0);
    struct handle *handle;
    OK(path_make(store, "w", S_IFDIR | 0755, NULL));
    OK(path_open(store, "w/large", O_RDWR | O_CREAT, &handle));
    OK(area_write(store, handle, (struct view){data, kept}, 0));
    OK(area_sync(store, handle));
    OK(path_truncate(store, "w/large", size));
    for (size_t offset = 0; offset < size; offset += PIECE)
        assert_piece(store, handle, data, offset);
    area_release(store, handle);
    OK(store_close(store, NULL));
}

#define STREAMED_SIZE (8 * MIB)

/* Two areas of noise, "w/a" and "w/b", in a store that was just opened. */
static struct store *open_with_two_areas(const struct name *scratch, uint8_t *a, uint8_t *b)
{
    fill_noise(a, STREAMED_SIZE, 1);
    fill_noise(b, STREAMED_SIZE, 2);
    OK(store_create(scratch->text, NULL));
    struct store *store = open_threaded(scratch, 0);
    OK(path_make(store, "w", S_IFDIR | 0755, NULL));
    OK(path_write(store, "w/a", (struct view){a, STREAMED_SIZE}));
    OK(path_write(store, "w/b", (struct view){b, STREAMED_SIZE}));
    OK(store_close(store, NULL));
    return open_threaded(scratch, 0);
}

TEST(a_reader_that_holds_readahead_buffers_blocks_no_reader_of_another_area)
{
    AUTO_FREE uint8_t *a = malloc(STREAMED_SIZE);
    AUTO_FREE uint8_t *b = malloc(STREAMED_SIZE);
    SCRATCH(scratch);
    struct store *store = open_with_two_areas(&scratch, a, b);
    struct handle *slow, *other;
    struct loan loan = {0};
    OK(path_open(store, "w/a", O_RDONLY, &slow));
    assert_int_equal(area_borrow(store, slow, PIECE, 0, &loan), PIECE);
    assert_non_null(loan.lender);
    /* Long enough that the stream counts as given up. */
    sleep_for(50 * MILLISECOND);

    alarm(60);
    OK(path_open(store, "w/b", O_RDONLY, &other));
    for (size_t offset = 0; offset < STREAMED_SIZE; offset += PIECE)
        assert_piece(store, other, b, offset);
    alarm(0);
    assert_int_equal(loan.count, 1);
    assert_memory_equal(loan.views[0].data, a, PIECE);
    loan_return(&loan);
    area_release(store, slow);
    area_release(store, other);
    OK(store_close(store, NULL));
}

TEST(two_readers_far_apart_in_one_area_do_not_undo_each_others_work)
{
    AUTO_FREE uint8_t *a = malloc(STREAMED_SIZE);
    AUTO_FREE uint8_t *b = malloc(STREAMED_SIZE);
    SCRATCH(scratch);
    struct store *store = open_with_two_areas(&scratch, a, b);
    struct handle *first, *second;
    OK(path_open(store, "w/a", O_RDONLY, &first));
    OK(path_open(store, "w/a", O_RDONLY, &second));
    for (size_t offset = 0; offset < STREAMED_SIZE / 2; offset += PIECE) {
        assert_piece(store, first, a, offset);
        assert_piece(store, second, a, STREAMED_SIZE / 2 + offset);
    }
    assert_in_range(decoded_bytes(store), STREAMED_SIZE, 3 * STREAMED_SIZE);
    area_release(store, first);
    area_release(store, second);
    OK(store_close(store, NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(writers_readers_checkpoints_loads_and_upkeep_run_together),
        cmocka_unit_test(background_encoding_and_readahead_give_back_the_bytes_that_were_written),
        cmocka_unit_test(readahead_gives_zeros_where_a_truncation_extended_the_file),
        cmocka_unit_test(a_reader_that_holds_readahead_buffers_blocks_no_reader_of_another_area),
        cmocka_unit_test(two_readers_far_apart_in_one_area_do_not_undo_each_others_work)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
