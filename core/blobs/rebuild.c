/* Running a derived record's program, as far as one member needs.
 *
 * The program's text and each step's output go in the cache, under places just inside the record,
 * where no other record can start. So reading a stream chunk by chunk rebuilds it once. */
#include <string.h>

#include "core/blobs/derived.h"
#include "core/blobs/encoding.h"
#include "core/blobs/program.h"
#include "core/blobs/reading.h"
#include "core/deflate/recipe.h"

/* Beyond what this program writes, which is two of each. */
#define DERIVATIONS_MAX 6
#define NESTING_MAX 3
/* Deflating a byte takes about as long as decoding this many. */
#define DEFLATE_WORK 64

#define TEXT_PLACE 1
#define FIRST_STEP_PLACE 2

/* A reader and the thread that reads ahead of it want the same steps, and would each compute them.
 * So the readers of one step take turns. Turns are the outermost locks, and upkeep takes none. A
 * thread has one at most at each level: for a step that deflates, and then for one that inflates
 * its bases. */
#define TURN_LEVELS 2
#define TURNS 251
static pthread_mutex_t turns[TURN_LEVELS * TURNS];
static pthread_once_t turns_made = PTHREAD_ONCE_INIT;

struct run {
    struct reading *reading;
    struct place place; /* of the record; in pack 0 if it is not in the log */
    uint32_t length;
    struct view bases;
    struct program program;
};

static void run_free(struct run *run)
{
    program_free(&run->program);
}

static int gather(struct run *run, struct part_list list, unsigned nesting, struct bytes *out);

static int load_base(struct run *run, uint32_t index, struct blob *blob)
{
    struct reading *reading = run->reading;
    if (reading->derivations == DERIVATIONS_MAX)
        return -ECORRUPT;
    if (!reading->derivations)
        reading_lighten(reading);
    struct budget outer = reading->chain;
    reading->chain = (struct budget){0};
    reading->derivations++;
    int error = reading_load(reading, record_base(run->bases, index), 1, blob);
    reading->derivations--;
    reading->chain = outer;
    return error;
}

static int transform(struct run *run, const struct step *step, struct view input, struct bytes *out,
                     struct view *result)
{
    struct reader reader = reader_of(input);
    struct view recipe = reader_take(&reader, step->recipe_size);
    struct view window = reader_take(&reader, step->window_size);
    if (reader.failed)
        return -ECORRUPT;
    if (step->recipe_size) {
        struct plain_text text = {input.data + recipe.size, window.size, input.size - recipe.size};
        TRY(reading_spend(run->reading, DEFLATE_WORK * (text.size + WINDOW_SIZE)));
        TRY(recipe_run(recipe, text, out));
        *result = bytes_view(out);
        return 0;
    }
    struct inflated inflated;
    bytes_put(out, window.data, window.size);
    TRY(bytes_status(out));
    TRY(inflate_segment(reader.rest, step->restart, step->plain_size, out, NULL, &inflated));
    TRY(reading_spend(run->reading, 4 * inflated.effort));
    if (out->size - window.size < step->plain_size)
        return -ECORRUPT;
    *result = (struct view){out->data + window.size, step->plain_size};
    return 0;
}

static int blob_of_copy(struct view data, struct blob *blob)
{
    blob->owner = decoded_new(1, data.size);
    if (!blob->owner)
        return -ENOMEM;
    memcpy(blob->owner->data, data.data, data.size);
    blob->data = (struct view){blob->owner->data, data.size};
    return 0;
}

