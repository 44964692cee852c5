/* What adds to the manifest, as it does for Ludusavi: the roots, custom games and other manifests
 * in its config.yaml, and the .ludusavi.yaml that a game may come with. */
#ifndef TRACTFS_LUDUSAVI_H
#define TRACTFS_LUDUSAVI_H

#include "fs/games/machine.h"
#include "fs/games/manifest.h"

struct addition {
    struct manifest_entry entry;
    bool replaces; /* the paths that the manifest has under that title */
    bool is_used;
};

/* Zeroed is empty. */
struct additions {
    struct addition *items;
    size_t count;
};

void additions_free(struct additions *additions);

/* These two note what cannot be read, and fail only for lack of memory. The first also gives the
 * machine the roots, and the second looks in all that it has installed. */
int ludusavi_read_config(struct machine *machine, struct additions *additions);
int ludusavi_read_installed(struct machine *machine, struct additions *additions);

/* As manifest_read, with the additions. The path may be NULL. */
int additions_read_with(struct additions *additions, const char *manifest, manifest_visitor *visit,
                        void *context, struct fault *fault);

#endif
