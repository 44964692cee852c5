#include "fs/games/vdf.h"

#include <ctype.h>
#include <string.h>

#include "fs/games/text_file.h"
#include "fs/system/plain_files.h"
#include "fs/text/json_text.h"

#define VDF_SIZE_MAX (16 * MIB)
#define VDF_DEPTH_MAX 32
#define SPACES " \t\r\n\f\v"

struct parser {
    const char *path, *text, *at;
    struct fault *fault;
};

static int malformed(const struct parser *parser, const char *cause)
{
    return fail(parser->fault, -EINVAL, "%s, line %u: %s", parser->path,
                line_number_at(parser->text, parser->at - parser->text), cause);
}

/* Passes over spaces, comments, and conditions such as [$WIN32]. Gives the next character. */
static char peek(struct parser *parser)
{
    for (;;) {
        parser->at += strspn(parser->at, SPACES);
        if (has_prefix(parser->at, "//"))
            parser->at += strcspn(parser->at, "\r\n");
        else if (has_prefix(parser->at, "[$") || has_prefix(parser->at, "[!$"))
            parser->at += strcspn(parser->at, SPACES);
        else
            return parser->at[0];
    }
}

static int take_quoted(struct parser *parser, struct bytes *word)
{
    const char *at = parser->at + 1;
    for (; *at != '"'; at++) {
        if (!*at)
            return malformed(parser, "a quotation mark is not closed");
        if (at[0] == '\\' && (at[1] == '\\' || at[1] == '"'))
            at++;
        bytes_put(word, at, 1);
    }
    parser->at = at + 1;
    return 0;
}

static int take_word(struct parser *parser, struct bytes *word)
{
    if (peek(parser) == '"') {
        TRY(take_quoted(parser, word));
    } else {
        size_t length = strcspn(parser->at, SPACES "{}\"");
        if (!length)
            return malformed(parser, "a key or its value is missing");
        bytes_put(word, parser->at, length);
        parser->at += length;
    }
    bytes_put_fixed(word, 0, 1);
    return bytes_status(word);
}

static int put_pair(json_t *object, struct bytes *key, json_t *value)
{
    for (size_t i = 0; i < key->size; i++)
        key->data[i] = tolower(key->data[i]);
    return json_object_set_nocheck(object, (char *)key->data, value) < 0 ? -ENOMEM : 0;
}

static int take_pairs(struct parser *parser, unsigned depth, json_t *object);

static int take_value(struct parser *parser, unsigned depth, json_t **value)
{
    if (peek(parser) != '{') {
        AUTO_BYTES struct bytes word = {0};
        TRY(take_word(parser, &word));
        *value = json_text((char *)word.data);
        return 0;
    }
    if (depth == VDF_DEPTH_MAX)
        return malformed(parser, "braces are nested too deeply");
    parser->at++;
    *value = json_object();
    TRY(take_pairs(parser, depth + 1, *value));
    if (peek(parser) != '}')
        return malformed(parser, "the file ends before a closing brace");
    parser->at++;
    return 0;
}

static int take_pairs(struct parser *parser, unsigned depth, json_t *object)
{
    while (peek(parser) && peek(parser) != '}') {
        AUTO_BYTES struct bytes key = {0};
        AUTO_JSON json_t *value = NULL;
        TRY(take_word(parser, &key));
        TRY(take_value(parser, depth, &value));
        TRY(put_pair(object, &key, value));
    }
    return 0;
}

int vdf_read(const char *path, json_t **root, struct fault *fault)
{
    AUTO_FREE char *text = NULL;
    TRY(text_file_read(path, VDF_SIZE_MAX, &text, fault));
    struct parser parser = {path, text, text, fault};
    AUTO_JSON json_t *object = json_object();
    TRY(take_pairs(&parser, 0, object));
    if (peek(&parser))
        return malformed(&parser, "a closing brace has no opening one");
    *root = TAKE(object);
    return 0;
}

/* In the binary form a pair is one of these, a key that ends in a NUL, and the value. */
enum binary_type {
    BINARY_SECTION = 0,
    BINARY_TEXT = 1,
    BINARY_INT32 = 2,
    BINARY_FLOAT = 3,
    BINARY_UINT64 = 7,
    BINARY_END = 8
};

static int take_terminated(struct reader *reader, struct bytes *text)
{
    for (bool has_ended = false; !has_ended;) {
        if (!reader->rest.size)
            return -EINVAL;
        uint64_t byte = reader_fixed(reader, 1);
        bytes_put_fixed(text, byte, 1);
        has_ended = !byte;
    }
    return bytes_status(text);
}

static int take_binary_pairs(struct reader *reader, unsigned depth, json_t *object)
{
    while (reader->rest.size && depth < VDF_DEPTH_MAX) {
        AUTO_BYTES struct bytes key = {0};
        AUTO_BYTES struct bytes text = {0};
        AUTO_JSON json_t *value = NULL;
        uint64_t type = reader_fixed(reader, 1);
        if (type == BINARY_END)
            return 0;
        TRY(take_terminated(reader, &key));
        if (type == BINARY_SECTION) {
            value = json_object();
            TRY(take_binary_pairs(reader, depth + 1, value));
        } else if (type == BINARY_TEXT) {
            TRY(take_terminated(reader, &text));
            value = json_text((char *)text.data);
        } else if (type == BINARY_INT32 || type == BINARY_FLOAT || type == BINARY_UINT64) {
            value = json_integer((json_int_t)reader_fixed(reader, type == BINARY_UINT64 ? 8 : 4));
        } else {
            return -EINVAL;
        }
        TRY(put_pair(object, &key, value));
    }
    return depth ? -EINVAL : 0;
}

int vdf_read_binary(const char *path, json_t **root, struct fault *fault)
{
    AUTO_BYTES struct bytes content = {0};
    AUTO_JSON json_t *object = json_object();
    int error = plain_read(path, VDF_SIZE_MAX, &content);
    if (error)
        return fail(fault, error, "cannot read %s: %s", path, strerror(-error));
    struct reader reader = reader_of(bytes_view(&content));
    error = take_binary_pairs(&reader, 0, object);
    if (error)
        return fail(fault, error, "%s is damaged at byte %zu", path,
                    content.size - reader.rest.size);
    *root = TAKE(object);
    return 0;
}
