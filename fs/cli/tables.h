/* The fields of a result as the cells of a table, and the tables that several commands print. */
#ifndef TRACTFS_TABLES_H
#define TRACTFS_TABLES_H

#include "fs/cli/terminal.h"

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

#endif
