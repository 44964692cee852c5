/* The durable record of a write-out's steps, from which one that was cut short is settled. It lies
 * beside the connection, as files that come in this order and go in the reverse.
 *
 *   staging    hidden files may exist, and no plain file has moved
 *   swapping   plain files may have moved. This copy also says what each staged file looks like
 *   refused    the files are rolled back, whatever the store says: its commit failed, and may yet
 *              prove to be on the disk */
#ifndef TRACTFS_STEP_JOURNAL_H
#define TRACTFS_STEP_JOURNAL_H

#include "fs/tracking/steps.h"

enum journal_part {
    JOURNAL_STAGING,
    JOURNAL_SWAPPING,
    JOURNAL_REFUSED
};

/* `drives` are the connection's, since the steps cannot be settled while one is absent. */
int step_journal_write(const char *save, enum journal_part part, const struct steps *steps,
                       const struct texts *drives, struct fault *fault);
bool step_journal_has(const char *save, enum journal_part part);
/* Reads the latest copy of the steps. */
int step_journal_read(const char *save, struct steps *steps, struct texts *drives,
                      struct fault *fault);
int step_journal_remove(const char *save, enum journal_part part, struct fault *fault);

#endif
