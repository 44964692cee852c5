#include "core/shrink/inflation/opaque.h"

#include <string.h>
#include <sys/stat.h>

#include "core/blobs/codec.h"
#include "core/blobs/marks.h"
#include "core/deflate/scanner.h"
#include "core/index/walk.h"

/* The newest checkpoints may be the live save but for times, so a few are tried. */
#define CHECKPOINTS_TRIED 3
#define UNSHARED_MIN (16 * KIB)
#define SAMPLES 16
#define HEAD_SIZE (256 * KIB)
/* A game's own header may come before the format's. */
#define MAGIC_REACH (4 * KIB)

static const struct format {
    const char *name, *magic;
} formats[] = {{"xz", "\xfd"
                      "7zXZ"},
               {"zstd", "\x28\xb5\x2f\xfd"},
               {"bzip2", "1AY&SY"},
               {"7z", "7z\xbc\xaf\x27\x1c"},
               {"lz4", "\x04\x22\x4d\x18"}};

/* What a checkpoint has that the live save does not. */
struct comparison {
    struct walker walker;
    struct marks marks;
    struct progress *progress;
    uint64_t unshared;
    uint64_t sample_gap;       /* 0 while the live save is walked */
    uint64_t samples[SAMPLES]; /* keys */
    size_t sample_count;
    struct content largest; /* of the areas that it is in */
};

static void comparison_free(struct comparison *comparison)
{
    marks_free(&comparison->marks);
}

static int enter_node(struct walker *walker, struct ref ref)
{
    struct comparison *comparison = (struct comparison *)walker;
    TRY(progress_report(comparison->progress, "counting", 0, 0));
    int before = marks_add(&comparison->marks, ref.key, 1);
    TRY(before);
    return before ? 0 : 1;
}

static int count_leaf(struct walker *walker, struct ref ref, size_t needed)
{
    struct comparison *comparison = (struct comparison *)walker;
    int before = marks_add(&comparison->marks, ref.key, 1);
    TRY(before);
    if (before || !comparison->sample_gap || !S_ISREG(walker->entry->mode))
        return 0;
    comparison->unshared += needed;
    if (comparison->sample_count < SAMPLES &&
        comparison->unshared > comparison->sample_count * comparison->sample_gap)
        comparison->samples[comparison->sample_count++] = ref.key;
    if (walker->entry->content.size > comparison->largest.size)
        comparison->largest = walker->entry->content;
    return 0;
}

/* Whether the chunk is stored at about its size, and nothing could make it smaller. */
static int is_dense(struct blobs *blobs, uint64_t key)
{
    struct slot slot;
    if (!blobs_find(blobs, key, &slot) || slot.flags & SLOT_PENDING ||
        record_is_derived(slot.type) || slot.length < slot.size / 2)
        return 0;
    AUTO_BLOB struct blob blob = {0};
    AUTO_BYTES struct bytes packed = {0};
    AUTO(compressor_free) struct compressor compressor = {0};
    TRY(blobs_fetch(blobs, key, &blob));
    int error = codec_zstd(&compressor, 1, (struct view){0}, blob.data, slot.size * 7 / 8, &packed);
    return error == -E2BIG ? 1 : error;
}

/* Deflate gives no name: it is opened when the store is next shrunk. */
static int name_packing(struct blobs *blobs, const struct content *area, const char **packing)
{
    size_t size = least(area->size, HEAD_SIZE);
    size_t deflated = 0;
    AUTO_FREE uint8_t *head = malloc(size);
    if (!head)
        return -ENOMEM;
    TRY(content_read(blobs, area, 0, head, size));
    struct memory_source source = source_of((struct view){head, size});
    AUTO(scanner_free) struct scanner scanner = {.source = &source.source};
    for (;;) {
        int found = scanner_next(&scanner, size);
        TRY(found);
        if (!found)
            break;
        /* Stored blocks hide nothing. */
        if (scanner.segment.plain_size > scanner.segment.size)
            deflated += scanner.segment.size;
    }
    if (deflated > size / 4)
        return 0;
    *packing = "unknown";
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (memmem(head, least(size, MAGIC_REACH), formats[i].magic, strlen(formats[i].magic)))
            *packing = formats[i].name;
    return 0;
}

static int judge(struct comparison *comparison, const char **packing)
{
    size_t dense = 0;
    for (size_t i = 0; i < comparison->sample_count; i++) {
        int verdict = is_dense(comparison->walker.blobs, comparison->samples[i]);
        TRY(verdict);
        dense += verdict;
    }
    if (4 * dense < 3 * comparison->sample_count)
        return 0;
    return name_packing(comparison->walker.blobs, &comparison->largest, packing);
}

static int compare(struct comparison *comparison, const struct roots *roots, size_t first,
                   size_t end, const char **packing)
{
    TRY(walk_entry(&comparison->walker, &roots_at(roots, end - 1)->entry));
    size_t next = end - 1;
    for (size_t back = 1; back <= least(CHECKPOINTS_TRIED, next - first); back++) {
        const struct entry *old = &roots_at(roots, next - back)->entry;
        comparison->unshared = 0;
        comparison->sample_count = 0;
        comparison->largest = (struct content){0};
        comparison->sample_gap = 1 + old->content.size / SAMPLES;
        TRY(walk_entry(&comparison->walker, old));
        if (comparison->unshared >= greatest(UNSHARED_MIN, old->content.size / 2))
            return judge(comparison, packing);
    }
    return 0;
}

int opaque_packing(struct blobs *blobs, const struct roots *roots, size_t first, size_t end,
                   struct progress *progress, const char **packing)
{
    AUTO(comparison_free)
    struct comparison comparison = {
        .walker = {.blobs = blobs, .enter = enter_node, .leaf = count_leaf},
        .marks = {.blobs = blobs},
        .progress = progress};
    *packing = NULL;
    int error = end - first > 1 ? compare(&comparison, roots, first, end, packing) : 0;
    return unless_damage(error);
}
