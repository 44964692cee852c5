/* From the names in an archive to paths that stay inside it. This is only spelling. */
#ifndef TRACTFS_IMPORT_ARCHIVE_NAMES_H
#define TRACTFS_IMPORT_ARCHIVE_NAMES_H

#include <linux/limits.h>

#include "core/base/fault.h"

enum name_style {
    NAME_FROM_UNIX,
    NAME_FROM_ZIP, /* backslashes may part its folders */
    NAME_FROM_DOS  /* likewise, and what is not UTF-8 is code page 437 */
};

struct clean_name {
    char path[PATH_MAX]; /* as a member's; "" for the top */
    bool was_absolute, is_directory;
};

/* -EINVAL if it has "..", or is too long. */
int archive_name_clean(const char *name, enum name_style style, struct clean_name *clean,
                       struct fault *fault);

#endif
