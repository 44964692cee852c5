#include "core/minecraft/streams.h"

#include <lz4.h>
#include <xxhash.h>

#include "core/deflate/inflate.h"
#include "core/minecraft/region.h"

#define DEFLATE_METHOD 8
#define ZLIB_HAS_DICTIONARY 0x20
#define ADLER_MODULUS 65521
/* So many bytes can be summed before 64 bits overflow, with room to spare. */
#define ADLER_RUN MIB
#define CRC_POLYNOMIAL 0xedb88320
#define LZ4_SIGNATURE "LZ4Block"
#define LZ4_SEED 0x9747b28c
#define LZ4_CHECKSUM_MASK 0x0fffffff

enum {
    LZ4_STORED = 1,
    LZ4_COMPRESSED
};

enum {
    GZIP_HEADER_CRC = 2,
    GZIP_EXTRA = 4,
    GZIP_NAME = 8,
    GZIP_COMMENT = 16
};

static unsigned type_of(struct chunk_stream stream)
{
    return stream.type & ~COMPRESSION_EXTERNAL;
}

static uint32_t adler_of(struct view data)
{
    uint64_t low = 1, high = 0;
    for (size_t done = 0; done < data.size; low %= ADLER_MODULUS, high %= ADLER_MODULUS)
        for (size_t end = least(done + ADLER_RUN, data.size); done < end; done++)
            high += low += data.data[done];
    return high << 16 | low;
}

static uint32_t crc_of(struct view data)
{
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < data.size; i++) {
        crc ^= data.data[i];
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? CRC_POLYNOMIAL : 0);
    }
    return ~crc;
}

/* Appends what the deflate stream holds, and moves the reader past it. */
static int take_deflated(struct reader *reader, struct bytes *plain)
{
    AUTO_BYTES struct bytes segment = {0};
    struct inflated result = {.end = SEGMENT_MORE};
    while (result.end == SEGMENT_MORE && !reader->failed) {
        size_t window = least(plain->size, WINDOW_SIZE);
        bytes_rewind(&segment, 0);
        if (window)
            bytes_put(&segment, plain->data + plain->size - window, window);
        TRY(bytes_status(&segment));
        TRY(inflate_segment(reader->rest, result.next, MIB, &segment, NULL, &result));
        if (segment.size > window)
            bytes_put(plain, segment.data + window, segment.size - window);
        TRY(bytes_status(plain));
        reader_take(reader, (result.bits + (result.end == SEGMENT_LAST ? 7 : 0)) / 8);
        reader_require(reader, plain->size <= CHUNK_STREAM_MAX);
    }
    reader_require(reader, result.end == SEGMENT_LAST);
    return 0;
}

/* RFC 1950. */
static int take_zlib(struct reader *reader, struct bytes *plain)
{
    uint64_t method = reader_fixed(reader, 1), flags = reader_fixed(reader, 1);
    reader_require(reader, (method & 0x8f) == DEFLATE_METHOD && (method << 8 | flags) % 31 == 0 &&
                               !(flags & ZLIB_HAS_DICTIONARY));
    TRY(take_deflated(reader, plain));
    struct view sum = reader_take(reader, 4);
    reader_require(reader, sum.size && big_endian(sum.data) == adler_of(bytes_view(plain)));
    return 0;
}

static void skip_string(struct reader *reader)
{
    while (reader_fixed(reader, 1))
        continue;
}

/* RFC 1952. */
static int take_gzip(struct reader *reader, struct bytes *plain)
{
    reader_require(reader, reader_fixed(reader, 3) == (0x8b1f | DEFLATE_METHOD << 16));
    uint64_t flags = reader_fixed(reader, 1);
    reader_take(reader, 6);
    if (flags & GZIP_EXTRA)
        reader_take(reader, reader_fixed(reader, 2));
    if (flags & GZIP_NAME)
        skip_string(reader);
    if (flags & GZIP_COMMENT)
        skip_string(reader);
    if (flags & GZIP_HEADER_CRC)
        reader_take(reader, 2);
    TRY(take_deflated(reader, plain));
    reader_require(reader, !reader->failed && reader_fixed(reader, 4) == crc_of(bytes_view(plain)));
    reader_require(reader, reader_fixed(reader, 4) == plain->size);
    return 0;
}

