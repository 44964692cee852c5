/* The golden stores and remotes hold every feature, so that reading them proves much. */
#include "tests/core/support/unit.h"

#include <fnmatch.h>
#include <stdio.h>

#include "core/blobs/group.h"
#include "core/blobs/program.h"
#include "core/catalog/journal.h"
#include "core/catalog/operation.h"
#include "core/catalog/settings.h"
#include "core/catalog/timed.h"
#include "core/packs/pack_file.h"
#include "core/transfer/remote.h"
#include "tests/core/support/golden.h"

#define SECOND_FEATURES                                                                            \
    (FEATURE_BIT(FEATURE_DROPPED) | FEATURE_BIT(FEATURE_INFLATED) |                                \
     FEATURE_BIT(FEATURE_PROPERTIES) | FEATURE_BIT(FEATURE_CLOCK_TIMES))

/* A name for each thing that was met, with a NUL after it. */
struct census {
    struct bytes names;
    uint64_t features;
};

static void census_free(struct census *census)
{
    bytes_free(&census->names);
}

__attribute__((format(printf, 3, 4))) static void note(struct census *census, bool is_there,
                                                       const char *format, ...)
{
    char name[PROPERTY_KEY_MAX + 32];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);
    if (is_there)
        bytes_put(&census->names, name, strlen(name) + 1);
}

static bool has(const struct census *census, const char *pattern)
{
    const char *names = (const char *)census->names.data;
    for (size_t at = 0; at < census->names.size; at += strlen(names + at) + 1)
        if (fnmatch(pattern, names + at, 0) == 0)
            return true;
    return false;
}

static void assert_has_all(const struct census *census, const char *const *patterns, size_t count)
{
    size_t missing = 0;
    for (size_t i = 0; i < count; i++) {
        if (has(census, patterns[i]))
            continue;
        print_error("missing: %s\n", patterns[i]);
        missing++;
    }
    assert_int_equal(missing, 0);
}

/* The fields of the operations below 128, as docs/format.md gives them: v is a varint, t a u64,
 * s a string and r a root. */
static const char *const fields_of[] = {"",    "vt", "v",  "vv",  "v",      "vtsr",  "vtr",
                                        "vts", "vv", "vt", "v",   "vvvtsr", "vvvts", "vvvs",
                                        "vv",  "vv", "vv", "vvv", "vvt",    "vvt",   "vvs"};

static void skip_fields(struct reader *reader, const char *fields)
{
    for (; *fields; fields++) {
        if (*fields == 'v')
            reader_varint(reader, UINT64_MAX);
        else if (*fields == 't')
            reader_fixed(reader, 8);
        else if (*fields == 's')
            reader_view(reader, SIZE_MAX);
        else
            entry_decode(reader, &(struct entry){0});
    }
}

/* A list of properties, each of which is noted after the prefix. */
static void note_keys(struct census *census, const char *prefix, struct view list)
{
    struct reader properties = reader_of(list);
    for (struct view key, value; properties_next(&properties, &key, &value);)
        note(census, true, "%s %.*s", prefix, (int)key.size, (const char *)key.data);
}

static void note_ignorable(struct census *census, unsigned type, struct reader body)
{
    bool is_of_store = reader_varint(&body, UINT32_MAX) == 0;
    switch (type) {
    case OP_PROPERTY: {
        struct view key = reader_view(&body, PROPERTY_KEY_MAX);
        bool is_set = reader_view(&body, PROPERTY_VALUE_MAX).size > 0;
        note(census, is_set, "%s %.*s", is_of_store ? "store's" : "save's", (int)key.size,
             (const char *)key.data);
        break;
    }
    case OP_CLOCK_TIMES:
        skip_fields(&body, "vt");
        note(census, reader_fixed(&body, 8) != 0, "spared checkpoint");
        break;
    case OP_PARENTAGE: {
        const char *owner = reader_varint(&body, UINT32_MAX) ? "checkpoint" : "next";
        skip_fields(&body, "t");
        note(census, reader_view(&body, SIZE_MAX).size, "grafts of %s", owner);
        break;
    }
    case OP_LOADED: {
        skip_fields(&body, "t");
        struct view what = reader_view(&body, SIZE_MAX);
        note(census, true, "load of '%.*s'", (int)what.size, (const char *)what.data);
        break;
    }
    case OP_REMARKS:
        skip_fields(&body, "v");
        note(census, reader_varint(&body, UINT32_MAX), "properties of another checkpoint");
        note_keys(census, "checkpoint's", reader_view(&body, SIZE_MAX));
        break;
    default:
        skip_fields(&body, type == OP_UNDONE ? "v" : "s");
    }
    OK(reader_finish(&body));
}

