/* The kinds and settings that the catalog stores by number, and that the interface shares. */
#ifndef TRACTFS_TERMS_H
#define TRACTFS_TERMS_H

#include <stdint.h>

#define STORE_FORMAT 1
/* Between the names of a save and a machine, in the name of a copy that a pull keeps. */
#define COPY_MARK ".from-"

enum checkpoint_kind {
    CHECKPOINT_NAMED,     /* by save, mkdir or pin; never thinned */
    CHECKPOINT_AUTOMATIC, /* thinned by age */
    CHECKPOINT_UNDO       /* what a load replaced; thinned as an automatic one is */
};

/* How many automatic checkpoints stay. Of those older than `keep_all`, the newest of each hour
 * stays for `hourly` hours, of each day for `daily` days, and of each week for `weekly` weeks. */
enum setting {
    SETTING_KEEP_ALL,      /* seconds; 3600 */
    SETTING_HOURLY,        /* 24 */
    SETTING_DAILY,         /* 30 */
    SETTING_WEEKLY,        /* SETTING_UNLIMITED */
    SETTING_MAX_SIZE,      /* bytes of packs, above which the oldest go; SETTING_UNLIMITED */
    SETTING_UNDELETE_DAYS, /* how long the daemon's own reclaim spares a removed save; 7 */
    SETTINGS
};

#define SETTING_UNLIMITED UINT64_MAX

#endif
