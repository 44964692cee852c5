/* A remote in a directory that a cloud carries, with a quota.
 *
 * What a push or a prune will write is known only once it has run. So under a quota, uploads and
 * deletions are staged in memory, where the transfer sees them as done. The directory changes only
 * in cloud_folder_apply, when all their sizes are known. */
#ifndef TRACTFS_CLOUD_FOLDER_H
#define TRACTFS_CLOUD_FOLDER_H

#include "core/transfer/cloud.h"
#include "core/transfer/memory_disk.h"
#include "core/transfer/remote.h"

struct cloud_folder {
    struct transfer_driver driver;
    struct store *store;
    struct footprint quota;
    struct disk *directory;
    char draft[16]; /* the name of a file until it is whole */
    struct memory_disk exchange, stage;
    struct inventory staged; /* in the order of their uploads */
    struct id_set deleted;   /* objects of the directory or the stage */
    struct id_set moved;     /* data objects that were written or read */
};

/* Makes the directory if it is missing. Call cloud_folder_close even after a failure. */
int cloud_folder_open(struct cloud_folder *folder, struct store *store, const struct cloud *cloud,
                      struct fault *fault);
void cloud_folder_close(struct cloud_folder *folder);

/* Of all the files in the directory, whoever made them. */
struct folder_usage {
    struct footprint now;
    struct footprint peak;  /* with what is staged, before anything is deleted */
    struct footprint final; /* and after */
};

int cloud_folder_measure(struct cloud_folder *folder, struct folder_usage *usage,
                         struct fault *fault);
/* Forgets the deletions, and all uploads but the first so many. */
void cloud_folder_unstage(struct cloud_folder *folder, size_t uploads);
/* Writes and then deletes. If the next file would pass the quota, it deletes first. The final usage
 * must fit. */
int cloud_folder_apply(struct cloud_folder *folder, struct fault *fault);

static inline bool fits_in(struct footprint used, struct footprint quota)
{
    return used.bytes <= quota.bytes && used.files <= quota.files;
}

#endif
