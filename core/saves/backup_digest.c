#include "core/saves/backup_digest.h"

#include <xxhash.h>

#include "core/index/compare.h"

#define PIECE_SIZE MIB

uint64_t backup_digest_of_path(const char *path, uint64_t hash)
{
    return hash_short(view_of_string(path), hash);
}

uint64_t backup_hash_of_link(struct view target)
{
    return hash_short(target, S_IFLNK);
}

struct digesting {
    struct blobs *blobs;
    struct progress *progress;
    XXH3_state_t *hash;
    uint8_t *piece;
    uint64_t digest;
};

static void digesting_free(struct digesting *digesting)
{
    XXH3_freeState(digesting->hash);
    free(digesting->piece);
}

static int add_entry(void *context, struct view path, const struct entry *none,
                     const struct entry *entry)
{
    (void)none;
    struct digesting *digesting = context;
    struct view piece = {digesting->piece, 0};
    if (!S_ISREG(entry->mode) && !S_ISLNK(entry->mode))
        return 0;
    XXH3_64bits_reset(digesting->hash);
    for (uint64_t offset = 0; offset < entry->content.size; offset += piece.size) {
        piece.size = least(entry->content.size - offset, PIECE_SIZE);
        TRY(progress_report(digesting->progress, "comparing", 0, 0));
        TRY(content_read(digesting->blobs, &entry->content, offset, digesting->piece, piece.size));
        XXH3_64bits_update(digesting->hash, piece.data, piece.size);
    }
    uint64_t hash =
        S_ISLNK(entry->mode) ? backup_hash_of_link(piece) : XXH3_64bits_digest(digesting->hash);
    digesting->digest += backup_digest_of_path((const char *)path.data, hash);
    return 0;
}

int backup_digest_of_state(const struct held_state *state, struct progress *progress,
                           uint64_t *digest)
{
    AUTO(digesting_free)
    struct digesting digesting = {store_blobs(state->store), progress, XXH3_createState(),
                                  malloc(PIECE_SIZE), 0};
    if (!digesting.hash || !digesting.piece)
        return -ENOMEM;
    TRY(entries_compare(digesting.blobs, NULL, &state->hold.root, add_entry, &digesting));
    *digest = digesting.digest;
    return 0;
}
