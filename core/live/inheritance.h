/* Which checkpoints of a save are from before its directory was made anew.
 *
 * Their times cannot tell: a directory that is moved to a name brings checkpoints of its own, and
 * an import adds old ones later. But trees are numbered in the order in which they are added. */
#ifndef TRACTFS_INHERITANCE_H
#define TRACTFS_INHERITANCE_H

#include "core/base/id_set.h"
#include "core/catalog/catalog.h"

/* Zeroed has nothing inherited. */
struct inheritance {
    uint32_t end;      /* the trees below this are inherited, */
    struct id_set own; /* but for these */
};

#define AUTO_INHERITANCE AUTO(inheritance_free)
void inheritance_free(struct inheritance *inheritance);

int inheritance_read(const struct save *save, struct inheritance *inheritance);
bool inheritance_has(const struct inheritance *inheritance, const struct checkpoint *checkpoint);

/* For when a user gives a name to a directory: what `save`, or a new one for NULL, will then have
 * inherited. Record that once it has the name. */
int inheritance_foresee(const struct catalog *catalog, const struct save *save, const char *name,
                        struct inheritance *inheritance);
void inheritance_record(struct catalog *catalog, struct save *save,
                        const struct inheritance *inheritance);

#endif
