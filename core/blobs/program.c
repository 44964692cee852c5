#include "core/blobs/program.h"

#include <assert.h>
#include <string.h>

#define TEXT_LEVEL 15

void program_free(struct program *program)
{
    ARRAY_FREE(&program->parts);
    ARRAY_FREE(&program->steps);
    ARRAY_FREE(&program->outputs);
    bytes_free(&program->own_literals);
    bytes_free(&program->bases);
    bytes_free(&program->members);
    *program = (struct program){0};
}

void program_put_literals(struct program *program, struct parts *list, struct view literals)
{
    if (!literals.size)
        return;
    struct part part = {FROM_LITERALS, 0, program->own_literals.size, literals.size};
    ARRAY_PUT(list, &part);
    bytes_put(&program->own_literals, literals.data, literals.size);
}

uint32_t program_add_base(struct program *program, uint64_t key)
{
    uint32_t index = 0;
    for (struct reader keys = reader_of(bytes_view(&program->bases)); keys.rest.size; index++)
        if (reader_fixed(&keys, 8) == key)
            return index;
    bytes_put_fixed(&program->bases, key, 8);
    return index;
}

static struct part_list take_list(struct program *program, struct parts *list)
{
    struct part_list taken = {program->parts.count, list->count};
    if (list->failed || ARRAY_ADD_ALL(&program->parts, list->items, list->count) < 0)
        program->parts.failed = true;
    ARRAY_CLEAR(list);
    return taken;
}

uint32_t program_add_step(struct program *program, struct step step, struct parts *list)
{
    uint32_t index = program_step_count(program);
    step.input = take_list(program, list);
    program->failed |= ARRAY_ADD(&program->steps, &step) < 0;
    return index;
}

void program_add_member(struct program *program, uint64_t key, uint32_t size, struct parts *list)
{
    struct part_list output = take_list(program, list);
    program->failed |= ARRAY_ADD(&program->outputs, &output) < 0;
    member_encode(&program->members, 0, &(struct member){.key = key, .size = size});
}

/* A part's index is written as a difference from the last of its origin, which is mostly 0 or 1. */
struct text_writer {
    struct bytes *text;
    struct bytes literals; /* in the order of their parts */
    uint32_t last_index[FROM_STEP + 1];
};

static void write_list(struct text_writer *writer, const struct program *program,
                       struct part_list list)
{
    bytes_put_varint(writer->text, list.count);
    for (size_t i = 0; i < list.count; i++) {
        const struct part *part = program_parts(program, list) + i;
        bytes_put_varint(writer->text, (uint64_t)part->size << 2 | part->origin);
        if (part->origin == FROM_LITERALS) {
            bytes_put(&writer->literals, program->own_literals.data + part->offset, part->size);
            continue;
        }
        bytes_put_signed(writer->text, (int64_t)part->index - writer->last_index[part->origin]);
        bytes_put_varint(writer->text, part->offset);
        writer->last_index[part->origin] = part->index;
    }
}

static int write_text(const struct program *program, struct bytes *text)
{
    AUTO_BYTES struct bytes lists = {0};
    struct text_writer writer = {.text = &lists};
    bytes_put_varint(&lists, program_step_count(program));
    for (size_t i = 0; i < program_step_count(program); i++) {
        const struct step *step = program_step(program, i);
        bytes_put_varint(&lists, step->recipe_size);
        bytes_put_varint(&lists, step->window_size);
        if (!step->recipe_size) {
            struct restart restart = step->restart;
            bytes_put_fixed(&lists, restart.bit | restart.in_block << 3 | restart.last << 4, 1);
            bytes_put_varint(&lists, step->plain_size);
        }
        write_list(&writer, program, step->input);
    }
    for (size_t i = 0; i < program_output_count(program); i++)
        write_list(&writer, program, program_output(program, i));
    bytes_put_view(text, bytes_view(&writer.literals));
    bytes_put(text, lists.data, lists.size);
    bool failed = writer.literals.failed || lists.failed || text->failed;
    bytes_free(&writer.literals);
    return failed ? -ENOMEM : 0;
}

static int check_whole(const struct program *program)
{
    if (program->parts.failed || program->failed || program->own_literals.failed ||
        program->bases.failed || program->members.failed)
        return -ENOMEM;
    if (program_step_count(program) > PROGRAM_STEPS_MAX ||
        program->parts.count > PROGRAM_PARTS_MAX || program->bases.size / 8 > RECORD_BASES_MAX)
        return -E2BIG;
    return 0;
}

