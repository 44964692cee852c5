/* Having a store migrated. */
#ifndef TRACTFS_OLD_STORE_H
#define TRACTFS_OLD_STORE_H

#include "tests/core/support/unit.h"

#include "core/live/live.h"

/* Opens the store again as if an older release had been the last to write to it. */
static inline void bench_reopen_as_old(struct bench *bench)
{
    {
        STORE_LOCKED(bench->store);
        live_catalog(bench->store)->features &= ~FEATURE_BIT(FEATURE_MIGRATED);
    }
    bench_close(bench);
    bench_open(bench);
}

#endif
