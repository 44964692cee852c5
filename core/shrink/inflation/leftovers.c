#include "core/shrink/inflation/leftovers.h"

#include "core/blobs/derived.h"
#include "core/shrink/inflation/groups.h"

#define LEFTOVER_GROUP (2 * MIB)
#define LEFTOVER_LEVEL 12

struct leftovers {
    const struct survey *survey;
    struct chains *chains;
    struct publisher *publisher;
    struct group group;
};

static void leftovers_free(struct leftovers *leftovers)
{
    group_free(&leftovers->group);
}

static bool is_abandoned(const struct leftovers *leftovers, uint64_t chunk)
{
    struct slot slot;
    uint32_t number = blobs_find(leftovers->publisher->sources.blobs, chunk, &slot);
    return number < leftovers->survey->slot_end && !leftovers->survey->states[number];
}

static bool has_abandoned(const struct leftovers *leftovers, struct view bases)
{
    for (struct reader keys = reader_of(bases); keys.rest.size;)
        if (is_abandoned(leftovers, reader_fixed(&keys, 8)))
            return true;
    return false;
}

/* Returns whether the member is inflated from any such chunk. */
static int needs_abandoned(const struct leftovers *leftovers, const struct record *record,
                           const struct program *program, size_t member)
{
    AUTO_IDS struct id_set bases = {0};
    TRY(derived_list_bases(program, record, member, &bases));
    for (size_t i = 0; i < bases.count; i++)
        if (is_abandoned(leftovers, bases.items[i]))
            return 1;
    return 0;
}

static int write_group(struct leftovers *leftovers)
{
    struct publisher *publisher = leftovers->publisher;
    AUTO_BYTES struct bytes encoded = {0};
    TRY(groups_encode(publisher->pace, leftovers->chains, &leftovers->group, &publisher->compressor,
                      LEFTOVER_LEVEL, &encoded));
    TRY(pace_require_room(publisher->pace, encoded.size));
    return publish_plain(publisher, &encoded);
}

static int add_member(struct leftovers *leftovers, uint64_t key)
{
    AUTO_BLOB struct blob blob = {0};
    TRY(pace_report(leftovers->publisher->pace, "inflating", 0, 0));
    int error = blobs_fetch(leftovers->publisher->sources.blobs, key, &blob);
    if (error)
        return unless_damage(error);
    group_add_member(&leftovers->group, key, blob.data, &(struct sketch){{0}});
    return group_is_full(&leftovers->group, LEFTOVER_GROUP) ? write_group(leftovers) : 0;
}

static int take_from(struct leftovers *leftovers, struct stored_record where)
{
    struct publisher *publisher = leftovers->publisher;
    struct blobs *blobs = publisher->sources.blobs;
    AUTO_BYTES struct bytes stored = {0}, text = {0};
    AUTO(program_free) struct program program = {0};
    struct record record;
    TRY(pace_report(publisher->pace, "inflating", 0, 0));
    TRY(packs_read_head(blobs->packs, where.place, &stored, &record));
    if (!has_abandoned(leftovers, record.bases))
        return 0;
    TRY(publisher_start(publisher));
    TRY(chains_load(leftovers->chains, publisher->pace));
    TRY(read_stored_record(blobs, where, &stored, &record));
    TRY(program_decode(&program, &record, &text));
    struct reader members = reader_of(record.members);
    for (size_t i = 0; i < record.member_count; i++) {
        uint64_t key = member_decode(&members, record.type).key;
        int is_left = needs_abandoned(leftovers, &record, &program, i);
        TRY(is_left);
        if (is_left && blob_lives_at(blobs, key, where.place))
            TRY(add_member(leftovers, key));
    }
    return 0;
}

int rehome_leftovers(const struct survey *survey, struct chains *chains,
                     struct publisher *publisher)
{
    AUTO(leftovers_free) struct leftovers leftovers = {survey, chains, .publisher = publisher};
    AUTO_ARRAY struct stored_records list = {0};
    TRY(list_inflating_records(publisher->sources.blobs, &list));
    for (size_t i = 0; i < list.count; i++)
        TRY(take_from(&leftovers, list.items[i]));
    TRY(write_group(&leftovers));
    return publish_trimmed(publisher);
}
