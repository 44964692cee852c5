/* The compressed stream of a Minecraft chunk, which may be anyone's bytes. A custom one is not
 * looked into. A type is that of a record, with or without COMPRESSION_EXTERNAL. */
#ifndef TRACTFS_MINECRAFT_STREAMS_H
#define TRACTFS_MINECRAFT_STREAMS_H

#include "core/base/bytes.h"

/* Neither a stream nor what it inflates to may be larger. */
#define CHUNK_STREAM_MAX (256 * MIB)

struct chunk_stream {
    unsigned type;
    struct view bytes;
};

/* Returns whether it inflates to its end, with the right checksum. */
int chunk_stream_is_sound(struct chunk_stream stream);
/* Returns whether the two hold the same bytes, however each is compressed. */
int chunk_streams_agree(struct chunk_stream a, struct chunk_stream b);

#endif
