#define ZSTD_STATIC_LINKING_ONLY /* for the name ZSTD_c_stableInBuffer */
#include "core/blobs/codec.h"

#include <lz4hc.h>
#include <stdatomic.h>
#include <string.h>
#include <zstd_errors.h>

#include "core/base/task.h"

/* Above this zstd's match tables outgrow the daemon's memory bound for a small gain. */
#define TABLE_BITS_MAX 22
#define SMALL_TABLE_BITS 20
#define FEWER_MATCHES_MIN 6
/* From this release on, zstd can take its input in slices without copying it. */
#define ZSTD_WITH_STABLE_SLICES 10504

/* Making a zstd decoder costs more than decoding a chunk, so a few are kept for the next reader. */
static _Atomic(ZSTD_DCtx *) spare_decoders[4];

void compressor_free(struct compressor *compressor)
{
    free(compressor->lz4);
    ZSTD_freeCCtx(compressor->zstd);
    *compressor = (struct compressor){0};
}

static int encode_lz4(struct compressor *compressor, int acceleration, struct view dictionary,
                      struct view data, size_t most, struct bytes *out)
{
    bytes_rewind(out, 0);
    /* With room for the worst case LZ4 takes a faster loop. */
    int bound = LZ4_compressBound((int)data.size);
    char *room = (char *)bytes_room(out, bound);
    if (!compressor->lz4)
        compressor->lz4 = malloc(sizeof *compressor->lz4);
    if (!room || !compressor->lz4)
        return -ENOMEM;
    const char *source = (const char *)data.data;
    int size;
    if (dictionary.size) {
        LZ4_initStream(compressor->lz4, sizeof *compressor->lz4);
        LZ4_loadDict(compressor->lz4, (const char *)dictionary.data, (int)dictionary.size);
        size = LZ4_compress_fast_continue(compressor->lz4, source, room, (int)data.size, bound,
                                          acceleration);
    } else {
        size = LZ4_compress_fast_extState(compressor->lz4, source, room, (int)data.size, bound,
                                          acceleration);
    }
    if (size <= 0 || (size_t)size > most)
        return -E2BIG;
    out->size = size;
    return 0;
}

int codec_lz4(struct compressor *compressor, struct view dictionary, struct view data, size_t most,
              struct bytes *out)
{
    return encode_lz4(compressor, 1, dictionary, data, most, out);
}

int codec_lz4_alone(struct compressor *compressor, int acceleration, struct view data, size_t most,
                    struct bytes *out)
{
    return encode_lz4(compressor, acceleration, (struct view){0}, data, most, out);
}

int codec_lz4_dense(struct view data, size_t most, struct bytes *out)
{
    bytes_rewind(out, 0);
    char *room = (char *)bytes_room(out, most);
    AUTO_FREE void *state = malloc(LZ4_sizeofStateHC());
    if (!room || !state)
        return -ENOMEM;
    out->size = LZ4_compress_HC_extStateHC(state, (const char *)data.data, room, (int)data.size,
                                           (int)most, LZ4HC_CLEVEL_OPT_MIN);
    return out->size ? 0 : -E2BIG;
}

static int bits_to_hold(size_t size)
{
    int bits = 10;
    while ((size_t)1 << bits < size)
        bits++;
    return bits;
}

static int result_of_zstd(size_t returned)
{
    if (!ZSTD_isError(returned))
        return 0;
    return ZSTD_getErrorCode(returned) == ZSTD_error_memory_allocation ? -ENOMEM : -E2BIG;
}

/* Background work yields after each of zstd's blocks. The output has room for the worst case. */
static int compress_frame(ZSTD_CCtx *zstd, struct view data, ZSTD_outBuffer *output)
{
    if (!task_is_in_background() || data.size <= ZSTD_BLOCKSIZE_MAX) {
        output->pos = ZSTD_compress2(zstd, output->dst, output->size, data.data, data.size);
        return result_of_zstd(output->pos);
    }
    ZSTD_CCtx_setPledgedSrcSize(zstd, data.size);
    if (ZSTD_versionNumber() >= ZSTD_WITH_STABLE_SLICES)
        ZSTD_CCtx_setParameter(zstd, ZSTD_c_stableInBuffer, 1);
    ZSTD_inBuffer input = {data.data, ZSTD_BLOCKSIZE_MAX, 0};
    for (; input.size < data.size; input.size += ZSTD_BLOCKSIZE_MAX) {
        TRY(result_of_zstd(ZSTD_compressStream2(zstd, output, &input, ZSTD_e_continue)));
        TRY(task_yield());
    }
    input.size = data.size;
    size_t unwritten = ZSTD_compressStream2(zstd, output, &input, ZSTD_e_end);
    TRY(result_of_zstd(unwritten));
    return unwritten ? -E2BIG : 0;
}

