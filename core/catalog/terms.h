/* The kinds and settings that the catalog stores by number, and that the interface shares. */
#ifndef TRACTFS_TERMS_H
#define TRACTFS_TERMS_H

#include <stdint.h>

#include "core/catalog/features.h"

/* Between the names of a save and a machine, in the name of a copy that a pull keeps. */
#define COPY_MARK ".from-"

enum checkpoint_kind {
    CHECKPOINT_NAMED,     /* by save, mkdir or pin; never thinned */
    CHECKPOINT_AUTOMATIC, /* may be thinned */
    CHECKPOINT_UNDO       /* what a load replaced; may be thinned after undelete-days */
};

/* Each has a value for the store, and may have another for one save. The first four are the
 * schedule of thinning; see core/history/retention.h. */
enum setting {
    SETTING_KEEP_ALL,      /* seconds; 3600 */
    SETTING_HOURLY,        /* 24 */
    SETTING_DAILY,         /* 30 */
    SETTING_WEEKLY,        /* SETTING_UNLIMITED */
    SETTING_MAX_SIZE,      /* bytes, above which history goes; SETTING_UNLIMITED */
    SETTING_UNDELETE_DAYS, /* how long what was removed or replaced is spared; 7 */
    SETTING_SHRINK,        /* whether an idle daemon shrinks the store; 1 */
    SETTING_PUSH_INTERVAL, /* seconds between the daemon's pushes; SETTING_UNLIMITED */
    SETTING_AUTO_TRACK,    /* whether games that are installed later are tracked; 1 */
    SETTING_AUTO_PULL,     /* whether the daemon pulls the games that are idle; 1 */
    SETTING_PULL_INTERVAL, /* seconds between those pulls; 900 */
    SETTING_PUSH,          /* whether the save goes to remotes; 1 */
    SETTING_AUTO,          /* milliseconds of rest before a checkpoint; the store's option */
    SETTING_INTERVAL,      /* milliseconds between checkpoints, see core/intervals.h; 300,000 */
    SETTING_HOOK_TIMEOUT,  /* seconds that a command of the settings may run; 300 */
    SETTING_PROTECT,       /* whether only the store's own user may remove history; 0 */
    SETTINGS
};

#define SCHEDULE_SETTINGS (SETTING_WEEKLY + 1)
#define SETTINGS_IN_FORMAT_1 (SETTING_UNDELETE_DAYS + 1)
#define SETTING_UNLIMITED UINT64_MAX

/* The property that holds the `ignore` setting: globs, one on each line. */
#define IGNORE_PROPERTY "ignore"
/* Likewise the `exclude` setting. */
#define EXCLUDE_PROPERTY "exclude"

/* The settings that are commands. Each property only says where the host finds its command. */
#define BEFORE_PROPERTY "before-checkpoint"
#define AFTER_PROPERTY "after-checkpoint"
#define ON_PROBLEM_PROPERTY "on-problem"
/* The value of a save that has none, whatever the store has. */
#define NO_COMMAND "none"

/* The origin of the remote's game that a save was paired with, though their identities differ. */
#define PAIRED_ORIGIN_PROPERTY "paired-origin"

/* Of a tracked save: the id of its connection. It is of this machine, and never pushed. */
#define TRACKED_PROPERTY "tracked"

/* The property of a save that a pull kept beside another; see core/saves/copies.h. */
#define COPY_PROPERTY "copy-of"

/* Of a property: */
#define PROPERTY_KEY_MAX 255
#define PROPERTY_VALUE_MAX (64 * KIB)

#endif
