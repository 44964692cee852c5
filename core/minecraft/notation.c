/* Boxes and dimensions as people type them. */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "core/boxes.h"
#include "core/minecraft/region.h"

#define SPACES " \t\r\n"
#define DIGITS "0123456789"
#define CHUNK_BLOCKS 16
#define COORDINATE_MAX INT32_MAX

/* Gives the chunk that holds a coordinate such as -12 or 103.500. */
static bool take_coordinate(const char **text, int32_t *chunk)
{
    const char *at = *text + strspn(*text, SPACES);
    bool is_negative = *at == '-';
    at += is_negative || *at == '+';
    if (!isdigit((unsigned char)*at))
        return false;
    int64_t block = 0;
    for (; isdigit((unsigned char)*at) && block <= COORDINATE_MAX; at++)
        block = 10 * block + (*at - '0');
    if (*at == '.') {
        size_t decimals = strspn(++at, DIGITS);
        /* -0.5 lies in block -1. */
        block += is_negative && strspn(at, "0") < decimals;
        at += decimals;
    }
    if (block > (int64_t)COORDINATE_MAX + is_negative)
        return false;
    *chunk = divide_down(is_negative ? -block : block, CHUNK_BLOCKS);
    *text = at + strspn(at, SPACES);
    return true;
}

int box_parse(const char *text, struct box *box, struct fault *fault)
{
    int32_t numbers[4];
    const char *rest = text;
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (!take_coordinate(&rest, &numbers[i]) || *rest++ != (i < 3 ? ',' : '\0'))
            return fail(fault, -EINVAL,
                        "'%.80s' is not a box; give X and Z of two corners, in blocks and with no "
                        "heights, as one argument such as -120,40,-80,95",
                        text);
    bool west_first = numbers[0] < numbers[2], north_first = numbers[1] < numbers[3];
    *box = (struct box){.west = numbers[west_first ? 0 : 2],
                        .north = numbers[north_first ? 1 : 3],
                        .east = numbers[west_first ? 2 : 0],
                        .south = numbers[north_first ? 3 : 1]};
    return 0;
}

struct box_text box_format(struct box box)
{
    struct box_text made;
    snprintf(made.text, sizeof made.text, "%" PRId32 ",%" PRId32 ",%" PRId32 ",%" PRId32,
             box.west * CHUNK_BLOCKS, box.north * CHUNK_BLOCKS,
             box.east * CHUNK_BLOCKS + (CHUNK_BLOCKS - 1),
             box.south * CHUNK_BLOCKS + (CHUNK_BLOCKS - 1));
    return made;
}

/* NULL unless it is one of the game's own three. */
static const char *usual_dimension(const char *name)
{
    static const char *const names[][2] = {
        {"overworld", "overworld"}, {"0", "overworld"},           {"dim0", "overworld"},
        {"nether", "the_nether"},   {"the_nether", "the_nether"}, {"-1", "the_nether"},
        {"dim-1", "the_nether"},    {"end", "the_end"},           {"the_end", "the_end"},
        {"1", "the_end"},           {"dim1", "the_end"}};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(names[i][0], name) == 0)
            return names[i][1];
    return NULL;
}

/* Whether each part between the separators could be a directory's name. */
static bool is_id(const char *text)
{
    for (const char *separator = ":";; separator = "/") {
        size_t length = strspn(text, "abcdefghijklmnopqrstuvwxyz_-." DIGITS);
        if (strspn(text, ".") >= length)
            return false;
        text += length;
        if (*text != *separator)
            return !*text && *separator == '/';
        text++;
    }
}

int dimension_parse(const char *typed, struct name *id, struct fault *fault)
{
    char name[NAME_MAX - sizeof "minecraft:"] = "";
    const char *start = typed + strspn(typed, SPACES);
    size_t length = strlen(start);
    while (length && strchr(SPACES "/", start[length - 1]))
        length--;
    for (size_t i = 0; i < length && length < sizeof name; i++)
        name[i] = (char)(start[i] == ' ' ? '_' : tolower((unsigned char)start[i]));

    /* NAMESPACE/NAME is how its directory is spelled. */
    char *rest = name + (has_prefix(name, "dimensions/") ? strlen("dimensions/") : 0);
    if (!strchr(rest, ':') && strchr(rest, '/'))
        *strchr(rest, '/') = ':';
    if (has_prefix(rest, "minecraft:"))
        rest += strlen("minecraft:");
    const char *usual = usual_dimension(rest);
    snprintf(id->text, sizeof id->text, "%s%s",
             strchr(rest, ':') ? "" : "minecraft:", usual ? usual : rest);
    if (is_id(id->text))
        return 0;
    return fail(fault, -EINVAL,
                "'%.80s' is not a dimension; give overworld, nether, end or NAMESPACE:NAME", typed);
}