static void note_commit(struct census *census, struct view payload)
{
    struct reader reader = reader_of(payload);
    reader_varint(&reader, UINT64_MAX);
    if (reader.rest.size && reader.rest.data[0] == FORMAT_MARK) {
        reader_take(&reader, 1);
        uint64_t features;
        OK(features_decode(&reader, 2, &(uint32_t){0}, &features));
        census->features |= features;
    }
    while (reader.rest.size) {
        unsigned type = reader_fixed(&reader, 1);
        note(census, true, "operation %u", type);
        if (type < COUNT_OF(fields_of))
            skip_fields(&reader, fields_of[type]);
        else
            note_ignorable(census, type, reader_of(reader_view(&reader, SIZE_MAX)));
    }
    OK(reader_finish(&reader));
}

static void note_parts(struct census *census, const struct program *program, struct part_list list)
{
    for (size_t i = 0; i < list.count; i++) {
        const struct part *part = program_parts(program, list) + i;
        note(census, true, "part of origin %d", part->origin);
        note(census, part->size == 0, "part to the end");
        note(census, part->origin != FROM_LITERALS && part->offset, "part from an offset");
    }
}

static void note_program(struct census *census, const struct record *record)
{
    AUTO(program_free) struct program program = {0};
    AUTO_BYTES struct bytes text = {0};
    OK(program_decode(&program, record, &text));
    note(census, record->payload.size < text.size, "compressed program");
    note(census, record->payload.size > text.size, "raw program");
    for (size_t i = 0; i < program_step_count(&program); i++) {
        const struct step *step = program_step(&program, i);
        const char *kind = step->recipe_size ? "deflating" : "inflating";
        note(census, step->window_size == 0, "%s step", kind);
        note(census, step->window_size > 0, "%s step with a window", kind);
        note(census, step->restart.bit > 0, "restart inside a byte");
        note_parts(census, &program, step->input);
    }
    for (size_t i = 0; i < program_output_count(&program); i++)
        note_parts(census, &program, program_output(&program, i));
}

static int note_record(void *context, const struct stretch *stretch)
{
    static const char *const codecs[] = {"raw", "lz4", "zstd", "derived"};
    struct census *census = context;
    const struct record *record = stretch->record;
    assert_non_null(record);
    if (record->type == RECORD_COMMIT) {
        note_commit(census, record->payload);
        return 0;
    }
    note(census, true, "%s%s record%s", record->type & RECORD_PLAIN ? "plain " : "",
         codecs[record->type & RECORD_CODEC], record->bases.size ? " with bases" : "");
    if (record_is_derived(record->type))
        note_program(census, record);
    bool is_group = record->type & RECORD_COMPACT && !record_is_inflated(record->type);
    if (is_group && record->cost & GROUP_HAS_ROLE) {
        note(census, true, "%s %s group", record->cost & GROUP_THOROUGH ? "thorough" : "quick",
             record->cost & GROUP_HISTORY ? "history" : "current");
        note(census, record->cost & GROUP_COPIES, "group with copies");
        note(census, record->member_count > 1, "%s group", codecs[record->type & RECORD_CODEC]);
    }
    return 0;
}

static void note_root(struct census *census, struct view contents)
{
    AUTO(manifest_free) struct manifest manifest = {0};
    OK(manifest_decode(contents, &manifest));
    note(census, true, "root of format %d", contents.data[8]);
    note(census, true, "root of %s", manifest.save.text);
    note_keys(census, "root's", bytes_view(&manifest.properties));
    note_keys(census, "root's setting", manifest_property(&manifest, SETTINGS_KEY));
    note(census, manifest.parentage.grafts.size, "grafts of next");
    for (size_t i = 0; i < manifest.checkpoints.count; i++) {
        const struct checkpoint *checkpoint = manifest.checkpoints.items + i;
        note(census, checkpoint->time != checkpoint->sequence, "section of times");
        note(census, checkpoint->parentage.grafts.size, "grafts of checkpoint");
        note_keys(census, "checkpoint's", bytes_view(&checkpoint->properties));
    }
}

static void take_census(struct census *census, const char *directory)
{
    AUTO_DISK struct sim_disk *disk = sim_disk_new();
    OK(golden_load(directory, disk));
    for (size_t i = 0; i < sim_disk_count(disk); i++) {
        const char *name = sim_disk_name(disk, i);
        struct view contents = bytes_view(sim_disk_file(disk, name));
        note(census, true, "file %s", name);
        if (name_has_suffix(name, ".pack"))
            OK(pack_scan_bytes(strtoul(name, NULL, 10), contents, note_record, census));
        if (name_has_suffix(name, ".data"))
            OK(pack_scan_bytes(0, contents, note_record, census));
        if (name_has_suffix(name, ".root"))
            note_root(census, contents);
        if (name_has_suffix(name, ".keys") || name_has_suffix(name, ".root") ||
            name_has_suffix(name, ".prune")) {
            struct reader header = reader_of(contents);
            uint64_t features;
            reader_take(&header, 8);
            OK(features_decode(&header, 2, &(uint32_t){0}, &features));
            census->features |= features;
        }
    }
}

