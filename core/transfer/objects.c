/* The bytes of a remote's objects. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "core/base/array.h"
#include "core/blobs/group.h"
#include "core/transfer/remote.h"

#define KEYS_MAGIC "tractkey"
#define ROOT_MAGIC "tractroo"
#define NOTICE_MAGIC "tractpru"
#define MAGIC_SIZE 8

/* A root has room for so many parents, and in a property for so many dropped checkpoints. The rest
 * of each go into a section, which older releases pass over. */
#define FIRST_PARENTS 1024
#define DROPPED_KEY "dropped"
/* Checkpoints in a row share one list of properties if it has at most so many bytes. A larger one
 * would let a small root fill the reader's memory. */
#define SHARED_LIST_MAX 512

struct name object_name(struct ref hash, const char *suffix)
{
    struct name name;
    snprintf(name.text, sizeof name.text, "%016" PRIx64 "%016" PRIx64 "%s", hash.rest, hash.key,
             suffix);
    return name;
}

int object_load(struct disk *exchange, const char *name, struct bytes *contents)
{
    int error = disk_read_file(exchange, name, OBJECT_SIZE_MAX, contents);
    if (error)
        return error == -EFBIG ? -ECORRUPT : error;
    struct name hash = object_name(hash_blob(bytes_view(contents), 0), "");
    return has_prefix(name, hash.text) ? 0 : -ECORRUPT;
}

int exchange_write(struct disk *exchange, const char *name, struct view contents)
{
    int file = exchange->open(exchange, name, DISK_CREATE);
    TRY(file);
    int error = exchange->write(exchange, file, contents, 0);
    exchange->close(exchange, file);
    return error;
}

int object_write(const struct remote *remote, struct transfer *transfer,
                 const struct bytes *contents, const char *suffix)
{
    TRY(bytes_status(contents));
    if (contents->size > OBJECT_SIZE_MAX)
        return -EFBIG;
    struct name name = object_name(hash_blob(bytes_view(contents), 0), suffix);
    TRY(exchange_write(remote->exchange, name.text, bytes_view(contents)));
    transfer->round.motion = MOTION_UPLOAD;
    return name_list_add(&transfer->round.objects, name.text);
}

/* Appends a record with a blob that nothing refers to. */
static int add_filler(struct bytes *data, uint64_t number)
{
    AUTO(group_free) struct group group = {0};
    AUTO(compressor_free) struct compressor compressor = {0};
    struct view filler = {(const uint8_t *)&number, sizeof number};
    size_t start = data->size;
    group_add_member(&group, hash_blob(filler, 0).key, filler, &(struct sketch){{0}});
    TRY(group_encode(&group, &compressor, 0, 1, data));
    record_place(data->data + start, data->size - start, (struct place){0, start});
    return 0;
}

int bundle_write(struct remote *remote, struct transfer *transfer, struct bundle *bundle,
                 struct bytes *data, struct view keys)
{
    bundle->rank = remote->next_rank++;
    bundle->name = hash_blob(bytes_view(data), 0);
    /* The same blobs can give the same bytes again, and a prune would delete those. */
    while (id_set_has(&remote->retired, bundle->name.key)) {
        TRY(add_filler(data, bundle->rank));
        bundle->name = hash_blob(bytes_view(data), 0);
    }
    bundle->size = data->size;
    if (transfer->explained)
        TRY(id_set_add(transfer->explained, bundle->name.key));
    AUTO_BYTES struct bytes contents = {0};
    keys_encode(&contents, bundle, keys);
    TRY(object_write(remote, transfer, data, DATA_SUFFIX));
    return object_write(remote, transfer, &contents, KEYS_SUFFIX);
}

int manifest_write(const struct remote *remote, struct transfer *transfer,
                   struct manifest *manifest)
{
    AUTO_BYTES struct bytes contents = {0};
    manifest_encode(&contents, manifest);
    manifest->name = hash_blob(bytes_view(&contents), 0);
    return object_write(remote, transfer, &contents, ROOT_SUFFIX);
}

static void put_header(struct bytes *bytes, const char *magic, uint64_t features)
{
    bytes_put(bytes, magic, MAGIC_SIZE);
    features_encode(bytes, features, REMOTE_FORMAT);
}

static int take_header(struct reader *reader, const char *magic, uint32_t *format,
                       uint64_t *features)
{
    if (view_compare(reader_take(reader, MAGIC_SIZE), view_of_string(magic)) != 0)
        return -ECORRUPT;
    return features_decode(reader, REMOTE_FORMAT, format, features);
}

void keys_encode(struct bytes *bytes, const struct bundle *bundle, struct view keys)
{
    put_header(bytes, KEYS_MAGIC, bundle->features);
    ref_encode(bytes, bundle->name);
    bytes_put_varint(bytes, bundle->rank);
    bytes_put_varint(bytes, bundle->size);
    bytes_put_view(bytes, keys);
    bytes_put_view(bytes, bytes_view(&bundle->bases));
}

