/* The payload of a derived record: how to compute its members from its bases.
 *
 * A member is a list of parts. A part is some literal bytes, or a range of a base, or a range of a
 * step's output. A step takes such a list too, and deflates it by a recipe or inflates it. So one
 * member needs only the steps and the bases that it names. */
#ifndef TRACTFS_PROGRAM_H
#define TRACTFS_PROGRAM_H

#include "core/blobs/codec.h"
#include "core/deflate/inflate.h"

#define PROGRAM_SIZE_MAX (12 * MIB)
#define PROGRAM_STEPS_MAX 65536
#define PROGRAM_PARTS_MAX (256 * KIB)
#define RECIPE_SIZE_MAX (2 * MIB)
#define STEP_INPUT_MAX (RECIPE_SIZE_MAX + WINDOW_SIZE + SEGMENT_PLAIN_MAX)

enum origin {
    FROM_LITERALS,
    FROM_BASE,
    FROM_STEP
};

struct part {
    enum origin origin;
    uint32_t index; /* of the base, or of an earlier step */
    uint32_t offset;
    uint32_t size; /* 0 is all from the offset on, and is not for literals */
};

struct part_list {
    uint32_t first, count;
};

/* Its input is the recipe, the window, and then the bytes to deflate or inflate. */
struct step {
    uint32_t recipe_size; /* 0 if it inflates */
    uint32_t window_size;
    struct restart restart; /* if it inflates */
    uint32_t plain_size;    /* likewise: how much to give */
    struct part_list input;
};

struct parts {
    struct part *items;
    size_t count;
    bool failed;
};

/* Zeroed is empty. A failure to add shows at program_encode. */
struct program {
    struct parts parts;
    ARRAY(struct step) steps;
    ARRAY(struct part_list) outputs; /* one for each member */
    struct view literals;
    /* Only in one that is being written: */
    bool failed; /* to add a step or an output */
    struct bytes own_literals;
    struct bytes bases;   /* keys, as a record has them */
    struct bytes members; /* likewise */
};

void program_free(struct program *program);

static inline const struct part *program_parts(const struct program *program, struct part_list list)
{
    return program->parts.items + list.first;
}

static inline const struct step *program_step(const struct program *program, size_t index)
{
    return program->steps.items + index;
}

static inline size_t program_step_count(const struct program *program)
{
    return program->steps.count;
}

static inline size_t program_output_count(const struct program *program)
{
    return program->outputs.count;
}

static inline struct part_list program_output(const struct program *program, size_t member)
{
    return program->outputs.items[member];
}

/* Writing. `list` holds the parts of one step or member, and is emptied when that is added.
 */
void program_put_literals(struct program *program, struct parts *list, struct view literals);
/* These two return the index, for a part. */
uint32_t program_add_base(struct program *program, uint64_t key);
uint32_t program_add_step(struct program *program, struct step step, struct parts *list);
void program_add_member(struct program *program, uint64_t key, uint32_t size, struct parts *list);
/* Appends the record, if there are any members, and empties the program. `type` is RECORD_PLAIN
 * or 0. */
int program_encode(struct program *program, struct compressor *compressor, uint8_t type,
                   struct bytes *encoded);

/* Reading. A payload is the program's text, compressed. */
int program_text_size(struct view payload, size_t *size);
int program_unpack(struct view payload, uint8_t *text);
/* The program points into the text. Its indexes and literals are in range; its other ranges show
 * only when it runs. */
int program_parse(struct program *program, struct view text, size_t base_count);
/* Both at once. The text must outlast the program. */
int program_decode(struct program *program, const struct record *record, struct bytes *text);

#endif
