/* A game's areas, for the rest of the library. */
#ifndef TRACTFS_AREAS_H
#define TRACTFS_AREAS_H

#include "core/library/handles.h"

#define AREA_NAME_MAX 1024

/* These describe their failures. */
int area_check_name(const char *area);
int area_require_epoch(const tractfs_game *game, uint64_t epoch, const char *area);
/* As tractfs_get, and the size of tractfs_stat. */
int area_get(tractfs_game *game, const char *area, void **data, size_t *size);
int area_size(tractfs_game *game, const char *area, uint64_t *size);

/* As `describe`, with the errors that a name can cause. */
int area_describe(const tractfs_game *game, int error, const char *action, const char *area);

#endif
