#include "core/shrink/dormant/inspect.h"

#include "core/shrink/dormant/zip_menu.h"
#include "core/shrink/inflation/batch.h"

/* The first stream starts within this much, which leaves room for a picture before it. */
#define LEAD_MAX MIB
/* Of a larger area, only the start is looked at. */
#define PACKED_MAX (8 * MIB)
#define PLAIN_MAX (96 * MIB)
#define NESTED_MAX (4 * MIB)
#define NESTED_LEAD_MAX 256
#define SECTOR_MIN 256
#define SECTORED_STREAMS_MIN 3
/* One position in this many gives a sample, which is the hash of the 32 bytes up to it. */
#define SAMPLE_GAP 16

#define PNG_MAGIC "\x89PNG"
#define SQLITE_MAGIC "SQLite format 3"
#define LEVELDB_MAGIC "\x57\xfb\x80\x8b\x24\x75\x47\xdb"

struct inspection {
    struct pace *pace;
    uint64_t smallest[FINGERPRINT_BINS]; /* of the samples; 0 if there is none */
    uint64_t packed, plain;
    uint64_t streams, aligned; /* those that start whole sectors after the one before */
    uint64_t last_start;
    struct bytes nested; /* the plain text of the stream in hand, if that holds others */
};

static void inspection_free(struct inspection *inspection)
{
    bytes_free(&inspection->nested);
}

static void take_samples(struct inspection *inspection, struct view data)
{
    const uint64_t *gears = hash_gears();
    uint64_t hash = 0;
    for (size_t at = 0; at < data.size; at++) {
        hash = (hash << 2) + gears[data.data[at]];
        if (__builtin_expect(hash >= UINT64_MAX / SAMPLE_GAP, 1))
            continue;
        uint64_t sample = (hash ^ hash >> 29) * UINT64_C(0x9e3779b97f4a7c15);
        uint64_t *smallest = &inspection->smallest[(sample >> 32) * FINGERPRINT_BINS >> 32];
        if (!*smallest || sample < *smallest)
            *smallest = sample;
    }
    inspection->plain += data.size;
}

static struct view plain_of(const struct scanner *scanner)
{
    struct plain_text text = scanner_text(scanner);
    return (struct view){text.data + text.window, scanner->segment.plain_size};
}

static int starts_with_stream(struct view plain)
{
    struct memory_source text = source_of((struct view){plain.data, least(plain.size, 4 * KIB)});
    AUTO(scanner_free) struct scanner scanner = {.source = &text.source};
    return scanner_next(&scanner, NESTED_LEAD_MAX);
}

static int sample_nested(struct inspection *inspection)
{
    struct memory_source text = source_of(bytes_view(&inspection->nested));
    AUTO(scanner_free) struct scanner scanner = {.source = &text.source};
    while (inspection->nested.size && inspection->plain < PLAIN_MAX) {
        TRY(pace_report(inspection->pace, "looking for older slots", 0, 0));
        int found = scanner_next(&scanner, UINT64_MAX);
        TRY(found);
        if (!found)
            break;
        take_samples(inspection, plain_of(&scanner));
    }
    bytes_rewind(&inspection->nested, 0);
    return 0;
}

static int take_segment(struct inspection *inspection, const struct scanner *scanner)
{
    const struct segment *segment = &scanner->segment;
    struct view plain = plain_of(scanner);
    int is_nested = inspection->nested.size > 0;
    if (segment->first) {
        TRY(sample_nested(inspection));
        inspection->aligned +=
            inspection->streams && (segment->offset - inspection->last_start) % SECTOR_MIN == 0;
        inspection->streams++;
        inspection->last_start = segment->offset;
        is_nested = starts_with_stream(plain);
        TRY(is_nested);
    }
    inspection->packed += segment->size;
    if (!is_nested)
        take_samples(inspection, plain);
    else if (inspection->nested.size < NESTED_MAX)
        bytes_put(&inspection->nested, plain.data, plain.size);
    return bytes_status(&inspection->nested);
}

static int has_other_format(struct source *source)
{
    char head[16] = "";
    TRY(source->read(source, 0, (uint8_t *)head, sizeof head - 1));
    char tail[sizeof LEVELDB_MAGIC] = "";
    TRY(source->read(source, source->size - strlen(LEVELDB_MAGIC), (uint8_t *)tail,
                     strlen(LEVELDB_MAGIC)));
    return has_prefix(head, PNG_MAGIC) || has_prefix(head, SQLITE_MAGIC) ||
           has_prefix(tail, LEVELDB_MAGIC);
}

/* Returns whether it may be a slot. */
static int scan(struct inspection *inspection, struct source *source)
{
    int is_other = has_other_format(source);
    if (is_other)
        return is_other < 0 ? is_other : 0;
    AUTO(scanner_free) struct scanner scanner = {.source = source};
    uint64_t end = 0;
    while (end < PACKED_MAX && inspection->plain < PLAIN_MAX) {
        int found = scanner_next(&scanner, end + LEAD_MAX);
        TRY(found);
        if (!found) {
            end = source->size;
            break;
        }
        TRY(take_segment(inspection, &scanner));
        end = segment_end(&scanner.segment);
    }
    TRY(sample_nested(inspection));
    bool is_sectored = inspection->streams >= SECTORED_STREAMS_MIN &&
                       2 * inspection->aligned > inspection->streams;
    return !is_sectored && inspection->packed > least(end, PACKED_MAX) / 4;
}

static int inspect(struct pace *pace, const struct content *content, struct note *note)
{
    AUTO(inspection_free) struct inspection inspection = {.pace = pace};
    struct area_source area = area_source(pace, content);
    int is_packed = scan(&inspection, &area.source);
    TRY(is_packed);
    if (!is_packed) {
        *note = (struct note){.key = note->key, .flags = NOTE_INSPECTED};
        return 0;
    }
    TRY(zip_add_menu_ranges(&area.source, &note->menu));
    for (size_t i = 0; i < FINGERPRINT_BINS; i++)
        note->fingerprint.bins[i] = inspection.smallest[i] ? 1 + inspection.smallest[i] % 255 : 0;
    note->flags = NOTE_INSPECTED | NOTE_PACKED;
    return 0;
}

int inspect_area(struct pace *pace, const struct content *content, struct note *note)
{
    return unless_damage(inspect(pace, content, note));
}

unsigned fingerprints_compare(const struct fingerprint *a, const struct fingerprint *b)
{
    unsigned equal = 0;
    for (size_t i = 0; i < FINGERPRINT_BINS; i++)
        equal += (a->bins[i] != 0) & (a->bins[i] == b->bins[i]);
    return equal;
}
