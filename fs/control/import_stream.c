#include "fs/control/import_stream.h"

#include <string.h>

static void put_header(struct bytes *bytes, enum import_record kind, size_t size)
{
    bytes_put_fixed(bytes, kind, 1);
    bytes_put_fixed(bytes, size, RECORD_HEADER_SIZE - 1);
}

void record_put(struct bytes *bytes, enum import_record kind)
{
    put_header(bytes, kind, 0);
}

static void put_text(struct bytes *bytes, const char *text)
{
    bytes_put_view(bytes, (struct view){(const uint8_t *)text, strlen(text) + 1});
}

void record_put_file(struct bytes *bytes, const struct imported_file *file)
{
    AUTO_BYTES struct bytes body = {0};
    put_text(&body, file->path);
    put_text(&body, file->target ? file->target : "");
    bytes_put_varint(&body, file->mode);
    bytes_put_signed(&body, file->mtime.tv_sec);
    bytes_put_varint(&body, file->mtime.tv_nsec);
    bytes_put_varint(&body, file->size);
    bytes_put_varint(&body, file->repeats);
    bytes_put_view(&body, file->xattrs);
    put_header(bytes, RECORD_FILE, body.size);
    bytes_put(bytes, body.data, body.size);
    bytes->failed |= body.failed;
}

void record_put_data(struct bytes *bytes, struct view data, uint64_t offset)
{
    put_header(bytes, RECORD_DATA, sizeof offset + data.size);
    bytes_put_fixed(bytes, offset, sizeof offset);
    bytes_put(bytes, data.data, data.size);
}

static const char *take_text(struct reader *reader)
{
    struct view text = reader_view(reader, PATH_MAX);
    bool is_sound = reader_require(reader, text.size && !text.data[text.size - 1]);
    return is_sound ? (const char *)text.data : "";
}

int record_read_file(struct view body, struct imported_file *file)
{
    struct reader reader = reader_of(body);
    file->path = take_text(&reader);
    file->target = take_text(&reader);
    file->mode = reader_varint(&reader, UINT16_MAX);
    file->mtime.tv_sec = reader_signed(&reader);
    file->mtime.tv_nsec = (long)reader_varint(&reader, SECOND - 1);
    file->size = reader_varint(&reader, INT64_MAX);
    file->repeats = reader_varint(&reader, 1);
    file->xattrs = reader_view(&reader, SIZE_MAX);
    return reader_finish(&reader) < 0 ? -EPROTO : 0;
}

/* An array, so that thousands fit in one request. */
json_t *backup_facts_to_json(const struct backup_facts *facts)
{
    return json_pack("[IIIIbI]", (json_int_t)facts->time, (json_int_t)facts->newest_file,
                     (json_int_t)facts->digest, (json_int_t)facts->stamp, facts->is_dated,
                     (json_int_t)facts->size);
}

struct backup_facts backup_facts_from_json(const json_t *json)
{
    return (struct backup_facts){.time = json_integer_value(json_array_get(json, 0)),
                                 .newest_file = json_integer_value(json_array_get(json, 1)),
                                 .digest = json_integer_value(json_array_get(json, 2)),
                                 .stamp = json_integer_value(json_array_get(json, 3)),
                                 .is_dated = json_is_true(json_array_get(json, 4)),
                                 .size = json_integer_value(json_array_get(json, 5))};
}