/* Leaves the blob empty if the step's output is not at hand and may not be computed. */
static int recall_or_compute(struct run *run, uint32_t index, unsigned nesting, bool may_compute,
                             struct blob *blob)
{
    struct place place = {run->place.pack, run->place.offset + FIRST_STEP_PLACE + index};
    /* A step's output is cached under a made-up place inside its record. A hostile record may have
     * more steps than bytes, and those beyond are not cached. */
    bool is_cacheable = !run->place.pack || FIRST_STEP_PLACE + index < run->length;
    blob->owner = is_cacheable ? reading_recall(run->reading, place) : NULL;
    if (blob->owner)
        blob->data = (struct view){blob->owner->data, blob->owner->starts[1]};
    if (blob->owner || !may_compute)
        return 0;
    if (nesting == NESTING_MAX)
        return -ECORRUPT;
    const struct step *step = program_step(&run->program, index);
    AUTO_BYTES struct bytes input = {0}, out = {0};
    struct view result;
    TRY(gather(run, step->input, nesting + 1, &input));
    TRY(transform(run, step, bytes_view(&input), &out, &result));
    TRY(blob_of_copy(result, blob));
    blob->owner->place = place;
    return is_cacheable ? reading_hold(run->reading, blob->owner, place.pack != 0) : 0;
}

static void make_turns(void)
{
    for (size_t i = 0; i < COUNT_OF(turns); i++)
        pthread_mutex_init(turns + i, NULL);
}

static pthread_mutex_t *turn_of(const struct run *run, uint32_t index)
{
    pthread_once(&turns_made, make_turns);
    size_t level = run->reading->derivations;
    return turns + level * TURNS + (run->place.pack * 31 + run->place.offset + index) % TURNS;
}

/* Gives -EBUSY if another thread has the step's turn. */
static int compute_unless_taken(struct run *run, uint32_t index, struct blob *blob)
{
    if (pthread_mutex_trylock(turn_of(run, index)) != 0)
        return -EBUSY;
    int error = recall_or_compute(run, index, 0, true, blob);
    pthread_mutex_unlock(turn_of(run, index));
    return error;
}

/* Two threads that want one step are reading the area through, so the next step is wanted soon. A
 * failure is for whoever reads that. */
static void compute_ahead(struct run *run, uint32_t index)
{
    AUTO_BLOB struct blob blob = {0};
    if (index < program_step_count(&run->program))
        compute_unless_taken(run, index, &blob);
}

static int load_step(struct run *run, uint32_t index, unsigned nesting, struct blob *blob)
{
    bool takes_turns = !nesting && run->reading->derivations < TURN_LEVELS && !run->reading->fresh;
    TRY(recall_or_compute(run, index, nesting, !takes_turns, blob));
    if (blob->owner || !takes_turns)
        return 0;
    int error = compute_unless_taken(run, index, blob);
    if (error != -EBUSY)
        return error;
    compute_ahead(run, index + 1);
    LOCKED(turn_of(run, index));
    return recall_or_compute(run, index, nesting, true, blob);
}

static int gather(struct run *run, struct part_list list, unsigned nesting, struct bytes *out)
{
    for (size_t i = 0; i < list.count; i++) {
        const struct part *part = program_parts(&run->program, list) + i;
        AUTO_BLOB struct blob from = {.data = run->program.literals};
        if (part->origin == FROM_BASE) {
            from.data = (struct view){0};
            TRY(load_base(run, part->index, &from));
        } else if (part->origin == FROM_STEP) {
            TRY(load_step(run, part->index, nesting, &from));
        }
        if (part->offset >= from.data.size || part->size > from.data.size - part->offset)
            return -ECORRUPT;
        size_t size = part->size ? part->size : from.data.size - part->offset;
        if (out->size + size > (nesting ? STEP_INPUT_MAX : BLOB_MAX))
            return -ECORRUPT;
        TRY(reading_spend(run->reading, size + KIB));
        bytes_put(out, from.data.data + part->offset, size);
    }
    return bytes_status(out);
}

static int run_member(struct run *run, size_t position, size_t size, struct blob *blob)
{
    if (position >= program_output_count(&run->program))
        return -ECORRUPT;
    AUTO_BYTES struct bytes data = {0};
    TRY(gather(run, program_output(&run->program, position), 0, &data));
    if (!data.size || data.size != size)
        return -ECORRUPT;
    return blob_of_copy(bytes_view(&data), blob);
}

