#include "core/deflate/scanner.h"

#include "core/deflate/bits.h"

#define SEARCH_STEP (16 * KIB)
#define READ_AHEAD_MIN (8 * KIB)
#define FRAME_HEADER 4
#define FRAME_MIN (4 * KIB)
/* What a test for a stream's start may look at, on either side. A wrapper with a longer header
 * still has its stream found, unless that starts with a fixed block. */
#define BEHIND 4
#define AHEAD 1024
/* Chance often makes a short stream, and one so short has nothing to gain. */
#define WHOLE_STREAM_MIN 24
#define BROKEN_STREAM_MIN 512
/* Bytes that look like many streams and are none may cost this much for each byte. */
#define WASTE_PER_BYTE 32
#define WASTE_FREE (32 * MIB)

static int read_memory(struct source *source, uint64_t offset, uint8_t *out, size_t size)
{
    memcpy(out, ((struct memory_source *)source)->data + offset, size);
    return 0;
}

struct memory_source source_of(struct view view)
{
    return (struct memory_source){{read_memory, view.size}, view.data};
}

uint64_t segment_locate(const struct segment *segment, size_t at, size_t *run)
{
    struct framing framing = segment->framing;
    uint64_t offset = segment->offset + at;
    *run = segment->size - at;
    if (!framing.period)
        return offset;
    uint64_t within = offset - framing.origin;
    *run = least(*run, framing.period - within % framing.period);
    return offset + within / framing.period * FRAME_HEADER;
}

uint64_t segment_end(const struct segment *segment)
{
    size_t run;
    return segment_locate(segment, segment->size - 1, &run) + 1;
}

/* Appends those of the segment's bytes that `packed` lacks, as far as the source goes. */
static int read_rest(const struct segment *segment, struct source *source, struct bytes *packed)
{
    while (packed->size < segment->size) {
        size_t run;
        uint64_t offset = segment_locate(segment, packed->size, &run);
        if (offset >= source->size)
            break;
        run = least(run, source->size - offset);
        uint8_t *room = bytes_extend(packed, run);
        if (!room)
            return -ENOMEM;
        TRY(source->read(source, offset, room, run));
    }
    return 0;
}

int segment_read(const struct segment *segment, struct source *source, struct bytes *packed)
{
    bytes_rewind(packed, 0);
    return read_rest(segment, source, packed);
}

void scanner_free(struct scanner *scanner)
{
    bytes_free(&scanner->packed);
    bytes_free(&scanner->plain);
    bytes_free(&scanner->searched);
}

/* Inflates the segment whose start is set, after the window that `plain` holds. It reads a little
 * at first, because most streams are short and the source may be slow. */
static int inflate_next(struct scanner *scanner, struct inflated *inflated)
{
    struct segment *segment = &scanner->segment;
    size_t window = scanner->plain.size;
    bytes_rewind(&scanner->packed, 0);
    for (size_t size = greatest(scanner->read_ahead, READ_AHEAD_MIN);; size *= 4) {
        segment->size = least(size, SEGMENT_PACKED_MAX);
        TRY(read_rest(segment, scanner->source, &scanner->packed));
        bytes_rewind(&scanner->plain, window);
        TRY(inflate_segment(bytes_view(&scanner->packed), segment->restart, SEGMENT_USUAL,
                            &scanner->plain, NULL, inflated));
        if (inflated->end != SEGMENT_STARVED || scanner->packed.size < size)
            break;
    }
    segment->size = (inflated->bits + 7) / 8;
    segment->plain_size = scanner->plain.size - window;
    return 0;
}

static void accept_segment(struct scanner *scanner, const struct inflated *inflated)
{
    struct segment *segment = &scanner->segment;
    scanner->stream_packed += segment->size;
    scanner->stream_plain += segment->plain_size;
    uint64_t allowed = STREAM_RATIO_FREE + STREAM_RATIO_MAX * scanner->stream_packed;
    segment->last =
        inflated->end != SEGMENT_MORE || scanner->stream_plain >= least(allowed, STREAM_PLAIN_MAX);
    scanner->next = inflated->next;
    scanner->next_offset = segment->offset + inflated->bits / 8;
    scanner->read_ahead = segment->size + segment->size / 2;
    scanner->position = segment_end(segment);
}

