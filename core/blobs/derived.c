/* Writing inflated records. core/blobs/rebuild.c reads them. */
#include "core/blobs/derived.h"

#include "core/blobs/encoding.h"
#include "core/blobs/relocate.h"
#include "core/packs/pack_file.h"

#define DETACHED_LEVEL 9
#define DETACHED_GROUP MIB

static int add_origins(const struct program *program, const struct record *record,
                       struct part_list list, struct id_set *steps, struct id_set *keys)
{
    for (size_t i = 0; i < list.count; i++) {
        struct part part = program_parts(program, list)[i];
        if (part.origin == FROM_STEP)
            TRY(id_set_add(steps, part.index));
        if (part.origin == FROM_BASE)
            TRY(id_set_add(keys, record_base(record->bases, part.index)));
    }
    return 0;
}

int derived_list_bases(const struct program *program, const struct record *record, size_t member,
                       struct id_set *keys)
{
    AUTO_IDS struct id_set steps = {0};
    TRY(add_origins(program, record, program_output(program, member), &steps, keys));
    for (size_t i = 0; i < steps.count; i++)
        TRY(add_origins(program, record, program_step(program, steps.items[i])->input, &steps,
                        keys));
    return 0;
}

struct trimming {
    const struct record *record;
    struct program from, to;
    uint32_t *steps; /* by old index: one more than the new one, or 0 if it is not needed */
    struct parts list;
};

static void trimming_free(struct trimming *trimming)
{
    program_free(&trimming->from);
    program_free(&trimming->to);
    free(trimming->steps);
    ARRAY_FREE(&trimming->list);
}

static void need_steps(struct trimming *trimming, struct part_list list)
{
    const struct part *parts = program_parts(&trimming->from, list);
    for (size_t i = 0; i < list.count; i++)
        if (parts[i].origin == FROM_STEP)
            trimming->steps[parts[i].index] = 1;
}

static void copy_list(struct trimming *trimming, struct part_list list)
{
    for (size_t i = 0; i < list.count; i++) {
        struct part part = program_parts(&trimming->from, list)[i];
        if (part.origin == FROM_LITERALS) {
            struct view literals = {trimming->from.literals.data + part.offset, part.size};
            program_put_literals(&trimming->to, &trimming->list, literals);
            continue;
        }
        if (part.origin == FROM_BASE)
            part.index =
                program_add_base(&trimming->to, record_base(trimming->record->bases, part.index));
        else
            part.index = trimming->steps[part.index] - 1;
        ARRAY_PUT(&trimming->list, &part);
    }
}

int derived_trim(const struct record *record, const bool *keep, struct compressor *compressor,
                 struct bytes *encoded)
{
    AUTO_BYTES struct bytes text = {0};
    AUTO(trimming_free) struct trimming trimming = {.record = record};
    const struct program *from = &trimming.from;
    TRY(program_decode(&trimming.from, record, &text));
    trimming.steps = calloc(program_step_count(from) + 1, sizeof *trimming.steps);
    if (!trimming.steps)
        return -ENOMEM;
    for (size_t i = 0; i < record->member_count; i++)
        if (keep[i])
            need_steps(&trimming, program_output(from, i));
    for (size_t i = program_step_count(from); i--;)
        if (trimming.steps[i])
            need_steps(&trimming, program_step(from, i)->input);

    for (size_t i = 0; i < program_step_count(from); i++) {
        if (!trimming.steps[i])
            continue;
        copy_list(&trimming, program_step(from, i)->input);
        trimming.steps[i] =
            1 + program_add_step(&trimming.to, *program_step(from, i), &trimming.list);
    }
    struct reader members = reader_of(record->members);
    for (size_t i = 0; i < record->member_count; i++) {
        struct member member = member_decode(&members, record->type);
        if (!keep[i])
            continue;
        copy_list(&trimming, program_output(from, i));
        program_add_member(&trimming.to, member.key, member.size, &trimming.list);
    }
    return program_encode(&trimming.to, compressor, record->type & RECORD_PLAIN, encoded);
}

int blobs_detach(struct blobs *blobs, struct view chunks, struct compressor *compressor)
{
    AUTO(group_free) struct group group = {.cost = GROUP_HAS_ROLE};
    for (struct reader keys = reader_of(chunks); keys.rest.size;) {
        uint64_t key = reader_fixed(&keys, 8);
        struct slot slot;
        if (!blobs_find(blobs, key, &slot) || !slot_has_stored_bases(&slot))
            continue;
        AUTO_BLOB struct blob blob = {0};
        TRY(blobs_fetch(blobs, key, &blob));
        group_add_member(&group, key, blob.data, &(struct sketch){{0}});
        if (group_is_full(&group, DETACHED_GROUP))
            TRY(blobs_write_group(blobs, &group, compressor, 0, DETACHED_LEVEL));
    }
    return blobs_write_group(blobs, &group, compressor, 0, DETACHED_LEVEL);
}

struct adoption {
    struct log_visitor visitor;
    struct blobs *blobs;
    int error;
};

/* A failure leaves out only a member that is new. The others must follow the log. */
static int adopt_member(struct log_visitor *visitor, const struct listed_blob *blob)
{
    struct adoption *adoption = (struct adoption *)visitor;
    struct blob_table *table = &adoption->blobs->table;
    uint32_t number = table_find(table, blob->member.key);
    if (!number)
        number = table_add(table, blob->member.key);
    if (!number)
        adoption->error = -ENOMEM;
    else if (!(table_slot(table, number)->flags & SLOT_PENDING))
        blobs_point(adoption->blobs, number, blob);
    return 0;
}

int blobs_add_record(struct blobs *blobs, uint8_t *encoded, size_t length)
{
    struct place place;
    struct record record;
    LOCKED(&blobs->placing);
    TRY(packs_append(blobs->packs, encoded, length, &place));
    TRY(record_decode_head((struct view){encoded, length}, place, &record));
    LOCKED(&blobs->lock);
    struct adoption adoption = {{.blob = adopt_member}, blobs, 0};
    TRY(pack_list_members(&record, place, &adoption.visitor));
    return adoption.error;
}