int keys_decode(struct view contents, struct bundle *bundle, struct view *keys)
{
    struct reader reader = reader_of(contents);
    *bundle = (struct bundle){0};
    uint32_t format;
    TRY(take_header(&reader, KEYS_MAGIC, &format, &bundle->features));
    bundle->name = ref_decode(&reader);
    bundle->rank = reader_varint(&reader, INT32_MAX);
    bundle->size = reader_varint(&reader, OBJECT_SIZE_MAX);
    *keys = reader_view(&reader, OBJECT_SIZE_MAX);
    struct view bases = reader_view(&reader, OBJECT_SIZE_MAX);
    reader_require(&reader, keys->size % 8 == 0 && bases.size % 8 == 0);
    TRY(reader_finish(&reader));
    bytes_put(&bundle->bases, bases.data, bases.size);
    return bytes_status(&bundle->bases);
}

/* A root's sections, while they are put together. */
struct sections {
    struct bytes bytes;
    uint64_t features;
};

static void sections_free(struct sections *sections)
{
    bytes_free(&sections->bytes);
}

/* Each is the number of its ignorable feature, and a string. An empty one is left out. */
static void put_section(struct sections *sections, enum feature feature, const struct bytes *body)
{
    sections->bytes.failed |= body->failed;
    if (!body->size)
        return;
    sections->features |= FEATURE_BIT(feature);
    bytes_put_varint(&sections->bytes, feature);
    bytes_put_view(&sections->bytes, bytes_view(body));
}

static void put_ids(struct bytes *bytes, const struct id_set *ids, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++)
        bytes_put_fixed(bytes, ids->items[i], 8);
}

/* The properties, and what overflows them and the list of parents. */
static void put_properties(struct sections *sections, const struct manifest *manifest)
{
    AUTO_BYTES struct bytes properties = {0}, dropped = {0}, overflow = {0};
    id_set_encode(&manifest->dropped, &dropped);
    struct reader newer = reader_of(bytes_view(&dropped));
    struct view older = reader_take(&newer, dropped.size - least(dropped.size, PROPERTY_VALUE_MAX));
    bytes_put(&properties, manifest->properties.data, manifest->properties.size);
    if (dropped.failed || properties.failed ||
        properties_set(&properties, view_of_string(DROPPED_KEY), newer.rest) < 0)
        properties.failed = true;
    put_section(sections, FEATURE_PROPERTIES, &properties);

    if (older.size || manifest->parents.count > FIRST_PARENTS) {
        bytes_put_view(&overflow, older);
        put_ids(&overflow, &manifest->parents, FIRST_PARENTS, manifest->parents.count);
    }
    put_section(sections, FEATURE_LONG_MEMORY, &overflow);
}

static void put_times(struct sections *sections, const struct manifest *manifest)
{
    AUTO_BYTES struct bytes times = {0};
    for (size_t i = 0; i < manifest->checkpoints.count; i++) {
        const struct checkpoint *checkpoint = manifest->checkpoints.items + i;
        if (checkpoint->time == checkpoint->sequence)
            continue;
        bytes_put_varint(&times, i);
        bytes_put_varint(&times, checkpoint->time);
    }
    put_section(sections, FEATURE_CLOCK_TIMES, &times);
}

static void put_parentages(struct sections *sections, const struct manifest *manifest)
{
    AUTO_BYTES struct bytes parentages = {0};
    parentage_encode(&parentages, &manifest->parentage);
    for (size_t i = 0; i < manifest->checkpoints.count; i++)
        parentage_encode(&parentages, &manifest->checkpoints.items[i].parentage);
    put_section(sections, FEATURE_PARENTS, &parentages);
}

static void put_remarks(struct sections *sections, const struct manifest *manifest)
{
    AUTO_BYTES struct bytes runs = {0};
    const struct checkpoint_list *all = &manifest->checkpoints;
    for (size_t first = 0, end = 0; first < all->count; first = end) {
        struct view list = bytes_view(&all->items[end++].properties);
        while (end < all->count && list.size <= SHARED_LIST_MAX &&
               view_compare(bytes_view(&all->items[end].properties), list) == 0)
            end++;
        if (!list.size && end == all->count)
            break;
        bytes_put_varint(&runs, end - first);
        bytes_put_view(&runs, list);
    }
    put_section(sections, FEATURE_REMARKS, &runs);
}