static const char *const inflated[] = {"derived record with bases",
                                       "plain derived record with bases",
                                       "plain zstd record with bases",
                                       "compressed program",
                                       "deflating step",
                                       "deflating step with a window",
                                       "inflating step",
                                       "inflating step with a window",
                                       "restart inside a byte",
                                       "part of origin 0",
                                       "part of origin 1",
                                       "part of origin 2",
                                       "part to the end",
                                       "part from an offset"};

TEST(the_second_golden_store_has_every_feature_record_operation_and_property)
{
    /* clang-format off */
    static const char *const wanted[] = {
        "file *.idx", "file *.parity", "file scrub",
        "raw record", "lz4 record*", "zstd record", "zstd record with bases", "plain zstd record",
        "thorough current group", "group with copies", "lz4 group", "zstd group",
        "quick history group", "quick current group",
        "raw program", "spared checkpoint",
        "store's keep-hourly", "store's shrink", "store's push-interval", "store's ignore",
        "store's expiry-pause", "store's unmet-caps", "store's inflated-first-format",
        "store's link-*", "store's remotes", "store's seen/*", "store's own/*", "store's sent/*",
        "save's keep-all", "save's keep-hourly", "save's keep-daily", "save's keep-weekly",
        "save's max-size", "save's undelete-days", "save's ignore", "save's noise", "save's loads",
        "save's origin", "save's identity", "save's link", "save's tracked", "save's unfinished",
        "save's emptied", "save's copy-of"};
    /* clang-format on */
    AUTO(census_free) struct census census = {0};
    take_census(&census, GOLDEN_STORE_2);
    assert_int_equal(census.features, SECOND_FEATURES);
    assert_has_all(&census, wanted, COUNT_OF(wanted));
    assert_has_all(&census, inflated, COUNT_OF(inflated));
    for (unsigned type = 0; type <= OP_CLOCK_TIMES; type++) {
        char name[32];
        snprintf(name, sizeof name, "operation %u", type);
        if ((type <= OP_UNDELETE || type >= OP_PROPERTY) && !has(&census, name))
            give_up("missing: %s\n", name);
    }
}

TEST(the_second_golden_remote_has_every_feature_object_and_property)
{
    /* clang-format off */
    static const char *const wanted[] = {
        "file *.prune", "root of gone", "root of format 1", "root of format 2", "section of times",
        "root's identity", "root's origin", "root's noise", "root's dropped", "root's pruned"};
    /* clang-format on */
    AUTO(census_free) struct census census = {0};
    take_census(&census, GOLDEN_REMOTE_2);
    /* A remote has no dropped checkpoints. */
    assert_int_equal(census.features, SECOND_FEATURES & ~FEATURE_BIT(FEATURE_DROPPED));
    assert_has_all(&census, wanted, COUNT_OF(wanted));
    assert_has_all(&census, inflated, COUNT_OF(inflated));
}

/* The kinds of records have not changed since the second pair, which has every variant. */
static const char *const derived[] = {
    "derived record with bases", "plain derived record with bases", "plain zstd record with bases",
    "deflating step with a window", "inflating step with a window"};

/* Asked of the decoder, so that a new bit fails these tests until a golden store has it. */
static uint64_t known_features(void)
{
    uint64_t known = 0;
    for (unsigned bit = 0; bit < 64; bit++) {
        AUTO_BYTES struct bytes header = {0};
        features_encode(&header, FEATURE_BIT(bit), STORE_FORMAT);
        struct reader reader = reader_of(bytes_view(&header));
        uint64_t features;
        if (features_decode(&reader, STORE_FORMAT, &(uint32_t){0}, &features) == 0)
            known |= features;
    }
    return known;
}