static int continue_stream(struct scanner *scanner)
{
    struct bytes *plain = &scanner->plain;
    size_t window = least(plain->size, WINDOW_SIZE);
    memmove(plain->data, plain->data + plain->size - window, window);
    plain->size = window;
    scanner->segment = (struct segment){.framing = scanner->segment.framing,
                                        .offset = scanner->next_offset,
                                        .restart = scanner->next};
    struct inflated inflated;
    TRY(inflate_next(scanner, &inflated));
    if (!scanner->segment.plain_size)
        return 0;
    accept_segment(scanner, &inflated);
    return 1;
}

static int try_stream(struct scanner *scanner, uint64_t offset, struct framing framing)
{
    struct segment *segment = &scanner->segment;
    struct inflated inflated;
    *segment = (struct segment){.framing = framing, .offset = offset, .first = true};
    bytes_rewind(&scanner->plain, 0);
    TRY(inflate_next(scanner, &inflated));
    bool whole = inflated.end == SEGMENT_LAST;
    if (!segment->plain_size || segment->size < (whole ? WHOLE_STREAM_MIN : BROKEN_STREAM_MIN)) {
        scanner->wasted += inflated.effort + scanner->packed.size / 16;
        scanner->read_ahead = 0;
        return 0;
    }
    scanner->stream_packed = 0;
    scanner->stream_plain = 0;
    accept_segment(scanner, &inflated);
    return 1;
}

/* Whether the counts are in range and the runs' code is complete, which 1 in 2,000 bytes pass. */
static bool starts_dynamic_block(const uint8_t *bytes)
{
    uint64_t head = load_word(bytes);
    unsigned type = head >> 1 & 3;
    unsigned literal_count = FIRST_LENGTH_SYMBOL + (head >> 3 & 31);
    unsigned distance_count = 1 + (head >> 8 & 31);
    if (type != BLOCK_DYNAMIC || literal_count > LITERAL_SYMBOLS ||
        distance_count > DISTANCE_SYMBOLS)
        return false;
    /* A code of n bits takes 128 >> n of the 128ths of the space, and the mask makes n = 0 take
     * none. */
    uint64_t lengths = load_word(bytes + 2) >> 1;
    unsigned used = 0;
    for (unsigned count = 4 + (head >> 13 & 15); count; count--, lengths >>= 3)
        used += 128 >> (lengths & 7) & 127;
    return used == 128;
}

/* Not the stream's last, with a length of 4 KiB or more, and then that length's complement. */
static bool starts_stored_block(const uint8_t *bytes)
{
    return !bytes[0] && (bytes[1] ^ bytes[3]) == 0xff && (bytes[2] ^ bytes[4]) == 0xff &&
           bytes[2] >= 0x10;
}

/* Deflate with a window of up to 32 KiB, no preset dictionary, and the check that RFC 1950 gives.
 */
static bool is_zlib_header(const uint8_t *bytes)
{
    return (bytes[0] & 0x8f) == 0x08 && !(bytes[1] & 0x20) && (bytes[0] << 8 | bytes[1]) % 31 == 0;
}

static size_t pair_at(const uint8_t *bytes)
{
    return bytes[0] | bytes[1] << 8;
}

/* The size of the gzip or zip header that starts here, or 0. */
static size_t wrapper_size(const uint8_t *bytes)
{
    enum {
        EXTRA = 4,
        NAME = 8,
        COMMENT = 16,
        HEADER_CHECK = 2
    };
    if (bytes[0] == 'P' && memcmp(bytes, "PK\3\4", 4) == 0 && pair_at(bytes + 8) == 8)
        return 30 + pair_at(bytes + 26) + pair_at(bytes + 28);
    if (bytes[0] != 0x1f || bytes[1] != 0x8b || bytes[2] != 8)
        return 0;
    size_t size = 10;
    if (bytes[3] & EXTRA)
        size += 2 + pair_at(bytes + size);
    for (unsigned flag = NAME; flag <= COMMENT; flag *= 2)
        if (bytes[3] & flag && size < AHEAD)
            size += strnlen((const char *)bytes + size, AHEAD - size) + 1;
    if (bytes[3] & HEADER_CHECK)
        size += 2;
    return size;
}