int program_encode(struct program *program, struct compressor *compressor, uint8_t type,
                   struct bytes *encoded)
{
    assert(!(type & ~RECORD_PLAIN));
    TRY(check_whole(program));
    if (!program_output_count(program))
        return 0;
    AUTO_BYTES struct bytes text = {0}, packed = {0}, payload = {0};
    TRY(write_text(program, &text));
    int error = codec_zstd(compressor, TEXT_LEVEL, (struct view){0}, bytes_view(&text),
                           text.size - 1, &packed);
    TRY(error == -E2BIG ? 0 : error);
    const struct bytes *stored = error ? &text : &packed;
    bytes_put_varint(&payload, text.size);
    bytes_put(&payload, stored->data, stored->size);
    TRY(bytes_status(&payload));
    if (text.size > PROGRAM_SIZE_MAX || payload.size > RECORD_DATA_MAX)
        return -E2BIG;
    TRY(record_encode(encoded, &(struct record){.type = type | RECORD_COMPACT | CODEC_DERIVED,
                                                .cost = COST_OF_INFLATED,
                                                .bases = bytes_view(&program->bases),
                                                .members = bytes_view(&program->members),
                                                .payload = bytes_view(&payload)}));
    program_free(program);
    return 0;
}

int program_text_size(struct view payload, size_t *size)
{
    struct reader reader = reader_of(payload);
    *size = reader_varint(&reader, PROGRAM_SIZE_MAX);
    return *size ? 0 : -ECORRUPT;
}

int program_unpack(struct view payload, uint8_t *text)
{
    struct reader reader = reader_of(payload);
    size_t size = reader_varint(&reader, PROGRAM_SIZE_MAX);
    return codec_decode(reader.rest.size == size ? CODEC_RAW : CODEC_ZSTD, (struct view){0},
                        reader.rest, text, size);
}

struct text_reader {
    struct reader reader;
    size_t literals_used;
    size_t counts[FROM_STEP + 1]; /* of the bases, and of the steps so far */
    uint32_t last_index[FROM_STEP + 1];
};

static struct part read_part(struct text_reader *text, const struct program *program)
{
    struct reader *reader = &text->reader;
    uint64_t head = reader_varint(reader, (uint64_t)STEP_INPUT_MAX << 2);
    if (!reader_require(reader, (head & 3) <= FROM_STEP))
        return (struct part){0};
    struct part part = {.origin = head & 3, .size = head >> 2};
    if (part.origin == FROM_LITERALS) {
        part.offset = text->literals_used;
        text->literals_used += part.size;
        reader_require(reader, part.size && text->literals_used <= program->literals.size);
        return part;
    }
    uint64_t index = text->last_index[part.origin] + (uint64_t)reader_signed(reader);
    reader_require(reader, index < text->counts[part.origin]);
    part.index = index;
    part.offset = reader_varint(reader, SEGMENT_PLAIN_MAX);
    text->last_index[part.origin] = part.index;
    return part;
}

static struct part_list read_list(struct text_reader *text, struct program *program)
{
    struct part_list list = {.first = program->parts.count};
    list.count = reader_varint(&text->reader, PROGRAM_PARTS_MAX - list.first);
    reader_require(&text->reader, list.count > 0);
    for (size_t i = 0; i < list.count && !text->reader.failed; i++) {
        struct part part = read_part(text, program);
        ARRAY_PUT(&program->parts, &part);
    }
    return list;
}

static struct step read_step(struct text_reader *text, struct program *program)
{
    struct reader *reader = &text->reader;
    struct step step = {0};
    step.recipe_size = reader_varint(reader, RECIPE_SIZE_MAX);
    step.window_size = reader_varint(reader, WINDOW_SIZE);
    if (!step.recipe_size) {
        unsigned flags = reader_fixed(reader, 1);
        step.restart = (struct restart){flags & 7, flags >> 3 & 1, flags >> 4 & 1};
        step.plain_size = reader_varint(reader, SEGMENT_PLAIN_MAX);
        reader_require(reader, flags < 32 && step.plain_size);
    }
    step.input = read_list(text, program);
    return step;
}

int program_parse(struct program *program, struct view text, size_t base_count)
{
    struct text_reader in = {.reader = reader_of(text), .counts = {[FROM_BASE] = base_count}};
    program->literals = reader_view(&in.reader, PROGRAM_SIZE_MAX);
    size_t step_count = reader_varint(&in.reader, PROGRAM_STEPS_MAX);
    for (; in.counts[FROM_STEP] < step_count && !in.reader.failed; in.counts[FROM_STEP]++) {
        struct step step = read_step(&in, program);
        TRY(ARRAY_ADD(&program->steps, &step));
    }
    while (in.reader.rest.size) {
        struct part_list output = read_list(&in, program);
        TRY(ARRAY_ADD(&program->outputs, &output));
    }
    TRY(ARRAY_STATUS(&program->parts));
    return reader_finish(&in.reader);
}

int program_decode(struct program *program, const struct record *record, struct bytes *text)
{
    size_t size;
    TRY(program_text_size(record->payload, &size));
    bytes_rewind(text, 0);
    if (!bytes_extend(text, size))
        return -ENOMEM;
    TRY(program_unpack(record->payload, text->data));
    TRY(program_parse(program, bytes_view(text), record->bases.size / 8));
    return program_output_count(program) == record->member_count ? 0 : -ECORRUPT;
}
