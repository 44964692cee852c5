/* Bringing a store that an older release wrote up to date, once.
 *
 * A store has FEATURE_MIGRATED from its creation, or from the commit that holds its migration. An
 * older release clears that bit when it writes, so what it added is migrated too.
 *
 * Opening the store does what needs nothing else: settings, parents and times. The other steps are
 * recorded as owed, and each is done by the first job that has what it needs. */
#ifndef TRACTFS_MIGRATION_H
#define TRACTFS_MIGRATION_H

#include "core/store.h"

/* The numbers are stored. */
enum migration_step {
    MIGRATE_OWNERS,    /* needs to know whose store it is: saves_mend_owners */
    MIGRATE_COPIES,    /* needs the remote that a conflict's copy came from: transfer/pairing.c */
    MIGRATE_INFLATION, /* needs time, to search what format 1 compacted: shrink/inflation */
    MIGRATION_STEPS
};

/* For a store that has just been opened. One that is read-only is migrated in memory alone. */
int migration_run(struct store *store);

/* These take the store's lock. The record becomes durable with the next commit. */
bool migration_owes(struct store *store, enum migration_step step);
int migration_note_done(struct store *store, enum migration_step step);

/* Gives each checkpoint that format 1 stamped after a fast clock the time of the last change that
 * it holds. A pull needs this too, since remotes are not migrated. Returns false if one could not
 * be read, and kept its time. Takes the store's lock, and reads without it. */
bool true_times_restore(struct store *store);

#endif