int codec_zstd(struct compressor *compressor, int level, struct view dictionary, struct view data,
               size_t most, struct bytes *out)
{
    bytes_rewind(out, 0);
    size_t bound = ZSTD_compressBound(data.size);
    uint8_t *room = bytes_room(out, bound);
    if (!compressor->zstd)
        compressor->zstd = ZSTD_createCCtx();
    ZSTD_CCtx *zstd = compressor->zstd;
    if (!room || !zstd)
        return -ENOMEM;
    ZSTD_CCtx_reset(zstd, ZSTD_reset_session_and_parameters);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, level);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_contentSizeFlag, 0);
    int window = bits_to_hold(dictionary.size + data.size);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_windowLog, window);
    int table_bits = compressor->small_tables ? SMALL_TABLE_BITS : TABLE_BITS_MAX;
    if (window > table_bits - 2) {
        ZSTD_CCtx_setParameter(zstd, ZSTD_c_hashLog, table_bits - 1);
        ZSTD_CCtx_setParameter(zstd, ZSTD_c_chainLog, table_bits);
    }
    /* The tables no longer reach the whole window. */
    if (window >= table_bits)
        ZSTD_CCtx_setParameter(zstd, ZSTD_c_enableLongDistanceMatching, 1);
    if (compressor->fewer_matches)
        ZSTD_CCtx_setParameter(zstd, ZSTD_c_minMatch, FEWER_MATCHES_MIN);
    if (dictionary.size)
        ZSTD_CCtx_refPrefix(zstd, dictionary.data, dictionary.size);
    ZSTD_outBuffer output = {room, bound, 0};
    TRY(compress_frame(zstd, data, &output));
    if (output.pos > most)
        return -E2BIG;
    out->size = output.pos;
    return 0;
}

static ZSTD_DCtx *take_decoder(void)
{
    for (size_t i = 0; i < COUNT_OF(spare_decoders); i++) {
        ZSTD_DCtx *spare = atomic_exchange(&spare_decoders[i], NULL);
        if (spare)
            return spare;
    }
    return ZSTD_createDCtx();
}

static void return_decoder(ZSTD_DCtx **zstd)
{
    for (size_t i = 0; *zstd && i < COUNT_OF(spare_decoders); i++)
        *zstd = atomic_exchange(&spare_decoders[i], *zstd);
    ZSTD_freeDCtx(*zstd);
}

static int decode_zstd(struct view dictionary, struct view payload, uint8_t *out, size_t size)
{
    AUTO(return_decoder) ZSTD_DCtx *zstd = take_decoder();
    if (!zstd)
        return -ENOMEM;
    ZSTD_DCtx_reset(zstd, ZSTD_reset_session_and_parameters);
    if (dictionary.size &&
        ZSTD_isError(ZSTD_DCtx_refPrefix(zstd, dictionary.data, dictionary.size)))
        return -ENOMEM;
    size_t decoded = ZSTD_decompressDCtx(zstd, out, size, payload.data, payload.size);
    return decoded == size ? 0 : -ECORRUPT;
}

int codec_decode(enum codec codec, struct view dictionary, struct view payload, uint8_t *out,
                 size_t size)
{
    if (codec == CODEC_ZSTD)
        return decode_zstd(dictionary, payload, out, size);
    if (codec == CODEC_LZ4) {
        int got = LZ4_decompress_safe_usingDict(
            (const char *)payload.data, (char *)out, (int)payload.size, (int)size,
            (const char *)dictionary.data, (int)dictionary.size);
        return got == (int)size ? 0 : -ECORRUPT;
    }
    if (payload.size != size)
        return -ECORRUPT;
    memcpy(out, payload.data, size);
    return 0;
}