static bool take_lz4_signature(struct reader *reader)
{
    struct view signature = view_of_string(LZ4_SIGNATURE);
    return view_compare(reader_take(reader, signature.size), signature) == 0;
}

/* The blocks of lz4-java's LZ4BlockOutputStream. An empty one ends them. */
static int take_lz4(struct reader *reader, struct bytes *plain)
{
    for (;;) {
        reader_require(reader, take_lz4_signature(reader));
        uint64_t token = reader_fixed(reader, 1), packed_size = reader_fixed(reader, 4);
        uint64_t size = reader_fixed(reader, 4), sum = reader_fixed(reader, 4);
        struct view packed = reader_take(reader, packed_size);
        reader_require(reader, size <= KIB << (token & 0xf) && (size || !packed_size) &&
                                   plain->size + size <= CHUNK_STREAM_MAX);
        if (reader->failed || !size)
            return 0;
        uint8_t *block = bytes_extend(plain, size);
        if (!block)
            return -ENOMEM;
        int made = -1;
        if (token >> 4 == LZ4_COMPRESSED) {
            made = LZ4_decompress_safe((const char *)packed.data, (char *)block, (int)packed.size,
                                       (int)size);
        } else if (token >> 4 == LZ4_STORED && packed.size == size) {
            memcpy(block, packed.data, size);
            made = (int)size;
        }
        reader_require(reader, made == (int)size &&
                                   !((XXH32(block, size, LZ4_SEED) ^ sum) & LZ4_CHECKSUM_MASK));
    }
}

/* The game took LZ4's number only in 1.20.5, so an older world may have a mod's format under it. */
static bool is_known(struct chunk_stream stream)
{
    struct reader reader = reader_of(stream.bytes);
    return type_of(stream) < COMPRESSION_LZ4 ||
           (type_of(stream) == COMPRESSION_LZ4 && take_lz4_signature(&reader));
}

/* Returns whether it is sound. A stream that is not looked into stands for itself. */
static int unpack(struct chunk_stream stream, struct bytes *plain)
{
    struct reader reader = reader_of(stream.bytes);
    if (!stream.bytes.size)
        return 0;
    if (type_of(stream) == COMPRESSION_ZLIB)
        TRY(take_zlib(&reader, plain));
    else if (type_of(stream) == COMPRESSION_GZIP)
        TRY(take_gzip(&reader, plain));
    else if (type_of(stream) == COMPRESSION_LZ4 && is_known(stream))
        TRY(take_lz4(&reader, plain));
    else
        bytes_put(plain, stream.bytes.data, stream.bytes.size);
    TRY(bytes_status(plain));
    return !reader.failed;
}

int chunk_stream_is_sound(struct chunk_stream stream)
{
    AUTO_BYTES struct bytes plain = {0};
    return unpack(stream, &plain);
}

static struct view ending_of(struct view view)
{
    return view.size > 4 ? (struct view){view.data + view.size - 4, 4} : view;
}

int chunk_streams_agree(struct chunk_stream a, struct chunk_stream b)
{
    if (type_of(a) == type_of(b) && view_compare(a.bytes, b.bytes) == 0)
        return 1;
    if (!is_known(a) || !is_known(b))
        return 0;
    /* A zlib stream ends in a checksum of what it holds, which settles nearly every case. */
    if (type_of(a) == COMPRESSION_ZLIB && type_of(b) == COMPRESSION_ZLIB &&
        view_compare(ending_of(a.bytes), ending_of(b.bytes)) != 0)
        return 0;
    AUTO_BYTES struct bytes first = {0}, second = {0};
    int is_sound = unpack(a, &first);
    if (is_sound > 0)
        is_sound = unpack(b, &second);
    return is_sound > 0 ? view_compare(bytes_view(&first), bytes_view(&second)) == 0 : is_sound;
}
