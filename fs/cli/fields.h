/* The fields of requests and results, and those of a result as the cells of a table. */
#ifndef TRACTFS_FIELDS_H
#define TRACTFS_FIELDS_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "fs/cli/terminal.h"

/* Does nothing if the text is NULL. */
void request_set(json_t *request, const char *key, const char *text);

/* A text is valid for the next few calls, and is "" if it is absent. */
const char *text_of(const json_t *object, const char *key);
uint64_t number_of(const json_t *object, const char *key);
bool truth_of(const json_t *object, const char *key);

/* Two cells: the local time, and how long ago that was. */
void table_time(struct text_table *table, const json_t *item, const char *key);
/* A figure that the caller may not see is null, and shows as a dash. */
void table_number(struct text_table *table, const json_t *item, const char *key);
void table_size(struct text_table *table, const json_t *item, const char *key);

/* "v3" for an area, and the type of anything else. Empty if the entry is null. */
struct words describe_version(const json_t *entry);

/* A row for one {change, path, before, after}, as `diff` answers. */
#define CHANGES_LAYOUT "llll"
void table_change(struct text_table *table, const json_t *change);
/* A table of an array of them. */
void print_changes(const json_t *changes);
/* One cell, with as many of the item's "changes" as fit, and the rest of its count "changed". With
 * `tells_how`, it says which came or went. */
void table_changed_files(struct text_table *table, const json_t *item, bool tells_how);

#endif
