/* A recipe: what it takes, beside a segment's plain bytes, to write the segment's bits again.
 *
 * It names an encoder's settings, and lists the blocks and the tokens that those do not predict.
 * For a stream that zlib wrote that is a few bytes. No system library takes part, so the bits are
 * the same on every machine. docs/deflate.md specifies it. */
#ifndef TRACTFS_DEFLATE_RECIPE_H
#define TRACTFS_DEFLATE_RECIPE_H

#include "core/deflate/matcher.h"

/* What a search for settings has learnt from the streams before. Zeroed is nothing. */
struct model_memory {
    struct encoder_model model;
    unsigned trusted; /* for this many more streams, since no other settings did better */
};

/* Appends the recipe of a parsed segment that starts at this bit of its first byte. -E2BIG if the
 * matcher's budget does not cover it. */
int recipe_write(const struct parse *parse, struct plain_text text, unsigned first_bit,
                 struct encoder_model model, struct bytes *recipe);

/* As recipe_write, with the settings that fit best, and in place of what `recipe` held. */
int recipe_make(const struct parse *parse, struct plain_text text, unsigned first_bit,
                struct model_memory *memory, struct bytes *recipe);

/* Replaces `out` with the segment. In its first and last bytes, the bits that are not its own are
 * 0. Any recipe is safe to run: a wrong one gives -ECORRUPT or other bytes. */
int recipe_run(struct view recipe, struct plain_text text, struct bytes *out);

#endif
