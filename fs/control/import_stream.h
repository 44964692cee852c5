/* How `import` uploads one backup. The command has read and checked it, so the operation sees only
 * plain records: each is a byte for its kind, a u32 size, and that many bytes. */
#ifndef TRACTFS_IMPORT_STREAM_H
#define TRACTFS_IMPORT_STREAM_H

#include "core/imports.h"
#include "fs/text/json_text.h"

enum import_record {
    RECORD_FILE,
    RECORD_DATA, /* a u64 offset, then bytes of the last file */
    RECORD_END,
    RECORD_ABANDON /* the command could not read the backup, and knows why */
};

#define RECORD_HEADER_SIZE 5
#define RECORD_DATA_MAX (128 * KIB)
#define RECORD_SIZE_MAX (2 * RECORD_DATA_MAX)

/* These append a whole record. */
void record_put(struct bytes *bytes, enum import_record kind);
void record_put_file(struct bytes *bytes, const struct imported_file *file);
void record_put_data(struct bytes *bytes, struct view data, uint64_t offset);
/* From what follows the header. The file points into that. */
int record_read_file(struct view body, struct imported_file *file);

/* For requests. NULL if there is no memory. */
json_t *backup_facts_to_json(const struct backup_facts *facts);
struct backup_facts backup_facts_from_json(const json_t *json);

#endif
