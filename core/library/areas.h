/* A game's areas, for the rest of the library. */
#ifndef TRACTFS_AREAS_H
#define TRACTFS_AREAS_H

#include "core/library/handles.h"

/* It describes its failure. */
int area_check_name(const char *area);

#endif
