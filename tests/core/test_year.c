/* A year of play, by a seed, against one rule: nothing automatic destroys what a player would want
 * back unless a limit requires it, and then it is logged.
 *
 * Three saves share a store. "evening" is played most evenings beside a log and a heartbeat, with
 * no retention set. "rogue" deletes its character at each death, and "server" never rests while
 * the machine is on; both have the harshest schedule. The clock is sometimes wrong, and in the last
 * month a cap is set. */
#include "tests/core/support/unit.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#define DAYS 365
#define CAPPED_FROM_DAY 335
#define SAVE_SIZE (6 * KIB)
#define SAVES_MAX 4000
#define SAVE_FILES 3

/* Something that has to stay: the bytes of a path in some checkpoint of a save. */
struct memory {
    int64_t made; /* by the true time */
    unsigned number;
    bool clock_was_right;
};

struct year {
    struct clock clock;
    struct observer observer;
    struct sim_disk *disk;
    struct store *store;
    uint64_t seed, chance;
    int64_t now, error; /* the true time, and how far the wall clock is from it */
    unsigned day, next_number, evening_thinnings, warnings;
    struct memory saves[SAVES_MAX], deaths[DAYS];
    size_t save_count, death_count;
};

#define EXPECT(year, condition)                                                                    \
    do {                                                                                           \
        if (!(condition))                                                                          \
            give_up("SEED=%lu, day %u: %s\n", (unsigned long)(year)->seed, (year)->day,            \
                    #condition);                                                                   \
    } while (0)

static int64_t steady_time(const struct clock *clock)
{
    return ((const struct year *)clock)->now;
}

static int64_t wall_time(const struct clock *clock)
{
    return steady_time(clock) + ((const struct year *)clock)->error;
}

static struct year *year_of(struct observer *observer)
{
    return (struct year *)(void *)((char *)observer - offsetof(struct year, observer));
}

static void hear_information(struct observer *observer, const char *message)
{
    year_of(observer)->evening_thinnings +=
        strstr(message, "thinned") && strstr(message, "'evening'");
}

static void hear_warning(struct observer *observer, const char *message)
{
    print_error("%s\n", message);
    year_of(observer)->warnings++;
}

static unsigned roll(struct year *year, unsigned sides)
{
    year->chance = hash_short((struct view){0}, year->chance + 1);
    return year->chance % sides;
}

/* Calls the store as a daemon would. */
static void pass(struct year *year, int64_t time)
{
    for (int64_t end = year->now + time;;) {
        if (store_tidy_due(year->store) <= year->now)
            OK(store_tidy(year->store, NULL, &(struct reclaimed){0}, NULL));
        int64_t next = (int64_t)least(store_tick(year->store), store_tidy_due(year->store));
        if (year->now == end)
            return;
        year->now = (int64_t)least(greatest(next, year->now + MILLISECOND), end);
    }
}

static void mount(struct year *year)
{
    struct store_options options = {.quiet = STORE_DEFAULT_QUIET,
                                    .cache = 8 * MIB,
                                    .clock = &year->clock,
                                    .observer = &year->observer};
    OK(store_open_on(&year->disk->disk, &options, &year->store, NULL));
}

/* The file's first bytes say which save wrote it, and the rest share nothing. */
static void write_numbered(struct year *year, const char *path, unsigned number, size_t size)
{
    uint8_t data[SAVE_SIZE];
    fill_noise(data, size, hash_short(view_of_string(path), number));
    memcpy(data, &number, sizeof number);
    OK(path_write(year->store, path, (struct view){data, size}));
}

/* 0 if the checkpoint lacks the file. */
static unsigned number_in(struct year *year, const char *save, const char *checkpoint,
                          const char *file)
{
    char path[PATH_MAX];
    AUTO_BYTES struct bytes data = {0};
    unsigned number = 0;
    snprintf(path, sizeof path, "%s/.checkpoints/%s/%s", save, checkpoint, file);
    int error = path_read(year->store, path, &data);
    EXPECT(year, !error || error == -ENOENT);
    if (!error)
        memcpy(&number, data.data, sizeof number);
    return number;
}

static void append_line(struct year *year, const char *path)
{
    struct handle *handle;
    struct stat status;
    OK(path_open(year->store, path, O_WRONLY | O_CREAT, &handle));
    OK(path_stat(year->store, path, &status));
    OK(area_write(year->store, handle, view_of_string("a frame\n"), status.st_size));
    area_release(year->store, handle);
}

static void play_seconds(struct year *year, unsigned seconds)
{
    for (; seconds; seconds--) {
        append_line(year, "evening/frames");
        write_numbered(year, "evening/heartbeat", year->next_number++, 8);
        write_numbered(year, "server/tick", year->next_number++, 8);
        pass(year, SECOND);
    }
}

static struct memory remember(struct year *year)
{
    return (struct memory){year->now, year->next_number++, year->error == 0};
}

static void play_evening(struct year *year)
{
    static const char *const files[SAVE_FILES] = {"evening/a", "evening/b", "evening/c"};
    OK(path_write(year->store, "evening/frames", view_of_string("")));
    play_seconds(year, 3);
    for (unsigned saves = 1 + roll(year, 3); saves; saves--) {
        struct memory memory = year->saves[year->save_count++] = remember(year);
        for (size_t i = 0; i < SAVE_FILES; i++) {
            write_numbered(year, files[i], memory.number, i ? 16 : SAVE_SIZE);
            pass(year, roll(year, 300) * MILLISECOND);
        }
        play_seconds(year, 5);
    }
}

static void play_rogue(struct year *year)
{
    struct memory last;
    for (unsigned saves = 2; saves; saves--) {
        last = remember(year);
        write_numbered(year, "rogue/hero", last.number, 64);
        /* Death may come straight after the last save. */
        pass(year, saves == 1 && roll(year, 2) ? SECOND : 10 * SECOND);
    }
    if (roll(year, 3))
        return;
    OK(path_remove(year->store, "rogue/hero", false));
    year->deaths[year->death_count++] = last;
    pass(year, 10 * SECOND);
}

static size_t list(struct year *year, const char *save, struct checkpoint_infos *infos)
{
    OK(checkpoints_list(year->store, save, infos, NULL));
    return infos->count;
}

static const char *name_at(const struct checkpoint_infos *infos, size_t position)
{
    return infos->items[position].name.text;
}

/* Returns how many of the evening's saves are gone. The others are whole, and in their order. */
static size_t check_evening(struct year *year)
{
    AUTO_ARRAY struct checkpoint_infos infos = {0};
    size_t count = list(year, "evening", &infos);
    size_t at = year->save_count;
    size_t kept = 0;
    for (size_t i = count; i--;) {
        unsigned number = number_in(year, "evening", name_at(&infos, i), "b");
        EXPECT(year, number == number_in(year, "evening", name_at(&infos, i), "a"));
        EXPECT(year, number == number_in(year, "evening", name_at(&infos, i), "c"));
        if (!number || (kept && number == year->saves[at].number))
            continue;
        while (at && year->saves[at - 1].number != number)
            at--;
        EXPECT(year, at && (kept || at == year->save_count));
        at--;
        kept++;
    }
    EXPECT(year, count <= 2 * year->save_count);
    /* The first weeks still have some. */
    EXPECT(year, at <= year->save_count / 10);
    return year->save_count - kept;
}

static void check_a_time_finds_its_save(struct year *year)
{
    const struct memory *memory = &year->saves[roll(year, year->save_count)];
    struct name found;
    if (!memory->clock_was_right)
        return;
    OK(checkpoint_at(year->store, "evening", memory->made + 4 * SECOND, &found, NULL));
    EXPECT(year, number_in(year, "evening", found.text, "a") == memory->number);
}

static void check_deaths(struct year *year)
{
    AUTO_ARRAY struct checkpoint_infos infos = {0};
    size_t count = list(year, "rogue", &infos);
    for (size_t i = 0; i < year->death_count; i++) {
        const struct memory *death = &year->deaths[i];
        bool kept = false;
        if (year->now - death->made >= 7 * DAY - HOUR)
            continue;
        for (size_t at = 0; at < count && !kept; at++)
            kept = number_in(year, "rogue", name_at(&infos, at), "hero") == death->number;
        EXPECT(year, kept);
    }
}

static void set_up(struct year *year)
{
    static const char *const saves[] = {"evening", "rogue", "server"};
    year->disk = sim_disk_new();
    OK(store_create_on(&year->disk->disk, NULL));
    mount(year);
    for (size_t i = 0; i < COUNT_OF(saves); i++) {
        OK(path_make(year->store, saves[i], S_IFDIR | 0755, NULL));
        for (enum setting setting = 0; i && setting < SCHEDULE_SETTINGS; setting++)
            OK(setting_set(year->store, saves[i], setting, 0, NULL));
    }
    OK(store_close(year->store, NULL));
}

static void play_day(struct year *year, uint64_t *cap)
{
    static const int64_t errors[] = {17 * 365 * DAY, 365 * DAY, HOUR, -54 * 365 * DAY};
    bool is_wrong = year->day > 3 && year->day < CAPPED_FROM_DAY && !roll(year, 15);
    year->error = is_wrong ? errors[roll(year, COUNT_OF(errors))] : 0;
    mount(year);
    if (year->day == CAPPED_FROM_DAY) {
        EXPECT(year, check_evening(year) == 0 && !year->evening_thinnings);
        *cap = sim_disk_size(year->disk) / 4 * 3;
        OK(setting_set(year->store, NULL, SETTING_MAX_SIZE, *cap, NULL));
    }
    play_evening(year);
    play_rogue(year);
    /* A wrong clock is noticed within the hour. */
    pass(year, is_wrong ? 50 * MINUTE : 90 * MINUTE);
    if (!is_wrong && !*cap) {
        check_deaths(year);
        check_a_time_finds_its_save(year);
    }
    OK(store_close(year->store, NULL));
}

static void play_year(uint64_t seed)
{
    AUTO_FREE struct year *year = calloc(1, sizeof *year);
    const int64_t first_evening = 56 * 365 * DAY;
    uint64_t cap = 0;
    year->clock = (struct clock){wall_time, steady_time};
    year->observer = (struct observer){.warn = hear_warning, .inform = hear_information};
    year->seed = year->chance = seed;
    year->now = first_evening - HOUR;
    year->next_number = 1;
    set_up(year);
    for (year->day = 0; year->day < DAYS; year->day++) {
        year->now = first_evening + year->day * DAY + roll(year, 120) * MINUTE;
        if (year->day == CAPPED_FROM_DAY || roll(year, 5) < 2)
            play_day(year, &cap);
    }
    mount(year);
    AUTO_ARRAY struct checkpoint_infos infos = {0};
    size_t gone = check_evening(year);
    struct store_stats stats;
    store_stats(year->store, &stats);
    EXPECT(year, stats.pack_bytes <= cap);
    /* The cap took no more than it had to, and said so. */
    EXPECT(year, stats.pack_bytes > cap - cap / 5);
    EXPECT(year, !gone || year->evening_thinnings);
    EXPECT(year, gone < year->save_count / 2);
    EXPECT(year, list(year, "server", &infos) < DAYS / 5);
    EXPECT(year, !year->warnings && !count_damage(year->store, false));
    OK(store_close(year->store, NULL));
    sim_disk_free(&year->disk);
}

TEST(a_year_of_play_loses_nothing_that_no_limit_asked_for)
{
    uint64_t first = setting_or("SEED", 1);
    for (uint64_t seed = first; seed < first + setting_or("ROUNDS", 1); seed++)
        play_year(seed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_year_of_play_loses_nothing_that_no_limit_asked_for)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
