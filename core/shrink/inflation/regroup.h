/* Keeping chains short in a store that is shrunk after each save.
 *
 * Each such pass adds one link to a chain: a group with one version, which stands on the next. Once
 * there are as many links as an epoch has versions, they are written again as one epoch on the live
 * pieces, just as if the saves had come together. In the same way a few such epochs become a long
 * one. */
#ifndef TRACTFS_REGROUP_H
#define TRACTFS_REGROUP_H

#include "core/shrink/inflation/chains.h"
#include "core/shrink/inflation/publish.h"

/* Looks at the chains to which this pass has added a link. */
int regroup_chains(struct chains *chains, struct publisher *publisher);

#endif
