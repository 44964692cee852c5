#include "core/shrink/dormant/zip_menu.h"

#define END_MAGIC 0x06054b50
#define END_SIZE 22
#define COMMENT_MAX KIB
/* Many readers look this far back for the end, as the longest comment would need. */
#define END_SEARCH (68 * KIB)
#define MEMBER_MAGIC 0x02014b50
#define DIRECTORY_MAX MIB
#define PICTURE_MAX (2 * MIB)
#define PICTURES_MAX 2
/* The kernel reads on past what a program asks for, by up to two windows that grow with that. */
#define READAHEAD_TIMES 12
#define READAHEAD_MIN (32 * KIB)
#define READAHEAD_MAX (264 * KIB)

static int read_range(struct source *source, uint64_t start, size_t size, struct bytes *out)
{
    uint8_t *room = bytes_extend(out, size);
    return room ? source->read(source, start, room, size) : -ENOMEM;
}

/* Leaves the range empty if there is none. */
static int find_directory(struct source *source, struct byte_range *directory)
{
    AUTO_BYTES struct bytes tail = {0};
    size_t size = least(source->size, END_SIZE + COMMENT_MAX);
    TRY(read_range(source, source->size - size, size, &tail));
    for (size_t left = END_SIZE; left <= size; left++) {
        struct reader end = reader_of((struct view){tail.data + size - left, left});
        if (reader_fixed(&end, 4) != END_MAGIC)
            continue;
        reader_take(&end, 8);
        uint64_t length = reader_fixed(&end, 4);
        uint64_t start = reader_fixed(&end, 4);
        if (length <= DIRECTORY_MAX && start + length <= source->size)
            *directory = (struct byte_range){start, start + length};
        break;
    }
    return 0;
}

static bool is_picture(struct view name)
{
    static const char *const endings[] = {".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tga", ".dds"};
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        size_t size = strlen(endings[i]);
        if (name.size > size &&
            strncasecmp((const char *)name.data + name.size - size, endings[i], size) == 0)
            return true;
    }
    return false;
}

/* Gives the next member's bytes if it is a picture, and else an empty range. */
static struct byte_range read_member(struct reader *reader)
{
    reader_require(reader, reader_fixed(reader, 4) == MEMBER_MAGIC);
    reader_take(reader, 16);
    uint64_t size = reader_fixed(reader, 4);
    reader_take(reader, 4);
    size_t name_size = reader_fixed(reader, 2);
    size_t extra_size = reader_fixed(reader, 2);
    size_t comment_size = reader_fixed(reader, 2);
    reader_take(reader, 8);
    uint64_t start = reader_fixed(reader, 4);
    struct view name = reader_take(reader, name_size);
    reader_take(reader, extra_size + comment_size);
    if (reader->failed || size > PICTURE_MAX || !is_picture(name))
        return (struct byte_range){0};
    return (struct byte_range){
        start, start + size + least(READAHEAD_MIN + READAHEAD_TIMES * size, READAHEAD_MAX)};
}

int zip_add_menu_ranges(struct source *source, struct byte_ranges *ranges)
{
    struct byte_range directory = {0};
    TRY(find_directory(source, &directory));
    if (directory.start == directory.end)
        return 0;
    uint64_t searched = least(END_SEARCH, source->size / 8);
    byte_ranges_add(
        ranges, (struct byte_range){least(directory.start, source->size - searched), source->size});
    AUTO_BYTES struct bytes members = {0};
    TRY(read_range(source, directory.start, directory.end - directory.start, &members));
    struct reader reader = reader_of(bytes_view(&members));
    for (size_t pictures = 0; reader.rest.size && pictures < PICTURES_MAX;) {
        struct byte_range picture = read_member(&reader);
        if (!picture.end)
            continue;
        byte_ranges_add(ranges, picture);
        pictures++;
    }
    return 0;
}
