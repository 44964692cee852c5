/* File names in JSON. A name is any bytes and a JSON string is Unicode, so each byte that is not
 * part of valid UTF-8 becomes one of the private-use characters U+10FF80 to U+10FFFF. A name that
 * really holds such a character has its four bytes escaped likewise, so every name comes back. */
#ifndef TRACTFS_JSON_TEXT_H
#define TRACTFS_JSON_TEXT_H

#include <jansson.h>
#include <stdint.h>
#include <time.h>

#include "core/base/cleanup.h"

#define AUTO_JSON AUTO(json_decrefp)

/* Declares `item`, and sets it to each item of the array in turn. NULL is an empty array. The outer
 * loop runs once, and only holds the index. */
#define json_for_each(item, array)                                                                 \
    for (size_t item##_index = 0; item##_index != SIZE_MAX; item##_index = SIZE_MAX)               \
        for (json_t * (item); ((item) = json_array_get((array), item##_index++));)

/* A new JSON string; NULL if there is no memory. */
json_t *json_text(const char *bytes);

/* The bytes of a JSON string, which the caller frees; NULL if it is not a string, or is NULL, or
 * there is no memory. */
char *json_text_bytes(const json_t *string);
/* The same into a buffer, cut to its size; "" for what is not a string. */
void json_text_copy(const json_t *string, char *text, size_t size);

/* As json_text, but null for NULL and for "". */
json_t *json_text_or_null(const char *bytes);
/* RFC 3339, in UTC. */
json_t *json_time(struct timespec time);
/* Takes the value, which is NULL if building it ran out of memory. Gives 0 or -ENOMEM. */
int json_put(json_t *object, const char *key, json_t *value);

#endif
