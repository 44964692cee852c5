/* Comparing the titles that launchers, directories and the manifest give one game. */
#ifndef TRACTFS_TITLES_H
#define TRACTFS_TITLES_H

#include "core/saves.h"

struct title_keys {
    struct name exact; /* its letters and digits, in lower case */
    struct name loose; /* the same without a year or an edition at the end */
};

void title_keys_of(const char *title, struct title_keys *keys);

/* In rising order. */
enum likeness {
    UNLIKE,
    OTHER_EDITION,
    ALIKE
};

enum likeness titles_compare(const struct title_keys *a, const struct title_keys *b);

#endif
