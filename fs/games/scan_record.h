/* What `scan --track` was last told. That there is such a record says that the player wants their
 * games protected, those that they install later too. It lies beside the default store. */
#ifndef TRACTFS_SCAN_RECORD_H
#define TRACTFS_SCAN_RECORD_H

#include "fs/text/texts.h"

#define SCAN_RECORD_NAME "scan.json"

/* Zeroed is empty. The paths are absolute. */
struct scan_record {
    char manifest[PATH_MAX]; /* or empty, for the usual one */
    struct texts prefixes;
};

void scan_record_free(struct scan_record *record);
bool scan_record_exists(void);
/* Leaves it empty if there is none. */
int scan_record_read(struct scan_record *record, struct fault *fault);
int scan_record_write(const struct scan_record *record, struct fault *fault);

#endif
