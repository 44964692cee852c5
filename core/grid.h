/* Grid coordinates in paths: 3_4.area, r.-1.2.mca, 12.7.0.map, and 3/4.area. Only spelling. */
#ifndef TRACTFS_GRID_H
#define TRACTFS_GRID_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "core/os/os.h"

#define GRID_AXES 3
#define GRID_NEIGHBOURS 10

struct cell {
    /* The same for areas that are named alike, in one directory or in siblings of it. */
    uint64_t grid;
    unsigned count; /* of axes */
    struct axis {
        int64_t value;
        size_t start, end; /* in the path */
        int width;         /* that zeros pad it to */
    } axes[GRID_AXES];
};

bool grid_parse(const char *path, struct cell *cell);
/* Writes the path of a neighbour: those at the sides, at the corners, then above and below. False
 * if the cell has no such neighbour. */
bool grid_neighbour(const char *path, const struct cell *cell, unsigned index,
                    char neighbour[PATH_MAX]);
/* In steps from neighbour to neighbour; INFINITY on different grids. */
double grid_distance(const struct cell *a, const struct cell *b);

#endif