/* A zlib stream is in frames if a length stands before it, and another where that one ends. */
static int find_framing(struct scanner *scanner, const uint8_t *header, uint64_t offset,
                        struct framing *framing)
{
    uint32_t period = (uint32_t)load_word(header - FRAME_HEADER);
    uint8_t after[8] = {0};
    *framing = (struct framing){0};
    if (period < FRAME_MIN || period & (period - 1) ||
        offset + period + FRAME_HEADER >= scanner->source->size)
        return 0;
    TRY(scanner->source->read(scanner->source, offset + period, after, FRAME_HEADER));
    if (load_word(after) && load_word(after) <= period)
        *framing = (struct framing){offset, period};
    return 0;
}

static int try_offset(struct scanner *scanner, const uint8_t *bytes, uint64_t offset)
{
    struct framing framing = {0};
    size_t header = 0;
    if (is_zlib_header(bytes)) {
        TRY(find_framing(scanner, bytes, offset, &framing));
        header = 2;
    } else {
        header = wrapper_size(bytes);
    }
    int found = header ? try_stream(scanner, offset + header, framing) : 0;
    if (!found && (starts_dynamic_block(bytes) || starts_stored_block(bytes)))
        return try_stream(scanner, offset, (struct framing){0});
    return found;
}

/* Reads the bytes around the position, with zeros for those outside the source. */
static int read_for_search(struct scanner *scanner)
{
    uint64_t position = scanner->position, first = position - least(position, BEHIND);
    uint64_t end = least(position + SEARCH_STEP + AHEAD, scanner->source->size);
    bytes_rewind(&scanner->searched, 0);
    uint8_t *room = bytes_room(&scanner->searched, BEHIND + SEARCH_STEP + AHEAD);
    if (!room)
        return -ENOMEM;
    memset(room, 0, BEHIND);
    memset(room + BEHIND + (end - position), 0, least(AHEAD, position + SEARCH_STEP + AHEAD - end));
    TRY(scanner->source->read(scanner->source, first, room + BEHIND - (position - first),
                              end - first));
    scanner->searched_at = position;
    scanner->searched.size = least(SEARCH_STEP, end - position);
    return 0;
}

static int search(struct scanner *scanner, uint64_t limit)
{
    while (scanner->position < limit) {
        if (scanner->position - scanner->searched_at >= scanner->searched.size)
            TRY(read_for_search(scanner));
        uint64_t start = scanner->searched_at, end = least(limit, start + scanner->searched.size);
        const uint8_t *bytes = scanner->searched.data + BEHIND;
        uint64_t allowed = WASTE_FREE + WASTE_PER_BYTE * scanner->passed;
        for (uint64_t at = scanner->position; at < end && scanner->wasted <= allowed; at++) {
            int found = try_offset(scanner, bytes + (at - start), at);
            if (found)
                return found;
        }
        scanner->passed += end - scanner->position;
        scanner->position = end;
    }
    return 0;
}

int scanner_copy(struct scanner *copy, const struct scanner *scanner)
{
    *copy = *scanner;
    copy->source = NULL;
    copy->packed = copy->plain = copy->searched = (struct bytes){0};
    size_t window = least(scanner->plain.size, WINDOW_SIZE);
    if (window)
        bytes_put(&copy->plain, scanner->plain.data + scanner->plain.size - window, window);
    return bytes_status(&copy->plain);
}

int scanner_next(struct scanner *scanner, uint64_t limit)
{
    int found = 0;
    if (scanner_is_in_stream(scanner))
        found = continue_stream(scanner);
    if (!found)
        found = search(scanner, least(limit, scanner->source->size));
    if (found <= 0)
        scanner->segment = (struct segment){0};
    return found;
}