/* Gives the record's list of bases, and its program's text, as the two members of one owner. */
static int load_text(struct reading *reading, const struct slot *slot, struct blob *text)
{
    struct place place = {slot->place.pack, slot->place.offset + TEXT_PLACE};
    text->owner = reading_recall(reading, place);
    if (text->owner)
        return 0;
    AUTO_FREE uint8_t *stored = NULL;
    struct record record;
    size_t size;
    TRY(reading_fetch_record(reading, slot, &stored, &record));
    if (!record_is_derived(record.type))
        return -ECORRUPT;
    TRY(program_text_size(record.payload, &size));
    TRY(reading_spend(reading, slot->length + size));
    text->owner = decoded_new(2, record.bases.size + size);
    if (!text->owner)
        return -ENOMEM;
    text->owner->place = place;
    text->owner->starts[1] = record.bases.size;
    memcpy(text->owner->data, record.bases.data, record.bases.size);
    TRY(program_unpack(record.payload, text->owner->data + record.bases.size));
    return reading_hold(reading, text->owner, true);
}

int reading_rebuild(struct reading *reading, const struct slot *slot, struct blob *blob)
{
    AUTO_BLOB struct blob text = {0};
    TRY(load_text(reading, slot, &text));
    const struct decoded *both = text.owner;
    if (both->member_count != 2)
        return -ECORRUPT;
    AUTO(run_free)
    struct run run = {reading, slot->place, slot->length, .bases = {both->data, both->starts[1]}};
    text.data = (struct view){both->data + both->starts[1], both->starts[2] - both->starts[1]};
    TRY(program_parse(&run.program, text.data, run.bases.size / 8));
    TRY(reading_spend(reading, 4 * run.program.parts.count * sizeof(struct part)));
    return run_member(&run, slot->position, slot->size, blob);
}

struct trial_member {
    uint64_t key;
    uint32_t offset, size;
};

struct trial_read {
    struct reading reading;
    struct run run;
    struct bytes data; /* the program's text, or else the members' bytes */
    ARRAY(struct trial_member) members;
    bool derived;
};

void trial_read_end(struct trial_read **trial)
{
    if (!*trial)
        return;
    reading_free(&(*trial)->reading);
    run_free(&(*trial)->run);
    bytes_free(&(*trial)->data);
    ARRAY_FREE(&(*trial)->members);
    free(TAKE(*trial));
}

int trial_read_start(struct blobs *blobs, const struct record *record, struct trial_read **trial)
{
    struct trial_read *made = calloc(1, sizeof *made);
    *trial = made;
    if (!made)
        return -ENOMEM;
    made->reading = (struct reading){.blobs = blobs, .fresh = true, .settled = true};
    made->run = (struct run){.reading = &made->reading, .bases = record->bases};
    made->derived = record_is_derived(record->type);
    uint32_t offset = 0;
    for (struct reader members = reader_of(record->members); members.rest.size;) {
        struct member member = member_decode(&members, record->type);
        struct trial_member described = {member.key, offset, member.size};
        TRY(ARRAY_ADD(&made->members, &described));
        offset += member.size;
    }
    if (made->derived)
        return program_decode(&made->run.program, record, &made->data);
    if (!bytes_extend(&made->data, record->data_size))
        return -ENOMEM;
    return reading_decode(&made->reading, record, 0, made->data.data);
}

int trial_read_get(struct trial_read *trial, size_t position, struct blob *blob)
{
    struct trial_member member = trial->members.items[position];
    *blob = (struct blob){0};
    trial->reading.total_work = 0;
    if (trial->derived)
        TRY(run_member(&trial->run, position, member.size, blob));
    else
        blob->data = (struct view){trial->data.data + member.offset, member.size};
    struct ref name = {member.key, 0};
    return blobs_is_named(trial->reading.blobs, blob->data, name, false) ? 0 : -ECORRUPT;
}
