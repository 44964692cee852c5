#include "core/blobs/encoder.h"

#include "core/blobs/bases.h"

/* From this many new chunks in a row on, a game is writing a lot, and every microsecond shows. */
#define HURRY_AFTER 4
#define HURRIED_ACCELERATION 4
#define INCOMPRESSIBLE_ACCELERATION 32
/* In a hurry, one chunk in this many gets a sketch. One match leads to the chunks after it. */
#define HURRIED_SKETCHES 4
#define SKETCH_MIN 256
#define HINT_GRACE 3
#define GUESS_GRACE 8
/* Bytes to sample, and the pairs of equal ones among them that random bytes stay under. */
#define NOISE_SAMPLES 512
#define NOISE_PAIRS_MAX 610

/* The best encoding of one blob so far. Its payload is the encoder's `best`, unless it is raw. */
struct choice {
    struct encoder *encoder;
    struct blobs *blobs;
    const struct hint *hint;
    struct view data;
    bool hurried;
    bool starts_chain; /* it is to be stored alone, rather than restart a chain */
    enum codec codec;
    struct bases bases;
    size_t size; /* of the payload and the bases' keys */
};

void encoder_init(struct encoder *encoder)
{
    *encoder = (struct encoder){.hints = {.grace = HINT_GRACE},
                                .guesses = {.grace = GUESS_GRACE},
                                .last_size = 2,
                                .last_alone = 1};
}

void encoder_free(struct encoder *encoder)
{
    compressor_free(&encoder->compressor);
    bytes_free(&encoder->dictionary);
    bytes_free(&encoder->trial);
    bytes_free(&encoder->best);
    bytes_free(&encoder->head);
    bytes_free(&encoder->encoded);
}

/* Takes the trial as the best so far, if the codec gave one. Returns whether it did. */
static int accept(struct choice *choice, int outcome, const struct bases *bases)
{
    if (outcome)
        return outcome == -E2BIG ? 0 : outcome;
    bytes_swap(&choice->encoder->trial, &choice->encoder->best);
    choice->codec = CODEC_LZ4;
    choice->bases = *bases;
    choice->size = choice->encoder->best.size + 8 * bases->count;
    return 1;
}

/* So small that nothing else is worth a try. */
static bool is_tiny(const struct choice *choice)
{
    return choice->bases.count && choice->size <= choice->data.size / 48 + 32;
}

static bool is_small_edit(const struct choice *choice)
{
    return choice->bases.count && choice->size <= choice->data.size / 16;
}

/* Returns whether it found a delta of at most `most` bytes. A guess is not known to be the blob's
 * past. */
static int try_delta(struct choice *choice, const uint64_t *keys, size_t count, size_t most,
                     bool guess)
{
    struct encoder *encoder = choice->encoder;
    struct view data = choice->data;
    struct bases bases;
    TRY(bases_gather(choice->blobs, keys, count, &bases, &encoder->dictionary));
    most = least(most, choice->size - 1);
    /* Chains of deltas are short. A guessed base must not use up the length that later edits of
     * this blob will need. */
    if (guess && !choice->hint->node && bases.has_delta)
        most = least(most, data.size / 12);
    size_t keys_size = 8 * bases.count;
    if (!bases.count || most <= keys_size)
        return 0;
    struct view dictionary = bytes_view(&encoder->dictionary);
    size_t limit = most - keys_size;
    int outcome = codec_long_matches(dictionary, data, least(limit, data.size / 2), choice->hurried,
                                     &encoder->trial);
    int edited = accept(choice, outcome, &bases);
    TRY(edited);
    if (choice->hurried || (guess && !choice->hint->node) || (edited && is_small_edit(choice)))
        return edited;
    if (edited)
        limit = choice->size - 1 - keys_size;
    outcome = codec_lz4(&encoder->compressor, dictionary, data, limit, &encoder->trial);
    int packed = accept(choice, outcome, &bases);
    TRY(packed);
    return edited || packed;
}

