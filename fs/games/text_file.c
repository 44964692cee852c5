#include "fs/games/text_file.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <stdio.h>
#include <string.h>

#include "fs/system/plain_files.h"

#define UTF8_MARK "\xEF\xBB\xBF"
#define UTF16_LITTLE_MARK "\xFF\xFE"
#define UTF16_BIG_MARK "\xFE\xFF"

static bool starts_with(const struct bytes *bytes, const char *mark)
{
    return bytes->size >= strlen(mark) && memcmp(bytes->data, mark, strlen(mark)) == 0;
}

static void put_utf8(struct bytes *text, uint32_t character)
{
    static const uint8_t first_bits[] = {0x00, 0xC0, 0xE0, 0xF0};
    static const uint32_t limits[] = {0x80, 0x800, 0x10000};
    unsigned following = 0;
    while (following < COUNT_OF(limits) && character >= limits[following])
        following++;
    bytes_put_fixed(text, first_bits[following] | character >> 6 * following, 1);
    while (following--)
        bytes_put_fixed(text, 0x80 | (character >> 6 * following & 0x3F), 1);
}

static uint32_t take_unit(struct reader *reader, bool is_big_endian)
{
    uint16_t unit = reader_fixed(reader, 2);
    return is_big_endian ? __builtin_bswap16(unit) : unit;
}

/* Not by iconv, whose converters a static program cannot load. */
static void convert_utf16(struct bytes *content)
{
    bool is_big_endian = starts_with(content, UTF16_BIG_MARK);
    struct reader reader = reader_of(bytes_view(content));
    struct bytes text = {0};
    while (reader.rest.size) {
        uint32_t character = take_unit(&reader, is_big_endian);
        bool starts_pair = (character & 0xFC00) == 0xD800;
        if (starts_pair) {
            uint32_t low_bits = take_unit(&reader, is_big_endian) & 0x3FF;
            character = 0x10000 + ((character & 0x3FF) << 10) + low_bits;
        }
        put_utf8(&text, character);
    }
    bytes_free(content);
    *content = text;
}

int text_file_read(const char *path, size_t most, char **text, struct fault *fault)
{
    AUTO_BYTES struct bytes content = {0};
    int error = plain_read(path, most, &content);
    if (error == -EFBIG)
        return fail(fault, error, "%s is over the limit of %zu MiB", path, most / MIB);
    if (error)
        return fail(fault, error, "cannot read %s: %s", path, strerror(-error));
    if (starts_with(&content, UTF16_LITTLE_MARK) || starts_with(&content, UTF16_BIG_MARK))
        convert_utf16(&content);
    if (starts_with(&content, UTF8_MARK)) {
        content.size -= strlen(UTF8_MARK);
        memmove(content.data, content.data + strlen(UTF8_MARK), content.size);
    }
    bytes_put_fixed(&content, 0, 1);
    if (content.failed)
        return fail(fault, -ENOMEM, "there is no memory to read %s", path);
    size_t length = strlen((char *)content.data);
    if (length + 1 < content.size)
        return fail(fault, -EINVAL, "%s, line %u: it holds a NUL byte, so it is not UTF-8 text",
                    path, line_number_at((char *)content.data, length));
    *text = TAKE(content.data);
    return 0;
}

int text_file_write(const char *path, const char *text, struct fault *fault)
{
    char draft[PATH_MAX + 8];
    snprintf(draft, sizeof draft, "%s.new", path);
    AUTO_CLOSE int file = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    if (file >= 0 && dprintf(file, "%s", text) >= 0 && fsync(file) == 0 && rename(draft, path) == 0)
        return 0;
    int error = -errno;
    unlink(draft);
    return fail(fault, error, "cannot write %s: %s", path, strerror(-error));
}

unsigned line_number_at(const char *text, size_t offset)
{
    unsigned line = 1;
    for (size_t at = 0; at < offset && text[at]; at++)
        if (text[at] == '\n' || (text[at] == '\r' && text[at + 1] != '\n'))
            line++;
    return line;
}
