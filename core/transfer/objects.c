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

/* Each section is the number of its ignorable feature, and a string. */
static uint64_t put_sections(struct bytes *sections, const struct manifest *manifest)
{
    uint64_t features = 0;
    if (manifest->properties.size) {
        features |= FEATURE_BIT(FEATURE_PROPERTIES);
        bytes_put_varint(sections, FEATURE_PROPERTIES);
        bytes_put_view(sections, bytes_view(&manifest->properties));
    }
    AUTO_BYTES struct bytes times = {0};
    for (size_t i = 0; i < manifest->checkpoints.count; i++) {
        const struct checkpoint *checkpoint = manifest->checkpoints.items + i;
        if (checkpoint->time == checkpoint->sequence)
            continue;
        bytes_put_varint(&times, i);
        bytes_put_varint(&times, checkpoint->time);
    }
    if (times.size) {
        features |= FEATURE_BIT(FEATURE_CLOCK_TIMES);
        bytes_put_varint(sections, FEATURE_CLOCK_TIMES);
        bytes_put_view(sections, bytes_view(&times));
    }
    sections->failed |= times.failed;
    return features;
}

void manifest_encode(struct bytes *bytes, const struct manifest *manifest)
{
    AUTO_BYTES struct bytes sections = {0};
    uint64_t features = put_sections(&sections, manifest);
    bytes->failed |= sections.failed;
    put_header(bytes, ROOT_MAGIC, features);
    if (features)
        bytes_put_view(bytes, bytes_view(&sections));
    bytes_put_view(bytes, view_of_string(manifest->save.text));
    bytes_put_view(bytes, view_of_string(manifest->machine.text));
    bytes_put_view(bytes, view_of_string(manifest->prev.text));
    bytes_put_fixed(bytes, manifest->state, 8);
    bytes_put_varint(bytes, manifest->time);
    bytes_put_varint(bytes, manifest->next_file_id);
    entry_encode(bytes, &manifest->root);
    bytes_put_varint(bytes, BYTES_COUNT(&manifest->parents, uint64_t));
    for (size_t i = 0; i < BYTES_COUNT(&manifest->parents, uint64_t); i++)
        bytes_put_fixed(bytes, BYTES_ITEMS(&manifest->parents, uint64_t)[i], 8);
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
    return bytes_status(&manifest->properties);
}

static int take_sections(struct reader reader, struct manifest *manifest)
{
    while (reader.rest.size) {
        uint64_t feature = reader_varint(&reader, UINT64_MAX);
        struct reader section = reader_of(reader_view(&reader, OBJECT_SIZE_MAX));
        if (feature == FEATURE_PROPERTIES)
            TRY(take_properties(section, manifest));
        if (feature == FEATURE_CLOCK_TIMES)
            TRY(take_times(section, manifest));
    }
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
    for (uint64_t left = reader_varint(&reader, PARENTS_MAX); left; left--)
        bytes_put(&manifest->parents, &(uint64_t){reader_fixed(&reader, 8)}, sizeof(uint64_t));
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
    TRY(bytes_status(&manifest->parents));
    TRY(reader_finish(&reader));
    return take_sections(reader_of(sections), manifest);
}

void manifest_free(struct manifest *manifest)
{
    checkpoint_list_free(&manifest->checkpoints);
    bytes_free(&manifest->parents);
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

int manifest_set_ids(struct manifest *manifest, const char *key, const struct id_set *ids)
{
    AUTO_BYTES struct bytes value = {0};
    id_set_encode(ids, DROPPED_MAX, &value);
    TRY(bytes_status(&value));
    return properties_set(&manifest->properties, view_of_string(key), bytes_view(&value));
}

void notice_encode(struct bytes *bytes, const struct id_set *retired)
{
    put_header(bytes, NOTICE_MAGIC, 0);
    id_set_encode(retired, SIZE_MAX, bytes);
}

int notice_decode(struct view contents, struct id_set *retired)
{
    struct reader reader = reader_of(contents);
    uint32_t format;
    uint64_t features;
    TRY(take_header(&reader, NOTICE_MAGIC, &format, &features));
    if (reader.rest.size % 8)
        return -ECORRUPT;
    return id_set_decode(retired, reader.rest);
}
