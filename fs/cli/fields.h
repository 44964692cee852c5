/* The fields of requests and results. */
#ifndef TRACTFS_FIELDS_H
#define TRACTFS_FIELDS_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* Does nothing if the text is NULL. */
void request_set(json_t *request, const char *key, const char *text);

/* A text is valid for the next few calls, and is "" if it is absent. */
const char *text_of(const json_t *object, const char *key);
uint64_t number_of(const json_t *object, const char *key);
bool truth_of(const json_t *object, const char *key);

#endif