TEST(the_third_golden_stores_have_every_known_feature_operation_and_setting)
{
    AUTO(census_free) struct census census = {0};
    take_census(&census, GOLDEN_STORE_3);
    take_census(&census, GOLDEN_LIBRARY_STORE_3);
    assert_int_equal(census.features, known_features() & ~FEATURE_BIT(FEATURE_GRACE));
    assert_has_all(&census, derived, COUNT_OF(derived));
    char name[64];
    for (unsigned type = 0; type < OP_TYPES; type++) {
        snprintf(name, sizeof name, "operation %u", type);
        /* Only an older store has settings to put back, and the second golden one has those. */
        bool is_written = type != OP_SETTING && (type < OP_MANDATORY_TYPES || type >= OP_PROPERTY);
        if (is_written && !has(&census, name))
            give_up("missing: %s\n", name);
    }
    for (enum setting setting = 0; setting < SETTINGS; setting++) {
        snprintf(name, sizeof name, "store's %s", catalog_setting_key(setting));
        if (!has(&census, name))
            give_up("missing: %s\n", name);
    }
}

/* tests/mount/test_golden_3.py checks that this file names each key that the code defines. */
TEST(the_third_golden_stores_have_every_property)
{
    /* clang-format off */
    static const char *const of_program[] = {
        "file *.parity", "file areas",
        "spared checkpoint", "grafts of next", "grafts of checkpoint",
        "load of ''", "load of 'a'", "load of '///b//c'", "load of '/0,0,15,15 *//*'",
        "store's ignore", "store's exclude", "store's before-checkpoint", "store's after-checkpoint",
        "store's on-problem", "store's damage-found", "store's expiry-pause", "store's unmet-caps",
        "store's thinning-caps", "store's migration", "store's link-*", "store's remotes",
        "store's changed/*", "store's notices/*", "store's seen/*", "store's own/*",
        "store's sent/*",
        "save's keep-all", "save's keep-hourly", "save's keep-daily", "save's keep-weekly",
        "save's max-size", "save's undelete-days", "save's auto", "save's interval",
        "save's command-timeout", "save's protect", "save's push", "save's ignore", "save's exclude",
        "save's before-checkpoint", "save's after-checkpoint", "save's checkpoint-failure",
        "save's inherited", "save's imported", "save's forgotten", "save's logs", "save's origin",
        "save's paired-origin", "save's identity", "save's link", "save's tracked", "save's written",
        "save's left", "save's emptied", "save's copy-of", "save's conflict-base",
        "save's changed/*", "save's forked-from", "save's unrecorded-until",
        "checkpoint's note", "checkpoint's machine", "checkpoint's unpinned", "checkpoint's backup",
        "checkpoint's relinked", "properties of another checkpoint"};
    static const char *const of_library[] = {
        "store's engine", "store's machine-name", "store's cloud/*",
        "checkpoint's slot", "checkpoint's ring", "checkpoint's machine"};
    /* clang-format on */
    AUTO(census_free) struct census program = {0}, library = {0};
    take_census(&program, GOLDEN_STORE_3);
    take_census(&library, GOLDEN_LIBRARY_STORE_3);
    assert_has_all(&program, of_program, COUNT_OF(of_program));
    assert_has_all(&library, of_library, COUNT_OF(of_library));
}

TEST(the_third_golden_remotes_have_every_known_feature_and_every_property)
{
    /* clang-format off */
    static const char *const wanted[] = {
        "file *.prune", "root of gone", "section of times", "grafts of next", "grafts of checkpoint",
        "root's identity", "root's origin", "root's logs", "root's settings", "root's dropped",
        "root's data", "root's machine", "root's pruned",
        "root's setting keep-daily", "root's setting exclude", "root's setting store/keep-all",
        "root's setting store/keep-hourly", "root's setting store/keep-daily",
        "root's setting store/keep-weekly", "root's setting store/undelete-days",
        "root's setting store/ignore", "root's setting store/exclude",
        "checkpoint's note", "checkpoint's machine", "checkpoint's slot", "checkpoint's unpinned",
        "checkpoint's backup", "checkpoint's relinked", "checkpoint's ring"};
    /* clang-format on */
    const uint64_t only_of_stores = FEATURE_BIT(FEATURE_DROPPED) | FEATURE_BIT(FEATURE_MIGRATED);
    AUTO(census_free) struct census census = {0};
    take_census(&census, GOLDEN_REMOTE_3);
    take_census(&census, GOLDEN_CLOUD_3);
    assert_has_all(&census, wanted, COUNT_OF(wanted));
    assert_has_all(&census, derived, COUNT_OF(derived));
    assert_int_equal(census.features, known_features() & ~only_of_stores);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_second_golden_store_has_every_feature_record_operation_and_property),
        cmocka_unit_test(the_second_golden_remote_has_every_feature_object_and_property),
        cmocka_unit_test(the_third_golden_stores_have_every_known_feature_operation_and_setting),
        cmocka_unit_test(the_third_golden_stores_have_every_property),
        cmocka_unit_test(the_third_golden_remotes_have_every_known_feature_and_every_property)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
