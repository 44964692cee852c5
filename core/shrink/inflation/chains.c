#include "core/shrink/inflation/chains.h"

/* The end of a chain costs a whole save, and a read holds all that it decodes along one. So they
 * get as long as the cache has room for, within these. */
#define USUAL_WORK_MIN (96 * MIB)
#define USUAL_WORK_MAX (240 * MIB)
/* Only many groups with no bases together can come near this. A read that holds more than 256 MiB
 * lets go of it, and may decode it all again; so this is half of a reader's work and records. */
static const struct read_limit safe_limit = {.work = 256 * MIB, .groups = 1024, .depth = 28};

/* Past this, the chain ends in a group that has no bases. */
static struct read_limit usual_limit(const struct blobs *blobs)
{
    uint64_t work = least(greatest(blobs->cache.capacity, USUAL_WORK_MIN), USUAL_WORK_MAX);
    return (struct read_limit){.work = work, .groups = 512, .depth = 20};
}

void chains_free(struct chains *chains)
{
    graph_free(&chains->graph);
    chains->is_ahead = false;
}

int chains_load(struct chains *chains, struct pace *pace)
{
    if (!chains->graph.blobs)
        TRY(graph_read(&chains->graph, NULL, pace));
    return chains->graph.has_damage ? -ECORRUPT : 0;
}

void chains_lift(struct chains *chains, uint64_t key)
{
    uint32_t blob = graph_find(&chains->graph, key);
    if (graph_home_of(&chains->graph, blob)) {
        chains->graph.home_of.items[blob] = 0;
        chains->is_ahead = true;
    }
}

int chains_add(struct chains *chains, const struct group *group)
{
    int error = graph_add(&chains->graph, group, true, usual_limit(chains->graph.blobs));
    if (error != -ELOOP)
        return error ? error : CHAIN_WITH_BASES;
    error = graph_add(&chains->graph, group, false, safe_limit);
    if (error != -ELOOP)
        return error ? error : CHAIN_ALONE;
    return -E2BIG;
}
