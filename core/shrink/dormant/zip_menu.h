/* What a load menu reads of a zip: the central directory, and the preview. */
#ifndef TRACTFS_DORMANT_ZIP_MENU_H
#define TRACTFS_DORMANT_ZIP_MENU_H

#include "core/deflate/scanner.h"
#include "core/live/uses.h"

/* The source may be any bytes. If it is no zip, nothing is added. */
int zip_add_menu_ranges(struct source *source, struct byte_ranges *ranges);

#endif
