#include "core/minecraft/folders.h"

#include <inttypes.h>
#include <stdio.h>

static struct name file_name(char kind, struct position position)
{
    struct name name;
    snprintf(name.text, sizeof name.text, "%c.%" PRId32 ".%" PRId32 ".mc%c", kind, position.x,
             position.z, kind == 'r' ? 'a' : 'c');
    return name;
}

struct name external_name(struct position chunk)
{
    return file_name('c', chunk);
}

/* Only a name that the game would write counts, and so no copy such as r.0.0.mca.bak. */
static bool parse_name(struct view view, char *kind, struct position *position)
{
    char name[NAME_MAX + 1], *end;
    snprintf(name, sizeof name, "%.*s", (int)view.size, (const char *)view.data);
    if (!has_prefix(name, "r.") && !has_prefix(name, "c."))
        return false;
    *kind = name[0];
    position->x = (int32_t)strtol(name + 2, &end, 10);
    position->z = *end ? (int32_t)strtol(end + 1, NULL, 10) : 0;
    return strcmp(name, file_name(*kind, *position).text) == 0;
}

static struct position region_of(struct position chunk)
{
    return (struct position){divide_down(chunk.x, REGION_SIDE), divide_down(chunk.z, REGION_SIDE)};
}

static bool is_between(struct position at, struct position low, struct position high)
{
    return at.x >= low.x && at.x <= high.x && at.z >= low.z && at.z <= high.z;
}

bool chunk_is_in_box(const struct region_pair *pair, unsigned index, struct box box,
                     struct position *chunk)
{
    *chunk = (struct position){pair->position.x * REGION_SIDE + (int32_t)(index % REGION_SIDE),
                               pair->position.z * REGION_SIDE + (int32_t)(index / REGION_SIDE)};
    return is_between(*chunk, (struct position){box.west, box.north},
                      (struct position){box.east, box.south});
}

static uint64_t key_of(struct position position)
{
    return (uint64_t)(uint32_t)position.x << 32 | (uint32_t)position.z;
}

int positions_add(struct id_set *set, struct position position)
{
    return id_set_add(set, key_of(position));
}

struct listing {
    struct box box;
    ARRAY(struct position) regions;
    struct id_set listed, with_external_files;
};

static void listing_free(struct listing *listing)
{
    ARRAY_FREE(&listing->regions);
    id_set_free(&listing->listed);
    id_set_free(&listing->with_external_files);
}

static int list_name(void *context, struct view name, const struct entry *old,
                     const struct entry *new)
{
    struct listing *listing = context;
    struct position position;
    char kind;
    (void)old;
    (void)new;
    if (!parse_name(name, &kind, &position))
        return 0;
    if (kind == 'c')
        position = region_of(position);
    struct box box = listing->box;
    if (!is_between(position, region_of((struct position){box.west, box.north}),
                    region_of((struct position){box.east, box.south})))
        return 0;
    if (kind == 'c')
        TRY(positions_add(&listing->with_external_files, position));
    if (id_set_has(&listing->listed, key_of(position)))
        return 0;
    TRY(positions_add(&listing->listed, position));
    return ARRAY_ADD(&listing->regions, &position);
}

static int open_side(struct blobs *blobs, const char *name, struct region_side *side)
{
    TRY(entry_at(blobs, side->folder, name, &side->file));
    side->region.blobs = blobs;
    if (S_ISREG(side->file.mode))
        overlay_reset(&side->region.file, side->file.content);
    return region_read_header(&side->region);
}

static void pair_close(struct region_pair *pair)
{
    region_close(&pair->old.region);
    region_close(&pair->new.region);
}

static const struct entry *if_directory(const struct entry *entry)
{
    return S_ISDIR(entry->mode) ? entry : NULL;
}

int folders_walk(const struct folder_walk *walk, const struct entry *old, const struct entry *new)
{
    AUTO(listing_free) struct listing listing = {.box = walk->box};
    TRY(directory_compare(walk->blobs, if_directory(old), if_directory(new), list_name, &listing));
    if (walk->visits_equal)
        TRY(directory_compare(walk->blobs, NULL, if_directory(new), list_name, &listing));
    for (size_t i = 0; i < listing.regions.count; i++) {
        struct position position = listing.regions.items[i];
        AUTO(pair_close)
        struct region_pair pair = {.position = position,
                                   .name = file_name('r', position),
                                   .has_external_files =
                                       id_set_has(&listing.with_external_files, key_of(position)),
                                   .old.folder = old,
                                   .new.folder = new};
        TRY(open_side(walk->blobs, pair.name.text, &pair.old));
        TRY(open_side(walk->blobs, pair.name.text, &pair.new));
        TRY(regions_find_shared(&pair.old.region, &pair.new.region, pair.is_shared));
        TRY(walk->visit(walk->context, &pair));
    }
    return 0;
}

void whole_chunk_free(struct whole_chunk *chunk)
{
    region_chunk_free(&chunk->own);
    bytes_free(&chunk->external);
}

int whole_chunk_read(const struct region_side *side, unsigned index, struct position position,
                     struct whole_chunk *chunk)
{
    struct blobs *blobs = side->region.blobs;
    TRY(region_read_chunk(&side->region, index, &chunk->own));
    struct view record = bytes_view(&chunk->own.record);
    if (!record.size)
        return 0;
    if (!record_is_external(record)) {
        chunk->stream = (struct chunk_stream){record.data[0], {record.data + 1, record.size - 1}};
        return 0;
    }
    struct entry file;
    TRY(entry_at(blobs, side->folder, external_name(position).text, &file));
    if (!S_ISREG(file.mode) || !file.content.size || file.content.size > CHUNK_STREAM_MAX) {
        chunk->own.damage = "its .mcc file is missing, empty or above 256 MiB";
        return 0;
    }
    uint8_t *room = bytes_extend(&chunk->external, file.content.size);
    TRY(room ? content_read(blobs, &file.content, 0, room, file.content.size) : -ENOMEM);
    chunk->stream = (struct chunk_stream){record.data[0], bytes_view(&chunk->external)};
    return 0;
}