/* A delta ties the blob to its bases and slows its reads, so it has to win clearly. */
static int try_alone(struct choice *choice)
{
    struct encoder *encoder = choice->encoder;
    /* Each later restart of the chain would pay again for all that has changed since its start. */
    size_t margin = choice->bases.restarted ? choice->size : choice->size / 4;
    size_t most = least(choice->size + margin, choice->data.size - 1);
    int acceleration = 1;
    if (choice->hurried && encoder->last_alone == encoder->last_size)
        acceleration = INCOMPRESSIBLE_ACCELERATION;
    else if (choice->hurried)
        acceleration = HURRIED_ACCELERATION;
    int outcome =
        codec_lz4_alone(&encoder->compressor, acceleration, choice->data, most, &encoder->trial);
    if (!choice->hint->node && !choice->bases.count) {
        encoder->last_size = choice->data.size;
        encoder->last_alone = outcome ? choice->data.size : encoder->trial.size;
    }
    if (outcome == -E2BIG && choice->bases.restarted &&
        choice->data.size <= choice->size + margin) {
        choice->codec = CODEC_RAW;
        choice->bases = (struct bases){0};
        choice->size = choice->data.size;
    }
    return accept(choice, outcome, &(struct bases){0});
}

/* Half of what the blob would probably take alone, to judge by the last one. */
static size_t plain_delta_max(const struct choice *choice)
{
    const struct encoder *encoder = choice->encoder;
    size_t alone = (uint64_t)choice->data.size * encoder->last_alone / encoder->last_size;
    return greatest(alone / 2, choice->data.size / 16);
}

static int try_hints(struct choice *choice)
{
    const struct hint *hint = choice->hint;
    struct backoff *backoff = &choice->encoder->hints;
    if (!hint->base_count || (choice->hurried && !backoff_allows(backoff)))
        return 0;
    /* A node mostly has one true base, and each further one shortens the chain that it can have. */
    if (hint->node && hint->base_count > 1)
        for (size_t i = hint->base_count; i > 0 && !is_tiny(choice); i--)
            TRY(try_delta(choice, hint->bases + i - 1, 1, SIZE_MAX, false));
    if (is_tiny(choice))
        return 0;
    size_t most = choice->hurried ? plain_delta_max(choice) : SIZE_MAX;
    TRY(try_delta(choice, hint->bases, hint->base_count, most, false));
    if (!hint->node)
        backoff_report(backoff, choice->bases.count && choice->size <= plain_delta_max(choice));
    return 0;
}

/* Any chunk of the same kind of data is of some help as a dictionary, so a guess has to do far
 * better than that. */
static int try_guesses(struct choice *choice, const struct sketch *sketch)
{
    struct backoff *backoff = &choice->encoder->guesses;
    struct guesses guesses = bases_guess(choice->blobs, choice->encoder, choice->hint, sketch);
    bool doubtful = !guesses.stretch.count || (choice->hurried && !choice->encoder->previous_base);
    if (!guesses.alike.count || (doubtful && !backoff_allows(backoff)))
        return 0;
    size_t most = choice->hint->node ? choice->size * 3 / 4 : choice->size / 4;
    if (choice->bases.count)
        most = choice->size * 3 / 4;
    /* Or a guess would take it back to the start of that chain. */
    if (choice->starts_chain)
        most = least(most, choice->size / 2);
    bool found = false;
    for (size_t i = guesses.alike.count; i > 0 && !is_tiny(choice); i--) {
        int outcome = try_delta(choice, guesses.alike.keys + i - 1, 1, most, true);
        TRY(outcome);
        found |= outcome;
        if (choice->hurried && found)
            break;
    }
    /* An edit can move a boundary, and the chunk then lies across two old ones. */
    if (guesses.stretch.count > 1 && !is_small_edit(choice)) {
        most = least(most, choice->size * 3 / 4);
        int outcome = try_delta(choice, guesses.stretch.keys, guesses.stretch.count, most, true);
        TRY(outcome);
        found |= outcome;
    }
    backoff_report(backoff, found);
    return 0;
}

