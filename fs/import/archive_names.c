#include "fs/import/archive_names.h"

#include <ctype.h>
#include <string.h>
#include <uchar.h>

#include "fs/import/members.h"
#include "fs/text/json_text.h"

#define FIRST_NOT_ASCII 0x80

static const char16_t code_page_437[] = u"ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜ¢£¥₧ƒáíóúñÑªº¿⌐¬½¼¡«»"
                                        u"░▒▓│┤╡╢╖╕╣║╗╝╜╛┐└┴┬├─┼╞╟╚╔╩╦╠═╬╧╨╤╥╙╘╒╓╫╪┘┌█▄▌▐▀"
                                        u"αßΓπΣσµτΦΘΩδ∞φε∩≡±≥≤⌠⌡÷≈°∙·√ⁿ²■\u00a0";

static void put_utf8(struct bytes *text, char16_t character)
{
    if (character < 0x800) {
        bytes_put_fixed(text, 0xc0 | character >> 6, 1);
    } else {
        bytes_put_fixed(text, 0xe0 | character >> 12, 1);
        bytes_put_fixed(text, 0x80 | (character >> 6 & 0x3f), 1);
    }
    bytes_put_fixed(text, 0x80 | (character & 0x3f), 1);
}

static int respell(const char *name, enum name_style style, struct bytes *text)
{
    /* Jansson makes a string only of valid UTF-8. */
    AUTO_JSON json_t *as_unicode = json_string(name);
    bool is_code_page = style == NAME_FROM_DOS && !as_unicode;
    bool has_backslashes = style == NAME_FROM_DOS || (style == NAME_FROM_ZIP && !strchr(name, '/'));
    for (const unsigned char *at = (const unsigned char *)name; *at; at++) {
        if (is_code_page && *at >= FIRST_NOT_ASCII)
            put_utf8(text, code_page_437[*at - FIRST_NOT_ASCII]);
        else
            bytes_put_fixed(text, has_backslashes && *at == '\\' ? '/' : *at, 1);
    }
    bytes_put_fixed(text, 0, 1);
    return bytes_status(text);
}

int archive_name_clean(const char *name, enum name_style style, struct clean_name *clean,
                       struct fault *fault)
{
    AUTO_BYTES struct bytes text = {0};
    TRY(respell(name, style, &text));
    char *rest = (char *)text.data;
    if (style != NAME_FROM_UNIX && isalpha(text.data[0]) && has_prefix(rest + 1, ":/"))
        rest += 2;
    clean->was_absolute = rest[0] == '/';
    clean->is_directory = rest[0] && rest[strlen(rest) - 1] == '/';
    size_t length = 0;
    for (const char *part; (part = strsep(&rest, "/"));) {
        size_t size = strlen(part);
        if (strcmp(part, "..") == 0)
            return fail(fault, -EINVAL, "the path %.200s leads out of it", name);
        /* A place's name and a slash may yet come before it. */
        if (size > NAME_MAX || length + size + NAME_MAX + 2 >= PATH_MAX)
            return fail(fault, -EINVAL, "the path %.80s... is too long", name);
        if (!size || strcmp(part, ".") == 0)
            continue;
        if (length)
            clean->path[length++] = '/';
        memcpy(clean->path + length, part, size);
        length += size;
    }
    clean->path[length] = '\0';
    return 0;
}

size_t archive_stem_length(const char *name)
{
    static const char *const endings[] = {".zip",  ".7z",      ".mcworld", ".tar",      ".tar.gz",
                                          ".tgz",  ".tar.bz2", ".tbz2",    ".tbz",      ".tar.xz",
                                          ".txz",  ".tar.zst", ".tzst",    ".tar.zstd", ".tar.lz4",
                                          ".tlz4", ".tar.lz",  ".tar.lzma"};
    size_t length = strlen(name);
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (length > strlen(endings[i]) &&
            strcasecmp(name + length - strlen(endings[i]), endings[i]) == 0)
            return length - strlen(endings[i]);
    return length;
}
