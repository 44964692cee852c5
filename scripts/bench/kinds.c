/* Seeded data of six kinds, in four successive saves.
 *
 * An area is a row of records. Save 1 is new; saves 2, 3 and 4 each change 1%, 20% and all of the
 * records of the one before. A record that changes keeps its identity, such as its id and type,
 * and gets a new state, such as its position. Text records change in length too. */
#include "scripts/bench/jobs.h"

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

enum {
    RECORD_BYTES = 400,
    TEMPLATES = 16,
    TEMPLATE_STATE_BYTES = 70,
    PAGE_BYTES = 4096,
    PAGE_HEADER_BYTES = 8,
    ROWS_PER_PAGE = 40,
};

static const unsigned percent_changed[] = {100, 1, 20, 100};

static const char *const types[] = {
    "oak_tree", "iron_ore", "villager", "wolf",     "chest", "torch",        "wheat", "stone_wall",
    "arrow",    "merchant", "campfire", "skeleton", "boat",  "berry_bushes", "door",  "conveyor"};
static const char *const activities[] = {"idle", "walking", "sleeping", "fighting", "growing"};

/* Two streams of random numbers: one is the same in every save, and one is new after a change. */
struct record {
    uint64_t number;
    uint64_t identity, state;
};

struct area {
    uint64_t seed, save;
    unsigned percent; /* of the records that every save changes; or 0 for the four saves above */
    uint64_t records; /* how many have been written */
    uint8_t *end;     /* where the next byte goes; a page more than the area's size has room */
};

static uint64_t mix(uint64_t seed, uint64_t number)
{
    uint64_t state = next_random(&seed) + number;
    return next_random(&state);
}

static unsigned percent_in(const struct area *area, uint64_t save)
{
    if (save <= 1)
        return 100;
    return area->percent ? area->percent : percent_changed[save - 1];
}

static struct record next_record(struct area *area)
{
    struct record record = {.number = area->records++};
    record.identity = mix(area->seed, record.number);
    uint64_t changed_in = area->save;
    while (mix(~record.identity, changed_in) % 100 >= percent_in(area, changed_in))
        changed_in--;
    record.state = mix(record.identity, changed_in);
    return record;
}

static void put_bytes(struct area *area, const void *bytes, size_t size)
{
    area->end = mempcpy(area->end, bytes, size);
}

static void put_text(struct area *area, const char *text)
{
    put_bytes(area, text, strlen(text));
}

static void put_noise(struct area *area, uint64_t *random, size_t size)
{
    randomize(random, area->end, size);
    area->end += size;
}

static void put_big_endian(struct area *area, uint64_t value, int size)
{
    for (int byte = size - 1; byte >= 0; byte--)
        *area->end++ = value >> 8 * byte;
}

/* Writes the text before a field, then its number. printf would take most of the benchmark's time.
 */
static void put_number(struct area *area, const char *before, uint64_t value)
{
    char digits[20];
    size_t first = sizeof digits;
    do {
        digits[--first] = '0' + value % 10;
        value /= 10;
    } while (value);
    put_text(area, before);
    put_bytes(area, digits + first, sizeof digits - first);
}

static void put_coordinate(struct area *area, const char *before, uint64_t *random)
{
    put_number(area, before, next_random(random) % 4096);
    put_number(area, ".", next_random(random) % 1000);
}

static const char *type_of(struct record *record)
{
    return types[next_random(&record->identity) % COUNT_OF(types)];
}

static const char *activity_of(struct record *record)
{
    return activities[next_random(&record->state) % COUNT_OF(activities)];
}

/* 70 random bytes, then one of 16 fixed templates. */
static void put_template_record(struct area *area)
{
    struct record record = next_record(area);
    uint64_t template = mix(0, next_random(&record.identity) % TEMPLATES);
    put_noise(area, &record.state, TEMPLATE_STATE_BYTES);
    put_noise(area, &template, RECORD_BYTES - TEMPLATE_STATE_BYTES);
}

static void put_json_line(struct area *area)
{
    struct record record = next_record(area);
    put_number(area, "{\"id\": ", next_random(&record.identity) >> 16);
    put_text(area, ", \"type\": \"");
    put_text(area, type_of(&record));
    put_coordinate(area, "\", \"position\": [", &record.state);
    put_coordinate(area, ", ", &record.state);
    put_coordinate(area, ", ", &record.state);
    put_number(area, "], \"health\": ", next_random(&record.state) % 101);
    put_text(area, ", \"activity\": \"");
    put_text(area, activity_of(&record));
    put_text(area, "\"}\n");
}

static void put_xml_element(struct area *area)
{
    struct record record = next_record(area);
    put_text(area, "  <Object xsi:type=\"");
    put_text(area, type_of(&record));
    put_number(area, "\">\n    <id>", next_random(&record.identity) >> 32);
    put_coordinate(area, "</id>\n    <position><X>", &record.state);
    put_coordinate(area, "</X><Y>", &record.state);
    put_number(area, "</Y></position>\n    <health>", next_random(&record.state) % 101);
    put_text(area, "</health>\n    <activity>");
    put_text(area, activity_of(&record));
    put_text(area, "</activity>\n");
    for (uint64_t items = next_random(&record.identity) % 4; items; items--) {
        put_text(area, "    <Item name=\"");
        put_text(area, type_of(&record));
        put_number(area, "\" stack=\"", next_random(&record.state) % 64);
        put_text(area, "\" />\n");
    }
    put_text(area, "  </Object>\n");
}

