#include "core/minecraft/region.h"

#define HEADER_SECTORS 2
#define NUMBER_BYTES ((size_t)4)

static uint64_t first_sector(uint32_t location)
{
    return location >> 8;
}

static uint64_t sector_count(uint32_t location)
{
    return location & 0xff;
}

static uint64_t end_sector(uint32_t location)
{
    return first_sector(location) + sector_count(location);
}

static int read_at(const struct region *region, uint64_t offset, uint8_t *out, size_t size)
{
    return size ? overlay_read(&region->file, region->blobs, offset, out, size) : 0;
}

int region_read_header(struct region *region)
{
    uint8_t header[HEADER_SECTORS * SECTOR_BYTES] = {0};
    size_t size = overlay_clamp(&region->file, sizeof header, 0);
    TRY(read_at(region, 0, header, size));
    region->has_cut_header = size && size < sizeof header;
    for (size_t i = 0; i < REGION_CHUNKS; i++) {
        region->locations[i] = big_endian(header + NUMBER_BYTES * i);
        region->times[i] = big_endian(header + SECTOR_BYTES + NUMBER_BYTES * i);
    }
    return 0;
}

void region_close(struct region *region)
{
    overlay_reset(&region->file, (struct content){0});
}

void region_chunk_free(struct region_chunk *chunk)
{
    bytes_free(&chunk->record);
}

static int report_damage(struct region_chunk *chunk, const char *damage)
{
    chunk->damage = damage;
    return 0;
}

int region_read_chunk(const struct region *region, unsigned index, struct region_chunk *chunk)
{
    uint32_t location = region->locations[index];
    bytes_rewind(&chunk->record, 0);
    chunk->damage = region->has_cut_header ? "the file's header is cut short" : NULL;
    if (!location || chunk->damage)
        return 0;
    uint64_t offset = first_sector(location) * SECTOR_BYTES;
    if (first_sector(location) < HEADER_SECTORS || !sector_count(location))
        return report_damage(chunk, "its location is impossible");
    /* The game pads a file's last sector only when it closes the file. */
    size_t room = overlay_clamp(&region->file, sector_count(location) * SECTOR_BYTES, offset);
    uint8_t start[NUMBER_BYTES + 1];
    if (room < sizeof start)
        return report_damage(chunk, "its location is past the end of the file");

    TRY(read_at(region, offset, start, sizeof start));
    uint32_t length = big_endian(start);
    unsigned type = start[NUMBER_BYTES] & ~COMPRESSION_EXTERNAL;
    if (!length || length > room - NUMBER_BYTES)
        return report_damage(chunk, "its length does not fit its sectors");
    if (!type || (type > COMPRESSION_LZ4 && type != COMPRESSION_CUSTOM))
        return report_damage(chunk, "its type of compression is unknown");
    uint8_t *record = bytes_extend(&chunk->record, length);
    return record ? read_at(region, offset + NUMBER_BYTES, record, length) : -ENOMEM;
}

bool region_chunk_overlaps(const struct region *region, unsigned index)
{
    uint32_t own = region->locations[index];
    for (size_t i = 0; i < REGION_CHUNKS; i++) {
        uint32_t other = region->locations[i];
        if (i != index && first_sector(other) >= HEADER_SECTORS &&
            greatest(first_sector(own), first_sector(other)) <
                least(end_sector(own), end_sector(other)))
            return true;
    }
    return false;
}

struct range {
    uint64_t start, end;
};

struct ranges {
    struct range *items;
    size_t count;
};

/* Lists where the two files have the same stored extents at the same offsets. */
static int find_shared_ranges(const struct region *a, const struct region *b, struct ranges *shared)
{
    EXTENTS(ours, a->blobs, &a->file.stored);
    EXTENTS(theirs, b->blobs, &b->file.stored);
    uint64_t size = least(a->file.stored.size, b->file.stored.size);
    for (uint64_t offset = 0, end; offset < size; offset = end) {
        struct extent one, other;
        TRY(extents_find(&ours, offset, &one));
        TRY(extents_find(&theirs, offset, &other));
        end = least(one.offset + one.size, other.offset + other.size);
        if (one.shape != other.shape || !ref_equal(one.ref, other.ref) ||
            one.offset - one.skip != other.offset - other.skip)
            continue;
        if (shared->count && shared->items[shared->count - 1].end == offset)
            shared->items[shared->count - 1].end = end;
        else
            TRY(ARRAY_ADD(shared, &((struct range){offset, end})));
    }
    return 0;
}

static bool is_covered(const struct ranges *ranges, uint32_t location)
{
    for (size_t i = 0; i < ranges->count; i++)
        if (ranges->items[i].end >= end_sector(location) * SECTOR_BYTES)
            return ranges->items[i].start <= first_sector(location) * SECTOR_BYTES;
    return false;
}

int regions_find_shared(const struct region *a, const struct region *b, bool shared[REGION_CHUNKS])
{
    AUTO_ARRAY struct ranges ranges = {0};
    TRY(unless_damage(find_shared_ranges(a, b, &ranges)));
    for (size_t i = 0; i < REGION_CHUNKS; i++)
        shared[i] = a->locations[i] == b->locations[i] && a->has_cut_header == b->has_cut_header &&
                    (!a->locations[i] || is_covered(&ranges, a->locations[i]));
    return 0;
}

/* The first run of so many sectors that no chunk claims. */
static uint64_t find_room(const struct region *region, uint64_t count)
{
    uint32_t claimed[REGION_CHUNKS];
    memcpy(claimed, region->locations, sizeof claimed);
    array_sort(claimed, REGION_CHUNKS, sizeof *claimed, order_uint32);
    uint64_t first = HEADER_SECTORS;
    for (size_t i = 0; i < REGION_CHUNKS && first_sector(claimed[i]) < first + count; i++)
        first = greatest(first, end_sector(claimed[i]));
    return first;
}

static int write_number(struct region *region, uint64_t offset, uint32_t number)
{
    const uint8_t bytes[] = {number >> 24, number >> 16, number >> 8, number};
    return overlay_write(&region->file, (struct view){bytes, sizeof bytes}, offset);
}

/* Writes zeros from the offset up to `end`, which is at most a header's size further. */
static int pad(struct region *region, uint64_t offset, uint64_t end)
{
    static const uint8_t zeros[HEADER_SECTORS * SECTOR_BYTES];
    return offset < end ? overlay_write(&region->file, (struct view){zeros, end - offset}, offset)
                        : 0;
}

int region_put_chunk(struct region *region, unsigned index, struct view record, uint32_t time)
{
    TRY(pad(region, region->file.size, HEADER_SECTORS * SECTOR_BYTES));
    region->has_cut_header = false;
    region->locations[index] = 0;
    region->times[index] = time;
    if (record.size) {
        uint64_t count = (NUMBER_BYTES + record.size + SECTOR_BYTES - 1) / SECTOR_BYTES;
        uint64_t first = find_room(region, count);
        uint64_t offset = first * SECTOR_BYTES;
        TRY(write_number(region, offset, record.size));
        TRY(overlay_write(&region->file, record, offset + NUMBER_BYTES));
        TRY(pad(region, offset + NUMBER_BYTES + record.size, offset + count * SECTOR_BYTES));
        region->locations[index] = first << 8 | count;
    }
    TRY(write_number(region, NUMBER_BYTES * index, region->locations[index]));
    return write_number(region, SECTOR_BYTES + NUMBER_BYTES * index, time);
}
