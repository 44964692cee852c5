#include "fs/text/json_text.h"

#include <errno.h>
#include <stdio.h>

#include <string.h>

#include "core/base/bytes.h"

#define ESCAPE_SIZE 4

/* U+10FF80 to U+10FFFF are F4 8F BE 80 to F4 8F BF BF. */
static bool is_escape(const uint8_t *text)
{
    return text[0] == 0xF4 && text[1] == 0x8F && (text[2] & 0xFE) == 0xBE;
}

/* The length of the valid UTF-8 sequence that starts here, or 0. */
static size_t sequence_length(const uint8_t *text)
{
    static const uint32_t smallest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    if (text[0] < 0x80)
        return 1;
    if (text[0] < 0xC0 || text[0] > 0xF4)
        return 0;
    size_t length = 2;
    if (text[0] >= 0xF0)
        length = 4;
    else if (text[0] >= 0xE0)
        length = 3;
    uint32_t character = text[0] & (0x7F >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xC0) != 0x80)
            return 0;
        character = character << 6 | (text[i] & 0x3F);
    }
    bool surrogate = character >= 0xD800 && character <= 0xDFFF;
    if (character < smallest[length] || character > 0x10FFFF || surrogate)
        return 0;
    return length;
}

json_t *json_text(const char *bytes)
{
    AUTO_BYTES struct bytes text = {0};
    for (const uint8_t *at = (const uint8_t *)bytes; *at;) {
        size_t length = sequence_length(at);
        if (length && !is_escape(at)) {
            bytes_put(&text, at, length);
            at += length;
        } else {
            const uint8_t escape[ESCAPE_SIZE] = {0xF4, 0x8F, 0xBC | *at >> 6, 0x80 | (*at & 0x3F)};
            bytes_put(&text, escape, sizeof escape);
            at++;
        }
    }
    if (text.failed)
        return NULL;
    return json_stringn_nocheck(text.size ? (const char *)text.data : "", text.size);
}

char *json_text_bytes(const json_t *string)
{
    const uint8_t *at = (const uint8_t *)json_string_value(string);
    if (!at)
        return NULL;
    char *bytes = malloc(json_string_length(string) + 1);
    if (!bytes)
        return NULL;
    char *out = bytes;
    while (*at) {
        if (is_escape(at) && at[3]) {
            *out++ = (char)((at[2] & 0x03) << 6 | (at[3] & 0x3F));
            at += ESCAPE_SIZE;
        } else {
            *out++ = (char)*at++;
        }
    }
    *out = '\0';
    return bytes;
}

void json_text_copy(const json_t *string, char *text, size_t size)
{
    AUTO_FREE char *bytes = json_text_bytes(string);
    snprintf(text, size, "%s", bytes ? bytes : "");
}

json_t *json_text_or_null(const char *bytes)
{
    return bytes && bytes[0] ? json_text(bytes) : json_null();
}

int json_put(json_t *object, const char *key, json_t *value)
{
    return json_object_set_new(object, key, value) ? -ENOMEM : 0;
}

json_t *json_time(struct timespec time)
{
    struct tm parts;
    char text[64];
    if (!gmtime_r(&time.tv_sec, &parts) || !strftime(text, sizeof text, "%FT%T", &parts))
        return json_null();
    return json_sprintf("%s.%09ldZ", text, time.tv_nsec);
}
