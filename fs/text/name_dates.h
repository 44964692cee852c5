/* The dates that backup tools and people put in the names of files. */
#ifndef TRACTFS_NAME_DATES_H
#define TRACTFS_NAME_DATES_H

#include "fs/text/local_time.h"

enum name_date {
    NAME_HAS_NO_DATE,
    NAME_HAS_DATE,
    NAME_DATE_IS_AMBIGUOUS /* as 01-02-2024 and 24-03-01 are */
};

/* Finds a date anywhere in the name: in numbers, with a month's name, or as a Unix time up to about
 * `now`. A time of day and a zone may follow. With no zone it is local, and a date alone is its
 * day's first second. Of several dates, the first with a time of day counts. */
enum name_date name_date_find(const char *name, time_t now, struct showings *when);

#endif