/* A cell of SQLite's: its size, its row id, the types of its columns and then their values. */
static void put_row(struct area *area)
{
    enum {
        INT8 = 1,
        INT32 = 4,
        INT48 = 5,
        BLOB = 12,
        TEXT = 13,
        INVENTORY_BYTES = 48,
    };
    struct record record = next_record(area);
    const char *type = type_of(&record);
    uint8_t *size = area->end++;
    for (int shift = 21; shift > 0; shift -= 7)
        if (record.number >> shift)
            *area->end++ = 0x80 | record.number >> shift;
    *area->end++ = record.number & 0x7f;

    const uint8_t *payload = area->end;
    uint8_t columns[] = {0,     INT48, TEXT + 2 * strlen(type),   INT32, INT32,
                         INT32, INT8,  BLOB + 2 * INVENTORY_BYTES};
    columns[0] = sizeof columns;
    put_bytes(area, columns, sizeof columns);
    put_big_endian(area, next_random(&record.identity), 6);
    put_text(area, type);
    for (int axis = 0; axis < 3; axis++)
        put_big_endian(area, next_random(&record.state) % 4096000, 4);
    put_big_endian(area, next_random(&record.state) % 101, 1);
    for (int slot = 0; slot < INVENTORY_BYTES / 4; slot++) {
        bool filled = next_random(&record.identity) % 3 == 0;
        put_big_endian(area, filled ? next_random(&record.identity) % 300 : 0, 2);
        put_big_endian(area, filled ? next_random(&record.state) % 64 : 0, 2);
    }
    *size = area->end - payload;
}

/* A leaf page of an SQLite table: a header, the cells' offsets, a gap, and cells from the end. */
static void put_sqlite_page(struct area *area)
{
    const uint8_t table_leaf = 13;
    uint8_t page[PAGE_BYTES] = {0};
    struct area header = {.end = page + PAGE_HEADER_BYTES};
    uint8_t *start = area->end;
    size_t offset = PAGE_BYTES;
    for (int row = 0; row < ROWS_PER_PAGE; row++) {
        put_row(area);
        offset -= area->end - start;
        memcpy(page + offset, start, area->end - start);
        area->end = start;
        put_big_endian(&header, offset, 2);
    }
    header.end = page;
    put_big_endian(&header, table_leaf, 1);
    put_big_endian(&header, 0, 2); /* no free blocks */
    put_big_endian(&header, ROWS_PER_PAGE, 2);
    put_big_endian(&header, offset, 2);
    put_bytes(area, page, sizeof page);
}

/* 100 heights of a terrain: a random walk, with a ripple on it that is the record's state. */
static void put_floats(struct area *area)
{
    struct record record = next_record(area);
    float ground = next_random(&record.identity) % 256;
    for (size_t count = RECORD_BYTES / sizeof(float); count; count--) {
        ground += (float)(next_random(&record.identity) % 2001) / 1000 - 1;
        float height = ground + (float)(next_random(&record.state) % 1000) / 100000;
        put_bytes(area, &height, sizeof height);
    }
}

static void put_random_record(struct area *area)
{
    struct record record = next_record(area);
    put_noise(area, &record.state, RECORD_BYTES);
}

static const struct kind {
    const char *name;
    void (*put)(struct area *area);
} kinds[] = {
    {"templates", put_template_record}, {"json", put_json_line}, {"sqlite", put_sqlite_page},
    {"xml", put_xml_element},           {"floats", put_floats},  {"random", put_random_record},
};

static const struct kind *find_kind(const char *name)
{
    for (size_t index = 0; index < COUNT_OF(kinds); index++)
        if (!strcmp(kinds[index].name, name))
            return &kinds[index];
    errx(2, "%s is not a kind of data", name);
}

void generate_version(const char *kind, uint64_t seed, uint64_t version, unsigned percent,
                      uint8_t *bytes, size_t size)
{
    const struct kind *found = find_kind(kind);
    struct area area = {.seed = mix(size, seed), .save = version, .percent = percent, .end = bytes};
    while (area.end < bytes + size)
        found->put(&area);
}

void job_generate(char **operands, struct stopwatch *watch)
{
    uint64_t count = positive(operands[1]), size = positive(operands[2]);
    const struct kind *kind = find_kind(operands[3]);
    uint64_t save = positive(operands[4]), seed = positive(operands[5]);
    if (save > COUNT_OF(percent_changed))
        errx(2, "there are only %zu saves", COUNT_OF(percent_changed));
    int directory = open_new_directory(operands[0]);
    uint8_t *bytes = allocate_resident(size + PAGE_BYTES);

    start(watch);
    for (uint64_t index = 0; index < count; index++) {
        /* Sets of another seed, count or size share no record with this one. */
        struct area area = {
            .seed = mix(mix(seed, mix(count, size)), index), .save = save, .end = bytes};
        while (area.end < bytes + size)
            kind->put(&area);
        char name[NAME_BYTES];
        name_area(name, index, grid_side(count));
        int file =
            must(openat(directory, name, O_WRONLY | O_CREAT | O_TRUNC, 0644), "create", name);
        write_all(file, bytes, size, name);
        must(close(file), "close", name);
    }
    stop(watch);
    close(directory);
}
