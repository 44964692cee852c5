#include "core/base/bytes.h"

#include <string.h>

enum {
    VARINT_MAX = 10
};

void bytes_free(struct bytes *bytes)
{
    free(bytes->data);
    *bytes = (struct bytes){0};
}

uint8_t *bytes_room(struct bytes *bytes, size_t size)
{
    if (bytes->failed)
        return NULL;
    if (!bytes->data || size > bytes->capacity - bytes->size) {
        size_t capacity = greatest(bytes->size + size, bytes->capacity + bytes->capacity / 2 + 128);
        /* Past that size, the sum above may have wrapped around. */
        uint8_t *data = size < SIZE_MAX / 4 ? realloc(bytes->data, capacity) : NULL;
        if (!data) {
            bytes->failed = true;
            return NULL;
        }
        bytes->data = data;
        bytes->capacity = capacity;
    }
    return bytes->data + bytes->size;
}

void *bytes_extend(struct bytes *bytes, size_t size)
{
    uint8_t *room = bytes_room(bytes, size);
    if (room)
        bytes->size += size;
    return room;
}

void bytes_rewind(struct bytes *bytes, size_t size)
{
    bytes->size = size;
    bytes->failed = false;
}

void bytes_put(struct bytes *bytes, const void *data, size_t size)
{
    if (!size)
        return;
    void *room = bytes_extend(bytes, size);
    if (room)
        memcpy(room, data, size);
}

void bytes_put_fixed(struct bytes *bytes, uint64_t value, size_t width)
{
    uint8_t *room = bytes_extend(bytes, width);
    for (size_t i = 0; room && i < width; i++)
        room[i] = (uint8_t)(value >> 8 * i);
}

void bytes_put_varint(struct bytes *bytes, uint64_t value)
{
    uint8_t *room = bytes_room(bytes, VARINT_MAX);
    if (!room)
        return;
    size_t size = 0;
    for (; value >= 0x80; value >>= 7)
        room[size++] = (uint8_t)(value | 0x80);
    room[size++] = (uint8_t)value;
    bytes->size += size;
}

void bytes_put_signed(struct bytes *bytes, int64_t value)
{
    uint64_t doubled = (uint64_t)value << 1;
    bytes_put_varint(bytes, value < 0 ? ~doubled : doubled);
}

void bytes_put_view(struct bytes *bytes, struct view view)
{
    bytes_put_varint(bytes, view.size);
    bytes_put(bytes, view.data, view.size);
}

struct view view_of_string(const char *string)
{
    return (struct view){(const uint8_t *)string, strlen(string)};
}

int order_strings(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

bool has_prefix(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool view_is_zeros(struct view view)
{
    if (!view.size)
        return true;
    /* The first is 0, and each of the others equals the one before it. */
    return view.data[0] == 0 && memcmp(view.data, view.data + 1, view.size - 1) == 0;
}

uint64_t reader_long_varint(struct reader *reader, uint64_t most)
{
    uint64_t value = 0;
    for (size_t i = 0; i < VARINT_MAX && i < reader->rest.size; i++) {
        uint8_t byte = reader->rest.data[i];
        value |= (uint64_t)(byte & 0x7f) << 7 * i;
        if (byte < 0x80) {
            reader->rest.data += i + 1;
            reader->rest.size -= i + 1;
            /* The tenth byte has room for only the 64th bit. */
            bool fits = i < VARINT_MAX - 1 || byte <= 1;
            return reader_require(reader, fits && value <= most) ? value : 0;
        }
    }
    reader_require(reader, false);
    return 0;
}

int64_t reader_signed(struct reader *reader)
{
    uint64_t coded = reader_varint(reader, UINT64_MAX);
    return (int64_t)(coded & 1 ? ~(coded >> 1) : coded >> 1);
}

int reader_finish(const struct reader *reader)
{
    return reader->failed || reader->rest.size ? -ECORRUPT : 0;
}