static bool deserves_sketch(const struct choice *choice)
{
    struct view data = choice->data;
    if (data.size < SKETCH_MIN)
        return false;
    /* The choice goes by the chunk's last bytes, which its other versions share, so that they get
     * sketches too. */
    struct view end = {data.data + data.size - 16, 16};
    return !choice->hurried || hash_short(end, 0) % HURRIED_SKETCHES == 0;
}

static int choose(struct choice *choice, struct sketch *sketch)
{
    if (choice->blobs->favours_speed)
        return try_alone(choice);
    if (!choice->hint->alone)
        TRY(try_hints(choice));
    /* A blob so like its base needs no sketch: whatever resembles it resembles the base. */
    if (is_tiny(choice) || (choice->hurried && choice->bases.count))
        return 0;
    bool restarted = choice->bases.restarted;
    TRY(try_alone(choice));
    choice->starts_chain = restarted && !choice->bases.count;
    if (deserves_sketch(choice))
        *sketch = sketch_of(choice->data);
    return choice->hint->alone ? 0 : try_guesses(choice, sketch);
}

/* Whether all values of a byte seem equally likely, so that not even zstd would gain. */
static bool looks_random(struct view data)
{
    if (data.size < NOISE_SAMPLES)
        return false;
    /* An odd step meets every byte of a 4- or 8-byte number. */
    size_t step = (data.size / NOISE_SAMPLES - 1) | 1;
    uint16_t seen[256] = {0};
    unsigned pairs = 0;
    for (size_t i = 0; i < NOISE_SAMPLES; i++) {
        uint8_t value = data.data[i * step];
        pairs += seen[value];
        seen[value]++;
    }
    return pairs <= NOISE_PAIRS_MAX;
}

static int frame(const struct choice *choice, const struct member *member,
                 struct listed_blob *listed)
{
    struct encoder *encoder = choice->encoder;
    struct record record = {.type = choice->codec,
                            .cost = choice->bases.cost + 1,
                            .payload = bytes_view(&encoder->best)};
    if (choice->hint->node)
        record.type |= RECORD_NODES;
    if (member->sketch.features[0])
        record.type |= RECORD_SKETCHED;
    if (choice->codec == CODEC_RAW)
        record.payload = choice->data;
    if (choice->codec == CODEC_RAW && !choice->hint->node && looks_random(choice->data))
        record.cost = COST_OF_NOISE;

    struct bytes *head = &encoder->head;
    bytes_rewind(head, 0);
    for (size_t i = 0; i < choice->bases.count; i++)
        bytes_put_fixed(head, choice->bases.keys[i], 8);
    member_encode(head, record.type, member);
    TRY(bytes_status(head));
    record.bases = (struct view){head->data, 8 * choice->bases.count};
    record.members = (struct view){head->data + record.bases.size, head->size - record.bases.size};
    bytes_rewind(&encoder->encoded, 0);
    TRY(record_encode(&encoder->encoded, &record));
    *listed = (struct listed_blob){.member = *member,
                                   .length = encoder->encoded.size,
                                   .type = record.type,
                                   .cost = record.cost,
                                   .has_bases = choice->bases.count > 0};
    return 0;
}

int encoder_encode(struct encoder *encoder, struct blobs *blobs, const struct pending *pending,
                   struct listed_blob *listed)
{
    struct view data = pending_view(pending);
    struct choice choice = {.encoder = encoder,
                            .blobs = blobs,
                            .hint = &pending->hint,
                            .data = data,
                            .hurried = pending->position_in_run >= HURRY_AFTER,
                            .size = data.size};
    struct member member = {.key = pending->key, .size = data.size};
    TRY(choose(&choice, &member.sketch));
    if (!pending->hint.node) {
        encoder->previous_slot = pending->slot;
        encoder->previous_base = choice.bases.last_slot;
    }
    return frame(&choice, &member, listed);
}