void manifest_encode(struct bytes *bytes, const struct manifest *manifest)
{
    AUTO(sections_free) struct sections sections = {0};
    put_properties(&sections, manifest);
    put_times(&sections, manifest);
    if (manifest->has_parentage)
        put_parentages(&sections, manifest);
    put_remarks(&sections, manifest);
    bytes->failed |= sections.bytes.failed;
    put_header(bytes, ROOT_MAGIC, sections.features);
    if (sections.features)
        bytes_put_view(bytes, bytes_view(&sections.bytes));
    bytes_put_view(bytes, view_of_string(manifest->save.text));
    bytes_put_view(bytes, view_of_string(manifest->machine.text));
    bytes_put_view(bytes, view_of_string(manifest->prev.text));
    bytes_put_fixed(bytes, manifest->state, 8);
    bytes_put_varint(bytes, manifest->time);
    bytes_put_varint(bytes, manifest->next_file_id);
    entry_encode(bytes, &manifest->root);
    size_t parent_count = least(manifest->parents.count, FIRST_PARENTS);
    bytes_put_varint(bytes, parent_count);
    put_ids(bytes, &manifest->parents, 0, parent_count);
    for (size_t i = 0; i < manifest->checkpoints.count; i++) {
        const struct checkpoint *checkpoint = manifest->checkpoints.items + i;
        bytes_put_view(bytes, view_of_string(checkpoint->name));
        bytes_put_varint(bytes, checkpoint->kind);
        bytes_put_varint(bytes, checkpoint->sequence);
        entry_encode(bytes, &checkpoint->root);
    }
}

static void take_name(struct reader *reader, struct name *name, bool may_be_empty)
{
    struct view text = reader_view(reader, NAME_MAX);
    *name = (struct name){""};
    if (may_be_empty && !text.size)
        return;
    if (reader_require(reader, name_is_legal(text)))
        memcpy(name->text, text.data, text.size);
}

static int take_times(struct reader reader, struct manifest *manifest)
{
    size_t count = manifest->checkpoints.count;
    while (reader.rest.size) {
        size_t position = reader_varint(&reader, UINT32_MAX);
        int64_t time = (int64_t)reader_varint(&reader, CATALOG_TIME_MAX);
        if (reader_require(&reader, position < count))
            manifest->checkpoints.items[position].time = time;
    }
    return reader_finish(&reader);
}

static int take_properties(struct reader reader, struct manifest *manifest)
{
    bytes_put(&manifest->properties, reader.rest.data, reader.rest.size);
    /* Going through them fails the reader if they are no list of properties. */
    for (struct view key, value; properties_next(&reader, &key, &value);)
        continue;
    TRY(reader_finish(&reader));
    TRY(bytes_status(&manifest->properties));
    return id_set_decode(&manifest->dropped, manifest_property(manifest, DROPPED_KEY));
}

static int take_overflow(struct reader reader, struct manifest *manifest)
{
    struct view dropped = reader_view(&reader, OBJECT_SIZE_MAX);
    if (!reader_require(&reader, dropped.size % 8 == 0 && reader.rest.size % 8 == 0))
        return -ECORRUPT;
    TRY(id_set_decode(&manifest->dropped, dropped));
    return id_set_decode(&manifest->parents, reader.rest);
}

/* One that names a checkpoint at or above the limit could close a cycle, and counts as none. */
static int take_parentage(struct reader *reader, int64_t limit, struct parentage *parentage)
{
    struct reader strict = *reader;
    parentage_decode(reader, CATALOG_TIME_MAX + 1);
    struct parentage borrowed = parentage_decode(&strict, limit);
    return parentage_copy(parentage, &borrowed);
}

static int take_parentages(struct reader reader, struct manifest *manifest)
{
    manifest->has_parentage = true;
    TRY(take_parentage(&reader, CATALOG_TIME_MAX + 1, &manifest->parentage));
    for (size_t i = 0; i < manifest->checkpoints.count; i++) {
        struct checkpoint *checkpoint = manifest->checkpoints.items + i;
        TRY(take_parentage(&reader, checkpoint->sequence, &checkpoint->parentage));
    }
    return reader_finish(&reader);
}

/* A list that is beyond the limits counts as none, so that it costs nobody the checkpoint. */
static int take_remarks(struct reader reader, struct manifest *manifest)
{
    const struct checkpoint_list *all = &manifest->checkpoints;
    for (size_t first = 0, count; reader.rest.size; first += count) {
        count = reader_varint(&reader, all->count - first);
        struct view list = reader_view(&reader, OBJECT_SIZE_MAX);
        if (!checkpoint_properties_fit(list) || (count > 1 && list.size > SHARED_LIST_MAX))
            continue;
        for (size_t i = first; i < first + count; i++)
            TRY(properties_copy(&all->items[i].properties, list));
    }
    return reader_finish(&reader);
}

