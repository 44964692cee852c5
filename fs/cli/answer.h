/* A result whose long arrays came as a stream (fs/control/protocol.h), and reading it in order. */
#ifndef TRACTFS_ANSWER_H
#define TRACTFS_ANSWER_H

#include "fs/cli/spool.h"
#include "fs/control/protocol.h"
#include "fs/text/json_text.h"

struct answer {
    struct item_stream stream; /* writes to the spool */
    struct spool spool;
    json_t *result;
    int error; /* the first failure of the spool, whose cause is in `cause` */
    struct fault cause;
};

/* Declares an empty one. */
#define ANSWER(name)                                                                               \
    AUTO(answer_free) struct answer name;                                                          \
    answer_init(&(name))

void answer_init(struct answer *answer);
void answer_free(struct answer *answer);

/* Reading fails stickily: after a failure no more items come, and answer_status says why. */
void answer_rewind(struct answer *answer);
int answer_status(const struct answer *answer, struct fault *fault);

/* A position in one array of an answer. */
struct items {
    struct answer *answer;
    const char *key;
    size_t count; /* given so far */
    json_t *item; /* the last of them */
};

#define AUTO_ITEMS AUTO(items_free)

/* Of the array under `key` in the result, or in the item that was read last. */
struct items items_of(struct answer *answer, const char *key);
void items_free(struct items *items);
/* Sets `item`; false at the end. */
bool items_next(struct items *items);

/* As print_json would print the whole result. */
void answer_print_json(struct answer *answer);

#endif
