/* Inflated records: those that hold the plain bytes of deflate streams, or are rebuilt from them.
 *
 *     old chunks --deflate--> plain blobs --zstd--> plain blobs --inflate--> live chunks
 *     (derived)               (in groups)           (derived)
 *
 * Each stands on what is to its right. A chunk keeps its key when it moves to a derived record, so
 * no tree changes, and every read is verified as before. The caller holds the store's job. */
#ifndef TRACTFS_DERIVED_H
#define TRACTFS_DERIVED_H

#include "core/base/id_set.h"
#include "core/blobs/blobs.h"
#include "core/blobs/program.h"

/* Plain blobs are hashed with this, so that none is ever mistaken for a chunk with its bytes. */
#define PLAIN_SALT 1

/* Adds the keys of the bases that one member is rebuilt from. The program is the record's. */
int derived_list_bases(const struct program *program, const struct record *record, size_t member,
                       struct id_set *keys);

/* Appends the record again with only the members to keep, and only the bases that those need. It
 * appends nothing if there are none. */
int derived_trim(const struct record *record, const bool *keep, struct compressor *compressor,
                 struct bytes *encoded);

/* Reads a record that is not in the log yet, with its bases from the disk, to see that it gives the
 * right bytes. */
struct trial_read;

/* The record must outlast it. */
int trial_read_start(struct blobs *blobs, const struct record *record, struct trial_read **trial);
void trial_read_end(struct trial_read **trial);
/* The bytes of the member at this position, which hash to its key; or -ECORRUPT. */
int trial_read_get(struct trial_read *trial, size_t position, struct blob *blob);

/* Stores alone those of the chunks that stand on others, as they must before anything is inflated
 * from them. `chunks` are a record's bases. */
int blobs_detach(struct blobs *blobs, struct view chunks, struct compressor *compressor);

/* Appends an encoded record, and makes it the home of its members, new or not. The caller has
 * read it on trial, and knows that none of its bases depends on a member. */
int blobs_add_record(struct blobs *blobs, uint8_t *encoded, size_t length);

#endif