static int take_sections(struct reader reader, struct manifest *manifest)
{
    struct reader remarks = {0};
    while (reader.rest.size) {
        uint64_t feature = reader_varint(&reader, UINT64_MAX);
        struct reader section = reader_of(reader_view(&reader, OBJECT_SIZE_MAX));
        if (feature == FEATURE_PROPERTIES)
            TRY(take_properties(section, manifest));
        if (feature == FEATURE_CLOCK_TIMES)
            TRY(take_times(section, manifest));
        if (feature == FEATURE_PARENTS)
            TRY(take_parentages(section, manifest));
        if (feature == FEATURE_LONG_MEMORY)
            TRY(take_overflow(section, manifest));
        if (feature == FEATURE_REMARKS)
            remarks = section;
    }
    TRY(take_remarks(remarks, manifest));
    return reader_finish(&reader);
}

int manifest_decode(struct view contents, struct manifest *manifest)
{
    struct reader reader = reader_of(contents);
    *manifest = (struct manifest){0};
    uint32_t format;
    uint64_t features;
    struct view sections = {0};
    TRY(take_header(&reader, ROOT_MAGIC, &format, &features));
    if (format > FIRST_FORMAT)
        sections = reader_view(&reader, OBJECT_SIZE_MAX);
    take_name(&reader, &manifest->save, false);
    take_name(&reader, &manifest->machine, false);
    take_name(&reader, &manifest->prev, true);
    manifest->state = reader_fixed(&reader, 8);
    manifest->time = (int64_t)reader_varint(&reader, CATALOG_TIME_MAX);
    manifest->next_file_id = reader_varint(&reader, UINT64_C(1) << (FILE_ID_BITS - 1));
    root_decode(&reader, &manifest->root);
    uint64_t parent_count = reader_varint(&reader, FIRST_PARENTS);
    TRY(id_set_decode(&manifest->parents, reader_take(&reader, 8 * parent_count)));
    while (reader.rest.size) {
        struct name name;
        struct checkpoint checkpoint = {0};
        take_name(&reader, &name, false);
        checkpoint.kind = reader_varint(&reader, CHECKPOINT_UNDO);
        checkpoint.sequence = (int64_t)reader_varint(&reader, CATALOG_TIME_MAX);
        checkpoint.time = checkpoint.sequence;
        root_decode(&reader, &checkpoint.root);
        reader_require(&reader, checkpoint_name_is_legal(name.text));
        checkpoint.name = name.text;
        TRY(checkpoint_list_add(&manifest->checkpoints, &checkpoint));
    }
    TRY(reader_finish(&reader));
    return take_sections(reader_of(sections), manifest);
}

void manifest_free(struct manifest *manifest)
{
    checkpoint_list_free(&manifest->checkpoints);
    parentage_free(&manifest->parentage);
    id_set_free(&manifest->parents);
    id_set_free(&manifest->dropped);
    bytes_free(&manifest->properties);
}

void manifest_list_free(struct manifest_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        manifest_free(list->items[i]);
        free(list->items[i]);
    }
    free(list->items);
}

int manifest_list_take(struct manifest_list *list, struct manifest *manifest)
{
    struct manifest *moved = malloc(sizeof *moved);
    int error = moved ? ARRAY_ADD(list, &moved) : -ENOMEM;
    if (error) {
        free(moved);
        return error;
    }
    *moved = *manifest;
    *manifest = (struct manifest){0};
    return 0;
}

/* Older releases take every number in a notice for a retired object. So the replacements are stored
 * with their bits inverted, which like the time and the count are the ids of nothing. */
void notice_encode(struct bytes *bytes, const struct notice *notice)
{
    put_header(bytes, NOTICE_MAGIC, FEATURE_BIT(FEATURE_GRACE));
    bytes_put_fixed(bytes, notice->time, 8);
    bytes_put_fixed(bytes, notice->replacements.count, 8);
    for (size_t i = 0; i < notice->replacements.count; i++)
        bytes_put_fixed(bytes, ~notice->replacements.items[i], 8);
    id_set_encode(&notice->retired, bytes);
}

int notice_decode(struct view contents, struct notice *notice)
{
    struct reader reader = reader_of(contents);
    *notice = (struct notice){0};
    uint32_t format;
    uint64_t features;
    TRY(take_header(&reader, NOTICE_MAGIC, &format, &features));
    if (features & FEATURE_BIT(FEATURE_GRACE)) {
        notice->time = (int64_t)least(reader_fixed(&reader, 8), CATALOG_TIME_MAX);
        for (uint64_t left = reader_fixed(&reader, 8); left && !reader.failed; left--)
            TRY(id_set_add(&notice->replacements, ~reader_fixed(&reader, 8)));
    }
    if (reader.failed || reader.rest.size % 8)
        return -ECORRUPT;
    return id_set_decode(&notice->retired, reader.rest);
}

void notice_free(struct notice *notice)
{
    id_set_free(&notice->retired);
    id_set_free(&notice->replacements);
}
